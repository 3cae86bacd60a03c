import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from receiver_servers import STALL, tag_header, waves, zeromq_sink
from recording_files import FREQUENCY, RATE, encode

import crossbearing as cb
from crossbearing.recordings.receivers.tags import read_tags

X = waves(40)
TUNED = {"frequency": FREQUENCY, "sample_rate": RATE}
# As GNU Radio 3.10 serialises them: true, nil, a symbol, a long, 1j, {"a": 3}, a tuple, a vector,
# and vectors of int16 and of complex64.
OTHER_VALUES = [
    bytes.fromhex(value)
    for value in (
        *("00", "06", "0200026162", "0d0000010000000000", "0500000000000000003ff0000000000000"),
        *("090702000161030000000306", "0c000000020001", "08000000020000"),
        *("0a030000000101000001", "0a0a0000000101003f80000000000000"),
    )
]


def items(samples):
    return encode(samples, "cf32")


@pytest.mark.parametrize("kind", ["PUB", "PUSH", "REP"])
def test_every_kind_of_sink_is_read_in_messages_of_any_size(receive, kind):
    key = [b"antennas"] if kind == "PUB" else []
    messages = [[*key, items(part)] for part in np.split(X, [1, 700, 1300], axis=1)]
    with zeromq_sink(kind, [[*messages, STALL]]) as address:
        got = receive(address, 2, 1200, **TUNED)
    np.testing.assert_array_equal(np.hstack([block.samples for block in got.blocks]), X)
    assert [block.time_s for block in got.blocks] == [0, 0.0005]


def test_bearings_stay_right_through_a_drop_a_stall_a_torn_message_and_a_retune(receive):
    retune = [(7200, "noise", value) for value in OTHER_VALUES] + [(9600, "rx_freq", 600e6)]
    scripts = [
        [tag_header(0) + items(X), 0.1],
        [
            tag_header(0) + items(waves(100)),
            tag_header(2400) + items(X)[3:],
            0.3,
            tag_header(7200, retune) + items(np.hstack([X, waves(-120, 600e6)])),
            STALL,
        ],
    ]
    with zeromq_sink("PUB", scripts) as address:
        got = receive(address, 4, 2400, **TUNED)
    got.check_bearings(40, 100, 40, -120)
    assert "is sending again" in got.warnings and "damaged: 1" in got.warnings


@pytest.mark.parametrize("items_a_sample", [1, 5])
def test_the_sinks_count_shows_how_many_messages_were_lost(receive, items_a_sample):
    script = [tag_header(at * 2400 * items_a_sample) + items(X) for at in (0, 1, 2, 6, 7)]
    with zeromq_sink("PUSH", [[*script, STALL]]) as address:
        got = receive(address, 2, 4800, **TUNED)
    assert got.warnings.count("lost: 3") == 2  # at once, and at the end


def test_items_of_another_size_are_refused(receive):
    with (
        zeromq_sink("PUSH", [[items(X[:4, :101]), STALL]]) as address,
        pytest.raises(cb.InputError, match="not whole items of 5 channels"),
    ):
        receive(address, 1, **TUNED)


def test_a_message_past_the_limit_is_not_taken_in(receive, monkeypatch):
    monkeypatch.setattr("crossbearing.recordings.receivers.zeromq.MAX_MESSAGE_BYTES", 2**20)
    with zeromq_sink("PUSH", [[bytes(40 * 2**15), 0.1], [items(X), STALL]]) as address:
        got = receive(address, 1, 2400, **TUNED)
    got.check_bearings(40)
    assert "declared over 1 MiB" in got.warnings


@given(st.binary(max_size=60), st.integers(0, 2**64 - 1))
def test_any_bytes_after_the_magic_number_are_a_header_or_samples(rest, count):
    message = tag_header(0)[:-8] + count.to_bytes(8, "little") + rest
    tagged = read_tags(memoryview(message))
    assert tagged is None or 19 + 11 * count <= tagged.header_bytes <= len(message)

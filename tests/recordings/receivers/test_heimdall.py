import time

import numpy as np
import pytest
from receiver_servers import STALL, counted_frame, receiver, waves

import crossbearing as cb

X = waves(40)


def frames(indices, x=X, **fields):
    return [counted_frame(x, index, **fields) for index in indices]


def test_bearings_stay_right_through_a_drop_a_stall_a_torn_frame_and_a_retune(receive):
    retuned = waves(-120, 600e6)
    scripts = [
        [*frames([0, 1]), counted_frame(X, 2)[:50_000]],
        [*frames([5, 6], waves(100)), STALL],
        [*frames([7]), counted_frame(X, 8)[:-800], STALL],
        [
            *frames([9], np.ones_like(X), kind=3, frequency=600e6),
            *frames([10], retuned[::-1], synchronised=False, frequency=600e6),
            *frames([11, 12], retuned, frequency=600e6),
            STALL,
        ],
    ]
    with receiver("heimdall", scripts) as (address, server):
        got = receive(address, 7)
    got.check_bearings(40, 40, 100, 100, 40, -120, -120)
    assert [block.time_s for block in got.blocks] == [0, 0.001, 0.005, 0.006, 0.007, 0.011, 0.012]
    assert "frames used: 7, lost: 4, calibration: 1, unsynchronised: 1" in got.warnings
    assert got.warnings.count("trying again") == got.warnings.count("is sending again") == 3
    for heard in server.heard:  # one command at a time, and no other
        assert heard == [b"streaming"] + [b"IQDownload"] * (len(heard) - 1)


def test_a_block_spans_frames_but_neither_a_loss_nor_a_retune(receive):
    script = [*frames([0, 1, 2, 4, 5, 6]), *frames([7, 8], waves(9, 3e8), frequency=3e8), STALL]
    with receiver("heimdall", [script]) as (address, _):
        got = receive(address, 3, 4800)
    got.check_bearings(40, 40, 9)
    assert [block.start for block in got.blocks] == [0, 9600, 16800]


def test_frames_that_waited_for_a_client_are_left_out(receive):
    script = [*frames([0, 1], waves(0)), *frames([60_000, 60_001]), STALL]
    with receiver("heimdall", [script]) as (address, _):
        got = receive(address, 2)
    got.check_bearings(40, 40)
    assert got.blocks[0].time_s == 0 and got.warnings.endswith("frames used: 2, stale: 2")


def test_time_runs_on_when_the_receiver_restarts_with_another_clock(receive):
    scripts = [frames([7, 8, 9]), [*frames([0, 1, 2], late_ms=-86_400_000), STALL]]
    with receiver("heimdall", scripts) as (address, _):
        got = receive(address, 6)
    assert got.blocks[-1].time_s == 0.005


def test_a_frequency_that_is_given_moves_with_a_retune(receive):
    script = [*frames([0, 1], frequency=100e6), *frames([2], frequency=101e6), STALL]
    with receiver("heimdall", [script]) as (address, _):
        got = receive(address, 3, frequency=2400e6)
    assert [block.frequency for block in got.blocks] == [2400e6, 2400e6, 2401e6]


def test_a_slow_reader_gets_new_frames_and_is_told_of_the_rest(receive, monkeypatch):
    monkeypatch.setattr("crossbearing.recordings.receivers.backlog.LAG_S", 0.05)
    sent = []

    def script():
        for index in range(2000):
            sent.append(index)
            yield from (counted_frame(X[:, :240] * 0 + index, index), 0.002)

    def work(block):
        newest_before.append(len(sent))
        time.sleep(0.2)

    newest_before = []
    with receiver("heimdall", [script()]) as (address, _):
        got = receive(address, 4, each=work)
    indices = [int(block.samples[0, 0].real) for block in got.blocks]
    assert indices[-1] > newest_before[-2] > 4  # newer than all that came before the last wait
    assert f"used: 4, dropped to keep up: {indices[-1] - 3}" in got.warnings


def test_an_absurd_size_is_refused_without_waiting_for_it(receive):
    script = [counted_frame(X[:, :0], 0, length=2**32 - 1), STALL]
    with receiver("heimdall", [script]) as (address, _), pytest.raises(cb.InputError, match="limi"):
        receive(address, 1)


def test_a_damaged_header_does_not_end_a_run(receive):
    bad = counted_frame(X[:, :0], 3, length=2**32 - 1)
    scripts = [[*frames([0, 1, 2]), bad, STALL], [*frames([4, 5, 6]), STALL]]
    with receiver("heimdall", scripts) as (address, _):
        got = receive(address, 6)
    assert "the limits are" in got.warnings and "lost: 1" in got.warnings


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [
        (1, {}, "address alone"),
        (0, {"datatype": "cu8"}, "`datatype=` does not apply to heimdall://"),
        (0, {"covariance": True}, "does not apply"),
        (0, {"array": cb.ula(4)}, "5 channels but the array has 4"),
    ],
)
def test_what_does_not_fit_a_receiver_is_refused(more, options, cause):
    with (
        receiver("heimdall", [[*frames([0, 1, 2]), STALL]]) as (address, _),
        pytest.raises(cb.InputError, match=cause),
    ):
        cb.open_recording([address] * (1 + more), **options)

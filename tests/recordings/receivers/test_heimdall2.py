import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from receiver_servers import STALL, packet, receiver, waves

import crossbearing as cb

X = waves(40)


def test_bearings_stay_right_through_a_drop_a_stall_a_torn_packet_and_a_retune(receive):
    one, other, retuned = packet(X), packet(waves(100)), waves(-120, 600e6)
    uncalibrated = {"samples": retuned[::-1], "frequency": 600e6, "changes": 1}
    scripts = [
        [one, one, one[:9000]],
        [other, other, STALL],
        [
            *(one[:-5000], one, one),
            packet(**uncalibrated, retuning=1),
            packet(**uncalibrated, state=5),
            packet(np.ones_like(X) / 2, 600e6, state=1, noise=1, changes=1),
            *[packet(**uncalibrated)] * 3,
            *[packet(retuned, 600e6, changes=1)] * 2,
            STALL,
        ],
    ]
    with receiver("heimdall2", scripts) as (address, server):
        got = receive(address, 4, 4800)
    got.check_bearings(40, 100, 40, -120)
    assert "lost: " in got.warnings
    assert "retuning: 1, unsynchronised: 1, calibration: 1, settling: 3" in got.warnings
    assert server.heard == [[], [], []]


def test_packets_are_joined_into_tenths_of_a_second(receive):
    x = waves(40, length=16384)
    with receiver("heimdall2", [[packet(x)] * 33]) as (address, _):
        got = receive(address, 2)
    assert [(block.time_s, block.length) for block in got.blocks] == [(0, 240_000), (0.1, 240_000)]
    joined = np.hstack([block.samples for block in got.blocks])
    np.testing.assert_allclose(joined, np.tile(x, 30)[:, :480_000], atol=0.01)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lost=st.integers(1, 12) | st.integers(1, 5 * 2 * 64))
def test_a_packet_that_lost_any_number_of_bytes_is_left_out(receive, lost):
    x = X[:, :64] / 2 + 0.1
    script = [packet(x) + packet(-x)[:-lost] + packet(1j * x) + packet(x), STALL]
    with receiver("heimdall2", [script]) as (address, _):
        got = receive(address, 2, 64)
    np.testing.assert_allclose([block.samples for block in got.blocks], [x, 1j * x], atol=0.01)
    assert "lost: 1" in got.warnings


@pytest.mark.parametrize("state", [0, 3, 0x104 | 0x200, 0x404, 0x804])
def test_packets_are_used_only_while_the_phases_are_calibrated(receive, state):
    script = [packet(X), packet(X[::-1], state=state), packet(X), STALL]
    with receiver("heimdall2", [script]) as (address, _):
        receive(address, 2, 2400).check_bearings(40, 40)


def test_a_server_that_keeps_no_phase_state_is_read_with_a_warning(receive):
    with receiver("heimdall2", [[packet(X, state=0), STALL]]) as (address, _):
        assert "does not report that its phases" in receive(address, 1, 2400).warnings


@pytest.mark.parametrize(
    ("sent", "cause"),
    [(packet(X[:, :0], length=2**31), "the limits are"), (b"HTTP/1.1 400" * 9, "other than a")],
)
def test_a_bad_first_header_is_refused_without_waiting(receive, sent, cause):
    with (
        receiver("heimdall2", [[sent, STALL]]) as (address, _),
        pytest.raises(cb.InputError, match=cause),
    ):
        receive(address, 1)

import json

import pytest
from live_records import Clock, seen, source

from crossbearing.live.board import MOST_SIGNALS, Board


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(clock):
    return Board("Hill", clock)


def dials(view):
    return [[s["dial_deg"] for s in signal["sources"]] for signal in view["signals"]]


def test_the_dial_runs_clockwise_from_north_or_else_from_the_arrays_front(board):
    board.add([seen(source(40), source(-100))], 0.1)
    assert dials(board.view()) == [[320, 100]]
    board.add([seen(source(40), heading_deg=90)], 0.1)
    assert dials(board.view()) == [[50]]
    assert len(board.view()["points"]) == 1  # the two kinds of angle are never drawn together


@pytest.mark.parametrize(("block_s", "silent_s"), [(0.1, 2), (2.0, 6)])
def test_it_says_when_data_stop(board, clock, block_s, silent_s):
    states = [board.view()["state"]]
    board.add([], block_s)
    for clock.now in (silent_s - 0.1, silent_s + 0.1):
        states.append(board.view()["state"])
    board.end()
    assert [*states, board.view()["state"]] == ["waiting", "live", "stopped", "ended"]


@pytest.mark.parametrize(("times_s", "state"), [((0, 3, 6), "live"), ((0, 0.1, 6), "stopped")])
def test_a_steady_gap_between_captures_is_no_stop(board, clock, times_s, state):
    for clock.now in times_s:
        board.add([], 0.03)
    clock.now = 8.9
    assert board.view()["state"] == state


def test_a_scans_signals_are_told_apart_by_band_and_track_and_expire(board, clock):
    def signal(azimuth_deg, frequency_hz, track=None):
        return seen(source(azimuth_deg, track=track), frequency_hz=frequency_hz, bandwidth_hz=1e4)

    board.add([signal(-1, 100.025e6), signal(-2, 100e6, track=7)], 0.1)
    clock.now = 20
    board.add([signal(-3, 100.026e6), signal(-4, 100e6, track=8)], 0.1)
    assert dials(board.view()) == [[2], [4], [3]]
    clock.now = 40
    board.add([], 0.1)
    assert dials(board.view()) == [[4], [3]]
    assert len(board.with_bearings()) == 2


def test_a_reader_is_sent_each_point_and_map_once(board, clock):
    board.add([seen(source(-1))], 0.1)
    board.show_map({"path": []})
    first = board.view()
    clock.now = 1
    board.add([seen(source(-2))], 0.1)
    later = board.view(first["version"])
    assert [[point[2] for point in view["points"]] for view in (first, later)] == [[1], [2]]
    assert (first["map"], later["map"]) == ({"path": []}, None)


def test_what_is_unknown_is_still_json(board):
    unknown = source(0, std_deg=None, power=None, elevation_deg=None)
    board.add([seen(unknown, frequency_hz=None, file="/home/someone/a.npy")], None)
    view = json.loads(json.dumps(board.view(), allow_nan=False))
    assert view["file"] == "a.npy" and view["signals"][0]["sources"][0]["std_deg"] is None


def test_what_is_held_is_bounded_however_many_signals_come(board, clock):
    sources = [source(angle) for angle in range(40)]
    for step in range(250):
        clock.now += 0.01
        board.add([seen(*sources, frequency_hz=1e8 + 1e5 * step, bandwidth_hz=1e4)], 0.01)
    view = board.view()
    assert (len(view["signals"]), len(view["points"])) == (MOST_SIGNALS, 8000)
    assert view["points"][-1][0] == 2.5

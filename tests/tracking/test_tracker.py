"""Track numbers and smoothed angles, against the paths that made the bearings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossbearing as cb


def wrapped(angle):
    return (angle + 180) % 360 - 180


def follow(measured, std=1.0, step_s=0.1):
    tracker = cb.Tracker()
    looks = [tracker.update(wrapped(row), std, at * step_s) for at, row in enumerate(measured)]
    return cb.Tracks(*map(np.array, zip(*looks, strict=True)))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.floats(170, 190), st.floats(0.3, 1.5), st.sampled_from([1e-3, 1, 600]), st.integers(0, 99)
)
def test_numbers_survive_a_crossing_at_the_back_on_any_time_scale(middle, rate, step_s, seed):
    truth = middle + np.outer(np.arange(-40, 40), [rate, -0.5])
    measured = truth + np.random.default_rng(seed).normal(0, 0.5, truth.shape)
    merged = np.abs(truth[:, 0] - truth[:, 1]) < 5
    measured[merged, 0], measured[merged, 1] = measured[merged].mean(axis=1), np.nan
    tracks = follow(measured, 0.5, step_s)
    assert tracks.number[-1].tolist() == tracks.number[0].tolist() == [0, 1]
    assert tracks.rate_deg_s[-1] * step_s == pytest.approx([rate, -0.5], abs=0.25)


def test_estimates_of_two_sources_that_cross_keep_their_numbers():
    array = cb.ula(8)
    data = [cb.simulate(array, [at - 25, 20 - 0.8 * at], seed=at).data for at in range(51)]
    tracks = cb.track(cb.estimate(data, array))
    assert (tracks.number[0, :2].tolist(), tracks.number[-1, :2].tolist()) == ([0, 1], [1, 0])


def test_gaps_births_deaths_and_strays():
    rng = np.random.default_rng(0)
    measured = np.column_stack([0.2 * np.arange(200), np.full(200, 12.0), np.full(200, -90.0)])
    measured[:, 1] -= 30
    measured = np.column_stack([measured + rng.normal(0, 1, (200, 3)), rng.uniform(90, 180, 200)])
    measured[60:85, 0] = measured[100:, 1] = measured[:120, 2] = np.nan
    measured[np.arange(200) % 25 > 0, 3] = np.nan
    numbers = [set(column) - {-1} for column in follow(measured).number.T.tolist()]
    assert [len(own) for own in numbers[:3]] == [1, 1, 1]
    assert len(set.union(*numbers)) == sum(map(len, numbers))


def test_smoothing_removes_jitter_but_the_error_bar_keeps_what_is_shared():
    rng = np.random.default_rng(1)
    truth = 0.3 * np.arange(300.0)[:, None]
    noisy = follow(truth + rng.normal(0, 2, truth.shape), 2.0)
    assert np.std(noisy.azimuth_deg[50:] - truth[50:]) < 1
    assert np.median(noisy.std_deg) < 1.6
    biased = follow(truth + 2 + rng.normal(0, 0.2, truth.shape), 2.0)
    assert biased.std_deg[50:] == pytest.approx(2, rel=0.1)


def test_a_sharp_turn_is_followed():
    truth = 2.0 * np.abs(np.arange(-40, 40))[:, None]
    tracks = follow(truth + np.random.default_rng(2).normal(0, 1, truth.shape))
    assert set(tracks.number.flat) == {0}
    assert np.abs(tracks.azimuth_deg - truth).max() < 5


def test_elevation_and_frequency_tell_sources_at_one_azimuth_apart():
    tracker = cb.Tracker()
    for at in range(10):
        order = [at % 2, 1 - at % 2]
        found = tracker.update([10, 10], 1, elevation_deg=np.array([5, 50])[order])
        assert found.number.tolist() == order
        assert tracker.update([10], 1, frequency_hz=1e6, bandwidth_hz=1e4).number == [2]


def test_a_lasting_track_outlives_any_number_of_signals_that_are_heard_once():
    tracker = cb.Tracker()
    for at in range(700):
        assert tracker.update([10], 1, at).number == [0]
        assert tracker.update([50], 1, at, frequency_hz=1e3 * (at + 1)).number == [at + 1]

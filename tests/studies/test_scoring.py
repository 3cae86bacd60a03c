import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from crossbearing.studies import intervals
from crossbearing.studies.scoring import score

NAN = np.nan


def scored(truth, *found, unit="deg"):
    def level(azimuths):
        return np.stack(np.broadcast_arrays(np.array(azimuths, float), 0.0, NAN), -1)

    return score(level(truth), level(found), unit)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 4), st.integers(0, 2), st.integers(0, 10**6))
def test_pairing_is_the_best_of_all_permutations(sources, extra, seed):
    rng = np.random.default_rng(seed)
    truth, found = rng.uniform(-180, 180, sources), rng.uniform(-180, 180, sources + extra)
    best = min(
        np.mean(np.angle(np.exp(1j * np.radians(order - truth)), deg=True) ** 2)
        for order in itertools.permutations(found, sources)
    )
    measured = scored(truth, found)
    assert measured["azimuth"][0] == pytest.approx(best)
    assert measured["miscounted"][0] == (extra > 0)


def test_a_merged_pair_counts_against_a_method():
    measured = scored([10, 14], [11, 15], [12, NAN], [NAN, NAN], [10, 17])
    np.testing.assert_allclose(measured["azimuth"], [1, 4, NAN, 4.5])
    assert measured["resolved"].tolist() == [1, 0, 0, 0]
    assert measured["miscounted"].tolist() == [0, 1, 1, 0]


def test_no_estimates_at_all_are_not_scored():
    measured = scored([10], [], [])
    assert np.isnan(measured["azimuth"]).all()
    assert measured["miscounted"].all()


def test_sine_errors():
    assert scored([0], [30], unit="sine")["azimuth"][0] == pytest.approx(0.25)


def test_elevation_decides_the_pairing_where_azimuth_cannot():
    truth = np.array([[20, 10, 2], [20, 50, 6.0]])
    measured = score(truth, np.array([[[19, 48, 5], [21, 12, 3.0]]]), "deg")
    assert [measured[name][0] for name in ("azimuth", "elevation", "spread")] == [1, 4, 1]


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_shares_have_wilsons_interval(hits):
    expected = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert intervals.share(40, hits, hits) == pytest.approx((hits / 40, *expected), abs=1e-12)


def test_rmse_intervals_cover_the_truth_95_times_in_100():
    squares = np.random.default_rng(0).normal(0, 3, (2000, 200)) ** 2
    found = [intervals.root_mean(200, row.sum(), (row**2).sum()) for row in squares]
    assert 0.935 < np.mean([each.low < 3 < each.high for each in found]) < 0.965

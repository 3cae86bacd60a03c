"""Each kind of calibration, judged by the bearings that it gives afterwards."""

import numpy as np
import pytest
from antennas import COUPLED, COUPLING, RING, wrapped

import crossbearing as cb

TURNS, TRUTH = np.arange(0, 360, 10), np.linspace(-175, 175, 120)
GAINS = np.exp(np.array([[0.1, -0.05 + 0.15j, 0.08 - 0.1j, -0.1 + 0.05j, 0.02 - 0.16j]])).T


def recorded(array, azimuths, seed=0, snr_db=20):
    scene = {"snr_db": snr_db, "snapshots": 200}
    return np.array(
        [cb.simulate(array, at, seed=[seed, n], **scene).data for n, at in enumerate(azimuths)]
    )


def errors(data, **options):
    """The median error in degrees, and the root mean square in standard errors."""
    fit = cb.estimate(data, RING, 1, elevation_deg=0, **options)
    off = abs(wrapped(fit.azimuth_deg[:, 0] - TRUTH))
    return np.median(off), np.sqrt(np.mean((off / fit.azimuth_std_deg[:, 0]) ** 2))


@pytest.mark.parametrize("pattern", [None, "cardioid"])
def test_a_turntable_gives_coupling_or_else_a_table(pattern, tmp_path):
    array = cb.Array(RING.positions, pattern=pattern, coupling=COUPLING)
    cb.calibrate(GAINS * recorded(array, TURNS), RING, TURNS).save(tmp_path / "c.json")
    found = cb.Calibration.load(tmp_path / "c.json")
    assert (found.table is None, found.coupling is None) == (not pattern, bool(pattern))
    data = GAINS * recorded(array, TRUTH, seed=1)
    median, deviations = errors(data, calibration=found)
    assert median < 0.3 and 0.7 < deviations < 1.3
    assert (
        cb.estimate(data[0], RING, elevation_deg=0, calibration=found).array_error
        == found.array_error
    )


def test_one_beacon_does_not_make_a_coupled_ring_worse_in_silence():
    beacon, data = recorded(COUPLED, [25], snr_db=30), recorded(COUPLED, TRUTH)
    assert errors(data, calibration=cb.calibrate(beacon, RING, 25))[0] < errors(data)[0] / 3
    with pytest.warns(UserWarning, match="cannot tell that from coupling"):
        cb.calibrate(GAINS**8 * beacon, RING, 25)


def test_a_source_that_moves_round_a_ring_calibrates_it():
    found, data = (
        cb.calibrate(GAINS * recorded(RING, TURNS), RING),
        GAINS * recorded(RING, TRUTH, 1),
    )
    median, deviations = errors(data, calibration=found)
    assert median < errors(data)[0] / 3 and 0.7 < deviations < 1.3


def test_a_line_cannot_learn_its_own_slope_and_says_so():
    with pytest.warns(UserWarning, match="1 of the patterns of phase"):
        found = cb.calibrate(GAINS * recorded(cb.ula(5), range(-50, 50, 5)), cb.ula(5))
    assert found.array_error > 0.05


def test_a_splitter_gives_the_gains():
    data = GAINS * cb.simulate(cb.ula(5), 0, snr_db=60).data
    ratios = cb.calibrate(data, RING, splitter=True).gains / GAINS[:, 0]
    np.testing.assert_allclose(ratios, ratios[0], atol=1e-3)


def test_a_run_whose_angles_are_jumbled_is_refused():
    with pytest.raises(cb.InputError, match="check each one's angle"):
        cb.calibrate(recorded(RING, TURNS), RING, np.random.default_rng(0).permutation(TURNS))

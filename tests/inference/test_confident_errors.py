"""Inputs on which a plain search or likelihood is confident and wrong."""

import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

import crossbearing as cb

KRAKEN = cb.uca(5, 0.29, clockwise=True)
SCATTERED = cb.Array(np.random.default_rng(4).uniform(0, 25, (5, 2)))


@pytest.mark.parametrize("array", [cb.uca(8, 9), cb.uca(5, 12), SCATTERED], ids=repr)
def test_the_best_of_many_nearly_equal_lobes_is_found_and_its_rivals_are_listed(array):
    for seed, azimuth in enumerate(range(-170, 180, 23)):
        data = cb.simulate(array, azimuth, 35, seed=seed).data
        fit = cb.estimate(data, array, 1)
        found = truth.cost("sml", array.steering(fit.azimuth_deg, fit.elevation_deg), data)
        assert found < truth.cost("sml", array.steering(azimuth, 35), data) + 0.01
        listed = np.append(fit.azimuth_deg, fit.alias_azimuth_deg)
        assert abs(listed - azimuth).min() < 0.5
        assert (fit.status == "ambiguous") == (fit.alias_azimuth_deg.shape[1] > 1)


@given(st.integers(0, 2**32), st.booleans())
def test_a_line_measured_with_a_ruler_is_a_line(seed, table_is_right):
    straight = np.outer(0.06 * np.arange(8), [0, 1, 0])
    table = straight + np.random.default_rng(seed).uniform(-1e-3, 1e-3, (8, 3))
    built = cb.Array(table if table_is_right else straight, "m")
    data = cb.simulate(built, 20, snr_db=20, frequency=2.4e9, seed=seed).data
    fit = cb.estimate(data, cb.Array(table, "m"), 1, frequency=2.4e9)
    assert fit.status == "ok"
    assert [*fit.azimuth_deg, *fit.alias_azimuth_deg[0]] == pytest.approx([20, 160], abs=1)


@given(st.integers(0, 2**32))
def test_a_ring_slightly_off_its_plane_lists_the_mirror_image(seed):
    ring = cb.uca(8, 0.5)
    table = ring.positions + np.random.default_rng(seed).uniform(-0.005, 0.005, (8, 3))
    fit = cb.estimate(cb.simulate(ring, 40, 30, snr_db=20, seed=seed).data, cb.Array(table), 1)
    assert [*fit.elevation_deg, *fit.alias_elevation_deg[0]] == pytest.approx([30, -30], abs=3)


def test_a_signal_beside_the_tuner_is_one_source():
    kraken = cb.parse_array("kraken:20cm")
    data = cb.simulate(kraken, 40, frequency=434.32e6, snapshots=20_000, trials=20).data
    assert np.all(cb.estimate(data, kraken, frequency=433.92e6).count == 1)


@pytest.mark.parametrize("azimuth", [[], [70]])
def test_a_receivers_offset_is_no_source(azimuth):
    rng = np.random.default_rng(0)
    data = cb.simulate(KRAKEN, azimuth, snr_db=0, power_db=15, snapshots=8000, trials=60).data
    offsets = rng.uniform(0.1, 0.3, (60, 5, 1)) * np.exp(2j * np.pi * rng.random((60, 5, 1)))
    assert np.mean(cb.estimate(data + offsets, KRAKEN).count == len(azimuth)) > 0.95


@pytest.mark.parametrize("amplitude", [1, 30])
def test_a_carrier_at_the_centre_is_a_source(amplitude):
    noise = cb.simulate(KRAKEN, [], snr_db=0, snapshots=8000, trials=20).data
    errors = np.exp(0.05j * np.random.default_rng(0).standard_normal((20, 5, 1)))
    fit = cb.estimate(noise + amplitude * errors * KRAKEN.steering(70), KRAKEN, elevation_deg=0)
    assert np.all(fit.status == "ok") and np.all(abs(fit.azimuth_deg - 70) < 4)


def test_a_crowded_sparse_line_marks_no_false_source_ok():
    array, azimuth = (
        cb.Array(np.array([0, 3, 5, 6, 9, 10, 12, 15, 20, 25]) / 2),
        np.linspace(-60, 60, 9),
    )
    fit = cb.estimate(cb.simulate(array, azimuth, snr_db=0, snapshots=500, trials=4).data, array, 9)
    false = abs(fit.azimuth_deg[..., None] - azimuth).min(axis=-1) > 2
    assert false.any() and "ok" not in fit.source_status[false]


def test_masked_samples_and_real_ones_cast_to_complex_are_refused():
    data = cb.simulate(KRAKEN, 70).data
    assert cb.estimate(np.ma.array(data), KRAKEN).count == 1
    with pytest.raises(cb.InputError, match="masked"):
        cb.estimate(np.ma.masked_where(abs(data) > 2, data), KRAKEN)
    with pytest.raises(cb.InputError, match="data are real"):
        cb.estimate(data.real.astype(complex), KRAKEN)


def test_a_covariance_rounded_to_three_decimals_is_read():
    steering = cb.ula(8).steering([25, -11])
    fit = cb.estimate_covariance(np.round(steering @ steering.conj().T / 7, 3), cb.ula(8), 2)
    assert fit.azimuth_deg == pytest.approx([-11, 25], abs=0.05) and fit.status == "ok"


def test_a_calibration_from_another_frequency_warns():
    line = cb.ula(4, 0.1, unit="m")
    data, calibration = cb.simulate(line, 20, frequency=1e9).data, cb.Calibration(np.ones(4), 5e8)
    with pytest.warns(UserWarning, match="made at 500 MHz"):
        cb.estimate(data, line, frequency=1e9, calibration=calibration)

"""Bounds, error bars, counts and statuses mean what they say."""

import numpy as np
import pytest

import crossbearing as cb

LINE, RING = cb.ula(10), cb.uca(5, 0.4)
SCENES = {
    "one": (LINE, [-20], {"snr_db": 0, "snapshots": 10}, {}),
    "coherent": (LINE, [-5, 8], {"snr_db": 6, "snapshots": 20, "correlation": 1}, {}),
    "30 dB apart": (LINE, [-20, 25], {"snr_db": 35, "snapshots": 30, "power_db": [0, -30]}, {}),
    "ring": (RING, [-120, 100], {"snr_db": 10, "snapshots": 50}, {"elevation_deg": 0}),
    "panel": (cb.ura(3, 3), [-25, 30], {"elevation_deg": [40, -10], "snapshots": 20}, {}),
}


@pytest.mark.parametrize("name", SCENES)
def test_intervals_cover_and_counts_are_right(name):
    array, azimuth, scene, options = SCENES[name]
    made = cb.simulate(array, azimuth, trials=2000, random_phase=True, **scene)
    fit = cb.estimate(made.data, array, len(azimuth), array_error=0, **options)
    assert 0.93 < np.mean(abs(fit.azimuth_deg - azimuth) < 1.96 * fit.azimuth_std_deg) < 0.97
    if name == "panel":
        errors = abs(fit.elevation_deg - made.elevation_deg)
        assert 0.93 < np.mean(errors < 1.96 * fit.elevation_std_deg) < 0.97
    assert np.mean(fit.status == "ok") > 0.98
    assert fit.noise_power.mean() == pytest.approx(made.noise_power, rel=0.02)
    np.testing.assert_allclose(
        fit.power.mean(axis=0), np.diag(made.source_covariance[0]).real, rtol=0.05
    )
    counted = cb.estimate(made.data[:300], array, **options)
    right = counted.count == len(azimuth)
    assert np.mean(right) > 0.97
    found, errors = (
        x[right, : len(azimuth)] for x in (counted.azimuth_deg, counted.azimuth_std_deg)
    )
    assert np.mean(abs(found - azimuth) < 1.96 * errors) > 0.93


@pytest.mark.parametrize("snapshots", [1, 4, 100])
@pytest.mark.parametrize("array", [cb.ula(3), LINE, RING], ids=repr)
def test_noise_alone_is_rarely_taken_for_a_source(array, snapshots):
    data = cb.simulate(array, [], snapshots=snapshots, trials=1000).data
    assert np.mean(cb.estimate(data, array).status != "no-source") <= 0.01
    assert np.mean(cb.estimate(data, array, 1).status != "noise") <= 0.01


def test_doubtful_fits_say_why():
    def commonest(azimuth, sources, **scene):
        data = cb.simulate(LINE, azimuth, trials=50, **scene).data
        names, counts = np.unique(cb.estimate(data, LINE, sources).status, return_counts=True)
        return names[counts.argmax()]

    assert commonest([10, 12], 2, snr_db=5, snapshots=30) == "unresolved"
    assert commonest([10], 2) == "weak"
    assert commonest([-30, 10], 1) == "poor-fit"


def test_noise_free_data_are_counted():
    data = cb.simulate(LINE, [-30, 10, 18], snr_db=np.inf, correlation=1).data
    np.testing.assert_allclose(cb.estimate(data, LINE).azimuth_deg, [-30, 10, 18], atol=1e-4)


@pytest.mark.parametrize("fault", ["silent", "quiet", "deaf", "loud", "unequal"])
@pytest.mark.parametrize(("array", "azimuth"), [(LINE, [-20, 10, 17]), (RING, [-60, 40])])
def test_a_bad_sensor_does_not_spoil_the_default(array, azimuth, fault):
    signal = cb.simulate(array, azimuth, snr_db=np.inf, snapshots=200, trials=60).data
    noise = cb.simulate(array, [], snr_db=3, snapshots=200, trials=60, seed=1).data
    clean = cb.estimate(signal + noise, array, len(azimuth), elevation_deg=0)
    assert clean.sensor_noise is None
    if fault == "unequal":
        noise *= np.geomspace(0.5, 2, array.sensors)[:, None]
    else:
        signal[:, 1] *= fault == "loud"
        noise[:, 1] *= {"silent": 0, "quiet": 0.03, "deaf": 1, "loud": 10}[fault]
    fit = cb.estimate(signal + noise, array, len(azimuth), elevation_deg=0)
    assert np.linalg.norm(fit.azimuth_deg - azimuth) < 2 * np.linalg.norm(
        clean.azimuth_deg - azimuth
    )
    assert np.mean(cb.estimate(signal + noise, array, elevation_deg=0).count == len(azimuth)) > 0.9
    if fault in ("silent", "quiet"):
        assert np.isinf(fit.sensor_noise[:, 1]).all()
    if fault == "loud":
        assert np.median(fit.sensor_noise[:, 1]) == pytest.approx(50, rel=0.15)


def test_an_imperfect_array_does_not_invent_sources():
    gains = np.exp(0.08j * np.random.default_rng(0).standard_normal((20, 10, 1)))
    data = cb.simulate(LINE, [-20, 30], snr_db=20, snapshots=3000, trials=20).data * gains
    assert (cb.estimate(data, LINE).count == 2).all()


@pytest.mark.parametrize("azimuths", [[-40, 0, 35], [-50, -30, -14, 0, 15, 30, 48]])
def test_equal_sources_that_fill_the_array_are_not_taken_for_noise(azimuths):
    array = cb.ula(len(azimuths) + 1)
    fit = cb.estimate(cb.simulate(array, azimuths, trials=60).data, array)
    assert np.mean((fit.count == len(azimuths)) & (fit.status == "ok")) > 0.95


def test_wandering_phases_give_no_false_source_that_is_ok():
    """Channels whose phases wander are no sum of plane waves."""
    rng = np.random.default_rng(0)
    data = cb.simulate(cb.ula(4), [12], snr_db=40, snapshots=128, trials=40).data
    wander = rng.normal(0, 0.6, (40, 4, 1)) * np.linspace(-1, 1, 128)
    fit = cb.estimate(data * np.exp(1j * wander), cb.ula(4))
    false = (abs(fit.azimuth_deg - 12) > 6) & (fit.source_status == "ok")
    assert np.mean(fit.status == "ok") < 0.2  # some do fit, by chance
    assert np.mean(false.any(axis=1)) < 0.2
    assert np.nanmax(fit.power) < 1.5

"""The default call, told neither the count nor the flaws, on real arrays in real noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j0

import crossbearing as cb

FLAWS = "phase_error_deg", "gain_error_db", "coupling_error", "position_error", "noise_error_db"
GRADES = {
    "laboratory": dict(zip(FLAWS, (1, 0.1, 0.003, 0.001, 0.1), strict=True)),
    "good": dict(zip(FLAWS, (3, 0.3, 0.02, 0.003, 0.5), strict=True)),
}
GOOD, LINE, RING = GRADES["good"], cb.ula(9), cb.uca(6, 0.42)
SCENES = {
    "three on a ring": (RING, [-140, -15, 95], {"snr_db": 18, "snapshots": 2000}),
    "40 dB apart": (LINE, [-28, 12], {"snr_db": 42, "power_db": [0, -40], "snapshots": 600}),
    "an echo": (LINE, [-8, 31], {"snr_db": 22, "power_db": [0, -4], "correlation": 1}),
    "faint": (RING, [66], {"snr_db": -9, "snapshots": 2000}),
    "five in a snapshot": (
        cb.ula(18),
        [-50, -24, -4, 17, 42],
        {"snr_db": 32, "snapshots": 1, "constellation": "qpsk"},
    ),
}


def drawn(array, azimuth, trials=150, grade=GOOD, **scene):
    return cb.simulate(array, azimuth, trials=trials, random_phase=True, **grade, **scene).data


def correlated(covariance, trials, snapshots):
    values, vectors = np.linalg.eigh(covariance)
    white = drawn(cb.ula(len(values)), [], trials, {}, snr_db=0, snapshots=snapshots, seed=9)
    return vectors * np.sqrt(values.clip(0)) @ white


@pytest.mark.parametrize("grade", GRADES)
@pytest.mark.parametrize("name", SCENES)
def test_counts_and_error_bars_hold(name, grade):
    array, azimuth, scene = SCENES[name]
    fit = cb.estimate(drawn(array, azimuth, 200, GRADES[grade], **scene), array, elevation_deg=0)
    right = fit[fit.count == len(azimuth)]
    errors, bars = (x[:, : len(azimuth)] for x in (right.azimuth_deg, right.azimuth_std_deg))
    errors = errors - azimuth
    assert np.sum(right.status == "ok") >= 192
    assert np.mean(abs(errors) < 1.96 * bars) > 0.9
    assert np.linalg.norm(bars) < 1.5 * np.linalg.norm(errors)


def test_both_angles_are_covered():
    array, azimuth, elevation = cb.uca(8, 0.55), [-70, 110], [25, 50]
    fit = cb.estimate(drawn(array, azimuth, elevation_deg=elevation, snr_db=20), array)
    assert np.mean(fit.count == 2) > 0.97
    fit = fit[fit.count == 2]
    assert np.mean(abs(fit.azimuth_deg[:, :2] - azimuth) < 1.96 * fit.azimuth_std_deg[:, :2]) > 0.9
    errors = abs(fit.elevation_deg[:, :2] - elevation)
    assert np.mean(errors < 1.96 * fit.elevation_std_deg[:, :2]) > 0.9


@pytest.mark.parametrize("error", [0.01, 0.1])
def test_the_error_is_learnt_and_the_bound_with_it_is_met(error):
    azimuth, scene = [-20, 25], {"snr_db": 30, "snapshots": 500, "array_error": error}
    fit = cb.estimate(drawn(LINE, azimuth, 400, {}, **scene), LINE, 2)
    assert np.sqrt(np.mean(fit.array_error**2)) == pytest.approx(error, rel=0.1)
    rmse = np.sqrt(np.mean((fit.azimuth_deg - azimuth) ** 2, axis=0))
    assert rmse == pytest.approx(cb.crb(LINE, azimuth, **scene).azimuth_std_deg, rel=0.1)


def test_the_bound_of_one_source_is_that_of_a_line_through_noisy_phases():
    bound = cb.crb(LINE, [0], snr_db=100, snapshots=100, array_error=0.05).azimuth_std_deg
    assert np.radians(bound) == pytest.approx(0.05 / np.sqrt(2 * 9 * np.var(np.pi * np.arange(9))))


@given(st.integers(0, 2**32), st.floats(-8, 30), st.sampled_from([0, 1]))
def test_on_an_array_known_to_be_perfect_the_default_is_sml(seed, snr_db, correlation):
    data = cb.simulate(LINE, [-10, 14], snr_db=snr_db, correlation=correlation, seed=seed).data
    known = {"array_error": 0, "noise_power": np.full(9, 10 ** (-snr_db / 10))}
    default, exact = (cb.estimate(data, LINE, 2, method=m, **known) for m in ("robust", "sml"))
    assert np.all(abs(default.azimuth_deg - exact.azimuth_deg) < 0.05 * exact.azimuth_std_deg)
    assert default.array_error == 0


@pytest.mark.parametrize("method", ["sml", "dml", "music", "root-music", "esprit", "bartlett"])
def test_no_method_is_ok_where_it_has_lost_a_weak_source(method):
    array, azimuth, scene = SCENES["40 dB apart"]
    fit = cb.estimate(drawn(array, azimuth, 60, **scene), array, method=method)
    assert np.mean(fit.count == 2) > 0.95
    trusted = fit[(fit.count == 2) & (fit.status == "ok")]
    errors = abs(trusted.azimuth_deg[:, :2] - azimuth)
    assert np.all(errors < 5)
    assert np.sum(errors > 1.96 * trusted.azimuth_std_deg[:, :2]) <= 12  # of 120


@pytest.mark.parametrize("azimuth", [[], [35]])
@pytest.mark.parametrize("field", ["sphere", "horizon", "leak"])
@pytest.mark.parametrize("array", [cb.ula(10, 0.35), cb.uca(7, 0.3)], ids=repr)
def test_correlated_noise_is_no_source(array, field, azimuth):
    distance = np.linalg.norm(array.positions[:, None] - array.positions, axis=-1)
    neighbours = (distance > 0) & (distance < 1.01 * distance[0, 1])
    covariance = {
        "sphere": 8 * np.sinc(2 * distance),
        "horizon": 8 * j0(2 * np.pi * distance),
        "leak": np.eye(array.sensors) + 0.4 * neighbours,
    }[field]
    data = drawn(array, azimuth, 50, snr_db=0, power_db=12, snapshots=600)
    fit = cb.estimate(data + correlated(covariance, 50, 600), array, elevation_deg=0)
    assert np.mean((fit.count == len(azimuth)) & np.isin(fit.status, ["ok", "no-source"])) > 0.9


def test_a_given_noise_covariance_hides_a_jammer_and_follows_the_calibration():
    jammer, gains = LINE.steering([-30]), np.exp((0.1 + 1j) * np.arange(9))
    covariance = 1000 * jammer @ jammer.conj().T + np.eye(9)
    data = drawn(LINE, [10], 40, {}, snr_db=np.inf) + correlated(covariance, 40, 100)
    assert np.mean(cb.estimate(data, LINE).count == 2) > 0.9
    measured = covariance * np.outer(gains, gains.conj())
    for method in "robust", "sml":
        options = {"method": method, "noise_covariance": measured, "calibration": gains}
        fit = cb.estimate(gains[:, None] * data, LINE, **options)
        assert np.all(fit.count == 1) and np.all(fit.status == "ok")
        assert np.mean(abs(fit.azimuth_deg - 10) < 1.96 * fit.azimuth_std_deg) > 0.85
        assert fit.power.mean() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("false_alarm", [0.01, 0.1])
def test_the_false_alarm_rate_is_the_one_asked_for(false_alarm):
    noise = drawn(LINE, [], 3000, {}, snapshots=30)
    rate = np.mean(cb.estimate(noise, LINE, false_alarm=false_alarm).count > 0)
    assert 0.4 * false_alarm < rate < 1.3 * false_alarm


def test_with_the_noise_power_a_strong_cell_is_never_empty_and_an_empty_one_is():
    clutter = drawn(LINE, np.linspace(-70, 70, 14), 60, snr_db=25, snapshots=1)
    fit = cb.estimate(clutter, LINE, noise_power=10**-2.5)
    assert "no-source" not in fit.status and np.mean(fit.status == "too-many") > 0.9
    noise = drawn(LINE, [], 300, snr_db=0, snapshots=1)
    assert np.mean(cb.estimate(noise, LINE, noise_power=1).status == "no-source") > 0.98


@pytest.mark.parametrize("array", [cb.ula(5), cb.uca(5, 0.4)], ids=repr)
def test_more_sources_than_sensors_are_too_many(array):
    azimuth, power_db = [-75, -48, -30, -9, 8, 27, 152], [0, -6, 3, -2, 0, -8, 1]
    data = drawn(array, azimuth, 30, snr_db=30, power_db=power_db, snapshots=2000)
    assert np.mean(cb.estimate(data, array, elevation_deg=0).status == "too-many") > 0.85


def test_a_source_keeps_its_status_beside_one_that_is_in_doubt():
    fit = cb.estimate(drawn(LINE, [20], 50, snr_db=20), LINE, 2)
    near = abs(fit.azimuth_deg - 20) < 1.5
    assert np.mean(fit.status == "ok") < 0.1
    assert np.mean(fit.source_status[near] == "ok") > 0.7
    assert np.mean(fit.source_status[~near] == "ok") < 0.1


@pytest.mark.parametrize("stronger", [0.3, 1.5])
def test_a_signal_that_is_no_plane_wave_is_not_counted_and_hides_no_source(stronger):
    rng = np.random.default_rng(1)
    response = np.exp(2j * np.pi * rng.random((40, 16, 1)))
    signal = drawn(cb.ula(2), [], 40, {}, snr_db=0, seed=5)[:, :1]
    data = drawn(cb.ula(16), [20], 40, snr_db=20) + stronger * response * signal
    fit = cb.estimate(data, cb.ula(16))
    assert np.all(fit.status != "ok")
    assert np.mean((fit.count == 1) & (abs(fit.azimuth_deg[:, 0] - 20) < 2)) > 0.8


@pytest.mark.parametrize("array", [LINE, RING, cb.ula(4)], ids=repr)
def test_miswired_arrays_give_no_wrong_bearing_that_is_ok(array):
    rng, data = np.random.default_rng(2), drawn(array, [33], 100, snr_db=20)
    swapped = data[:, [0, 2, 1, *range(3, array.sensors)]]
    for spoilt in swapped, data * np.exp(2j * np.pi * rng.random((100, array.sensors, 1))):
        fit = cb.estimate(spoilt, array, elevation_deg=0)
        assert (
            np.mean(np.any((fit.source_status == "ok") & (abs(fit.azimuth_deg - 33) > 10), 1))
            <= 0.1
        )


def test_an_inverted_channel_is_named_and_left_out():
    data = drawn(LINE, [33], 30, snr_db=20)
    data[:, 4] *= -1
    fit = cb.estimate(data, LINE)
    assert np.all(np.isinf(fit.sensor_noise) == (np.arange(9) == 4))
    assert np.all(fit.status == "ok") and np.all(abs(fit.azimuth_deg - 33) < 1)


def test_an_error_far_past_the_given_one_is_a_poor_fit():
    data = drawn(LINE, [33], 30, snr_db=30)
    assert np.all(cb.estimate(data, LINE, 1, array_error=0.005).status == "poor-fit")
    assert np.all(cb.estimate(data, LINE, 1, array_error=0.07).status == "ok")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"array_error": 3}, "relative"),
        ({"noise_power": 0}, "above zero"),
        ({"noise_power": [1, 2]}, r"shaped \(9,\)"),
        ({"noise_covariance": np.ones((9, 9))}, "invertible"),
        ({"noise_covariance": np.triu(np.ones((9, 9)))}, "Hermitian"),
        ({"noise_covariance": np.eye(9), "noise_power": 1}, "only one"),
        ({"false_alarm": 0.5}, "at most 0.2"),
    ],
)
def test_bad_knowledge_is_named(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.estimate(drawn(LINE, [0], 1), LINE, **options)

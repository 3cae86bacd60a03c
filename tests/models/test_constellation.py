import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp

import crossbearing as cb
from crossbearing.arrays.constellations import points
from crossbearing.bounds.paper import crb_real

LINE = cb.ula(10)
CLOUD = cb.Array(np.random.default_rng(0).uniform(-0.6, 0.6, (6, 3)))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def signals(gain, offset, symbols):
    time = np.arange(symbols.shape[-1])
    return gain[:, None] * np.exp(2j * np.pi * np.multiply.outer(offset, time)) * symbols


def literal_cost(data, array, name, azimuth, elevation, gain, offset, noise):
    """Minus the log-likelihood, with every combination of symbols written out."""
    steering, distances = array.steering(azimuth, elevation), []
    for combination in itertools.product(points(name), repeat=len(azimuth)):
        sent = signals(gain, offset, np.outer(combination, np.ones(data.shape[1])))
        distances.append(np.sum(abs(data - steering @ sent) ** 2, axis=0))
    return data.size * np.log(noise) - logsumexp(-np.array(distances) / noise, axis=0).sum()


@pytest.mark.parametrize(
    ("snapshots", "snr_db", "trials"),
    [(10, -5, 2000), (10, 20, 1000), (100, -5, 800), (1000, 0, 500)],
)
def test_bpsk_of_known_gain_meets_bound_21(snapshots, snr_db, trials):
    azimuth = np.degrees(np.arcsin(-0.3))
    made = cb.simulate(
        LINE, azimuth, snr_db=snr_db, snapshots=snapshots, trials=trials, constellation="bpsk"
    )
    fit = cb.estimate(made.data, LINE, 1, constellation="bpsk", gain=1, array_error=0)
    error = rms(np.sin(np.radians(fit.azimuth_deg)) + 0.3)
    assert error == pytest.approx(np.sqrt(crb_real(snr_db, 10, snapshots)), rel=0.1)
    assert rms((fit.azimuth_deg - azimuth) / fit.azimuth_std_deg) == pytest.approx(1, abs=0.1)
    assert np.mean(fit.status == "ok") > 0.97


def test_close_qpsk_sources_are_three_times_sharper_with_honest_errors():
    made = cb.simulate(LINE, [10, 13], trials=300, constellation="qpsk", random_phase=True)
    fit = cb.estimate(made.data, LINE, 2, constellation="qpsk")
    errors = fit.azimuth_deg - [10, 13]
    assert 3 * rms(errors) < rms(cb.estimate(made.data, LINE, 2).azimuth_deg - [10, 13])
    assert rms(errors / fit.azimuth_std_deg) == pytest.approx(1, abs=0.1)
    assert np.all(fit.status == "ok")


@pytest.mark.parametrize(
    ("array", "azimuth", "elevation", "name", "scene"),
    [
        (LINE, [10, 10.5], 0, "qpsk", {}),
        (LINE, [10, 13], 0, "qpsk", {"snr_db": -5}),
        (LINE, [10, 13], 0, "qpsk", {"snr_db": 30, "power_db": [0, -25]}),
        (LINE, [10, 13, 16], 0, "bpsk", {}),
        (LINE, [10, 12], 0, "8psk", {}),
        (LINE, [10, 12], 0, "16qam", {"snr_db": 20}),
        (LINE, [10, 13], 0, "1,1j,-2-1j", {"snr_db": 5}),
        (LINE, [75, 85], 0, "qpsk", {}),
        (LINE, [10, 13], 0, "qpsk", {"carrier_offset": [0.003, -0.02]}),
        (LINE, [10, 13], 0, "qpsk", {"gain": [1j, 0.7 + 0.2j], "snr_db": 0}),
        (LINE, [10, 13], 0, "qpsk", {"gain": [0.5j, 1], "carrier_offset": [0.003, -0.02]}),
        (LINE, [-40, -10, 12, 50], 0, "bpsk", {"gain": [1, 0.6 + 0.8j, 1j, -0.6 + 0.8j]}),
        (cb.uca(5, 1.1), [10, 14, 100], [20, 20, 40], "bpsk", {"snr_db": 0}),
        (cb.uca(5, 0.4), [10, 22], [30, 35], "qpsk", {}),
        (CLOUD, [100, 108], [5, -5], "bpsk", {"gain": [1, 1j], "snr_db": 0}),
    ],
)
def test_the_answer_is_at_least_as_likely_as_the_truth(array, azimuth, elevation, name, scene):
    known, drifts = scene.get("gain"), "carrier_offset" in scene
    made = cb.simulate(
        array, azimuth, elevation, constellation=name, random_phase=not known, trials=8, **scene
    )
    fits = cb.estimate(
        made.data, array, len(azimuth), constellation=name, gain=known, carrier_offset=drifts
    )
    offset = np.broadcast_to(scene.get("carrier_offset", 0.0), len(azimuth))
    for trial, data in enumerate(made.data):
        fit = fits[trial]
        found = (
            fit.azimuth_deg,
            fit.elevation_deg,
            fit.gain,
            fit.carrier_offset if drifts else offset,
        )
        truth = made.azimuth_deg, made.elevation_deg, made.gain[trial], offset
        assert literal_cost(data, array, name, *found, fit.noise_power) < literal_cost(
            data, array, name, *truth, made.noise_power
        )


def test_the_answer_and_its_errors_are_those_of_the_literal_likelihood():
    """At an SNR where many symbols are in doubt."""
    scene = {"snr_db": -1, "constellation": "qpsk", "carrier_offset": 0.002, "snapshots": 150}
    data = cb.simulate(CLOUD, 40, 20, **scene).data
    fit = cb.estimate(data, CLOUD, 1, constellation="qpsk", carrier_offset=True, array_error=0)

    def cost(x):
        gain, offset = x[2:3] + 1j * x[3:4], x[4:5] / 1000
        return literal_cost(data, CLOUD, "qpsk", x[:1], x[1:2], gain, offset, x[5])

    found = fit.azimuth_deg, fit.elevation_deg, fit.gain.real, fit.gain.imag
    x = np.concatenate([*found, 1000 * fit.carrier_offset, [fit.noise_power]])
    assert cost(x) - minimize(cost, x).fun < 0.02
    steps = 1e-3 * np.eye(6)
    hessian = [
        [cost(x + p + q) - cost(x + p - q) - cost(x - p + q) + cost(x - p - q) for p in steps]
        for q in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6)))
    assert [*fit.azimuth_std_deg, *fit.elevation_std_deg] == pytest.approx(errors[:2], rel=0.05)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    array=st.sampled_from([LINE, cb.ula(6, 1.3), cb.uca(6, 0.45), cb.ura(3, 3), CLOUD]),
    name=st.sampled_from(["bpsk", "qpsk", "8psk", "16qam", "0,1"]),
    azimuth=st.floats(-180, 180),
    offset=st.sampled_from([0, 0.01]),
    scale=st.sampled_from([1e-9, 1, 1e9]),
    seed=st.integers(0, 1000),
)
def test_gains_and_symbols_rebuild_clean_data(array, name, azimuth, offset, scale, seed):
    scene = {"gain": scale, "carrier_offset": offset, "random_phase": True, "seed": seed}
    data = cb.simulate(array, azimuth, 25, constellation=name, snr_db=np.inf, **scene).data
    fit = cb.estimate(data, array, 1, constellation=name, carrier_offset=offset > 0)
    sent = signals(fit.gain, fit.carrier_offset if offset else [0], fit.symbols)
    assert (
        abs(array.steering(fit.azimuth_deg, fit.elevation_deg) @ sent - data).max() < 1e-4 * scale
    )
    assert np.isin(fit.symbols, points(name)).all()
    rotations = {"bpsk": 2, "qpsk": 4, "8psk": 8, "16qam": 4, "0,1": 1}[name]
    assert abs(np.angle(fit.gain)) <= np.pi / rotations + 1e-9


def test_known_gains_in_any_order_leave_no_rotation():
    made = cb.simulate(LINE, [-20, 30], constellation="qpsk", gain=[-1, 2j])
    fit = cb.estimate(made.data, LINE, constellation="QPSK", gain=[2j, -1])
    np.testing.assert_allclose(fit.gain, [-1, 2j])
    np.testing.assert_array_equal(fit.symbols, made.symbols)


@pytest.mark.parametrize("stated", [np.exp(0.5j), 1.3, 1e9])
def test_a_wrong_known_gain_shows(stated):
    made = cb.simulate(LINE, 10, constellation="bpsk", snr_db=0, trials=10)
    fit = cb.estimate(made.data, LINE, 1, constellation="bpsk", gain=stated)
    assert np.all(fit.status == "poor-fit")


def test_a_carrier_is_held_through_a_long_block():
    offsets = [1.234e-2, -3.21e-3]
    made = cb.simulate(
        LINE, [10, 14], constellation="qpsk", carrier_offset=offsets, snapshots=20000
    )
    fit = cb.estimate(made.data, LINE, 2, constellation="qpsk", carrier_offset=True)
    assert fit.carrier_offset == pytest.approx(offsets, abs=1e-7)
    assert np.mean(fit.symbols == made.symbols) > 0.999
    assert fit.status == "ok"


def test_a_carrier_lost_in_the_noise_shows():
    made = cb.simulate(LINE, 10, constellation="8psk", snr_db=-5, trials=20)
    fit = cb.estimate(made.data, LINE, 1, constellation="8psk", carrier_offset=True)
    assert np.all(fit.status == "weak")


@pytest.mark.parametrize("sent", [None, "bpsk", "qpsk", "8psk", "16qam"])
@pytest.mark.parametrize("stated", ["bpsk", "qpsk", "8psk", "16qam"])
def test_the_status_tells_whether_the_constellation_fits(sent, stated):
    made = cb.simulate(LINE, 10, constellation=sent, random_phase=True, trials=10)
    fit = cb.estimate(made.data, LINE, 1, constellation=stated)
    assert np.all(fit.status == ("ok" if sent == stated else "poor-fit"))
    assert np.all(abs(fit.azimuth_deg - 10) < 4 * fit.azimuth_std_deg)


def test_the_errors_of_a_poor_fit_cover_the_bias_of_the_wrong_symbols():
    made = cb.simulate(LINE, [10, 20], snapshots=20000)
    fit = cb.estimate(made.data, LINE, 2, constellation="qpsk")
    assert fit.status == "poor-fit"
    assert np.all(abs(fit.azimuth_deg - [10, 20]) < 2 * fit.azimuth_std_deg)


@pytest.mark.parametrize("snapshots", [1, 7, 8, 9, 401, 1603])
def test_every_snapshot_counts_once_at_any_length(snapshots):
    """With sure symbols, the gain and the noise power are those of least squares."""
    made = cb.simulate(LINE, 10, constellation="qpsk", snr_db=20, snapshots=snapshots)
    fit = cb.estimate(made.data, LINE, 1, constellation="qpsk")
    np.testing.assert_array_equal(fit.symbols, made.symbols)
    wave = LINE.steering(fit.azimuth_deg) @ fit.symbols
    assert fit.gain[0] == pytest.approx(np.vdot(wave, made.data) / wave.size, abs=1e-4)
    left = np.sum(abs(made.data - fit.gain * wave) ** 2)
    assert fit.noise_power == pytest.approx(left / (wave.size - 1.5), rel=1e-6)


def test_a_carrier_that_only_a_long_block_shows_is_found():
    scene = {"snr_db": -12, "snapshots": 30000, "carrier_offset": 0.001}
    made = cb.simulate(LINE, 10, constellation="qpsk", **scene)
    fit = cb.estimate(made.data, LINE, 1, constellation="qpsk", carrier_offset=True)
    assert fit.carrier_offset == pytest.approx([0.001], abs=2e-6)


def test_an_offset_that_was_not_asked_for_shows():
    made = cb.simulate(LINE, 10, constellation="qpsk", carrier_offset=0.005)
    assert cb.estimate(made.data, LINE, 1, constellation="qpsk").status == "poor-fit"


@pytest.mark.parametrize("azimuth", [[], [10], [10, 10.5], [-30, 10, 11]])
def test_sources_are_counted(azimuth):
    made = cb.simulate(LINE, azimuth, constellation="qpsk", random_phase=True, trials=20)
    assert np.mean(cb.estimate(made.data, LINE, constellation="qpsk").count == len(azimuth)) > 0.9


@pytest.mark.parametrize(("snr_db", "snapshots"), [(10, 100), (20, 2000)])
def test_errors_of_the_array_add_no_source_and_widen_the_errors(snr_db, snapshots):
    gains = np.exp(0.05j * np.random.default_rng(0).normal(size=(12, 10, 1)))
    made = cb.simulate(
        LINE, 10, constellation="qpsk", snr_db=snr_db, snapshots=snapshots, trials=12
    )
    fit = cb.estimate(made.data * gains, LINE, constellation="qpsk")
    assert np.all(fit.count == 1)
    # The slope of a line through phases with these errors, and those of the noise.
    phase = np.sqrt(0.05**2 + 0.5 * made.noise_power / snapshots)
    true_deg = np.degrees(
        phase / np.sqrt(10) / np.std(np.pi * np.arange(10)) / np.cos(np.radians(10))
    )
    assert np.sqrt(np.mean(fit.azimuth_std_deg**2)) == pytest.approx(true_deg, rel=0.2)


def test_sources_are_counted_without_noise():
    made = cb.simulate(LINE, [10, 11], constellation="qpsk", snr_db=np.inf, trials=6)
    fit = cb.estimate(made.data, LINE, constellation="qpsk")
    assert fit.azimuth_deg == pytest.approx(np.tile([10, 11], (6, 1)), abs=1e-4)
    assert np.all(fit.noise_power > 0)


def test_qpsk_does_not_pass_for_two_bpsk_sources():
    made = cb.simulate(LINE, 10, constellation="qpsk", trials=40)
    assert not np.any(cb.estimate(made.data, LINE, constellation="bpsk").status == "ok")


def test_gains_follow_the_calibration_and_ignore_a_dead_sensor():
    made = cb.simulate(LINE, [10, 20], constellation="bpsk", gain=[1, 0.5j + 0.5], snr_db=20)
    channels = np.exp(np.arange(10) * (0.05 + 1j))
    data = made.data * channels[:, None]
    data[0] = 0
    fit = cb.estimate(data, LINE, 2, constellation="bpsk", calibration=channels)
    np.testing.assert_allclose(fit.gain, made.gain, atol=0.03)
    assert fit.status == "ok"
    assert fit.sensor_noise[0] == np.inf


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constellation": "16qam", "sources": 4}, "65,536 combinations.*at most 3 sources"),
        ({"constellation": np.arange(100_000)}, "100,000 combinations"),
        ({"constellation": "fsk"}, "constellation must be one of"),
        ({"constellation": "qpsk", "method": "music"}, "leave out the method"),
        ({"constellation": "qpsk", "spread": "uniform"}, "constellation or spread"),
        ({"constellation": "qpsk", "gain": 0}, "nonzero"),
        ({"constellation": "qpsk", "gain": "one"}, "nonzero"),
        ({"constellation": "qpsk", "gain": [1, 2, 3], "sources": 2}, "one for each source"),
        ({"constellation": "qpsk", "carrier_offset": 0.01}, "must be True"),
        ({"gain": 1}, "give a constellation"),
        ({"carrier_offset": True}, "give a constellation"),
    ],
)
def test_misuse_is_refused(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.estimate(cb.simulate(LINE, 10).data, LINE, **options)


def test_a_block_with_too_many_sources_for_the_constellation_gets_a_status():
    scenes = [-40, -10, 10, 40], [25]
    data = [cb.simulate(LINE, each, constellation="16qam", snr_db=20).data for each in scenes]
    fit = cb.estimate(data, LINE, constellation="16qam")
    assert (fit.status.tolist(), fit.count.tolist()) == (["too-many", "ok"], [4, 1])
    assert np.isnan(fit.symbols[0]).all() and np.isfinite(fit.symbols[1, 0]).all()
    with pytest.raises(cb.InputError, match="at most 3 sources"):
        cb.estimate(data, LINE, 4, constellation="16qam")


def test_a_covariance_has_no_symbols():
    with pytest.raises(cb.InputError, match="needs snapshots"):
        cb.estimate_covariance(np.eye(10), LINE, 1, constellation="qpsk")

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossbearing as cb

LINE = cb.ula(10)
CLOUD = cb.Array(np.random.default_rng(0).uniform(-0.8, 0.8, (7, 3)))


def rms(errors):
    return np.sqrt(np.mean(np.square(errors), axis=0))


def literal_covariance(array, shape, azimuth, elevation, spread, power, noise):
    """From 2,000 evenly spaced rays a source."""
    even = (np.arange(2000) + 0.5) / 1000 - 1
    deviates = even * (8 if shape == "gaussian" else np.sqrt(3))
    shares = np.exp(-0.5 * deviates**2 * (shape == "gaussian"))
    covariance = noise * np.eye(array.sensors, dtype=complex)
    for az, el, width, size in np.broadcast(azimuth, elevation, spread, power):
        steering = array.steering(az + width * deviates, el)
        covariance += size * (steering * shares / shares.sum()) @ steering.conj().T
    return covariance


def literal_cost(data, *model):
    covariance = literal_covariance(*model)
    fitted = np.vdot(data, np.linalg.solve(covariance, data)).real
    return data.shape[1] * np.linalg.slogdet(covariance)[1] + fitted


@pytest.mark.parametrize("shape", ["gaussian", "uniform"])
@pytest.mark.parametrize(("array", "elevation"), [(LINE, None), (CLOUD, [10, -35])])
def test_the_bound_is_that_of_slepian_and_bangs(shape, array, elevation):
    truth = np.array([-15, 50, *(elevation or [0, 0]), 3, 12, 1, 0.1, 0.1])

    def covariance(x):
        return literal_covariance(array, shape, *x[:8].reshape(4, 2), x[8])

    steps = np.delete(1e-4 * np.eye(9), [] if elevation else [2, 3], axis=0)
    changes = [(covariance(truth + step) - covariance(truth - step)) / 2e-4 for step in steps]
    relative = np.linalg.solve(covariance(truth), changes)
    errors = np.sqrt(np.diag(np.linalg.inv(200 * np.einsum("pmn,qnm", relative, relative).real)))
    scene = {"spread_deg": [3, 12], "power_db": [0, -10], "snr_db": 10, "snapshots": 200}
    bound = cb.crb_spread(array, [-15, 50], elevation, spread=shape, **scene)
    assert bound.azimuth_std_deg == pytest.approx(errors[:2], rel=1e-3)
    assert bound.elevation_std_deg == pytest.approx(errors[2:4] if elevation else [0, 0], rel=1e-3)
    assert bound.spread_std_deg == pytest.approx(errors[-5:-3], rel=1e-3)


@pytest.mark.parametrize(
    ("shape", "azimuth", "spread"),
    [("gaussian", [10], [2]), ("uniform", [10], [8]), ("gaussian", [-15, 20], [3, 6])],
)
def test_explicit_rays_are_measured_to_the_bound(shape, azimuth, spread):
    scene = {"spread_deg": spread, "spread": shape, "snr_db": 10, "snapshots": 200}
    made = cb.simulate(LINE, azimuth, trials=200, rays=80, **scene)
    fit = cb.estimate(made.data, LINE, len(azimuth), spread=shape)
    bound = cb.crb_spread(LINE, azimuth, **scene)
    for errors, least, stated in (
        (fit.azimuth_deg - azimuth, bound.azimuth_std_deg, fit.azimuth_std_deg),
        (fit.spread_deg - spread, bound.spread_std_deg, fit.spread_std_deg),
    ):
        assert rms(errors) == pytest.approx(least, rel=0.2)
        assert rms(errors / stated) == pytest.approx(1, abs=0.2)
    assert np.all(fit.status == "ok")


def test_a_point_source_has_almost_no_spread():
    fit = cb.estimate(
        cb.simulate(LINE, 10, snapshots=200, trials=200).data, LINE, spread="gaussian"
    )
    assert np.mean(fit.count == 1) > 0.98
    assert fit.spread_deg[:, 0].max() < 0.5
    assert np.mean(fit.spread_deg[:, 0] < 3 * fit.spread_std_deg[:, 0]) > 0.9


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    scene=st.sampled_from(
        [(LINE, 0), (cb.ula(24), 0), (cb.uca(8, 0.6), 30), (cb.ura(4, 3), -20), (CLOUD, 15)]
    ),
    shape=st.sampled_from(["gaussian", "uniform"]),
    azimuth=st.tuples(st.floats(-60, -10), st.floats(10, 60)),
    spread=st.tuples(st.floats(0.5, 12), st.floats(0.5, 12)),
    power=st.floats(0.1, 10),
)
def test_an_exact_covariance_gives_back_its_sources(scene, shape, azimuth, spread, power):
    array, elevation = scene
    covariance = literal_covariance(array, shape, azimuth, elevation, spread, [1, power], 0.05)
    fit = cb.estimate_covariance(covariance, array, snapshots=1e6, spread=shape)
    assert fit.azimuth_deg == pytest.approx(azimuth, abs=0.01)
    assert fit.elevation_deg == pytest.approx(elevation, abs=0.01)
    assert fit.spread_deg == pytest.approx(spread, abs=0.01)
    assert [*fit.power, fit.noise_power] == pytest.approx([1, power, 0.05], rel=0.01)


@pytest.mark.parametrize(
    ("array", "azimuth", "elevation", "spread", "scene"),
    [
        (LINE, [0, 6], 0, [0, 6], {}),
        (LINE, [0, 20], 0, [6, 2], {"snr_db": 30, "power_db": [0, -25]}),
        (LINE, [-50, -15, 10, 40], 0, [3, 6, 0, 4], {}),
        (LINE, [-15, 72], 0, [25, 5], {"snr_db": -3}),
        (LINE, [-15, 20], 0, [4, 8], {"snapshots": 6}),
        (cb.ula(8, 1.0), [-10, 15], 0, [2, 4], {}),
        (cb.uca(8, 0.6), [-100, 178], [20, 40], [5, 8], {}),
    ],
)
def test_the_answer_is_at_least_as_likely_as_the_truth(array, azimuth, elevation, spread, scene):
    made = cb.simulate(array, azimuth, elevation, spread_deg=spread, trials=8, **scene)
    fits = cb.estimate(made.data, array, len(azimuth), spread="gaussian")
    truth = azimuth, elevation, spread, abs(made.gain[0]) ** 2, made.noise_power
    for trial, data in enumerate(made.data):
        fit = fits[trial]
        found = fit.azimuth_deg, fit.elevation_deg, fit.spread_deg, fit.power, fit.noise_power
        costs = [literal_cost(data, array, "gaussian", *model) for model in (found, truth)]
        assert costs[0] < costs[1]


@pytest.mark.parametrize(("array", "spread"), [(LINE, 30), (cb.ula(24), 15)])
def test_a_uniform_cloud_many_beams_wide_is_found(array, spread):
    made = cb.simulate(array, 10, spread_deg=spread, spread="uniform", trials=10, rays=30)
    fit = cb.estimate(made.data, array, 1, spread="uniform")
    assert fit.azimuth_deg == pytest.approx(10, abs=2)
    assert fit.spread_deg == pytest.approx(spread, abs=2)


@pytest.mark.parametrize("array", [LINE, cb.uca(8, 0.8)])
def test_uniform_clouds_that_can_be_read_in_two_ways_say_so(array):
    overlapping = [0, 10], 0, [5, 5], [1, 1]
    outer, inner = np.array([10 + 10 * np.sqrt(3), 10 * np.sqrt(3) - 10]) / np.sqrt(12)
    nested = [5, 5], 0, [outer, inner], [outer / 5, inner / 5]
    covariance = literal_covariance(array, "uniform", *overlapping, 0.1)
    assert covariance == pytest.approx(literal_covariance(array, "uniform", *nested, 0.1), abs=1e-4)
    fit = cb.estimate_covariance(
        covariance, array, 2, snapshots=1e6, elevation_deg=0, spread="uniform"
    )
    assert fit.status == "unresolved"
    for centres in overlapping[0], nested[0]:
        assert np.all(abs(fit.azimuth_deg - centres) < 2 * fit.azimuth_std_deg)


def test_a_fixed_elevation_and_a_sector_are_kept():
    ring = cb.uca(8, 0.6)
    covariance = literal_covariance(ring, "uniform", [170], 50, 9, 1, 0.1)
    sector = {"azimuth_deg": (120, -120), "elevation_deg": 50}
    fit = cb.estimate_covariance(covariance, ring, 1, spread="Uniform", **sector)
    assert [*fit.azimuth_deg, *fit.spread_deg] == pytest.approx([170, 9], abs=0.01)
    assert np.isnan([fit.azimuth_std_deg, fit.spread_std_deg]).all()  # without `snapshots`


@pytest.mark.parametrize("shape", ["gaussian", "uniform"])
@pytest.mark.parametrize("azimuth", [[], [10], [-20, 20]])
def test_sources_are_counted_even_under_the_other_shape(shape, azimuth):
    made = cb.simulate(LINE, azimuth, spread_deg=6, spread=shape, snapshots=200, trials=20)
    assert np.mean(cb.estimate(made.data, LINE, spread="gaussian").count == len(azimuth)) >= 0.9


@pytest.mark.parametrize(
    ("azimuth", "scene", "sources", "statuses"),
    [
        ([], {}, 1, {"noise"}),
        ([10], {}, 2, {"weak", "unresolved"}),
        ([-10, 20], {"spread_deg": 4}, 1, {"poor-fit"}),
        ([-10, 20], {"correlation": 1}, 2, {"poor-fit"}),
    ],
)
def test_a_wrong_model_shows_in_the_status(azimuth, scene, sources, statuses):
    data = cb.simulate(LINE, azimuth, snapshots=200, trials=10, **scene).data
    assert set(cb.estimate(data, LINE, sources, spread="gaussian").status) <= statuses


def test_errors_of_the_array_are_not_counted_as_sources_but_a_faint_one_is():
    gains = np.exp(0.07j * np.random.default_rng(0).normal(size=(8, 10, 1)))
    for powers in [1], [1, 0.01]:
        azimuth = [10, 45][: len(powers)]
        covariance = literal_covariance(LINE, "gaussian", azimuth, 0, 4, powers, 0.01)
        seen = gains * covariance * gains.mT.conj()
        fit = cb.estimate_covariance(seen, LINE, snapshots=2000, spread="gaussian")
        assert np.all(fit.count == len(powers))


def test_a_dead_sensor_is_left_out():
    covariance = literal_covariance(LINE, "gaussian", [-10, 25], 0, [3, 5], 1, 0.1)
    covariance[4] = covariance[:, 4] = 0
    fit = cb.estimate_covariance(covariance, LINE, 2, snapshots=500, spread="gaussian")
    assert [*fit.azimuth_deg, *fit.spread_deg] == pytest.approx([-10, 25, 3, 5], abs=0.02)
    assert fit.sensor_noise[4] == np.inf


@pytest.mark.parametrize(
    ("sensors", "options", "message"),
    [
        (10, {"spread": 5}, "gaussian or uniform"),
        (10, {"spread": "gaussian", "method": "dml"}, "leave out the method"),
        (2, {"spread": "gaussian"}, "3 to 128 sensors"),
        (129, {"spread": "gaussian"}, "3 to 128 sensors"),
    ],
)
def test_misuse_is_refused(sensors, options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.estimate(np.ones((sensors, 4)), cb.ula(sensors), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread_deg": -1}, "from 0 to 45"),
        ({"spread_deg": [1, 2, 3]}, "one for each"),
        ({"spread_deg": 2, "power_db": "loud"}, "finite numbers"),
        ({"spread_deg": 2, "power_db": 90}, "within 80 dB"),
    ],
)
def test_the_bound_refuses_misuse(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.crb_spread(LINE, [0, 20], snr_db=10, snapshots=100, **options)

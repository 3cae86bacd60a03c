"""What holds for every method, and what is particular to the paper's and the baselines."""

import dataclasses
import pickle

import numpy as np
import pytest
import truth

import crossbearing as cb
from crossbearing.estimation.methods import TABLE
from crossbearing.estimation.names import METHODS

ARRAY, AZIMUTH = cb.ula(8), [-25, 30]
MADE = cb.simulate(ARRAY, AZIMUTH, snr_db=20, snapshots=12, constellation="bpsk", trials=6)
ONE = MADE.data[0]
every_method = pytest.mark.parametrize("method", METHODS)
scale_free = pytest.mark.parametrize("method", [m for m in METHODS if m != "ce-ml"])


def test_the_names_are_the_tables():
    assert tuple(TABLE) == METHODS


@every_method
@pytest.mark.parametrize("sources", [2, None])
def test_bad_blocks_leave_the_others_their_answers(method, sources):
    data = MADE.data.copy()
    data[1, 2, 3], data[4] = np.nan, 0
    fit = cb.estimate(data.reshape(2, 3, 8, 12), ARRAY, sources, method=method)
    assert (fit.status == "invalid").tolist() == [[False, True, False]] * 2
    assert np.isnan(fit.azimuth_deg[:, 1]).all()
    assert fit.count.tolist() == [[2, 0, 2]] * 2
    np.testing.assert_allclose(
        fit.azimuth_deg[:, ::2], np.broadcast_to(AZIMUTH, (2, 2, 2)), atol=1.5
    )
    alone = cb.estimate(data[5], ARRAY, sources, method=method)
    assert fit[1, 2].azimuth_deg.tolist() == alone.azimuth_deg.tolist()
    assert repr(fit[1, 2]) == repr(alone)
    assert "invalid" in repr(fit)


@every_method
def test_threads_change_nothing(method):
    data = cb.simulate(
        ARRAY, AZIMUTH, snr_db=-5, snapshots=8, trials=12 if "ce" in method else 500
    ).data
    one, many = (cb.estimate(data, ARRAY, 2, method=method, threads=n, seed=3) for n in (1, 3))
    np.testing.assert_array_equal(one.azimuth_deg, many.azimuth_deg)
    np.testing.assert_array_equal(one.iterations, many.iterations)


@scale_free
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scale_changes_only_the_powers(method, scale):
    plain, scaled = (cb.estimate(ONE * factor, ARRAY, 2, method=method) for factor in (1, scale))
    np.testing.assert_allclose(scaled.azimuth_deg, plain.azimuth_deg, atol=1e-7)
    np.testing.assert_allclose(scaled.power, plain.power * scale**2, rtol=1e-6)
    assert scaled.iterations == plain.iterations


@scale_free
def test_a_covariance_gives_what_its_snapshots_give(method):
    covariance, plain = ONE @ ONE.conj().T / 12, cb.estimate(ONE, ARRAY, 2, method=method)
    fit = cb.estimate_covariance(covariance, ARRAY, 2, snapshots=12, method=method)
    np.testing.assert_allclose(
        [fit.azimuth_deg, fit.azimuth_std_deg],
        [plain.azimuth_deg, plain.azimuth_std_deg],
        atol=1e-6,
    )
    unknown = cb.estimate_covariance(covariance, ARRAY, 2, method=method)
    # Only the default weighs noise against the array's errors, for which it must guess the length.
    allowed = 0.1 * plain.azimuth_std_deg.min() if method == "robust" else 1e-3
    np.testing.assert_allclose(unknown.azimuth_deg, plain.azimuth_deg, atol=allowed)
    assert np.isnan(unknown.azimuth_std_deg).all()


@every_method
@pytest.mark.parametrize("spacing", [0.3, -0.5, 0.94])
def test_any_spacing_and_either_direction(method, spacing):
    array = cb.Array(spacing * np.arange(6))
    data = cb.simulate(array, [17], snr_db=30, snapshots=10, constellation="bpsk").data
    assert cb.estimate(data, array, 1, method=method).azimuth_deg[0] == pytest.approx(17, abs=0.3)


@pytest.mark.parametrize(
    "method", ["robust", "sml", "ce-ml", "ce-ppml", "iqml", "root-music", "esprit"]
)
def test_one_source_fewer_than_sensors(method):
    array, azimuth = cb.ula(4), [-40, 0, 35]
    data = cb.simulate(array, azimuth, snr_db=40, snapshots=8, constellation="bpsk").data
    fit = cb.estimate(
        data, array, 3, method=method, search=cb.CrossEntropy(3000) if "ce" in method else None
    )
    np.testing.assert_allclose(fit.azimuth_deg, azimuth, atol=1)


def test_ce_ml_returns_the_symbols():
    np.testing.assert_array_equal(
        cb.estimate(MADE.data, ARRAY, 2, method="ce-ml").symbols, MADE.symbols.real
    )


def test_history_follows_the_search_to_the_optimum_of_equation_9():
    fit = cb.estimate(ONE, ARRAY, 2, method="ce-ppml", history=True)
    last = fit.history[fit.iterations - 1]
    assert np.isnan(fit.history[fit.iterations :]).all()
    assert last[0] == pytest.approx(
        truth.residual(ARRAY.steering(fit.azimuth_deg), ONE @ ONE.conj().T)
    )
    np.testing.assert_allclose(last[1:3], np.sin(np.radians(fit.azimuth_deg)))
    np.testing.assert_allclose(
        fit.azimuth_deg, cb.estimate(ONE, ARRAY, 2, method="dml").azimuth_deg, atol=1e-3
    )


def test_the_settings_and_the_seed_act():
    def iterations(**settings):
        return cb.estimate(
            ONE, ARRAY, 2, method="ce-ppml", search=cb.CrossEntropy(**settings)
        ).iterations

    assert iterations(smoothing=0.9) < iterations() < iterations(quantile=0.5)
    assert iterations(tolerance=1e-2) < iterations()
    first, second = (cb.estimate(ONE, ARRAY, 2, method="ce-ppml", seed=seed) for seed in (1, 2))
    assert (first.azimuth_deg != second.azimuth_deg).all()


@pytest.mark.parametrize("method", ["ce-ml", "ce-ppml", "iqml"])
def test_the_iteration_limit_is_reported(method):
    fit = cb.estimate(ONE, ARRAY, 2, method=method, search=cb.CrossEntropy(max_iterations=3))
    assert (fit.status, fit.iterations) == ("not-converged", 3)


def test_iqml_is_the_fixed_point_of_equation_12():
    data = cb.simulate(ARRAY, AZIMUTH, snr_db=3, snapshots=12).data
    windows = np.lib.stride_tricks.sliding_window_view(data.T, 3, axis=1)
    taps = np.array([1, 0, 0], complex)
    for _ in range(60):
        rows = np.stack([np.pad(taps, (j, 5 - j)) for j in range(6)])
        Q = np.sum(windows.conj().mT @ np.linalg.inv(rows @ rows.conj().T) @ windows, axis=0)
        taps[1:] = -np.linalg.solve(Q[1:, 1:], Q[1:, 0])
    expected = np.sort(np.degrees(np.arcsin(np.angle(np.roots(taps[::-1])) / np.pi)))
    np.testing.assert_allclose(
        cb.estimate(data, ARRAY, 2, method="iqml").azimuth_deg, expected, atol=1e-6
    )


@pytest.mark.parametrize("method", ["music", "bartlett", "capon"])
def test_spectral_methods_give_the_peaks_of_their_spectra(method):
    data = cb.simulate(ARRAY, [-25, 0], snr_db=5, snapshots=30).data
    R, grid = data @ data.conj().T, np.arange(-89, 89, 0.005)
    noise = np.linalg.eigh(R)[1][:, :-2]
    form = {"music": -noise @ noise.conj().T, "bartlett": R, "capon": -np.linalg.inv(R)}[method]
    spectrum = np.sum(ARRAY.steering(grid).conj() * (form @ ARRAY.steering(grid)), axis=0).real
    peaks = np.flatnonzero((spectrum[1:-1] > spectrum[:-2]) & (spectrum[1:-1] > spectrum[2:])) + 1
    expected = np.sort(grid[peaks[np.argsort(spectrum[peaks])[-2:]]])
    np.testing.assert_allclose(
        cb.estimate(data, ARRAY, 2, method=method).azimuth_deg, expected, atol=0.005
    )


def test_root_music_and_esprit_equal_their_definitions():
    data = cb.simulate(ARRAY, [-5, 4], snr_db=0, snapshots=20).data
    vectors = np.linalg.eigh(data @ data.conj().T)[1]
    outside = vectors[:, :-2] @ vectors[:, :-2].conj().T
    roots = np.roots([np.trace(outside, lag) for lag in range(7, -8, -1)])
    expected = {
        "root-music": sorted(roots[abs(roots) < 1], key=abs)[-2:],
        "esprit": np.linalg.eigvals(np.linalg.pinv(vectors[:-1, -2:]) @ vectors[1:, -2:]),
    }
    for method, steps in expected.items():
        angles = np.sort(np.degrees(np.arcsin(np.angle(steps) / np.pi)))
        np.testing.assert_allclose(
            cb.estimate(data, ARRAY, 2, method=method).azimuth_deg, angles, atol=1e-7
        )


@pytest.mark.parametrize("method", ["music", "root-music", "esprit", "capon"])
@pytest.mark.parametrize("options", [{"forward_backward": True}, {"subarray": 6}])
def test_averaging_separates_coherent_sources(method, options):
    data = cb.simulate(ARRAY, [-4, 7], snr_db=45, correlation=1, gain=[1, 1j]).data
    assert not np.allclose(
        cb.estimate(data, ARRAY, 2, method=method).azimuth_deg, [-4, 7], atol=0.3
    )
    np.testing.assert_allclose(
        cb.estimate(data, ARRAY, 2, method=method, **options).azimuth_deg, [-4, 7], atol=0.3
    )


def test_the_result_is_frozen_and_pickles():
    fit = cb.estimate(ONE, ARRAY, 2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.count = 3
    with pytest.raises(ValueError, match="read-only"):
        fit.azimuth_deg[0] = 0
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "MUSIC!"}, "one of robust, sml"),
        ({"method": "iqml", "array": cb.uca(8, 1)}, "use the default method"),
        ({"method": "ce-ppml", "array": cb.Array(np.arange(8) ** 1.2)}, "evenly spaced"),
        ({"method": "esprit", "azimuth_deg": (0, 40)}, "sector"),
        ({"method": "music", "subarray": 2}, "subarray"),
        (
            {"method": "music", "forward_backward": True, "array": cb.Array(np.arange(8) ** 1.2)},
            "symmetric",
        ),
        ({"method": "ce-ppml", "search": cb.CrossEntropy(quantile=2)}, "quantile"),
        ({"forward_backward": True}, "does not apply"),
        ({"sources": 1.5}, "whole number"),
        ({"array": cb.ula(8, 0.1, unit="m")}, "frequency"),
        ({"array": cb.uca(8, 5000)}, "limit"),
        ({"array": np.zeros((8, 3))}, "ula, uca"),
        ({"elevation_deg": (0, 30)}, "only one angle"),
        ({"elevation_deg": 0, "azimuth_deg": 5}, "both fixed"),
        ({"azimuth_deg": [1, 2, 3]}, "number or a pair"),
        ({"calibration": np.zeros(8)}, "nonzero gain"),
        ({"data": np.empty((8, 0))}, "empty"),
        ({"data": [["a"]] * 8}, "numbers"),
        ({"seed": -1}, "seed"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.estimate(**{"data": ONE, "array": ARRAY, "sources": 2} | options)


def test_bad_covariances_are_named():
    with pytest.raises(cb.InputError, match="give snapshots, or give sources"):
        cb.estimate_covariance(np.eye(8), ARRAY)
    with pytest.raises(cb.InputError, match="Hermitian"):
        cb.estimate_covariance(ONE[:, :8], ARRAY, 1)
    with pytest.raises(cb.InputError, match="needs snapshots"):
        cb.estimate_covariance(np.eye(8), ARRAY, 1, method="ce-ml")


@pytest.mark.parametrize(("sensors", "sources"), [(64, 8), (200, 2)])
def test_iqml_on_a_long_line_does_not_take_rounding_for_divergence(sensors, sources):
    azimuths = np.linspace(-40, 45, sources)
    data = cb.simulate(cb.ula(sensors), azimuths, snapshots=1000).data
    fit = cb.estimate(data, cb.ula(sensors), sources, method="iqml")
    assert fit.status == "ok"
    assert np.all(abs(fit.azimuth_deg - azimuths) < 4 * fit.azimuth_std_deg)


def test_real_samples_are_refused_unless_they_come_from_broadside():
    data = cb.simulate(cb.ula(6), [20]).data
    with pytest.raises(cb.InputError, match="data are real"):
        cb.estimate(data.real, cb.ula(6), 1)
    assert cb.estimate(np.ones((6, 3), int), cb.ula(6), 1).azimuth_deg == pytest.approx(0, abs=1e-4)

"""The default estimator finds the global optimum, on any geometry and in any sector."""

import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

import crossbearing as cb
from crossbearing.arrays.geometry import unit_vector

HALF, FULL = np.arange(-88, 90, 4.0), np.arange(-180, 180, 5.0)
HARD = {
    "faint": (cb.ula(8), [12], {"snr_db": -10, "snapshots": 8}, HALF),
    "close": (cb.ula(8), [3, 9], {"snr_db": -2, "snapshots": 15}, HALF),
    "coherent at the ends": (
        cb.ula(7),
        [-78, 66],
        {"snr_db": 3, "snapshots": 6, "correlation": 1},
        HALF,
    ),
    "40 dB apart": (
        cb.ula(9),
        [-8, 31],
        {"snr_db": 38, "snapshots": 12, "power_db": [0, -40]},
        HALF,
    ),
    "one snapshot": (cb.ula(8), [-40, 5, 19], {"snr_db": 12, "snapshots": 1}, HALF[::2]),
    "sparse": (
        cb.Array([0, 0.5, 2, 4.5, 5.5]),
        [-31, 14],
        {"snr_db": 2, "snapshots": 8},
        np.arange(-89, 90, 2.0),
    ),
    "ring": (cb.uca(6, 0.7), [170, -150], {"snr_db": 0, "snapshots": 10, "correlation": 0.9}, FULL),
}


@pytest.mark.parametrize("method", ["sml", "dml"])
@pytest.mark.parametrize("name", HARD)
def test_no_worse_than_exhaustive_search(name, method):
    array, azimuth, scene, grid = HARD[name]
    data = cb.simulate(array, azimuth, trials=6, random_phase=True, **scene).data
    fit = cb.estimate(data, array, len(azimuth), method=method, elevation_deg=0)
    for block, found in zip(data, fit.azimuth_deg, strict=True):
        best = truth.exhaustive(method, array, block, len(azimuth), grid)
        assert truth.cost(method, array.steering(found), block) < best + 0.02


@given(st.integers(0, 2**32), st.integers(1, 3), st.sampled_from(["sml", "dml"]))
def test_noise_free_sources_are_found_exactly_in_three_dimensions(seed, sources, method):
    rng = np.random.default_rng(seed)
    array = cb.Array(rng.uniform(-0.8, 0.8, (8, 3)))
    azimuth, elevation = np.sort(rng.uniform(-180, 180, sources)), rng.uniform(-85, 85, sources)
    data = cb.simulate(array, azimuth, elevation, snr_db=np.inf, snapshots=5, seed=seed).data
    fit = cb.estimate(data, array, sources, method=method)
    np.testing.assert_allclose(
        unit_vector(fit.azimuth_deg, fit.elevation_deg), unit_vector(azimuth, elevation), atol=1e-5
    )
    np.testing.assert_allclose(
        fit.power,
        np.mean(abs(np.linalg.pinv(array.steering(azimuth, elevation)) @ data) ** 2, 1),
        rtol=1e-3,
    )


@given(
    st.integers(0, 2**32),
    st.floats(-180, 180),
    st.floats(5, 300),
    st.sampled_from(["line", "ring", "sky", "panel"]),
)
def test_a_sector_gives_the_best_direction_inside_it(seed, low, width, kind):
    rng = np.random.default_rng(seed)
    array = {"line": cb.ula(5, 0.7), "panel": cb.ura(3, 2)}.get(kind, cb.uca(6, 0.6))
    elevation = (10.0, 50.0) if kind in ("sky", "panel") else (20.0, 20.0)
    data = cb.simulate(array, rng.uniform(-180, 180), 20, snr_db=0, snapshots=10, seed=seed).data
    fit = cb.estimate(
        data, array, 1, method="dml", azimuth_deg=(low, low + width), elevation_deg=elevation
    )
    assert (fit.azimuth_deg[0] - low + 1e-4) % 360 <= width + 2e-4
    assert elevation[0] - 1e-4 <= fit.elevation_deg[0] <= elevation[1] + 1e-4
    grid = np.meshgrid(np.linspace(low, low + width, 200), np.unique(np.linspace(*elevation, 20)))
    best = truth.cost("dml", array.steering(*(part.reshape(-1, 1) for part in grid)), data).min()
    assert truth.cost("dml", array.steering(fit.azimuth_deg, fit.elevation_deg), data) < best + 1e-3


@given(st.integers(0, 2**32), st.floats(0.3, 1.6), st.booleans())
def test_every_alias_fits_identically_and_the_truth_is_among_them(seed, spacing, panel):
    rng = np.random.default_rng(seed)
    array = cb.ura(3, 3, spacing) if panel else cb.ula(5, spacing)
    azimuth, elevation = rng.uniform(-180, 180), rng.uniform(-70, 70) * panel
    steering = array.steering(azimuth, elevation)
    fit = cb.estimate(steering, array, 1)
    azimuths = np.append(fit.azimuth_deg, fit.alias_azimuth_deg)
    elevations = np.append(fit.elevation_deg, fit.alias_elevation_deg)
    np.testing.assert_allclose(
        abs(steering.conj().T @ array.steering(azimuths, elevations)), array.sensors
    )
    towards = unit_vector(azimuths, elevations)
    assert np.linalg.norm(towards - unit_vector(azimuth, elevation), axis=1).min() < 1e-3
    assert towards[0, 0] >= towards[:, 0].max() - 1e-5  # in front, and nearest the normal


@pytest.mark.parametrize(
    ("array", "options", "azimuth", "elevation"),
    [
        (cb.uca(7, 0.6), {}, 0, 90),
        (cb.uca(7, 0.6), {}, 180, 0.0),
        (cb.uca(7, 0.6), {"azimuth_deg": 40}, 40, 25),
        (cb.uca(7, 0.6), {"elevation_deg": (-90, 0)}, 40, -25),
        (cb.uca(7, 0.6), {"azimuth_deg": (170, -160), "elevation_deg": 0}, -170, 0),
        (cb.ura(1, 6), {}, 0, -35),
        (cb.ura(4, 3), {"elevation_deg": 20}, -30, 20),
        (cb.Array([[0, 0], [0.5, 0], [1, 0]]), {}, 60, 0),
        (cb.ula(6), {"azimuth_deg": (90, 270)}, 150, 0),
        (cb.ula(6), {}, 89, 0),
        (cb.ula(2), {}, -33, 0),
        (cb.ula(1024), {}, 12.34, 0),
    ],
)
def test_corners_of_the_geometry(array, options, azimuth, elevation):
    fit = cb.estimate(array.steering(azimuth, elevation), array, 1, **options)
    found = unit_vector(fit.azimuth_deg, fit.elevation_deg)
    np.testing.assert_allclose(found[0], unit_vector(azimuth, elevation), atol=2e-3)


def test_more_sources_than_lanes():
    array, azimuth = cb.ula(24), np.linspace(-60, 60, 11) + np.sin(np.arange(11))
    fit = cb.estimate(cb.simulate(array, azimuth, snapshots=60, correlation=0.5).data, array, 11)
    np.testing.assert_allclose(fit.azimuth_deg, azimuth, atol=0.2)

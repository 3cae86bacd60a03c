"""Measured responses, patterns and coupling, from the table to the estimate."""

import pickle

import h5py
import numpy as np
import pytest
from antennas import COUPLED, RING, ring_response, wrapped
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import crossbearing as cb
from crossbearing.arrays.any_space import directions, space_of
from crossbearing.arrays.interpolation import mismatch

TURNS = np.arange(0.0, 360, 10)
TABLE = ring_response(TURNS)
BETWEEN = TURNS + 3.7


def test_a_table_gives_its_rows_and_the_response_between_them():
    array = cb.Array.measured(TURNS, TABLE)
    for angles in TURNS, BETWEEN:
        np.testing.assert_allclose(array.steering(angles).T, ring_response(angles), atol=1e-4)
    assert pickle.loads(pickle.dumps(array)) == array != COUPLED


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([(0, 360), (-60, 61), (130, 241)]))
def test_neither_the_order_of_rows_nor_their_own_factors_matter(seed, sector):
    rng = np.random.default_rng(seed)
    angles = rng.permutation(np.arange(*sector, 10.0))
    rows = ring_response(angles) * np.exp(rng.normal(size=(len(angles), 2)).view(complex) * 2)
    between = np.sort(angles)[:-1] + 5
    found = cb.Array.measured(wrapped(angles), rows).steering(between).T
    assert mismatch(found, ring_response(between)).max() < 0.005**2


def test_a_noisy_table_is_smoothed():
    angles = np.arange(360.0)
    noise = 0.05 * np.random.default_rng(0).normal(size=(360, 10)).view(complex)
    found = cb.Array.measured(angles, ring_response(angles) + noise).steering(angles).T
    assert np.linalg.norm(found - ring_response(angles)) < 0.4 * np.linalg.norm(noise)


@pytest.mark.parametrize("elevation", [None, (20.0, 20.0)])
@pytest.mark.parametrize("geometry", [RING, cb.ula(6), cb.ula(4, 0.3)])
def test_the_searchs_table_is_the_response(geometry, elevation):
    array = geometry.with_response(coupling=np.eye(geometry.sensors) + 0.2j)
    space = space_of(array, None, elevation, None, 1.0)
    points = space.grid.towards.T
    exact = array.respond(directions(space.symmetry, points))
    assert mismatch(space.response.at(points), exact).max() < 1e-4**2


def test_a_coupled_ring_is_counted_and_covered_from_its_table():
    rng = np.random.default_rng(1)
    truth = np.sort(wrapped(rng.uniform(0, 360, (150, 1)) + np.array([0, 70])), axis=1)
    signals, noise = (rng.normal(size=(150, rows, 400)).view(complex) for rows in (2, 5))
    fit = cb.estimate(
        10 * ring_response(truth).mT @ signals + noise, cb.Array.measured(TURNS, TABLE)
    )
    right = (fit.count == 2) & (abs(truth).max(axis=1) < 179)
    errors = abs(fit.azimuth_deg[right, :2] - truth[right])
    assert right.mean() > 0.95 and np.median(errors) < 0.3
    assert 0.9 < np.mean(errors < 1.96 * fit.azimuth_std_deg[right, :2]) < 0.995


def test_a_table_over_both_angles_gives_both():
    azimuth, elevation = np.arange(0, 360, 15), np.arange(0, 91, 15)
    array = cb.Array.measured(
        azimuth, ring_response(azimuth[:, None], elevation), elevation_deg=elevation
    )
    fit = cb.estimate(cb.simulate(COUPLED, [-100, 33], [52, 28], snr_db=50).data, array)
    assert fit.azimuth_deg == pytest.approx([-100, 33], abs=0.1)
    assert fit.elevation_deg == pytest.approx([52, 28], abs=0.2)


def test_the_exact_likelihood_on_cardioids_is_no_worse_than_exhaustive_search():
    array, angles = cb.Array(RING.positions, pattern="cardioid"), np.arange(-180, 180, 1.0)
    facing = np.radians(72 * np.arange(5))[:, None]

    def literal(azimuth):
        return RING.steering(azimuth) * (1 + np.cos(np.radians(azimuth) - facing)) / 2

    np.testing.assert_allclose(array.steering(angles), literal(angles), atol=1e-12)
    data = cb.simulate(array, [10, 70], snr_db=0, snapshots=10).data
    pairs = np.linalg.qr(literal(angles).T[np.transpose(np.triu_indices(360, 1))].mT)[0]
    found = cb.estimate(data, array, 2, method="dml", elevation_deg=0).azimuth_deg
    best = np.linalg.norm(pairs.mT.conj() @ data, axis=(1, 2)).max()
    assert np.linalg.norm(np.linalg.qr(literal(found))[0].T.conj() @ data) > best - 1e-6


@pytest.mark.parametrize("sense", [False, True])
def test_crossed_loops_need_a_sense_antenna(sense):
    names = ["figure-eight", "figure-eight", "isotropic"][: 2 + sense]
    array = cb.Array(np.zeros((len(names), 3)), pattern=names, facing_deg=[0, 90, 0][: len(names)])
    fit = cb.estimate(cb.simulate(array, 30, snr_db=40).data, array)
    listed = np.sort([*fit.azimuth_deg, *fit.alias_azimuth_deg[0]])
    assert listed == pytest.approx([30] if sense else [-150, 30], abs=0.2)
    assert fit.status == ("ok" if sense else "ambiguous")


def test_a_function_may_be_one_sensors_pattern_or_all_of_them():
    named = cb.Array(RING.positions, pattern="cardioid")

    def one(azimuth_deg, _):
        return (1 + np.cos(np.radians(azimuth_deg))) / 2

    for pattern in one, lambda azimuth, up: one(azimuth[:, None] - 72 * np.arange(5), up):
        found = cb.Array(RING.positions, pattern=pattern).steering(TURNS[:5])
        np.testing.assert_allclose(found, named.steering(TURNS[:5]), atol=1e-12)


def test_frequencies_are_interpolated_and_others_refused():
    tables = [cb.uca(5, radius).steering(TURNS).T for radius in (0.40, 0.42)]
    array = cb.Array.measured(TURNS, tables, frequency=[400e6, 420e6])
    found = array.steering(BETWEEN, frequency=410e6).T
    assert mismatch(found, cb.uca(5, 0.41).steering(BETWEEN).T).max() < 0.002**2
    for frequency, message in (None, "give the signal's frequency"), (433e6, "does not hold at"):
        with pytest.raises(cb.InputError, match=message):
            array.steering(0, frequency=frequency)


@pytest.mark.parametrize(
    ("angles", "rows", "message"),
    [
        (TURNS, cb.uca(12, 3).steering(TURNS).T, "too coarse"),
        (np.delete(TURNS, range(10, 15)), np.delete(TABLE, range(10, 15), 0), "gap of about 60"),
        (TURNS, np.where(TURNS[:, None] == 50, np.nan, TABLE), "azimuth 50° holds NaN"),
        (TURNS, TABLE.T, "a row for each direction"),
        (np.radians(TURNS), TABLE, "radians"),
    ],
)
def test_a_bad_table_is_named(angles, rows, message):
    with pytest.raises(cb.InputError, match=message):
        cb.Array.measured(angles, rows)


def test_nothing_is_sought_outside_a_table():
    with pytest.raises(cb.InputError, match="only at azimuths from 0° to 90°"):
        cb.estimate(
            np.ones((5, 2), complex),
            cb.Array.measured(TURNS[:10], TABLE[:10]),
            azimuth_deg=(0, 120),
        )


@pytest.mark.parametrize("name", ["t.csv", "polar.txt", "t.npz", "t.mat", "t.sofa"])
def test_every_format_gives_the_same_response(name, tmp_path):
    path, table = tmp_path / name, np.ascontiguousarray(TABLE)
    if name == "t.csv":
        headings = ",".join(["azimuth_deg", *(f"re{m},im{m}" for m in range(5))])
        np.savetxt(
            path, np.column_stack([TURNS, table.view(float)]), delimiter=",", header=headings
        )
    elif name == "polar.txt":
        headings = ["Angle (deg)", "Frequency (MHz)"] + [
            f"{part}{m}" for part in ("gain_db", "phase_deg") for m in range(1, 6)
        ]
        columns = TURNS, 0 * TURNS + 0.001, 20 * np.log10(abs(table)), np.angle(table, deg=True)
        np.savetxt(
            path,
            np.column_stack(columns),
            "%.6f",
            ";",
            header="Run 3\n" + ";".join(headings),
            comments="",
        )
    elif name == "t.sofa":
        with h5py.File(path, "w") as file:
            file["Data.IR"] = np.fft.irfft(table[..., None] * [0, 1, 1, 1, 0])
            file["Data.SamplingRate"], file["SourcePosition"] = (
                [8000.0],
                [[turn, 0, 2] for turn in TURNS],
            )
    else:
        (savemat if name == "t.mat" else lambda p, v: np.savez(p, **v))(
            path, {"azimuth_deg": TURNS, "response": table}
        )
    found = cb.parse_array(path).steering(BETWEEN, frequency=1000).T
    assert mismatch(found, ring_response(BETWEEN)).max() < 1e-4**2

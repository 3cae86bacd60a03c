"""Faults that users have met in other direction finders. Steering is written out by hand here."""

import numpy as np
import pytest
from pytest import approx

import crossbearing as cb


def wave(positions, azimuth_deg, elevation_deg=0):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    towards = [
        np.cos(elevation) * np.cos(azimuth),
        np.cos(elevation) * np.sin(azimuth),
        np.sin(elevation),
    ]
    return np.exp(2j * np.pi * positions @ towards)[:, None]


def signal(snapshots, seed=0):
    return np.exp(2j * np.pi * np.random.default_rng(seed).random(snapshots))


def test_the_angle_is_from_broadside_and_its_mirror_is_stated():
    line = cb.ula(4)
    for data in np.array([[1], [1j], [-1], [-1j]]), wave(line.positions, 150):
        fit = cb.estimate(data, line, 1)
        assert (fit.azimuth_deg[0], fit.alias_azimuth_deg[0, 0]) == approx((30, 150))
        assert "150.00°" in str(fit)


def test_snapshots_are_never_transposed_or_taken_for_a_covariance():
    line = cb.ula(3)
    data = wave(line.positions, 20) * signal(30)
    assert cb.estimate(data, line, 1).azimuth_deg == approx([20])
    assert cb.estimate(data[:, :3], line, 1).azimuth_deg == approx([20])
    with pytest.raises(ValueError, match=r"\(\.\.\., sensors, snapshots\).*swap"):
        cb.estimate(data.T, line, 1)
    with pytest.raises(ValueError, match="sensors, sensors"):
        cb.estimate_covariance(data, line, 1)


def test_a_flat_array_reports_pairs_above_it_and_notes_their_mirrors():
    ring = cb.uca(8, 0.5)
    data = wave(ring.positions, 90, 33) * signal(20) + wave(ring.positions, 19.5, 52) * signal(
        20, 1
    )
    fit = cb.estimate(data, ring, 2)
    assert [*fit.azimuth_deg, *fit.elevation_deg] == approx([19.5, 90, 52, 33])
    assert fit.alias_elevation_deg[:, 0] == approx([-52, -33])


def test_a_wide_line_names_its_alias_and_repeats_itself():
    line = cb.ula(4, 0.25, unit="m")
    data = wave(line.positions * 4, 30) * signal(10)
    fit, again = (cb.estimate(data, line, 1, frequency=1372, speed=343) for _ in range(2))
    assert sorted([*fit.azimuth_deg, *fit.alias_azimuth_deg[0]]) == approx([-150, -30, 30, 150])
    assert str(fit) == str(again)
    assert "fits equally" in str(fit)


@pytest.mark.parametrize(("sensors", "sources"), [(2, 2), (4, 4), (4, 5), (4, -1)])
def test_an_impossible_count_gives_the_allowed_one(sensors, sources):
    with pytest.raises(ValueError, match=f"from 1 to {sensors - 1}"):
        cb.estimate(np.ones((sensors, 9)), cb.ula(sensors), sources)


@pytest.mark.parametrize(
    "method", ["robust", "sml", "dml", "ce-ppml", "iqml", "music", "root-music", "esprit", "capon"]
)
def test_rank_deficient_data(method):
    line = cb.ula(4)
    data = wave(line.positions, 20)
    assert cb.estimate(data, line, 1, method=method).azimuth_deg == approx([20], abs=1e-3)
    with pytest.raises(ValueError, match="all zeros"):
        cb.estimate(0 * data, line, 1, method=method)
    data[2] = np.nan
    with pytest.raises(ValueError, match=r"NaN.*sensor 2"):
        cb.estimate(data, line, 1, method=method)


@pytest.mark.parametrize("snapshots", [1, 50])
def test_channel_order(snapshots):
    data = np.exp(1j * np.radians([96.5, -47.2, -125.7, -30.5, 106.9]))[:, None] * signal(snapshots)
    clockwise = cb.uca(5, 0.35, clockwise=True)
    assert cb.estimate(data, clockwise, 1, elevation_deg=0).azimuth_deg == approx([40], abs=0.1)
    assert cb.estimate(data, cb.uca(5, 0.35), 1, elevation_deg=0).azimuth_deg == approx(
        [-40], abs=0.1
    )
    swapped = cb.estimate(data[[0, 2, 1, 3, 4]], clockwise, 1, elevation_deg=0)
    assert swapped.azimuth_deg % 360 == approx([199.7], abs=0.1)
    assert swapped.explained == approx(0.8, abs=0.01)
    assert swapped.status in ("poor-fit", "noise")


def test_receiver_phase_offsets():
    line, gains = cb.ula(4), np.exp(1j * np.radians([0, 40, 80, 120]))
    data = gains[:, None] * wave(line.positions, 20)
    assert cb.estimate(data, line, 1).azimuth_deg == approx([34.35], abs=0.01)
    assert cb.estimate(data, line, 1, calibration=gains).azimuth_deg == approx([20])


def test_a_tensor_that_is_conjugated_lazily_is_read_conjugated():
    data = cb.simulate(cb.ula(6), 25, snr_db=30).data

    class Tensor:
        """As PyTorch's, whose memory does not show the flag."""

        def __array__(self, dtype=None, copy=None):
            return data

        def resolve_conj(self):
            return data.conj()

    assert cb.estimate(Tensor(), cb.ula(6)).azimuth_deg == pytest.approx([-25], abs=0.1)

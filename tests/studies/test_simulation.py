import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crossbearing as cb
from crossbearing.arrays.constellations import NAMES, points
from crossbearing.studies.simulation import simulate

LINE = cb.ula(6)


def line_steering(azimuth_deg):
    """Equation (3)."""
    return np.exp(1j * np.pi * np.outer(np.arange(6), np.sin(np.radians(azimuth_deg))))


def covariance(rows):
    return rows @ rows.conj().T / rows.shape[1]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-90, 90), min_size=1, max_size=4),
    st.sampled_from([None, *NAMES]),
    st.floats(-0.5, 0.5),
    st.floats(0, 1),
)
def test_noise_free_data_follow_from_the_truth(azimuth, constellation, offset, correlation):
    made = simulate(
        LINE,
        azimuth,
        snr_db=math.inf,
        snapshots=7,
        trials=3,
        constellation=constellation,
        correlation=correlation,
        gain=2j,
        power_db=-20,
        random_phase=True,
        carrier_offset=offset,
    )
    sent = made.gain[..., None] * made.symbols * np.exp(2j * np.pi * offset * np.arange(7))
    np.testing.assert_allclose(made.data, line_steering(azimuth) @ sent, atol=1e-12)
    np.testing.assert_allclose(abs(made.gain), 0.2)
    assert len(np.unique(made.gain)) == made.gain.size
    if constellation:
        assert np.isin(made.symbols, points(constellation)).all()


@pytest.mark.parametrize("constellation", [None, "bpsk", "16qam"])
@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_covariance_has_the_powers_correlation_and_noise_asked_for(constellation, correlation):
    made = simulate(
        LINE,
        [-20, 30],
        snr_db=3,
        snapshots=40_000,
        gain=[1, 0.5j],
        correlation=correlation,
        constellation=constellation,
    )
    sources = np.array([[1, -0.5j * correlation], [0.5j * correlation, 0.25]])
    manifold = line_steering([-20, 30])
    expected = manifold @ sources @ manifold.conj().T + 10**-0.3 * np.eye(6)
    np.testing.assert_allclose(made.source_covariance, sources)
    np.testing.assert_allclose(covariance(made.data), expected, atol=0.04)


@pytest.mark.parametrize("spread", ["gaussian", "uniform"])
def test_rays_give_the_covariance_of_their_distribution(spread):
    made = simulate(
        LINE, 20, snr_db=math.inf, snapshots=30_000, spread_deg=10, spread=spread, rays=8
    )
    away = np.linspace(-60, 60, 4001)
    density = np.exp(-(away**2) / 200) if spread == "gaussian" else abs(away) < 10 * 3**0.5
    manifold = line_steering(20 + away)
    expected = manifold * (density / density.sum()) @ manifold.conj().T
    np.testing.assert_allclose(covariance(made.data), expected, atol=0.03)
    np.testing.assert_allclose(made.symbols[0], made.data[0], atol=1e-12)


def test_the_seed_alone_decides_the_data():
    first, again, other = (np.asarray(simulate(LINE, 5, seed=seed)) for seed in (1, 1, 2))
    assert first.shape == (6, 100)
    assert (first == again).all()
    assert (first != other).all()


def test_no_sources_give_circular_noise():
    noise = simulate(LINE, [], snr_db=-10, snapshots=20_000).data
    assert np.mean(abs(noise) ** 2) == pytest.approx(10, rel=0.02)
    assert abs(np.mean(noise**2)) < 0.2


def test_metres_and_elevation_set_the_phase():
    mast = cb.Array([[0, 0, 0], [0, 0, 0.5]], unit="m")
    data = simulate(mast, 0, 30, snr_db=math.inf, frequency=343, speed=343).data
    np.testing.assert_allclose(data[1], 1j * data[0])


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"snr_db": math.nan}, "snr_db"),
        ({"snapshots": 0}, "snapshots"),
        ({"trials": 10**6, "snapshots": 10**6}, "fewer"),
        ({"power_db": [0, 1, 2]}, "power_db"),
        ({"gain": "high"}, "gain"),
        ({"correlation": 1.5}, "correlation"),
        ({"constellation": "fsk"}, "bpsk"),
        ({"constellation": [1, 1]}, "different"),
        ({"spread_deg": -1}, "spread_deg"),
        ({"spread_deg": 2, "correlation": 0.5}, "independent"),
        ({"spread": "laplace"}, "uniform"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(options, word):
    with pytest.raises(cb.InputError, match=word):
        simulate(LINE, [0, 10], **options)


@pytest.mark.parametrize(
    ("name", "size", "spacing"),
    [
        ("BPSK", 2, 2),
        ("qpsk", 4, 2**0.5),
        ("8-PSK", 8, 2 * math.sin(math.pi / 8)),
        ("16-QAM", 16, 2 / 10**0.5),
        ("3, 3j, -3, -3j", 4, 2**0.5),
    ],
)
def test_constellations_have_the_textbook_spacing_at_unit_power(name, size, spacing):
    found = points(name)
    assert len(found) == size
    assert np.mean(abs(found) ** 2) == pytest.approx(1)
    assert np.sort(abs(found - found[0]))[1] == pytest.approx(spacing)


@pytest.mark.parametrize(
    ("flaw", "square"),
    [
        ({"array_error": 0.1}, 0.01),
        ({"phase_error_deg": 2}, np.radians(2) ** 2),
        ({"gain_error_db": 0.3}, (0.3 * np.log(10) / 20) ** 2),
        ({"position_error": 0.01}, (2 * np.pi * 0.01) ** 2),
        ({"coupling_error": 0.05}, 0.05**2 * (2 + 1 / 4)),  # two neighbours, and one √2 as far
    ],
)
def test_each_flaw_has_its_stated_size_and_leaves_the_signals_alone(flaw, square):
    scene = {"snr_db": np.inf, "snapshots": 2, "trials": 3000}
    perfect, flawed = (cb.simulate(cb.uca(4, 0.4), 25, 10, **scene, **f).data for f in ({}, flaw))
    errors = flawed / perfect - 1
    np.testing.assert_allclose(errors[..., 0], errors[..., 1], atol=1e-9)
    assert np.mean(abs(errors) ** 2) == pytest.approx(square, rel=0.05)


def test_the_channels_noise_powers_differ_as_stated():
    scene = {"snapshots": 1, "trials": 2000}
    equal, unequal = (cb.simulate(cb.ula(4), [], noise_error_db=db, **scene).data for db in (0, 2))
    assert np.std(20 * np.log10(abs(unequal / equal))) == pytest.approx(2, rel=0.05)

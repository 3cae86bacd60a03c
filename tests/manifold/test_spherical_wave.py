"""Near sources."""

import numpy as np
import pytest

import crossbearing as cb

LINE = cb.ula(16)


def literal(array, azimuth_deg, distance):
    turn = np.radians(azimuth_deg)
    source = array.positions.mean(axis=0) + distance * np.array([np.cos(turn), np.sin(turn), 0])
    apart = np.linalg.norm(source - array.positions, axis=1)
    return np.exp(2j * np.pi * (distance - apart)) * distance / apart


def test_the_response_and_its_bound_are_those_of_the_distances():
    np.testing.assert_allclose(LINE.steering(20, range=9)[:, 0], literal(LINE, 20, 9))
    a = literal(LINE, 20, 9)
    D = np.array([literal(LINE, 20 + da, 9 + dr) - a for da, dr in 1e-6 * np.eye(2)]).T / 1e-6
    outside = D - np.outer(a, a.conj() @ D) / np.vdot(a, a)
    expected = np.diag(np.linalg.inv(2 * 50 * 10 * (D.conj().T @ outside).real)) ** 0.5
    bound = cb.crb(LINE, 20, range=9, snr_db=10, snapshots=50, model="deterministic")
    assert [*bound.azimuth_std_deg, *bound.range_std] == pytest.approx(expected, rel=1e-4)


def test_ranges_in_metres_are_counted_and_meet_the_bound():
    array, medium = cb.ula(16, 0.05, unit="m"), {"frequency": 3430, "speed": 343}
    scene = {"range": [1, 4], "snr_db": 10, "snapshots": 200, **medium}
    fit = cb.estimate(
        cb.simulate(array, [-20, 30], trials=150, **scene).data, array, range=(0.5, 10), **medium
    )
    assert np.all((fit.count == 2) & (fit.status == "ok"))
    errors = fit.range - [1, 4]
    assert np.sqrt(np.mean(errors**2, 0)) == pytest.approx(
        cb.crb(array, [-20, 30], **scene).range_std, rel=0.2
    )
    assert np.sqrt(np.mean((errors / fit.range_std) ** 2)) == pytest.approx(1, abs=0.15)


def test_two_sources_in_one_direction_are_told_apart_by_range():
    fit = cb.estimate(
        cb.simulate(LINE, [20, 20], range=[8, 40], snr_db=30).data, LINE, range=(5, 100)
    )
    assert np.sort(fit.range) == pytest.approx([8, 40], rel=0.02)
    assert fit.status == "ok"


@pytest.mark.parametrize("distance", [10, 40, 100, 300])
@pytest.mark.parametrize("array", [cb.ula(8), LINE])
def test_without_a_range_a_curved_wave_is_not_several_good_sources(array, distance):
    fit = cb.estimate(cb.simulate(array, 20, range=distance, snr_db=20, trials=10).data, array)
    assert np.sum(fit.source_status == "ok", axis=1).max() <= 1


@pytest.mark.parametrize(
    "options", [{"range": (9, 5)}, {"range": 0}, {"range": 5, "method": "music"}]
)
def test_misuse_is_refused(options):
    with pytest.raises(cb.InputError, match="`range=`"):
        cb.estimate(cb.simulate(LINE, 0).data, LINE, **options)

"""Fixes against geometry, least squares, geodesics and their own ellipses."""

import numpy as np
import pytest
from fields import drive, holds, stations, towards
from hypothesis import given, settings
from hypothesis import strategies as st
from pymap3d.vincenty import vdist, vreckon

import crossbearing as cb

SITES = np.array([[0.0, 0], [4000, 0], [1000, 5000]])
NEAR, OTHER = np.array([2000.0, 1500]), np.array([3200.0, 3500])


def heard(sites, emitters, blocks=30, seed=0):
    rng = np.random.default_rng(seed)
    positions = np.tile(np.repeat(sites, blocks, axis=0), (len(emitters), 1))
    truth = np.repeat(emitters, len(sites) * blocks, axis=0)
    return positions, towards(positions, truth) + rng.normal(0, 0.7, len(truth))


def test_the_covariance_of_single_bearings_is_the_cramer_rao_bound():
    std = np.array([1.0, 2, 0.5])
    fix = cb.locate(SITES, towards(SITES, NEAR), std)
    x, y = (NEAR - SITES).T
    slopes = np.column_stack([-y, x]) / ((x * x + y * y) * np.radians(std))[:, None]
    assert fix.position == pytest.approx(NEAR, abs=0.01)
    assert fix.covariance == pytest.approx(np.linalg.inv(slopes.T @ slopes), rel=0.02)
    misses = fix.outline() - fix.position
    assert np.vecdot(misses @ np.linalg.inv(fix.covariance), misses) == pytest.approx(
        5.991, rel=1e-3
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-180, 180), st.floats(-3, 3), st.floats(-1e6, 1e6))
def test_a_fix_turns_scales_and_moves_with_its_bearings(turn_deg, decades, shift):
    factor = 10**decades * np.exp(1j * np.radians(turn_deg))
    azimuth_deg = towards(SITES, NEAR) + np.array([1, -0.5, 0.3])
    plain = cb.locate(SITES, azimuth_deg, 1)
    sites = SITES @ [1, 1j] * factor + shift
    moved = cb.locate(np.column_stack([sites.real, sites.imag]), azimuth_deg + turn_deg, 1)
    assert (moved.position @ [1, 1j] - shift) / factor == pytest.approx(
        plain.position @ [1, 1j], abs=1
    )
    assert moved.ellipse[0] == pytest.approx(plain.ellipse[0] * abs(factor), rel=0.01)


@pytest.mark.parametrize(("field", "count", "trials"), [(stations, 40, 60), (drive, 30, 20)])
def test_ellipses_are_neither_too_small_nor_too_large(field, count, trials):
    rng, squares = np.random.default_rng(0), []
    for _ in range(trials):
        positions, azimuth_deg, emitter = field(rng, count, 1.5, 1.5)
        fix = cb.locate(positions, azimuth_deg, 1.5 * 2**0.5)
        miss = fix.position - emitter
        squares.append(miss @ np.linalg.solve(fix.covariance, miss))
    assert np.mean(squares) == pytest.approx(2, abs=3 * 2 / trials**0.5)  # χ² with 2 degrees


def test_many_blocks_do_not_shrink_the_ellipse_unless_no_error_is_shared():
    single = cb.locate(SITES, towards(SITES, NEAR), 0.7).ellipse[0]
    many = heard(SITES, [NEAR], blocks=1000)
    assert cb.locate(*many, 0.7).ellipse[0] > single / 2
    assert cb.locate(*many, 0.7, shared_std_deg=0).ellipse[0] == pytest.approx(
        single / 1000**0.5, rel=0.3
    )


def test_one_station_of_five_that_hears_only_an_echo_is_left_out():
    positions, azimuth_deg, emitter = stations(np.random.default_rng(1), 20, 0.7, 0.7, count=5)
    azimuth_deg[:20] += 35
    fix = cb.locate(positions, azimuth_deg, 1)
    assert (fix.status, fix.used.min()) == ("ok", 20)
    assert holds(fix, emitter)


def test_emitters_are_told_apart_by_geometry_where_it_can_and_by_frequency():
    fixes = sorted(cb.locate_emitters(*heard(SITES, [NEAR, OTHER]), 1), key=lambda f: f.position[0])
    assert [fix.status for fix in fixes] == ["ok", "ok"]
    assert holds(fixes[0], NEAR) and holds(fixes[1], OTHER)
    of_two = heard(SITES[:2], np.array([[2000, 1500], [2000, 3500]]))
    assert {fix.status for fix in cb.locate_emitters(*of_two, 1)} == {"ambiguous"}
    fixes = list(cb.locate_emitters(*of_two, 1, frequency_hz=np.repeat([433e6, 433.0125e6], 60)))
    assert [fix.status for fix in fixes] == ["ok", "ok"]
    assert holds(fixes[0], [2000, 1500]) and holds(fixes[1], [2000, 3500])


def test_a_drive_finds_two_emitters_in_one_channel_among_echoes():
    rng = np.random.default_rng(2)
    positions, azimuth_deg, emitter = drive(rng, 90, 0, 1.5)
    second = towards(positions, np.array([500, -900])) + rng.normal(0, 1.5, 90)
    fixes = list(cb.locate_emitters(np.tile(positions, (2, 1)), np.r_[azimuth_deg, second], 1.5))
    assert [fix.status for fix in fixes] == ["ok", "ok"]
    assert holds(fixes[0], [500, -900]) and holds(fixes[1], emitter)


def test_a_line_s_mirror_images_are_alternatives():
    road = np.column_stack([np.linspace(0, 4000, 30), np.zeros(30)])
    azimuth_deg = towards(road, NEAR)
    (fix,) = cb.locate_emitters(road, azimuth_deg, 1, alias_deg=-azimuth_deg[:, None])
    assert fix.status == "ambiguous"
    true, false = towards(SITES, NEAR), np.array([-100, 20, 75])
    assert holds(cb.locate(SITES, false, 1, alias_deg=true[:, None]), NEAR)


@pytest.mark.parametrize("std_deg", [2, None])
def test_bearings_that_do_not_cross_give_no_position(std_deg):
    rng = np.random.default_rng(3)
    road = drive(rng, 60, 0, 0)[0]
    for positions, azimuth_deg in [
        (SITES[:1], [10]),
        (SITES[:2], [100, 80]),
        (SITES[:2], [90, 90.1]),
        (SITES, [-135, -30, 100]),
        (np.zeros((50, 2)), rng.normal(30, 2, 50)),
        (rng.normal(0, 3, (50, 2)), rng.normal(30, 2, 50)),  # a receiver's wander
        (road, rng.normal(90, 2, 60)),
        (road, rng.uniform(-180, 180, 60)),
        (np.repeat(SITES, 100, axis=0), rng.uniform(-180, 180, 300)),
    ]:
        fix = cb.locate(positions, azimuth_deg, std_deg)
        assert fix.status == "no-crossing"
        assert np.isnan(fix.position).all()


def test_errors_that_were_much_understated_are_not_ok():
    positions, azimuth_deg = heard(SITES, [NEAR])
    noise = np.random.default_rng(0).normal(0, 3, 90)
    fix = cb.locate(positions, azimuth_deg + noise, 0.1)
    assert fix.status == "poor-fit"
    assert holds(fix, NEAR)


@pytest.mark.parametrize("emitter", [(52, 5), (-33, 179.9), (88.5, 40)])
@pytest.mark.parametrize("distance_m", [3e3, 8e5])
def test_on_the_globe_bearings_follow_geodesics(emitter, distance_m):
    places = np.array([vreckon(*emitter, distance_m, away) for away in (10, 100, 170)], float)
    bearing_deg = [float(vdist(*place, *emitter)[1]) for place in places]
    fix = cb.locate(places, bearing_deg=bearing_deg, std_deg=1, geographic=True)
    assert vdist(*fix.position, *emitter)[0] < 3e-4 * distance_m
    around = distance_m * np.exp(1j * np.radians([80, -10, -80]))
    flat = np.column_stack([around.real, around.imag])
    level = cb.locate(flat, towards(flat, np.zeros(2)), 1)
    assert fix.ellipse == pytest.approx(level.ellipse, rel=0.02, abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((SITES.T, [1, 2, 3]), r"shaped \(bearings, 2\)"),
        ((SITES, [1, 2]), "one for each of the 3"),
        ((SITES, [1, 2, 3], -1), "negative"),
        ((SITES, [np.nan] * 3), "no bearing has both"),
        ((SITES,), "give either"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.locate(*arguments)

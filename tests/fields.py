"""Bearings of known emitters, in plain NumPy, for the tests and benchmarks of fixes and tracks."""

import numpy as np


def towards(positions, emitter):
    return np.degrees(np.arctan2(*(emitter - positions).T[::-1]))


def stations(rng, blocks, shared_deg, own_deg, count=3):
    """Positions, azimuths and the emitter, for stations 3 to 6 km from it on all sides."""
    emitter = rng.uniform(-1000, 1000, 2)
    around = (
        rng.uniform(0, 2 * np.pi) + 2 * np.pi * (np.arange(count) + rng.random(count) / 2) / count
    )
    sites = rng.uniform(3000, 6000, (count, 1)) * np.column_stack([np.cos(around), np.sin(around)])
    positions = np.repeat(sites, blocks, axis=0)
    errors = np.repeat(rng.normal(0, shared_deg, count), blocks) + rng.normal(
        0, own_deg, len(positions)
    )
    return positions, towards(positions, emitter) + errors, emitter


def drive(rng, count, shared_deg, own_deg, echoes=1 / 3, kind="wild"):
    """The same along 4 km of a winding road that passes 0.5 to 1.5 km from the emitter.

    Echoes are "wild", "near" (10° to 60° off), or come in "runs" from one reflector after another.
    """
    x = np.linspace(-2000, 2000, count)
    positions = np.column_stack([x, 200 * np.sin(x / 600 + rng.uniform(0, 6))])
    emitter = np.array([rng.uniform(-1000, 1000), rng.uniform(700, 1500)])
    azimuth = towards(positions, emitter)
    echo = rng.random(count) < echoes
    if kind == "wild":
        azimuth[echo] = rng.uniform(-180, 180, echo.sum())
    elif kind == "near":
        azimuth[echo] += rng.choice([-1, 1], echo.sum()) * rng.uniform(10, 60, echo.sum())
    else:
        runs = np.array_split(np.arange(count), 18)
        for run in rng.permutation(18)[: round(18 * echoes)]:
            reflector = positions[runs[run][0]] + rng.normal(0, 800, 2)
            azimuth[runs[run]] = towards(positions[runs[run]], reflector)
    return positions, azimuth + rng.normal(0, shared_deg) + rng.normal(0, own_deg, count), emitter


def holds(fix, emitter):
    """Whether the 95% ellipse holds the emitter."""
    miss = emitter - fix.position
    return bool(np.isfinite(miss).all() and miss @ np.linalg.solve(fix.covariance, miss) < 5.991)

"""The Cramér-Rao bound that a study holds a method against."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crossbearing.arrays.geometry import ula
from crossbearing.bounds.general import Bound, crb
from crossbearing.bounds.paper import crb_real
from crossbearing.bounds.spread import SpreadBound, crb_spread
from crossbearing.errors import InputError
from crossbearing.studies.reading import mistakes_in
from crossbearing.studies.simulation import Simulation, simulate
from crossbearing.studies.study import Point, Study

_PHASES = 128


class Reference(NamedTuple):
    """Roots of the bound's mean over the sources, to compare with RMSEs."""

    azimuth: float
    elevation: float = math.nan
    spread: float = math.nan


def references(study: Study) -> Iterator[dict[str, Reference]]:
    """For each point, the bounds that the methods name."""
    names = dict.fromkeys(method.bound for method in study.methods)
    for point in study.points:
        with mistakes_in(point.place("the bound of the scene")):
            bounds = {name: _reference(point, name, study.unit) for name in names}
        yield bounds


def _reference(point: Point, bound: str, unit: str) -> Reference:
    if math.isinf(point.scene["snr_db"]):
        return Reference(0.0)
    truth = simulate(point.array, **{**point.scene, "snapshots": 1})
    sine_per_deg = np.radians(np.abs(np.cos(np.radians(truth.azimuth_deg))))
    if bound == "known-phase":
        sine = _known_phase(point, truth)
        return Reference(sine if unit == "sine" else sine / float(sine_per_deg[0]))

    where = point.array, truth.azimuth_deg, truth.elevation_deg if point.has_elevation else None
    given = {key: point.scene[key] for key in ("snr_db", "snapshots")}
    bounds: list[Bound | SpreadBound]
    if bound == "stochastic" and np.any(point.scene.get("spread_deg", 0)):
        given |= {key: point.scene[key] for key in ("spread_deg", "spread") if key in point.scene}
        scattered = crb_spread(*where, **given, power_db=20 * np.log10(abs(truth.gain)))
        bounds, spread = [scattered], _root_mean_square([scattered.spread_std_deg])
    else:
        given |= {"uncorrelated": True} if bound == "uncorrelated" else {"model": bound}
        given |= {
            "range": point.scene.get("range"),
            "array_error": point.scene.get("array_error", 0.0),
        }
        spread = math.nan
        bounds = [
            crb(*where, **given, source_covariance=each)
            for each in _source_covariances(point, truth)
        ]
    scale = sine_per_deg if unit == "sine" else 1.0
    return Reference(
        _root_mean_square([scale * each.azimuth_std_deg for each in bounds]),
        _root_mean_square([each.elevation_std_deg for each in bounds]),
        spread,
    )


def _known_phase(point: Point, truth: Simulation) -> float:
    """The root of (21)."""
    sensors = point.array.sensors
    if point.array != ula(sensors) or truth.gain.size > 1 or point.has_elevation:
        raise InputError('bound = "known-phase" holds for one source on a half-wave line, ula:N')
    snr_db = point.scene["snr_db"] + 20 * np.log10(abs(truth.gain[0]))
    return math.sqrt(crb_real(snr_db, sensors, point.scene["snapshots"]))


def _source_covariances(point: Point, truth: Simulation) -> list[np.ndarray]:
    """The bound of correlated sources depends on their phases, so cover those that trials draw."""
    if not (point.scene.get("random_phase") and point.scene.get("correlation")):
        return [truth.source_covariance]
    from scipy.stats.qmc import Halton

    turns = np.exp(2j * np.pi * Halton(truth.gain.size, scramble=False).random(_PHASES))
    return [truth.source_covariance * np.outer(turn, turn.conj()) for turn in turns]


def _root_mean_square(values: list[np.ndarray]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))

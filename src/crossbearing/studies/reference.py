"""The Cramér-Rao bound that a study holds a method against."""

import math
from typing import NamedTuple

import numpy as np

from crossbearing.arrays.geometry import ula
from crossbearing.bounds.general import crb
from crossbearing.bounds.paper import crb_real
from crossbearing.errors import InputError
from crossbearing.studies.simulation import Simulation, simulate
from crossbearing.studies.study import Point

_PHASES = 128


class Reference(NamedTuple):
    """Roots of the bound's mean over the sources, to compare with RMSEs."""

    azimuth: float
    elevation: float = math.nan
    spread: float = math.nan


def reference(point: Point, bound: str, unit: str) -> Reference:
    """The named bound at `point`, with azimuth in `unit`."""
    if math.isinf(point.scene["snr_db"]):
        return Reference(0.0)
    truth = simulate(point.array, **{**point.scene, "snapshots": 1})
    sine_per_deg = np.radians(np.abs(np.cos(np.radians(truth.azimuth_deg))))
    if bound == "known-phase":
        sine = _known_phase(point, truth)
        return Reference(sine if unit == "sine" else sine / float(sine_per_deg[0]))
    bounds = [
        crb(
            point.array,
            truth.azimuth_deg,
            truth.elevation_deg if point.has_elevation else None,
            snr_db=point.scene["snr_db"],
            snapshots=point.scene["snapshots"],
            source_covariance=covariance,
            model="deterministic" if bound == "deterministic" else "stochastic",
        )
        for covariance in _source_covariances(point, truth)
    ]
    scale = sine_per_deg if unit == "sine" else 1.0
    return Reference(
        _root_mean_square([scale * each.azimuth_std_deg for each in bounds]),
        _root_mean_square([each.elevation_std_deg for each in bounds]),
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

"""What is assumed before the data are seen. docs/model.md gives the reason for each constant."""

import functools
import math
from typing import NamedTuple

import numpy as np

from crossbearing.arrays.coherence import ambient_coherence, noise_coherences
from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.lanes import WIDTH
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.significance import thresholds
from crossbearing.limits import MAX_COUNTED
from crossbearing.manifold.table import Table

TYPICAL_ERROR = 0.07  # τ of 3° and 0.3 dB with a little coupling; where each fit starts
LARGEST_ERROR = 0.25  # τ of 12° and 1.2 dB; an array with more is faulty
PHASE_SHARE = 0.7  # of τ²: 1° of phase error goes with 0.1 dB of gain error
NO_PLANE_WAVE = 0.02  # the chance that a signal's response is not the array's at all
NOISE_SPREAD = 0.23  # of the logarithms of the sensors' noise powers: 1 dB
NOISE_KNOWN_TO = 0.115  # of the logarithm of a noise power that the user gives: 0.5 dB
TOO_LIKELY = 0.25  # the chance of a faulty array at which its bearings are not to be trusted
SIGNIFICANT = 3.0  # standard errors: chance goes so far in one block of 370

# The distribution function of τ. It is linear in log τ between these knots, with an atom at 0.
_KNOTS = (5e-4, 5e-3, 0.02, 0.1, LARGEST_ERROR, 1.0), (0.2, 0.25, 0.38, 0.63, 0.99, 1.0)
_GRID = 4 * WIDTH  # values of τ, 28% apart: about as finely as a block can tell them


class Priors(NamedTuple):
    """The same for every block of a call."""

    most: int  # the largest count
    cells: float  # as in `SearchSpace`
    reach: tuple[float, float, float]
    uniform_line: bool
    directional: bool  # whether a sensor may be deaf towards a source by design
    false_alarm: float
    noise_power: float  # 0 if it is unknown
    array_error: float  # negative if it is unknown
    errors: Floats  # (2, points): values of τ², and minus the logarithms of their chances
    needed: Floats  # (2, counts): the `Thresholds` of each count
    coherences: Floats  # (kinds, sensors, sensors): the K of (M2)
    contrasts: Floats  # by rank: how far such noise can lift an eigenvalue over the smaller ones
    noise_covariance: Complexes  # of unit mean power, or without rows


def most_sources(space: SearchSpace, snapshots: float) -> int:
    """The largest count that leaves the data some freedom to contradict it."""
    rank = min(snapshots, space.sensors)
    identifiable = int(
        (2 * rank * space.sensors - 1) / (2 * rank + space.region.angles + space.varies_in_range)
    )
    return max(1, min(space.sensors - 1, MAX_COUNTED, identifiable))


def priors_for(
    space: SearchSpace,
    snapshots: float,
    sources: int | None,
    false_alarm: float,
    array_error: float | None,
    noise_power: float | None,
    noise_covariance: Complexes | None,
) -> Priors:
    most = most_sources(space, snapshots)
    counts = range(min(max(most + 1, sources or 0), space.sensors - 1) + 1)
    coherences, contrasts = _coherences(space)
    return Priors(
        most,
        space.cells,
        space.reach,
        space.uniform_line is not None,
        isinstance(space.response, Table),
        false_alarm,
        noise_power or 0.0,
        -1.0 if array_error is None else array_error,
        _error_prior(array_error),
        np.array([thresholds(space, snapshots, count, false_alarm) for count in counts]).T.copy(),
        coherences,
        contrasts,
        np.empty((0, 0), np.complex128) if noise_covariance is None else noise_covariance,
    )


def _error_prior(known: float | None) -> Floats:
    """A `known` error has nearly all the chance. The rest is for an array at least twice as bad."""
    knots, shares = _KNOTS
    edges = np.geomspace(max(2 * (known or 0), knots[0]), max(4 * (known or 0), knots[-1]), _GRID)
    if known is None:
        chances = np.diff(np.interp(np.log(edges), np.log(knots), shares), prepend=0)
    else:
        chances = np.append(1 - NO_PLANE_WAVE, np.full(_GRID - 1, NO_PLANE_WAVE / (_GRID - 1)))
    return np.array([np.append((known or 0) ** 2, edges[1:] * edges[:-1]), -np.log(chances)])


@functools.lru_cache(maxsize=32)
def _coherences(space: SearchSpace) -> tuple[Floats, Floats]:
    coherences = noise_coherences(space.positions)
    if isinstance(space.response, Table):
        coherences = ambient_coherence(space.response.on_grid)
    contrasts = np.ones(space.sensors)
    for coherence in coherences:
        strongest = coherence if coherence[0, 0] else np.eye(space.sensors) + coherence
        values = np.linalg.eigvalsh(strongest).clip(math.ulp(1))
        smaller = np.cumsum(values) / np.arange(1, space.sensors + 1)
        contrasts = np.maximum(contrasts, values[-1] / smaller[::-1])
    return coherences, contrasts

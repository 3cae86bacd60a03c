"""Checks of the options that say more about the sources: `constellation`, `spread` and so on."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from crossbearing.arrays import constellations
from crossbearing.arrays.geometry import Array
from crossbearing.arrays.search_space import Sector, search_space, span_of
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, whole_number
from crossbearing.inference.problem import Modulation, Problem, Scattering
from crossbearing.likelihoods.rays import shape_named
from crossbearing.models.constellation.fitting import refuse_combinations
from crossbearing.models.incoherent.uncorrelated import most_uncorrelated


def with_constellation(
    problem: Problem, array: Array, constellation: Any, gain: Any, carrier_offset: Any
) -> Problem:
    if carrier_offset is not None and not isinstance(carrier_offset, bool | np.bool_):
        raise InputError(
            f"carrier_offset must be True, to estimate it, or False, not {carrier_offset!r}; "
            "take a known offset out of the data first"
        )
    if constellation is None:
        if gain is not None or carrier_offset:
            raise InputError(
                "gain and carrier_offset describe symbols, so give a constellation too"
            )
        return problem
    _refuse_other_method(problem, "constellation")
    gains, sources = None if gain is None else _known_gains(gain), problem.sources
    if gains is not None and len(gains) > 1:
        if sources not in (None, len(gains)) or len(gains) >= array.sensors:
            raise InputError(
                f"gain must be one number, or one for each source, but {len(gains)} were given"
            )
        sources = len(gains)
    origin = _origin_weights(array) @ problem.space.response.positions
    points = constellations.points(constellation)
    refuse_combinations(len(points), sources or 1)
    margin = float(np.partition(abs(points[:, None] - points), 1)[:, 1].min() / 2) ** 2
    signals = Modulation(points, gains, bool(carrier_offset), origin, margin)
    return replace(problem, method="constellation", sources=sources, signals=signals)


def with_scattering(
    problem: Problem, array: Array, sector: tuple[Sector, Sector], spread: Any
) -> Problem:
    """For an array in wavelengths."""
    if problem.signals is not None:
        raise InputError("the rays of a spread source are Gaussian; give constellation or spread")
    _refuse_other_method(problem, "spread")
    spans = span_of("azimuth_deg", sector[0]), span_of("elevation_deg", sector[1])
    signals = Scattering(shape_named(spread), search_space(array, *spans, narrowband=False))
    return replace(problem, method="spread", signals=signals)


def with_uncorrelated(problem: Problem, uncorrelated: Any, spread: Any) -> Problem:
    if not isinstance(uncorrelated, bool | np.bool_):
        raise InputError(f"uncorrelated must be True or False, not {uncorrelated!r}")
    if not uncorrelated or spread is not None:  # spread sources are so already
        return problem
    if problem.signals is not None or len(problem.space.region.extra):
        raise InputError("`uncorrelated=` goes with neither `constellation=` nor `range=`")
    _refuse_other_method(problem, "uncorrelated")
    if problem.sources is not None:
        name = "on this array's distinct baselines, uncorrelated sources"
        whole_number(name, problem.sources, 1, most_uncorrelated(problem.space))
    return replace(problem, method="uncorrelated", signals=Scattering(None, problem.space))


def _refuse_other_method(problem: Problem, option: str) -> None:
    if not problem.space.is_plane and option != "uncorrelated":
        raise InputError(f"{option} needs far sources and isotropic sensors; leave it out")
    if problem.method not in ("robust", "sml"):
        raise InputError(
            f"{option} brings a likelihood of its own; leave out the method {problem.method}"
        )


def _known_gains(gain: Any) -> Complexes:
    try:
        gains = np.atleast_1d(gain).astype(np.complex128, casting="same_kind")
    except (TypeError, ValueError):
        gains = np.empty(0, np.complex128)
    if gains.ndim != 1 or gains.size == 0 or not np.all((abs(gains) > 1e-50) & (abs(gains) < 1e50)):
        raise InputError(
            "gain must be a nonzero number, from 1e-50 to 1e50 in size, or one for each source, "
            f"not {gain!r}"
        )
    return gains


@functools.lru_cache(maxsize=32)
def _origin_weights(array: Array) -> Floats:
    """The centred sensors' mix that is the origin, or the nearest point of their line or plane."""
    centre = array.positions.mean(axis=0)
    return np.linalg.lstsq((array.positions - centre).T, -centre, rcond=1e-3)[0]

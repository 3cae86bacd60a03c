"""The likeliest directions, gains and symbols of modulated sources."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.lanes import WIDTH
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError
from crossbearing.inference import status
from crossbearing.inference.block import infer
from crossbearing.inference.fit import Fit, merge, select, trimmed
from crossbearing.inference.path import Model, Solution, infer_model
from crossbearing.inference.problem import Data, Modulation, Problem
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.symbols import AMPLITUDE, OFFSET, PHASE, Blocks
from crossbearing.likelihoods.whitener import Whiteners
from crossbearing.models import warm_start
from crossbearing.models.constellation.carriers import rotations
from crossbearing.models.constellation.search import maximise
from crossbearing.models.constellation.solution import is_convincing, solution_of
from crossbearing.models.constellation.state import FIRST_STAGE, QUIETEST, Search

MAX_COMBINATIONS = 4096  # a block then takes seconds


def _most_sources(size: int) -> int:
    return int(np.log(MAX_COMBINATIONS) / np.log(size) + 1e-9)


def refuse_combinations(size: int, sources: int) -> None:
    if sources > (most := _most_sources(size)):
        raise InputError(
            f"{sources} sources of {size} points each make {size**sources:,} combinations of "
            f"symbols, past the limit of {MAX_COMBINATIONS:,}; ask for at most {most} sources, "
            "or leave out the constellation"
        )


def run_constellation(
    problem: Problem, statistics: Statistics, data: Data, sources: int | None
) -> Fit:
    """Counting starts at the default estimator's count, since symbols tell closer sources apart."""
    signals = problem.signals
    assert isinstance(signals, Modulation) and data is not None
    default = infer(problem, statistics, sources, whiteners=True)
    whiteners, counts = default.extras.pop("whitener"), default.blocks["count"]

    def solve(rows: Any, count: int) -> Solution:
        rows = slice(None) if len(rows) == len(data) else rows
        known, start = counts[rows] == count, trimmed(select(default, rows), count)
        if not known.all():
            start = infer(problem, statistics.take(rows), count)
        chosen = statistics.scale[rows], data[rows], Whiteners.of(whiteners[rows])
        solution = _fit(problem, start, *chosen)
        if not known.all():
            solution.significance[~known & ~is_convincing(solution)] = 0
        if (noise := default.extras.get("sensor_noise")) is None:
            return solution
        return solution._replace(
            sensor_noise=(noise / default.blocks["noise_power"][:, None])[rows]
        )

    fields = {
        "gain": np.array(np.nan + 0j),
        "symbols": np.broadcast_to(np.nan + 0j, data.shape[-1]),
    }
    fields |= {"carrier_offset": np.array(np.nan)} if signals.drifts else {}
    limit = min(_most_sources(len(signals.points)), problem.space.sensors - 1)
    most = np.minimum(counts + 1, limit) * (counts > 0)
    fit = infer_model(Model(problem.space, solve, statistics.power, counts, most, fields), sources)
    if (crowded := counts > limit).any():  # they keep the default's directions, without symbols
        default.blocks["status"] = status.TOO_MANY
        fit = merge([(slice(None), fit), (crowded, select(default, crowded))], len(data))
    return fit


def _fit(
    problem: Problem, default: Fit, scale: Floats, data: NDArray, whiteners: Whiteners
) -> Solution:
    """Known gains cut each valley into fringes, so the search is first made with the gains free."""
    signals, response = problem.signals, problem.space.response
    assert isinstance(signals, Modulation)
    size, sources = np.sqrt(scale)[:, None], default.points.shape[1]
    powers, noise = warm_start.starting_powers(default, scale, problem.space.sensors)
    choices = np.indices([len(signals.points)] * sources).reshape(sources, -1).T
    snapshots, length = data.shape[-1], min(data.shape[-1], FIRST_STAGE)
    padded = np.zeros((*data.shape[:2], snapshots + -snapshots % WIDTH), np.complex128)
    np.divide(
        whiteners.apply(slice(None), data.mT).mT, size[..., None], out=padded[..., :snapshots]
    )
    blocks = Blocks(  # at the middle of the array and of time, a phase is least entangled
        response,
        signals.points,
        np.ascontiguousarray(signals.points[choices]),
        (1 - length) / 2,
        length,
        whiteners,
        np.ones(powers.shape, np.complex128),
        padded,
        np.maximum(noise, QUIETEST),
    )
    search = Search(problem, signals._replace(gains=None), blocks)
    maximise(search, np.concatenate([default.points, 0.5 * np.log(powers)[..., None]], axis=-1))
    with_free_gains = search.full_cost
    if signals.gains is not None:
        known = blocks.gains * signals.gains / size
        first = _dealt(signals, blocks, search.incumbent.points, known)
        response = response._replace(positions=response.positions - signals.origin)
        search = Search(
            problem, signals, blocks._replace(response=response, start=0.0, gains=known)
        )
        maximise(search, first)
    return solution_of(search, scale, default, with_free_gains)


def _dealt(signals: Modulation, blocks: Blocks, points: Floats, known: Complexes) -> Floats:
    """Sources of free gain, in the order of the `known` gains that they are nearest."""
    if points.shape[1] == 1:
        return points
    from scipy.optimize import linear_sum_assignment

    turns = points[..., PHASE] + points[..., :3] @ signals.origin
    if signals.drifts:
        turns += points[..., OFFSET] * blocks.start
    ways = rotations(signals.points)
    turns = turns[..., None] + np.arange(ways) / ways
    found = np.exp(points[..., AMPLITUDE, None] + 2j * np.pi * turns)
    distances = abs(known[:, :, None, None] - found[:, None]).min(axis=-1) ** 2
    order = np.array([linear_sum_assignment(block)[1] for block in distances])
    return np.take_along_axis(points, order[..., None], axis=1)

"""The inference path: one compiled call takes a block from its covariance to its results."""

import math
from typing import Any

import numpy as np

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.coarray import CoArray
from crossbearing.arrays.grid import Grid
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.scratch import Scratch, complexes, real_lanes, reals
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.inference import status
from crossbearing.inference.angles import clear
from crossbearing.inference.assessment import assess
from crossbearing.inference.counting import penalised_cost
from crossbearing.inference.curvature import doubt_curved_waves, may_be_curved
from crossbearing.inference.evidence import UNEXPLAINED_COST, Domain
from crossbearing.inference.explanation import GIVEN, ROBUST, Notes, Request, explain
from crossbearing.inference.fit import BLOCK, SOURCE, Fit, Record, Records, trimmed
from crossbearing.inference.offsets import has_constant, offset_odds
from crossbearing.inference.priors import Priors
from crossbearing.inference.problem import Problem
from crossbearing.inference.sample import take_sample
from crossbearing.inference.statistics import Statistics
from crossbearing.inference.whitening import new_whitened
from crossbearing.limits import MAX_SOURCES
from crossbearing.manifold.region import Region
from crossbearing.manifold.response import Response

_SPARE_RANK = 4  # signals beyond a given count that are kept apart from the noise
_NO_POINTS, _NO_PROGRESS = np.empty((0, 0, 3)), np.empty(0, np.int64)
_NO_VARIANCES, _NO_WHITENERS = np.empty((0, 0)), np.empty((0, 0, 0), complex)


def infer(
    problem: Problem,
    statistics: Statistics,
    sources: int | None,
    method: int = ROBUST,
    whiteners: bool = False,
) -> Fit:
    """Search for that many `sources`, or count them. Other models may ask for the `whiteners`."""
    return _run(
        problem,
        statistics,
        sources or 0,
        whiteners,
        method,
        _NO_POINTS,
        _NO_PROGRESS,
        _NO_VARIANCES,
    )


def infer_noise(problem: Problem, statistics: Statistics) -> Complexes:
    """Each block's whitener, from factor analysis alone."""
    rank = min(problem.space.sensors - 1, MAX_SOURCES)
    nowhere = np.full((len(statistics.scale), rank, 3), np.nan)
    directions = GIVEN, nowhere, _NO_PROGRESS, _NO_VARIANCES
    told = min(problem.sources or 1, problem.space.sensors // 2)  # leaves sensors to spare
    return _run(problem, statistics, told, True, *directions).extras["whitener"]


def infer_at(
    problem: Problem,
    statistics: Statistics,
    points: Floats,
    progress: Integers = _NO_PROGRESS,
    variances: Floats = _NO_VARIANCES,
) -> Fit:
    """Assess the `points` that another method found; NaN pads a block that has fewer.

    `progress` is each block's iterations, negated if they did not converge. `variances`, shaped
    ``(blocks, sources * angles)``, are the method's own on a perfect array.
    """
    return _run(problem, statistics, points.shape[1], False, GIVEN, points, progress, variances)


def _run(
    problem: Problem, statistics: Statistics, told: int, whiten: bool, *directions: Any
) -> Fit:
    space, priors, blocks = problem.space, problem.priors, len(statistics.scale)
    places = directions[1].shape[1] or told or priors.most
    fit = Fit(
        np.empty((blocks, places, len(space.grid.towards))),
        np.empty((blocks, places), SOURCE),
        np.empty(blocks, BLOCK),
        {},
    )
    noise, ambiguities = np.empty((blocks, space.sensors)), np.empty((blocks, places, WIDTH - 1, 2))
    totals, whiteners = np.zeros((blocks, 4), np.int64), _NO_WHITENERS
    if whiten:
        whiteners = fit.extras["whitener"] = np.zeros((*noise.shape, space.sensors), complex)
    _infer(
        blocks,
        space.response,
        space.region,
        space.symmetry,
        space.grid,
        *space.coarray,  # Numba types plain arrays faster than a tuple of them
        priors,
        problem.seed,
        problem.snapshots,
        problem.snapshots_known,
        *statistics,
        told,
        *directions,
        *fit[:3],
        noise,
        ambiguities,
        whiteners,
        totals,
    )
    most, unequal, ambiguous, echoes = (totals[0] if blocks == 1 else totals.max(axis=0)).tolist()
    if unequal:
        fit.extras["sensor_noise"] = noise
    if ambiguous:
        fit.extras["ambiguities_deg"] = ambiguities
    if echoes and not told and space.is_plane:
        doubt_curved_waves(space, priors, statistics, fit)
    return fit if told else trimmed(fit, most)


@PerBlock
def _infer(
    row: int,
    scratch: Scratch,
    response: Response,
    region: Region,
    symmetry: Symmetry,
    grid: Grid,
    ends: Integers,
    of_pair: Integers,
    priors: Priors,
    seed: int,
    length: float,
    length_known: bool,
    covariances: Complexes,
    scales: Floats,
    means: Complexes,
    told: int,
    method: int,
    given: Floats,
    progress: Integers,
    variances: Floats,
    all_points: Output[Floats],
    all_sources: Output[Records],
    summaries: Output[Records],
    sensor_noise: Output[Floats],
    ambiguities: Output[Floats],
    whiteners: Output[Complexes],
    totals: Output[Integers],
) -> None:
    """`totals` gets the count, and whether the block has `sensor_noise`, `ambiguities`, and
    echoes that may be one curved wave.

    A block whose mean is more than chance is explained both with that constant as a signal, and
    without it, as the receiver's offset (M9). If the first has more evidence it is run again.
    """
    points, sources, summary, scale = all_points[row], all_sources[row], summaries[row], scales[row]
    size, places, mean = means.shape[1], len(points), means[row]
    domain = Domain(region, grid, CoArray(ends, of_pair), seed)
    sample, scratch = complexes(scratch, (size, size))
    live, scratch = reals(scratch, size)
    optima, scratch = real_lanes(scratch, points.shape)
    white, scratch = new_whitened(scratch, size, length, places + (_SPARE_RANK if told else 1))
    start = given[row] if method == GIVEN else points[:0]
    as_signal = math.inf
    for attempt in range(3):
        totals[row, 0] = totals[row, 3] = 0
        _describe_nothing(points, sources, summary, sensor_noise[row], ambiguities[row])
        if scale == 0.0:
            return
        hopeless = take_sample(covariances[row], mean, attempt == 1, max(told, 1), sample, live)
        request = Request(method, told, length, length_known, priors.noise_power / scale, hopeless)
        block, found, notes = explain(
            response,
            domain,
            symmetry,
            priors,
            request,
            sample,
            live,
            white,
            start,
            optima,
            points,
            sources,
            scratch,
        )
        count = found.sources
        own = variances[row] if len(variances) > 0 else live[:0]
        assess(
            block,
            region,
            symmetry,
            priors,
            found,
            told == 0,
            notes.lead,
            optima[:count],
            points[:count],
            own,
            sources,
            summary,
            ambiguities[row],
            scratch,
        )
        steps = progress[row] if len(progress) > 0 else notes.steps
        _conclude(request, notes, steps, scale, sources[:count], summary)
        learnt = math.sqrt(found.square) if found.explained > 0 else math.nan
        summary.array_error = priors.array_error if priors.array_error >= 0.0 else learnt
        summary.phase_variance = 0.5 * found.error * block.sensors * (found.explained > 0)
        unequal, ambiguous = notes.unequal or block.sensors < size, False
        for m in range(size if unequal else 0):
            power = summary.noise_power * white.noise_powers[m]
            sensor_noise[row, m] = power if live[m] > 0.0 else math.inf
        for m in range(size if len(whiteners) > 0 else 0):
            for n in range(size):
                entry = white.mixing[0, m, n] if len(block.seen.mixing) > 0 else (m == n) + 0j
                whiteners[row, m, n] = entry * (white.weights[n] if notes.unequal else live[n])
        for k in range(count):
            for place in range(WIDTH - 1):
                ambiguous |= not math.isnan(ambiguities[row, k, place, 0])
        totals[row, 0], totals[row, 1], totals[row, 2] = count, unequal, ambiguous
        summary.rank = found.explained
        totals[row, 3] = may_be_curved(region, optima[:count], sources, summary)

        cost = penalised_cost(found) + UNEXPLAINED_COST * (found.explained < block.rank)
        cost = min(cost, UNEXPLAINED_COST) if block.rank > 0 else cost
        if attempt == 0 and has_constant(block, mean, length, priors.false_alarm, scratch):
            as_signal = cost
        elif attempt != 1 or cost < as_signal + offset_odds(mean, block.noise):
            return


@kernel
def _conclude(
    request: Request, notes: Notes, steps: int, scale: float, sources: Records, summary: Record
) -> None:
    """Bring the powers to the data's `scale`, and add the doubts that arose along the way."""
    code = status.POOR_FIT if notes.doubted else status.OK
    # Newton's method is slow where sources merge or nothing fits, and that is the better reason.
    if steps < 0 and (request.method == GIVEN or summary.status == status.OK):
        code = status.NOT_CONVERGED
    summary.status = max(summary.status, code, status.UNRESOLVED * (len(sources) < request.told))
    summary.count, summary.iterations = len(sources), abs(steps)
    summary.noise_power *= scale
    for k in range(len(sources)):
        source = sources[k]
        # Sources that merge cancel each other, with powers past all bounds.
        merging = source.status >= status.POOR_FIT
        source.power = scale * (min(source.power, 1.0) if merging else source.power)
        source.status = max(source.status, code)
        if not request.length_known:
            source.azimuth_std_deg = source.elevation_std_deg = source.range_std = math.nan


@kernel
def _describe_nothing(
    points: Floats, sources: Records, summary: Record, sensor_noise: Floats, ambiguities: Floats
) -> None:
    summary.count, summary.iterations, summary.status = 0, 0, status.INVALID
    summary.noise_power = summary.explained = summary.array_error = math.nan
    summary.phase_variance, summary.rank = math.nan, 0
    for m in range(len(sensor_noise)):
        sensor_noise[m] = math.nan
    for k in range(len(points)):
        clear(sources[k])
        for c in range(points.shape[1]):
            points[k, c] = math.nan
        for place in range(ambiguities.shape[1]):
            ambiguities[k, place, 0] = ambiguities[k, place, 1] = math.nan

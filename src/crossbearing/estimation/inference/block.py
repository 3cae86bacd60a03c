"""The inference path: one compiled call takes a block from its covariance to its results."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.baselines import Baselines
from crossbearing.arrays.grid import Grid
from crossbearing.arrays.region import Manifold, Region, get, put
from crossbearing.compiled.intrinsics import lane_index, where
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.compiled.scratch import Scratch, complexes, real_lanes, reals
from crossbearing.estimation import status
from crossbearing.estimation.angles import arrange, clear
from crossbearing.estimation.fit import BLOCK, SOURCE, Fit, Records, trimmed
from crossbearing.estimation.inference.array_errors import NO_SENSOR
from crossbearing.estimation.inference.assessment import assess
from crossbearing.estimation.inference.counting import choose_count, cost_of, no_source, with_count
from crossbearing.estimation.inference.evidence import (
    POLISH,
    SURE,
    THOROUGH,
    UNEXPLAINED_COST,
    Space,
    search,
)
from crossbearing.estimation.inference.noise import effective_snapshots, fit_noise
from crossbearing.estimation.inference.offsets import has_constant, offset_odds
from crossbearing.estimation.inference.priors import Priors
from crossbearing.estimation.inference.sample import (
    block_of,
    count_live,
    dead_sensor,
    plain_observation,
    take_sample,
)
from crossbearing.estimation.inference.whitening import (
    new_whitened,
)
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.statistics import Statistics

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.int64]

# Whose directions are reported: the model's, an exact likelihood's, or another method's.
ROBUST, STOCHASTIC, DETERMINISTIC, GIVEN = range(4)

_SPARE_RANK = 4  # signals beyond a given count that are kept apart from the noise
_UNEQUAL_NATS = math.log(1e4)  # the evidence at which the sensors' noise powers are reported
_NO_POINTS, _NO_PROGRESS, _NO_VARIANCES = (
    np.empty((0, 0, 3)),
    np.empty(0, np.int64),
    np.empty((0, 0)),
)


def infer(
    problem: Problem, statistics: Statistics, sources: int | None, method: int = ROBUST
) -> Fit:
    """Search for that many `sources`, or count them."""
    return _run(problem, statistics, sources or 0, method, _NO_POINTS, _NO_PROGRESS, _NO_VARIANCES)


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
    return _run(problem, statistics, points.shape[1], GIVEN, points, progress, variances)


def _run(problem: Problem, statistics: Statistics, told: int, *directions: object) -> Fit:
    chart, priors, blocks = problem.chart, problem.priors, len(statistics.scale)
    places = told or priors.most
    fit = Fit(
        np.empty((blocks, places, 3)),
        np.empty((blocks, places), SOURCE),
        np.empty(blocks, BLOCK),
        {},
    )
    noise, rivals = np.empty((blocks, chart.sensors)), np.empty((blocks, places, WIDTH - 1, 2))
    totals = np.zeros((blocks, 3), np.int64)
    _infer(
        blocks,
        chart.manifold,
        chart.region,
        chart.symmetry,
        chart.grid,
        *chart.baselines,  # Numba types plain arrays faster than a tuple of them
        priors,
        problem.seed,
        problem.snapshots,
        problem.snapshots_known,
        *statistics,
        told,
        *directions,
        *fit[:3],
        noise,
        rivals,
        totals,
    )
    most, unequal, ambiguous = (totals[0] if blocks == 1 else totals.max(axis=0)).tolist()
    if unequal:
        fit.extras["sensor_noise"] = noise
    if ambiguous:
        fit.extras["rivals_deg"] = rivals
    return fit if told else trimmed(fit, most)


@PerBlock
def _infer(
    row: int,
    scratch: Scratch,
    manifold: Manifold,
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
    rivals: Output[Floats],
    totals: Output[Integers],
) -> None:
    """`totals` gets the count, and whether the block has `sensor_noise` and `rivals` to report.

    A block whose mean is more than chance is explained both with that constant as a signal, and
    without it, as the receiver's offset (M9). If the first has more evidence it is run again.
    """
    points, sources, summary, scale = all_points[row], all_sources[row], summaries[row], scales[row]
    size, places, mean = means.shape[1], len(points), means[row]
    space = Space(region, grid, Baselines(ends, of_pair), seed)
    sample, scratch = complexes(scratch, (size, size))
    live, scratch = reals(scratch, size)
    optima, scratch = real_lanes(scratch, (places, 3))
    white, scratch = new_whitened(scratch, size, length, places + (_SPARE_RANK if told else 1))
    count, steps, as_signal, known = told, 0, math.inf, priors.noise_power / scale
    while method == GIVEN and count > 0 and math.isnan(given[row, count - 1, 0]):
        count -= 1

    for attempt in range(3):
        _describe_nothing(points, sources, summary, sensor_noise[row], rivals[row])
        if scale == 0.0:
            return
        hopeless = take_sample(covariances[row], mean, attempt == 1, max(told, 1), sample, live)
        lead, guessing, snapshots = math.inf, not length_known, length
        while True:  # once more for each fault that is found
            sensors = count_live(live)
            if guessing:
                snapshots = effective_snapshots(sample, live, sensors, told, white, scratch)
                snapshots = min(snapshots, length) if length_known else snapshots
            noise = fit_noise(sample, live, sensors, snapshots, known, priors, white, scratch)
            block, found = block_of(manifold, white, noise, sensors, known), no_source()
            spare = sensors > max(told, 1) + 1 and not hopeless
            faulty = dead_sensor(sample, block, noise, priors, scratch) if spare else NO_SENSOR
            if faulty == NO_SENSOR and told == 0:
                found, lead = choose_count(block, space, priors, optima, scratch)
                count, faulty, steps = found.sources, found.faulty, abs(found.steps)
            chosen, explained = optima[:count], min(block.rank, count) if told else found.explained
            if (faulty == NO_SENSOR or not spare) and count > 0:
                if method == GIVEN:
                    put(given[row, :count], chosen)
                    steps = abs(progress[row]) if len(progress) > 0 else 0
                elif method != ROBUST:
                    # The exact likelihoods take noise for white, unless it is given or, for the
                    # stochastic one, beyond doubt unequal.
                    seen, stochastic = block.seen, method == STOCHASTIC
                    unequal = stochastic and noise.inequality > _UNEQUAL_NATS
                    if not (unequal or len(priors.noise_covariance) > 0):
                        seen = plain_observation(sample, block, snapshots, live)
                    steps = search(
                        seen,
                        stochastic,
                        space,
                        priors,
                        sensors,
                        THOROUGH,
                        math.inf,
                        math.inf,
                        0,
                        chosen,
                        scratch,
                    )
                if method != ROBUST:
                    _report_lane(symmetry, chosen, points, sources)
                if method != ROBUST or told > 0:
                    depth = THOROUGH if method == ROBUST else POLISH
                    found = with_count(block, space, priors, explained, depth, chosen, scratch)
                    faulty, steps = found.faulty, abs(found.steps) if method == ROBUST else steps
            if faulty != NO_SENSOR and spare:
                live[faulty] = 0.0
            elif block.rank > told > 0 and found.excessive > SURE and not guessing:
                guessing = True  # the eigenvectors mislead, so take all that is left over for noise
            else:
                break

        if method == ROBUST:
            _report_lane(symmetry, chosen, points, sources)
        own = variances[row] if len(variances) > 0 else live[:0]
        assess(
            block,
            region,
            symmetry,
            priors,
            found,
            told == 0,
            lead,
            chosen,
            points[:count],
            own,
            sources,
            summary,
            rivals[row],
            scratch,
        )
        code = status.POOR_FIT if hopeless or (guessing and length_known) else status.OK
        stalled = found.steps < 0 and method != GIVEN and summary.status == status.OK
        if stalled or (len(progress) > 0 and progress[row] < 0):
            code = status.NOT_CONVERGED
        summary.status = max(summary.status, code, status.UNRESOLVED * (count < told))
        summary.count, summary.iterations = count, steps
        summary.noise_power *= scale
        learnt = math.sqrt(found.square) if found.explained > 0 else math.nan
        summary.array_error = priors.array_error if priors.array_error >= 0.0 else learnt
        unequal, ambiguous = noise.inequality > _UNEQUAL_NATS or sensors < size, False
        for m in range(size if unequal else 0):
            own_noise = summary.noise_power * white.noise_powers[m]
            sensor_noise[row, m] = own_noise if live[m] > 0.0 else math.inf
        for k in range(count):
            source = sources[k]
            ambiguous |= source.status != status.OK
            # Sources that merge cancel each other, with powers past all bounds.
            merging = source.status >= status.POOR_FIT
            source.power = scale * (min(source.power, 1.0) if merging else source.power)
            source.status = max(source.status, code)
            if not length_known:
                source.azimuth_std_deg = source.elevation_std_deg = math.nan
        totals[row, 0], totals[row, 1], totals[row, 2] = count, unequal, ambiguous

        cost = cost_of(found) + UNEXPLAINED_COST * (found.explained < block.rank)
        cost = min(cost, UNEXPLAINED_COST) if block.rank > 0 else cost
        if attempt == 0 and has_constant(block, mean, snapshots, priors.false_alarm, scratch):
            as_signal = cost
        elif attempt != 1 or cost < as_signal + offset_odds(mean, block.noise):
            return


@kernel
def _describe_nothing(
    points: Floats, sources: Records, summary: np.void, sensor_noise: Floats, rivals: Floats
) -> None:
    summary.count, summary.iterations, summary.status = 0, 0, status.INVALID
    summary.noise_power = summary.explained = summary.array_error = math.nan
    for m in range(len(sensor_noise)):
        sensor_noise[m] = math.nan
    for k in range(len(points)):
        clear(sources[k])
        points[k, 0] = points[k, 1] = points[k, 2] = math.nan
        for place in range(rivals.shape[1]):
            rivals[k, place, 0] = rivals[k, place, 1] = math.nan


@kernel
def _report_lane(symmetry: Symmetry, optima: LaneArray, points: Floats, sources: Records) -> None:
    """Make lane 0 the `points` that are reported, and give it their order and images."""
    get(optima, 0, points[: len(optima)])
    arrange(symmetry, points[: len(optima)], sources)
    for k in range(len(optima)):
        for c in range(optima.shape[1]):
            optima[k, c] = where(lane_index() == 0, points[k, c], optima[k, c])

"""The inference path: one compiled call takes a block from its covariance to its results."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.baselines import Baselines
from crossbearing.arrays.grid import Grid
from crossbearing.arrays.region import Manifold, Region, get, put
from crossbearing.compiled.intrinsics import abs2, lane, lane_index, splat, where
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray
from crossbearing.compiled.linalg import energy, squared
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes, real_lanes, reals
from crossbearing.estimation import status
from crossbearing.estimation.angles import arrange, clear
from crossbearing.estimation.fit import BLOCK, SOURCE, Fit, Records, trimmed
from crossbearing.estimation.inference.array_errors import NO_SENSOR, Block
from crossbearing.estimation.inference.assessment import assess
from crossbearing.estimation.inference.counting import choose_count, cost_of, no_source
from crossbearing.estimation.inference.evidence import (
    POLISH,
    THOROUGH,
    UNEXPLAINED_COST,
    Space,
    search,
    weigh,
)
from crossbearing.estimation.inference.noise import Noise, fit_noise
from crossbearing.estimation.inference.priors import Priors
from crossbearing.estimation.inference.whitening import (
    KNOWN_NOISE_SAMPLES,
    LOADING,
    Whitened,
    new_whitened,
    trailing_sum,
)
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.statistics import Statistics, effective_snapshots
from crossbearing.likelihoods.subspace import Observation, mix, observe

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.int64]

# Whose directions are reported: the model's, an exact likelihood's, or another method's.
ROBUST, STOCHASTIC, DETERMINISTIC, GIVEN = range(4)

_QUIET = 0.1  # of the typical noise power: less than a live sensor delivers
_UNEQUAL_NATS = math.log(1e4)  # the evidence at which the sensors' noise powers are reported
_OFFSET_NATS = math.log(1e5)  # the odds that a very weak constant is the receiver's own
_USUAL_OFFSET = 0.03  # of the noise power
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
        _NO_SNAPSHOTS if problem.snapshots_known else effective_snapshots(statistics, told),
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


_NO_SNAPSHOTS = np.empty(0)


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
    snapshots: float,
    guessed_snapshots: Floats,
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
    snapshots = guessed_snapshots[row] if len(guessed_snapshots) > 0 else snapshots
    sample, scratch = complexes(scratch, (size, size))
    live, scratch = reals(scratch, size)
    optima, scratch = real_lanes(scratch, (places, 3))
    white, scratch = new_whitened(scratch, size, snapshots, max(places, priors.most) + 1)
    count, steps, as_signal, known = told, 0, math.inf, priors.noise_power / scale
    while method == GIVEN and count > 0 and math.isnan(given[row, count - 1, 0]):
        count -= 1

    for attempt in range(3):
        _describe_nothing(points, sources, summary, sensor_noise[row], rivals[row])
        if scale == 0.0:
            return
        hopeless = _take_sample(covariances[row], mean, attempt == 1, max(told, 1), sample, live)
        lead = math.inf
        while True:  # once more for each faulty sensor
            sensors = _count_live(live)
            noise = fit_noise(sample, live, sensors, snapshots, known, priors, white, scratch)
            block, found = _block_of(manifold, white, noise, sensors, known), no_source()
            spare = sensors > max(told, 1) + 1 and not hopeless
            faulty = _quiet_sensor(sample, live, block, noise, priors) if spare else NO_SENSOR
            if faulty == NO_SENSOR and told == 0:
                found, lead = choose_count(block, space, priors, optima, scratch)
                count, faulty, steps = found.sources, found.faulty, abs(found.steps)
            chosen, explained = optima[:count], min(block.rank, count) if told else found.explained
            if (faulty == NO_SENSOR or not spare) and count > 0:
                if method == GIVEN:
                    put(given[row, :count], chosen)
                    steps = abs(progress[row]) if len(progress) > 0 else 0
                elif method != ROBUST:
                    exact = _plain_observation(manifold, sample, block, priors, snapshots, scratch)
                    steps = search(
                        exact[0],
                        method == STOCHASTIC,
                        space,
                        priors,
                        sensors,
                        THOROUGH,
                        math.inf,
                        math.inf,
                        0,
                        chosen,
                        exact[1],
                    )
                if method != ROBUST:
                    _report_lane(symmetry, chosen, points, sources)
                if method != ROBUST or told > 0:
                    depth = THOROUGH if method == ROBUST else POLISH
                    found = weigh(
                        block, space, priors, explained, -1.0, math.inf, depth, 0, chosen, scratch
                    )
                    faulty, steps = found.faulty, abs(found.steps) if method == ROBUST else steps
            if faulty == NO_SENSOR or not spare:
                break
            live[faulty] = 0.0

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
        code = status.POOR_FIT if hopeless else status.OK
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
            if len(guessed_snapshots) > 0:
                source.azimuth_std_deg = source.elevation_std_deg = math.nan
        totals[row, 0], totals[row, 1], totals[row, 2] = count, unequal, ambiguous

        cost = cost_of(found) + UNEXPLAINED_COST * (found.explained < block.rank)
        cost = min(cost, UNEXPLAINED_COST) if block.rank > 0 else cost
        if attempt == 0 and _has_constant(block, mean, snapshots, priors.false_alarm, scratch):
            as_signal = cost
        elif attempt != 1 or cost < as_signal + _offset_odds(mean, block.noise):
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
def _take_sample(
    covariance: Complexes,
    mean: Complexes,
    centred: bool,
    sources: int,
    sample: Complexes,
    live: Floats,
) -> bool:
    """Copy the covariance, about its mean if `centred`, and mark the sensors that are not silent.

    Returns whether too few are left for the `sources`, in which case all are kept.
    """
    for m in range(len(live)):
        for n in range(len(live)):
            sample[m, n] = (
                covariance[m, n] - mean[m] * mean[n].conjugate() if centred else covariance[m, n]
            )
        sample[m, m] += LOADING * centred
        live[m] = covariance[m, m].real > LOADING
    hopeless = _count_live(live) <= sources
    for m in range(len(live) if hopeless else 0):
        live[m] = 1.0
    return hopeless


@kernel
def _count_live(live: Floats) -> int:
    count = 0
    for m in range(len(live)):
        count += live[m] > 0.0
    return count


@kernel
def _block_of(
    manifold: Manifold, white: Whitened, noise: Noise, sensors: int, known: float
) -> Block:
    snapshots, rank = noise.snapshots, noise.rank
    further = KNOWN_NOISE_SAMPLES / snapshots if known > 0.0 else 0.0
    mixing = white.mixing[: 2 * noise.mixed]
    seen = observe(manifold, white.covariance, white.weights, mixing, snapshots, further, known)
    power = trailing_sum(white, rank) + further * known
    unused = (sensors - rank) * max(1.0 - rank / snapshots, 0.0) + further
    return Block(
        seen,
        white,
        sensors,
        rank,
        power / (sensors - rank + further),
        known,
        power / unused,
    )


@kernel
def _quiet_sensor(
    sample: Complexes, live: Floats, block: Block, noise: Noise, priors: Priors
) -> int:
    """One that delivers far less than the noise, and more so than chance would have it."""
    chance = _QUIET * priors.false_alarm / block.sensors
    least = _QUIET * block.noise * noise.typical * chance ** (1.0 / block.seen.snapshots)
    quietest = NO_SENSOR
    for m in range(
        len(live) if len(priors.noise_covariance) == 0 and block.known_noise == 0.0 else 0
    ):
        if live[m] > 0.0 and sample[m, m].real < least:
            quietest, least = m, sample[m, m].real
    return quietest


@kernel
def _plain_observation(
    manifold: Manifold,
    sample: Complexes,
    block: Block,
    priors: Priors,
    snapshots: float,
    scratch: Scratch,
) -> tuple[Observation, Scratch]:
    """What the exact likelihoods see: the live sensors, in noise that is white unless given."""
    seen = block.seen
    matrix, scratch = complexes(scratch, sample.shape)
    live, scratch = reals(scratch, len(sample))
    given = len(priors.noise_covariance) > 0
    for m in range(len(live)):
        live[m] = seen.weights[m] > 0.0
        for n in range(len(live)):
            both = live[m] > 0.0 and seen.weights[n] > 0.0
            matrix[m, n] = seen.covariance[m, n] if given else sample[m, n] if both else 0j
    return observe(manifold, matrix, live, seen.mixing[: 2 * given], snapshots, 0.0, 0.0), scratch


@kernel
def _report_lane(symmetry: Symmetry, optima: LaneArray, points: Floats, sources: Records) -> None:
    """Make lane 0 the `points` that are reported, and give it their order and images."""
    get(optima, 0, points[: len(optima)])
    arrange(symmetry, points[: len(optima)], sources)
    for k in range(len(optima)):
        for c in range(optima.shape[1]):
            optima[k, c] = where(lane_index() == 0, points[k, c], optima[k, c])


@kernel
def _has_constant(
    block: Block, mean: Complexes, snapshots: float, false_alarm: float, scratch: Scratch
) -> bool:
    """Hotelling's test of the mean: without a constant, N μᴴ R⁻¹ μ is a sum of M exponentials."""
    white, size = block.white, len(mean)
    whitened, scratch = complex_lanes(scratch, (1, size))
    for m in range(size):
        whitened[0, m] = splat(white.weights[m] * mean[m])
    mix(block.seen.mixing, 0, whitened, scratch)
    length = lane(energy(whitened[0]), 0) / block.noise
    for k in range(block.rank):
        overlap = splat(0j)
        for m in range(size):
            overlap += white.vectors[k, m].conjugate() * whitened[0, m]
        length -= lane(abs2(overlap), 0) * (1.0 / block.noise - 1.0 / white.values[k])
    tail = -math.log(false_alarm)  # the bound of Laurent and Massart
    return snapshots * length > block.sensors + math.sqrt(2.0 * block.sensors * tail) + tail


@kernel
def _offset_odds(mean: Complexes, noise: float) -> float:
    """In nats. The odds of an offset fall as the constant rises above the usual one."""
    power = 0.0
    for m in range(len(mean)):
        power += squared(mean[m]) / len(mean)
    return _OFFSET_NATS - math.log(1.0 + power / (_USUAL_OFFSET * noise))

"""The best directions for one count of sources, and the evidence (M8) for that count. Kernels."""

import math
from typing import NamedTuple

from crossbearing.arrays.coarray import CoArray
from crossbearing.arrays.grid import Grid
from crossbearing.compiled.intrinsics import (
    abs2,
    lane,
    lane_index,
    lane_min,
    maximum,
    splat,
    where,
)
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.linalg import energy, sort_falling
from crossbearing.compiled.scratch import Scratch, complex_lanes, complexes, reals
from crossbearing.dtypes import Floats
from crossbearing.inference.array_errors import (
    FEWEST_CHECKS,
    Block,
    discounted,
    error_posterior,
    examine_residuals,
    sampling_variances,
)
from crossbearing.inference.priors import NO_PLANE_WAVE, TYPICAL_ERROR, Priors
from crossbearing.inference.significance import FALSE_ALARM
from crossbearing.likelihoods.point_sources import PointSources, beamform, cost
from crossbearing.likelihoods.projection import (
    Observation,
    Subspace,
    decompose,
    new_subspace,
    residual,
)
from crossbearing.likelihoods.whitener import mix
from crossbearing.manifold.region import Region
from crossbearing.search.maximise import NO_REACH, PRUNING, Effort, effort_for, maximise
from crossbearing.search.newton import refine

# How hard to look: only near the start; for one more source; for better places for all of them
# too; with the restarts that the geometry calls for; and with more if the fit is in doubt.
POLISH, EXTEND, RELOCATE, RESTART, THOROUGH = range(5)

UNEXPLAINED_COST = -math.log(NO_PLANE_WAVE)
PLAUSIBLE_NATS = math.log(20)  # a fit so much less likely than the best lies outside a 95% region
_SAME_WEIGHTS = 1.25  # a ratio of variances that costs about 1% in efficiency
_SAME_SCALE = 3.0  # a ratio of variances over which (M7) predicts the cost of a close fit
SURE = 0.9  # the chance of an excessive error at which a fit is not worth finishing
_MOST_TURNS = 5  # a safeguard: two searches, and three refits at a new τ


class Domain(NamedTuple):
    """Where, and with what random numbers, directions are sought."""

    region: Region
    grid: Grid
    coarray: CoArray
    seed: int


class Hypothesis(NamedTuple):
    """That some number of sources explain some of the leading eigenvectors."""

    sources: int
    explained: int
    cost: float  # minus the logarithm of its evidence, against eigenvectors that point anywhere
    error: float  # the variance that the array adds to an eigenvector's entry, for bearings
    square: float  # τ²
    excessive: float  # the chance that τ is past its limit, or that these are no plane waves
    freedom: float  # n: complex degrees of freedom that each eigenvector has left
    excess: float  # the cost of the likelihood, beyond that of an exact fit to the eigenvectors
    misfit: float  # the power of the signal that is left over, in noise powers
    last_misfit: bool  # whether the last eigenvector may be something other than plane waves
    stranger: int  # an eigenvector that is mostly something else, though others fit; or -1
    echoes: bool  # whether some source has no eigenvalue of its own
    unchecked: bool  # whether they leave the data too little freedom to contradict them
    superfluous: bool  # whether some source is less clear than it needs to be
    needed: float  # the Wald statistic that a source must have
    faulty: int  # a sensor, or NO_SENSOR
    steps: int  # negated if Newton's method reached its limit


@kernel
def search(
    seen: Observation,
    stochastic: bool,
    domain: Domain,
    priors: Priors,
    sensors: int,
    depth: int,
    worthless: float,
    doubtful: float,
    known: int,
    optima: LaneArray,
    scratch: Scratch,
) -> int:
    """`maximise` a plane-wave likelihood, as hard as `depth` says. See `Effort` for the costs."""
    uniform = priors.uniform_line and sensors == len(seen.weights)
    usual = effort_for(priors.cells, sensors, uniform, seen.snapshots, len(optima))
    planned = usual.restarts * (depth >= RESTART)
    effort = Effort(
        planned,
        usual.restarts_in_doubt if depth == THOROUGH else planned,
        usual.confirmations,
        usual.restarts_when_clear * (depth >= RESTART),
        usual.pruning,
        priors.reach if depth >= RESTART and not uniform else NO_REACH,
        depth > EXTEND,
        worthless,
        doubtful,
    )
    beam, scratch = reals(scratch, (2, domain.grid.towards.shape[1]))
    beamform(seen, domain.grid, domain.coarray, beam, scratch)
    model = PointSources(seen, stochastic, beam)
    return maximise(model, domain.region, domain.grid, effort, domain.seed, known, optima, scratch)


@kernel
def weigh(
    block: Block,
    domain: Domain,
    priors: Priors,
    explained: int,
    error: float,
    worthless: float,
    depth: int,
    known: int,
    optima: LaneArray,
    scratch: Scratch,
) -> Hypothesis:
    """Alternate between the directions and the array's error, starting from `error`.

    `known` and `optima` are as for `maximise`. A negative `error` stands for the typical one. A
    fit is not finished if its `excess` at that error stays above `worthless`.
    """
    sources, size, sensors = len(optima), len(block.seen.weights), block.sensors
    region, given = domain.region, priors.array_error
    each = region.angles + len(region.extra)  # parameters of a source
    matrix, scratch = complexes(scratch, (size, size))
    rows, scratch = reals(scratch, (4, sources))
    span, scratch = new_subspace(scratch, sources, size)
    sampling, misfits, wald = rows[0, :explained], rows[1, :explained], rows[2]
    sampling_variances(block, sampling)
    freedom = max(sensors - sources - 0.5 * each * sources / max(explained, 1), 0.0)
    if error < 0.0:
        error = (given * given if given >= 0.0 else TYPICAL_ERROR * TYPICAL_ERROR) / sensors
    # On a uniform line no other directions span nearly the same space, so the first starts may do.
    unique = priors.uniform_line and sensors == size and sources <= max(explained, sensors // 2)
    steps, taken, cautious, gross = 0, 0, error, False
    now = min(depth, EXTEND) if unique and explained > 0 else depth
    for turn in range(_MOST_TURNS):
        assumed = error
        seen, exact = discounted(block, sampling, assumed, sources, matrix, scratch)
        expected = _expected_excess(sampling, assumed, sensors, sources)
        if now > POLISH:
            limits = exact + worthless, exact + expected
            taken = search(
                seen,
                True,
                domain,
                priors,
                sensors,
                now,
                limits[0],
                limits[1],
                known,
                optima,
                scratch,
            )
        elif not gross:
            model = PointSources(seen, True, rows[:0])
            costs, taken = refine(model, region, optima, math.inf, PRUNING, PLAUSIBLE_NATS, scratch)
            if depth > POLISH:
                _lead_with_best(optima, costs)
        steps += 0 if gross else abs(taken)
        decompose(seen, optima, span, scratch)
        total, noise = cost(seen, True, span.values)
        wald_statistics(seen, span, noise, wald)
        faulty, widening = examine_residuals(
            block, span.basis, sampling, assumed, freedom, priors.false_alarm, misfits, scratch
        )
        scale = _amplification(seen, span, scratch) / sensors
        posterior = error_posterior(priors, misfits, sampling, freedom, scale, assumed, scratch)
        square = given * given if given >= 0.0 else posterior.square
        error = widening * scale * square
        sort_falling(wald)
        excess = lane(total, 0) - exact
        ratio = (sampling[0] + error) / (sampling[0] + assumed) if explained > 0 else 1.0
        settled = 1.0 / _SAME_WEIGHTS < ratio < _SAME_WEIGHTS and taken >= 0

        # No source has a better place if each explains far more than is left over. Otherwise the
        # search goes on, or is made again if smaller errors could let a fainter source show.
        floor = 4.0 * max(excess, 0.0) + 2.0 * priors.needed[1, sources]
        certain = excess < expected and wald[sources - 1] > floor
        if certain and explained > 0 and 1.0 / _SAME_SCALE < ratio < _SAME_SCALE and taken >= 0:
            # Such a fit depends only on the eigenvectors' weights relative to one another.
            last = (sampling[-1] + error) / (sampling[-1] + assumed)
            settled |= 1.0 / _SAME_WEIGHTS < ratio / last < _SAME_WEIGHTS
        fainter = depth >= RESTART and sources > explained and ratio < 1.0 / _SAME_WEIGHTS
        if not certain and turn < 2 and now > POLISH and (now < depth or fainter):
            now, known, error = depth, sources, min(error, cautious)
        elif (excess > worthless and turn == 0) or (
            settled and (now <= EXTEND or priors.uniform_line)
        ):
            break
        else:  # one eigenvector's weight changes the size of a gross misfit, but not its place
            now, gross = POLISH, posterior.excessive > SURE and explained == 1 and depth > POLISH

    faintest = wald[sources - 1]
    occam, echoes, needed = _occam(
        priors, seen, span, lane(noise, 0), sensors, explained, each, wald, rows[3]
    )
    evidence = excess + occam + posterior.cost
    # Echoes that leave the data so little to contradict would fit a miswired array as well.
    unchecked = echoes and explained > 0 and freedom * explained < FEWEST_CHECKS
    misfit, last_misfit, closest, worst = 0.0, False, math.inf, 0
    for k in range(explained):
        # The uniform density of subspaces is the product of these factors over π, as is ours.
        evidence += math.lgamma(float(sensors - k)) - math.lgamma(k + 1.0)
        evidence += (sensors - explained) * math.log(sampling[k] + assumed)
        misfit += (block.white.values[k] / block.noise - 1.0) * misfits[k]
        last_misfit = misfits[k] > max(3.0 * freedom * sampling[k], 3.0 * closest, TYPICAL_ERROR**2)
        closest, worst = min(closest, misfits[k]), k if misfits[k] > misfits[worst] else worst
    strange = closest < 0.25 and misfits[worst] > max(0.5, 3.0 * freedom * sampling[worst])
    if explained == 0:
        misfit = lane(residual(seen, span.values), 0) / block.noise
    arbitrary = (
        1.0 / (1.0 + math.exp(min(UNEXPLAINED_COST - evidence, 700.0))) if explained else 0.0
    )
    return Hypothesis(
        sources,
        explained,
        evidence + UNEXPLAINED_COST * unchecked if evidence < math.inf else 1e300,
        error,
        square,
        arbitrary + (1.0 - arbitrary) * posterior.excessive,
        freedom,
        excess / ratio,
        misfit,
        last_misfit,
        worst if strange else -1,
        echoes,
        unchecked,
        faintest < needed,
        needed,
        faulty,
        -steps if taken < 0 else steps,
    )


@kernel
def _expected_excess(sampling: Floats, error: float, sensors: int, sources: int) -> float:
    """The most that a right fit costs beyond an exact one.

    That is a nat for each degree of freedom, at twice the noise and twice the typical error.
    """
    expected = 0.0 if len(sampling) > 0 else math.inf
    for k in range(len(sampling)):
        worst = 2.0 * sampling[k] + max(error, 4.0 * TYPICAL_ERROR * TYPICAL_ERROR / sensors)
        expected += (sensors - sources + 1) * worst / (sampling[k] + error)
    return expected


@kernel
def _lead_with_best(optima: LaneArray, costs: Lanes) -> None:
    """Exchange lane 0 with the lane of the least cost."""
    best = int(lane_min(where(costs == lane_min(costs), lane_index(), 8.0))) % 8
    for k in range(len(optima) if best > 0 else 0):
        for c in range(optima.shape[1]):
            others = where(lane_index() == best, lane(optima[k, c], 0), optima[k, c])
            optima[k, c] = where(lane_index() == 0, lane(optima[k, c], best), others)


@kernel
def _amplification(seen: Observation, span: Subspace, scratch: Scratch) -> float:
    """How much more the whitener amplifies an arbitrary error than the sources' responses."""
    if len(seen.mixing) == 0:
        return 1.0
    responses, scratch = complex_lanes(scratch, span.steering.shape)
    errors = signals = 0.0
    for m in range(len(seen.weights)):
        for k in range(len(responses)):
            responses[k, m] = span.steering[k, m]
        for n in range(len(seen.weights)):
            errors += seen.weights[n] * lane(abs2(splat(seen.mixing[0, m, n])), 0)
    mix(seen.mixing, 0, responses, scratch)
    for k in range(len(responses)):
        signals += lane(energy(responses[k]), 0) / len(responses)
    return errors / signals


@kernel
def wald_statistics(seen: Observation, span: Subspace, noise: Lanes, wald: Floats) -> None:
    """γ of (M8) for each source of lane 0: Wald's statistic for its presence, given the others."""
    for k in range(len(wald)):
        total = length = splat(0.0)
        for i in range(len(wald)):
            signal, share = maximum(span.values[i] - noise, 0.0), abs2(span.mix[i, k])
            total += share * signal * signal / (signal + noise)
            length += share
        wald[k] = seen.snapshots * lane(total / (length * noise), 0)


@kernel
def _occam(
    priors: Priors,
    seen: Observation,
    span: Subspace,
    noise: float,
    sensors: int,
    explained: int,
    angles: int,
    wald: Floats,
    information: Floats,
) -> tuple[float, bool, float]:
    """The sum of the penalties ω in (M8), whether there are echoes, and the last source's Wald
    statistic that would just pay its penalty.

    Each source pays for its angles. One that has no eigenvalue of its own is an echo, and pays for
    its share in the others' signals. One beyond the rank of the data pays at least what noise
    would gain.
    """
    sources, snapshots = len(wald), seen.snapshots
    for i in range(sources):
        information[i] = max(lane(span.values[i], 0) / noise - 1.0, 0.0)
    sort_falling(information)
    rank = explained
    for i in range(sources):
        x = information[i]
        rank += i == rank and snapshots * (x - math.log(1.0 + x)) > priors.needed[1, 1]
        information[i] = snapshots * x * x / (1.0 + x) + 1e-30  # 1 / vᵢ
    for i in range(rank):  # an eigenvalue is that of the clearest source which it can account for
        j = i
        while j < sources - 1 and wald[j] > 2.0 * information[i]:
            j += 1
        for k in range(j, i, -1):
            wald[k - 1], wald[k] = wald[k], wald[k - 1]
    # If sources fill the snapshots, the array's errors are in the residual, most of them in the
    # strongest eigenvector's. That has fewer degrees of freedom than noise (Satterthwaite).
    first = second = correlated = 0.0
    for i in range(rank if rank >= int(snapshots) > explained else 0):
        first, second = first + information[i], second + information[i] * information[i]
        correlated = priors.needed[1, 1] * ((i + 1) * second / (first * first) - 1.0)
    total = penalty = 0.0
    for j in range(sources):
        sharpness = wald[j] * (sensors - sources) / (sensors * math.pi)
        penalty = math.log(priors.cells / (j + 1)) + 0.5 * angles * math.log(1.0 + sharpness)
        if j >= rank and j > 0:
            share = min(max(j * wald[j] / information[0], 1e-30), 1.0)
            penalty += (
                2.0 * math.log(1.0 - math.log(share))
                + math.log(FALSE_ALARM / priors.false_alarm)
                + correlated
            )
            for i in range(j):
                penalty += math.log(1.0 + share / j * information[i])
        penalty = max(penalty, priors.needed[1, j + 1]) if j >= explained else penalty
        total += penalty
    if rank == sources or rank == 0:
        return total, False, priors.needed[1, sources] if sources > explained else 0.0
    # The residual that an echo is measured against is itself an estimate, as in Student's t.
    freedom = max(rank * (sensors - sources) - 0.5 * angles * sources, 0.25)
    return (
        total,
        True,
        max(freedom * math.expm1(min(penalty / (rank * (sensors - rank)), 50.0)), penalty),
    )

"""What is reported about a block's directions: powers, error bars and statuses. Kernels."""

import math

from crossbearing.arrays.aliases import Symmetry, preferred, to_degrees
from crossbearing.bounds.information import direction_variances
from crossbearing.compiled.intrinsics import (
    abs2,
    absolute,
    any_lane,
    lane,
    lane_index,
    maximum,
    splat,
)
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, complexes, real_lanes, reals
from crossbearing.dtypes import Floats
from crossbearing.inference import status
from crossbearing.inference.angles import mark_unresolved, write_errors
from crossbearing.inference.array_errors import Block, discounted, sampling_variances
from crossbearing.inference.evidence import PLAUSIBLE_NATS, Hypothesis, wald_statistics
from crossbearing.inference.fit import Record, Records
from crossbearing.inference.priors import (
    LARGEST_ERROR,
    NOISE_KNOWN_TO,
    PHASE_SHARE,
    SIGNIFICANT,
    TOO_LIKELY,
    TYPICAL_ERROR,
    Priors,
)
from crossbearing.likelihoods.point_sources import cost
from crossbearing.likelihoods.projection import decompose, new_subspace, residual
from crossbearing.manifold.region import (
    Region,
    displacement,
    get,
    natural_step,
    put,
    squared_distance,
    vector,
)
from crossbearing.search.newton import SAME_COST

_CLEAR_GAP = 20.0  # the ratio of the last two eigenvalues that a crowd of sources seldom leaves


@kernel
def assess(
    block: Block,
    region: Region,
    symmetry: Symmetry,
    priors: Priors,
    found: Hypothesis,
    counted: bool,
    lead: float,
    optima: LaneArray,
    points: Floats,
    known_variances: Floats,
    sources: Records,
    summary: Record,
    ambiguities: Floats,
    scratch: Scratch,
) -> None:
    """Describe the sources at `points`, in the units of the whitened covariance.

    Lane 0 of `optima` holds the model's own best directions near those points, and the other lanes
    its runners-up. A count that was found has a `lead` over lower ones. A method may have
    `known_variances` of its own for a perfect array.
    """
    count, size, each = len(points), len(block.seen.weights), region.angles + len(region.extra)
    matrix, scratch = complexes(scratch, (size, size))
    span, scratch = new_subspace(scratch, count, size)
    reported, scratch = real_lanes(scratch, points.shape)
    variances, scratch = reals(scratch, count * each)
    rows, scratch = reals(scratch, (2, count))
    sampling, wald = rows[0, : found.explained], rows[1]
    put(points, reported)

    # The error bars are the bound of the discounted covariance.
    sampling_variances(block, sampling)
    seen, _ = discounted(block, sampling, found.error, count, matrix, scratch)
    decompose(seen, optima, span, scratch)
    costs, noise = cost(seen, True, span.values)
    wald_statistics(seen, span, noise, wald)
    # Student's t: the noise power is estimated, and from what the fitted angles left over.
    left, snapshots = lane(residual(seen, span.values), 0), seen.snapshots
    freedom = snapshots * (seen.sensors - count) - 0.5 * count * each
    cautious = left * snapshots / max(freedom - 1.0, 0.25)
    if found.explained == 0 and priors.array_error > 0.0:  # the residual is all that shows it
        cautious = max(cautious, found.error * (seen.power - left) * min(snapshots, count))
    if found.explained == 0 and block.rank == 0:
        # With too few snapshots to part them, noise and array errors are one residual. Phases have
        # more than their share of as much of it as twice the typical error would cause.
        errors = 4.0 * TYPICAL_ERROR**2 * (seen.power - left) * min(snapshots, count) / size
        cautious += (2.0 * PHASE_SHARE - 1.0) * min(errors, cautious)
    direction_variances(seen, region, optima, span, splat(cautious), 0.0, True, variances, scratch)
    noise_power = left * snapshots / max(freedom, 0.5)

    # Each source is judged against the array, against noise, and against the others.
    verdict = _verdict(block, priors, found, counted, noise_power)
    perfect = found.explained == 0 or found.error < sampling[0]
    poor = found.excessive > TOO_LIKELY or (counted and found.unchecked)
    needed = found.needed if count > 1 and not counted else 0.0
    if counted and found.echoes and lead < PLAUSIBLE_NATS:  # the faintest may be no source at all
        needed = math.inf
        for k in range(count):
            needed = min(needed, wald[k])
    for k in range(count):
        code = status.WEAK if wald[k] <= needed else status.OK
        for axis in range(each):
            p = k * each + axis
            # An efficient estimate is uncorrelated with its distance from another (Hausman).
            apart = lane(displacement(region, optima[k], reported[k], axis), 0)
            if apart * apart > max(
                SIGNIFICANT**2 * variances[p], natural_step(region, axis) ** 2 / 16
            ):
                code = max(code, status.POOR_FIT)
            variances[p] += apart * apart
            if len(known_variances) > 0 and perfect and code == status.OK:
                variances[p] = known_variances[sources[k].origin * each + axis]
        sources[k].status = status.POOR_FIT if poor else code
    _list_ambiguities(region, symmetry, optima, costs, variances, sources, ambiguities, scratch)
    mark_unresolved(region, reported, variances, sources)
    # As two merge their linearised errors grow without limit; the true ones do not.
    for p in range(len(variances)):
        if sources[p // each].status == status.UNRESOLVED:
            variances[p] = min(variances[p], 0.25 * natural_step(region, p % each) ** 2)
    for k in range(count if poor else 0):
        sources[k].status = status.POOR_FIT
    # Past half the sensors, only a uniform line is sure to have no other fit with the same span. So
    # doubt about one source may be the sign of other fits than the search has kept.
    doubted = False
    for k in range(count if 2 * count > block.sensors and not priors.uniform_line else 0):
        doubted |= sources[k].status != status.OK
    for k in range(count if doubted and count > 2 else 0):
        sources[k].status = max(sources[k].status, status.AMBIGUOUS)
    write_errors(symmetry, region, reported, variances, sources)

    # The powers are those of the covariance as it was measured.
    decompose(block.seen, reported, span, scratch)
    total, noise = cost(block.seen, True, span.values)
    power = block.seen.power - (block.seen.sensors - block.sensors) * block.known_noise
    gain = snapshots * seen.sensors * math.log(block.seen.power / seen.sensors) - lane(total, 0)
    stray = (
        block.white.values[found.explained] - block.noise if found.explained < block.rank else 0.0
    )
    summary.status, summary.noise_power = verdict, noise_power
    summary.explained = 0.0
    for k in range(count):
        own = splat(0.0)
        for i in range(count):
            own += abs2(span.mix[i, k]) * maximum(span.values[i] - noise, 0.0)
        source = sources[k]
        source.power = lane(own, 0)
        summary.explained += lane(span.values[k], 0) / power
        if stray > LARGEST_ERROR * source.power * block.seen.steering_energy:
            source.status = max(source.status, status.POOR_FIT)
        if not counted and block.rank == 0 and gain < priors.needed[0, count]:
            source.status = status.NOISE
        if verdict == status.TOO_MANY and (found.explained == block.rank or not counted):
            source.status = status.TOO_MANY
        summary.status = max(summary.status, source.status)


@kernel
def _verdict(block: Block, priors: Priors, found: Hypothesis, counted: bool, noise: float) -> int:
    """What can be said of the block as a whole, apart from its sources.

    On a uniform line, any number of independent sources has the covariance of one fewer than the
    sensors in louder noise (Pisarenko). So a count that fills the array needs other support.
    """
    values, sensors, rank = block.white.values, block.sensors, block.rank
    crowded = rank > priors.most
    if max(rank, found.sources) == sensors - 1 > 1:
        crowded |= (
            found.explained < sensors - 1
            or found.excessive > TOO_LIKELY
            or found.cost > -PLAUSIBLE_NATS
        )
        crowded |= block.known_noise == 0.0 and values[rank - 1] < _CLEAR_GAP * block.noise
        # Off a uniform line, so many sources can span almost any subspace in several ways.
        if not priors.uniform_line and found.cost > -PLAUSIBLE_NATS:
            return status.TOO_MANY
    if block.known_noise > 0.0:
        further = block.seen.sensors - sensors
        samples = block.seen.snapshots * (sensors - found.sources)
        own = noise + (noise - block.known_noise) * further / (sensors - found.sources)
        chance = math.sqrt(NOISE_KNOWN_TO * NOISE_KNOWN_TO + 1.0 / samples)
        crowded |= own > block.known_noise * (1.0 + (SIGNIFICANT + 1.0) * chance)
        crowded |= found.excessive > TOO_LIKELY and rank >= int(block.seen.snapshots)
        if crowded and not counted:
            return status.POOR_FIT
    if crowded and counted:
        return status.TOO_MANY
    if found.explained < rank:
        return status.POOR_FIT
    return status.OK if found.sources > 0 else status.NO_SOURCE


@kernel
def _list_ambiguities(
    region: Region,
    symmetry: Symmetry,
    optima: LaneArray,
    costs: Lanes,
    variances: Floats,
    sources: Records,
    ambiguities: Floats,
    scratch: Scratch,
) -> None:
    """Find the runners-up that are nearly as likely, and lack a source near one of the best fit's.

    For each such source, `ambiguities` gets the angles of the runner-up's source that is most out
    of place. Exact aliases are listed elsewhere.
    """
    count, each = len(optima), region.angles + len(region.extra)
    other, scratch = reals(scratch, optima.shape)
    lanes, scratch = real_lanes(scratch, optima.shape)
    gaps, scratch = reals(scratch, (2, count))  # from each source of either fit to the other fit
    for index in range(1, WIDTH):
        again = any_lane(
            (absolute(costs - lane(costs, index)) < SAME_COST)
            & (lane_index() < index)
            & (lane_index() > 0)
        )
        if again or not lane(costs, index) < lane(costs, 0) + PLAUSIBLE_NATS:
            continue
        get(optima, index, other)
        for k in range(count):
            preferred(symmetry, other[k])
            gaps[0, k] = gaps[1, k] = math.inf
        put(other, lanes)
        for k in range(count):
            for j in range(count):
                gap = lane(squared_distance(region, vector(optima[k]), vector(lanes[j])), 0)
                gaps[0, k], gaps[1, j] = min(gaps[0, k], gap), min(gaps[1, j], gap)
        farthest = 0
        for j in range(count):
            farthest = j if gaps[1, j] > gaps[1, farthest] else farthest
        for k in range(count):
            variance = max(variances[k * each], variances[k * each + region.angles - 1])
            if gaps[0, k] > max(SIGNIFICANT**2 * variance, region.beam * region.beam):
                sources[k].status = max(sources[k].status, status.AMBIGUOUS)
                direction = to_degrees(symmetry, preferred(symmetry, other[farthest]))
                ambiguities[k, index - 1, 0], ambiguities[k, index - 1, 1] = direction

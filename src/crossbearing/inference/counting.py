"""How many sources there are: the count with the most evidence. Kernels."""

import math

from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.inference.array_errors import NO_SENSOR, Block, sampling_variances
from crossbearing.inference.evidence import (
    EXTEND,
    PLAUSIBLE_NATS,
    RELOCATE,
    RESTART,
    UNEXPLAINED_COST,
    Domain,
    Hypothesis,
    weigh,
)
from crossbearing.inference.priors import TYPICAL_ERROR, Priors
from crossbearing.inference.whitening import demote
from crossbearing.manifold.region import freedom
from crossbearing.search.alternating_projection import copy_lanes

_IN_DOUBT = 0.1  # the chance of an excessive error at which further sources may be its cause
_ECHO_ODDS = 2.0  # nats against echoes where a sound fit needs none: about one block in eight
_FAINT_ECHOES = 2  # the most that are looked for together, beyond a fit that is not in doubt
_FEW_SNAPSHOTS = 6  # beyond the rank: so few that equal sources can pass for noise
_ONE_BY_ONE = 8  # eigenvectors; of more, all are given up that lie beyond the widest gap


@inline
def no_source() -> Hypothesis:
    return Hypothesis(
        0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, False, -1, False, False, False, 0.0, NO_SENSOR, 0
    )


@inline
def penalised_cost(found: Hypothesis) -> float:
    """A source that needs an excessive error is no more welcome than an unexplained signal."""
    return found.cost + UNEXPLAINED_COST * max(2.0 * found.excessive - 1.0, 0.0) * found.sources


@kernel
def choose_count(
    block: Block, domain: Domain, priors: Priors, optima: LaneArray, scratch: Scratch
) -> tuple[Hypothesis, float]:
    """The best hypothesis, and its lead in nats over one with fewer sources.

    Its sources are left in the first rows of `optima`. Every eigenvector of the signal is first
    taken to be made of plane waves. While that is in doubt, those that fit worst are left
    unexplained. A faulty sensor ends the choice at once.
    """
    trial, scratch = real_lanes(scratch, optima.shape)
    most = min(len(optima), block.sensors - 1)
    explained, best, least, lead = min(block.rank, most), no_source(), math.inf, math.inf
    while True:
        extra = UNEXPLAINED_COST * (explained < block.rank)
        found, margin = _count_upwards(
            block, domain, priors, explained, least - extra, trial[:most], scratch
        )
        total = penalised_cost(found) + extra
        if total < least or found.faulty != NO_SENSOR:
            best, least, lead = found, total, margin
            copy_lanes(trial[: found.sources], optima)
        doubtful = (
            found.stranger >= 0
            or found.last_misfit
            or found.sources > explained
            or found.excessive > _IN_DOUBT
        )
        promising = total == least or best.excessive > _IN_DOUBT
        if explained <= 1 or found.faulty != NO_SENSOR or not (doubtful and promising):
            return best, lead
        values, fewer = block.white.values, explained - 1
        if found.stranger >= 0:
            demote(block.white, found.stranger, fewer)
        for k in range(1, explained if explained > _ONE_BY_ONE and found.stranger < 0 else 0):
            fewer = k if values[k - 1] * values[fewer] > values[fewer - 1] * values[k] else fewer
        explained, most = fewer, min(most, fewer + _FAINT_ECHOES)


@kernel
def with_count(
    block: Block,
    domain: Domain,
    priors: Priors,
    explained: int,
    depth: int,
    optima: LaneArray,
    scratch: Scratch,
) -> Hypothesis:
    """The hypothesis of as many sources as `optima` has rows.

    An eigenvector that is no plane wave gives its place to the next, if there is one.
    """
    usable = block.rank
    while True:
        found = weigh(block, domain, priors, explained, -1.0, math.inf, depth, 0, optima, scratch)
        if found.stranger < 0 or found.faulty != NO_SENSOR or usable <= explained:
            return found
        usable -= 1
        demote(block.white, found.stranger, usable)


@kernel
def _count_upwards(
    block: Block,
    domain: Domain,
    priors: Priors,
    explained: int,
    to_beat: float,
    optima: LaneArray,
    scratch: Scratch,
) -> tuple[Hypothesis, float]:
    """Add sources to as many as there are eigenvectors, then search harder at the best count.

    A search is only repeated if it has come near the cost `to_beat`.
    """
    trial, scratch = real_lanes(scratch, optima.shape)
    sampling, scratch = reals(scratch, explained)
    costs, scratch = reals(scratch, len(optima) + 1)
    for count in range(len(costs)):
        costs[count] = 0.0 if count == explained == 0 else math.inf
    sampling_variances(block, sampling)
    most, snapshots = len(optima), block.seen.snapshots
    few = block.known_noise == 0.0 and snapshots - block.rank <= _FEW_SNAPSHOTS
    best = last = no_source()
    sources, depth, known, rechecks = (
        max(explained, 1),
        RESTART if to_beat == math.inf else RELOCATE,
        0,
        0,
    )
    error, worthless = -1.0, math.inf
    while True:
        found = weigh(
            block,
            domain,
            priors,
            explained,
            error,
            worthless,
            depth,
            known,
            trial[:sources],
            scratch,
        )
        costs[sources] = min(costs[sources], penalised_cost(found))
        margin = _ECHO_ODDS * (
            found.echoes and best.excessive <= _IN_DOUBT and sources > best.sources
        )
        better = penalised_cost(found) + margin < penalised_cost(best) or best.sources < explained
        if better or found.faulty != NO_SENSOR:
            best = found
            copy_lanes(trial[:sources], optima)
        if found.faulty != NO_SENSOR:
            break

        # Sources that are still hidden explain at least their share of what is left, and must
        # leave enough freedom for the closer fit to be evidence.
        open_ended = few or best.excessive > _IN_DOUBT
        hidden = max(block.sensors // 2 + 1 - best.sources, 2) if open_ended else _FAINT_ECHOES
        hidden -= sources - best.sources - 1
        before = last.misfit if last.sources > 0 else float(block.sensors)
        promising = (explained > 0 or few) and (before - found.misfit) * hidden > before
        closer, spare = 0.0, found.freedom  # were nothing but noise left: the gain for each
        for k in range(explained):
            closer += math.log(1.0 + best.square / (block.sensors * sampling[k]))
        each = 1.0 + 0.5 * freedom(domain.region) / max(
            explained, 1
        )  # the freedom that a source takes
        floor = priors.needed[1, 1]
        promising &= few or (spare - each) * closer > (sources + 1 - best.sources) * floor
        if rechecks == 0 and sources < most and (better or promising):
            error, worthless = min(found.error, TYPICAL_ERROR**2 / block.sensors), math.inf
            if explained > 0 and not open_ended:
                # The next source is given up unless it gains what one, or one of several, must.
                gain = priors.needed[1, sources + 1]
                share = -math.expm1(-gain / (explained * (block.sensors - explained)))
                if better and (spare - _FAINT_ECHOES * each) * closer > _FAINT_ECHOES * floor:
                    share = min(share, 1.0 / _FAINT_ECHOES)
                gain = min(gain, share * found.excess) if (spare - each) * closer > floor else gain
                error, worthless = found.error, found.excess - gain
            depth = RELOCATE if explained == 0 and (better or best.sources == 0) else EXTEND
            sources, known, last = sources + 1, sources, found
            continue

        # A quick search may have missed the best directions, and added a source to make up for it.
        quick = best.sources > max(explained, 1) and (few or not priors.uniform_line)
        doubt = quick or (
            best.sources > explained and (best.excessive > _IN_DOUBT or best.superfluous)
        )
        if rechecks == 0 and doubt and best.cost < to_beat + PLAUSIBLE_NATS:
            sources = best.sources
        elif rechecks > 0 and sources > max(explained, 1) and sources == best.sources:
            sources -= 1
        else:
            break
        depth, known, rechecks, error, worthless = RESTART, 0, rechecks + 1, -1.0, math.inf
    fewer = math.inf
    for count in range(best.sources):
        fewer = min(fewer, costs[count])
    return best, fewer - penalised_cost(best)

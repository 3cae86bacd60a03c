"""A sample's noise, live sensors, count and directions, for whichever method was asked. Kernels."""

import math
from typing import NamedTuple

from crossbearing.arrays.aliases import Symmetry
from crossbearing.compiled.intrinsics import lane_index, where
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.scratch import Scratch
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.angles import arrange
from crossbearing.inference.array_errors import NO_SENSOR, Block
from crossbearing.inference.counting import choose_count, no_source, with_count
from crossbearing.inference.evidence import (
    POLISH,
    SURE,
    THOROUGH,
    Domain,
    Hypothesis,
    search,
)
from crossbearing.inference.fit import Records
from crossbearing.inference.noise import effective_snapshots, fit_noise
from crossbearing.inference.priors import Priors
from crossbearing.inference.sample import (
    block_of,
    count_live,
    dead_sensor,
    plain_observation,
)
from crossbearing.inference.whitening import Whitened
from crossbearing.manifold.region import get, put
from crossbearing.manifold.response import Response

# Whose directions are reported: the model's, an exact likelihood's, or another method's.
ROBUST, STOCHASTIC, DETERMINISTIC, GIVEN = range(4)

_UNEQUAL_NATS = math.log(1e4)  # the evidence at which noise powers differ beyond doubt


class Request(NamedTuple):
    method: int
    told: int  # the number of sources, or 0 to count them
    length: float  # in snapshots
    length_known: bool
    known_noise: float  # on the scale of the covariance, or 0
    hopeless: bool  # too few sensors are live for any to be left out


class Notes(NamedTuple):
    """What was learnt along the way."""

    lead: float  # of the count over lower ones, in nats
    steps: int  # of the search, negated if it did not converge
    unequal: bool  # the sensors' noise powers differ beyond doubt
    doubted: bool  # the model had to be given up in part


@kernel
def explain(
    response: Response,
    domain: Domain,
    symmetry: Symmetry,
    priors: Priors,
    request: Request,
    sample: Complexes,
    live: Floats,
    white: Whitened,
    given: Floats,
    optima: LaneArray,
    points: Floats,
    sources: Records,
    scratch: Scratch,
) -> tuple[Block, Hypothesis, Notes]:
    """Put the method's directions in `points` and `sources`, and the model's best in `optima`.

    For every method but the model's own, those are the best near the method's directions. The work
    starts again whenever a sensor turns out to be faulty, which is then no longer `live`.
    """
    method, told, known = request.method, request.told, request.known_noise
    count, steps, lead = told, 0, math.inf
    guessing, snapshots = not request.length_known, request.length
    while method == GIVEN and count > 0 and math.isnan(given[count - 1, 0]):
        count -= 1
    while True:
        sensors = count_live(live)
        if guessing:
            snapshots = effective_snapshots(sample, live, sensors, told, white, scratch)
            snapshots = min(snapshots, request.length) if request.length_known else snapshots
        noise = fit_noise(sample, live, sensors, snapshots, known, priors, white, scratch)
        block, found = block_of(response, white, noise, sensors, known), no_source()
        unequal = noise.inequality > _UNEQUAL_NATS
        spare = sensors > max(told, 1) + 1 and not request.hopeless
        faulty = dead_sensor(sample, block, noise, priors, scratch) if spare else NO_SENSOR
        if faulty == NO_SENSOR and told == 0:
            found, lead = choose_count(block, domain, priors, optima, scratch)
            count, faulty, steps = found.sources, found.faulty, found.steps

        chosen, explained = optima[:count], min(block.rank, count) if told else found.explained
        if (faulty == NO_SENSOR or not spare) and count > 0:
            if method == GIVEN:
                put(given[:count], chosen)
            elif method != ROBUST:
                # The exact likelihoods take noise for white, unless it is given or, for the
                # stochastic one, beyond doubt unequal.
                seen, stochastic = block.seen, method == STOCHASTIC
                if not ((stochastic and unequal) or len(priors.noise_covariance) > 0):
                    seen = plain_observation(sample, block, snapshots, live)
                steps = search(
                    seen,
                    stochastic,
                    domain,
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
                found = with_count(block, domain, priors, explained, POLISH, chosen, scratch)
            elif told > 0:
                found = with_count(block, domain, priors, explained, THOROUGH, chosen, scratch)
                steps = found.steps
            faulty = found.faulty

        if faulty != NO_SENSOR and spare:
            live[faulty] = 0.0
        elif block.rank > told > 0 and found.excessive > SURE and not guessing:
            guessing = True  # the eigenvectors mislead, so take all that is left over for noise
        else:
            if method == ROBUST:
                _report_lane(symmetry, chosen, points, sources)
            doubted = request.hopeless or (guessing and request.length_known)
            return block, found, Notes(lead, steps, unequal, doubted)


@kernel
def _report_lane(symmetry: Symmetry, optima: LaneArray, points: Floats, sources: Records) -> None:
    """Make lane 0 the `points` that are reported, and give it their order and images."""
    get(optima, 0, points[: len(optima)])
    arrange(symmetry, points[: len(optima)], sources)
    for k in range(len(optima)):
        for c in range(optima.shape[1]):
            optima[k, c] = where(lane_index() == 0, points[k, c], optima[k, c])

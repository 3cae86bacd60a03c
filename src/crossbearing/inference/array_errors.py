"""What errors in the array's response do to the likelihood, and how large they are. Kernels."""

import math
from typing import NamedTuple

from crossbearing.compiled.elementary import exp, log
from crossbearing.compiled.intrinsics import (
    abs2,
    conj,
    lane,
    lane_min,
    lane_sum,
    load,
    minimum,
    splat,
    where,
)
from crossbearing.compiled.jit import inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.linalg import squared
from crossbearing.compiled.scratch import Scratch, complexes, real_lanes, reals
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.priors import LARGEST_ERROR, PHASE_SHARE, Priors
from crossbearing.inference.whitening import Whitened, recompose
from crossbearing.likelihoods.projection import Observation, observe

NO_SENSOR = -1
_FAULTY = 2 * LARGEST_ERROR  # the relative error of one sensor that is no ordinary error
FEWEST_CHECKS = 3.0  # complex degrees of freedom: with fewer, one in 20 random vectors would fit
_STUDENT = 2.5  # the square of the 95% point of t is about 1.96² (1 + this / degrees of freedom)
_PRIOR_PHASES = 6.0  # real residuals that weigh as much as the prior share of phase errors


class Block(NamedTuple):
    """One block after factor analysis."""

    seen: Observation
    white: Whitened
    sensors: int  # those that are live
    rank: int
    noise: float  # σ²: the mean eigenvalue beyond the rank, with any knowledge of it
    known_noise: float  # 0 if it is unknown
    unbiased_noise: float  # allowing for the snapshots that the rank has used up


class ErrorPosterior(NamedTuple):
    """What the residuals of a fit say about the array."""

    square: float  # the mean of τ²
    excessive: float  # the chance that τ is past its limit
    cost: float  # to be added to that at the variance which was assumed, to integrate τ out


@kernel
def _noise_variance(block: Block, k: int) -> float:
    """The variance that noise gives each entry of eigenvector k, by (M5).

    The signal-to-noise ratio x is cleared of an eigenvalue's upward bias (Baik and Silverstein).
    """
    snapshots = block.seen.snapshots
    ratio = (block.sensors - block.rank) / snapshots
    half = 0.5 * (block.white.values[k] / block.unbiased_noise - 1.0 - ratio)
    x = max(half + math.sqrt(max(half * half - ratio, 0.0)), math.sqrt(ratio))
    return (1.0 + x) / (snapshots * x * (x + ratio))


@kernel
def sampling_variances(block: Block, variances: Floats) -> None:
    """cₖ for the leading eigenvectors, into which a signal that is left unexplained leaks."""
    values, explained = block.white.values, len(variances)
    for k in range(explained):
        stray = (values[explained] - block.noise) / values[k] if explained < block.rank else 0.0
        stray = min(stray, _FAULTY)  # past that, the bearing is a poor fit whatever its weight
        leak = stray * (stray + 1.0 / block.seen.snapshots) / block.sensors
        variances[k] = _noise_variance(block, k) + leak


@kernel
def discounted(
    block: Block, sampling: Floats, error: float, sources: int, matrix: Complexes, scratch: Scratch
) -> tuple[Observation, float]:
    """The covariance R' of (M6), whose eigenvectors are as informative as the array lets them be.

    `error` is the variance that the array adds to each of their entries. Eigenvalues of the signal
    that have no `sampling` variance are levelled with the noise. Also returns the cost of R' when
    the sources span those eigenvectors exactly.
    """
    seen, explained, noise = block.seen, len(sampling), block.noise
    values, scratch = reals(scratch, block.rank)
    kept, product, cost, left = 1.0, 1.0, 0.0, 0.0
    for k in range(block.rank):
        values[k] = noise
        if k < explained:
            x = block.white.values[k] / noise - 1.0
            kept = _noise_variance(block, k) / (sampling[k] + error)
            information = kept * x * x / (1.0 + x)
            values[k] *= 1.0 + 0.5 * (information + math.sqrt(information * (information + 4.0)))
            product, left = product * values[k], left - values[k]
        if k % 16 == 15 or k == block.rank - 1:  # before the product can overflow
            cost, product = cost + math.log(product), 1.0
    # Unless a source is sought in it, the noise's own structure shrinks with the weakest signal.
    recompose(block.white, kept if sources <= explained else 1.0, noise, values, matrix)
    further = seen.sensors - block.sensors
    less = observe(
        seen.response, matrix, seen.weights, seen.mixing, seen.snapshots, further, block.known_noise
    )
    spare = seen.sensors - explained
    return less, seen.snapshots * (cost + spare * math.log(max(left + less.power, 1e-300) / spare))


@inline
def _misfit_cost(misfits: Floats, sampling: Floats, freedom: float, error: Lanes) -> Lanes:
    """h of (M7): Σ qₖ / vₖ + n log vₖ."""
    cost = splat(0.0)
    for k in range(len(misfits)):
        variance = sampling[k] + error
        cost += misfits[k] / variance + freedom * log(variance)
    return cost


@kernel
def error_posterior(
    priors: Priors,
    misfits: Floats,
    sampling: Floats,
    freedom: float,
    scale: float,
    assumed: float,
    scratch: Scratch,
) -> ErrorPosterior:
    """Sum (M7) over τ. `scale` times τ² is the variance that the array adds to an entry."""
    packs = priors.errors.shape[1] // WIDTH
    costs, scratch = real_lanes(scratch, packs + 1)
    for v in range(packs + 1):
        error = scale * load(priors.errors[0], v * WIDTH) if v < packs else splat(assumed)
        costs[v] = _misfit_cost(misfits, sampling, freedom, error)
    lowest = splat(math.inf)
    for v in range(packs):
        costs[v] += load(priors.errors[1], v * WIDTH)
        lowest = minimum(costs[v], lowest)
    least, known = lane_min(lowest), priors.array_error
    limit = known * known if known >= 0.0 else LARGEST_ERROR * LARGEST_ERROR
    total = mean = excessive = splat(0.0)
    for v in range(packs):
        chance, square = exp(least - costs[v]), load(priors.errors[0], v * WIDTH)
        total, mean = total + chance, mean + chance * square
        excessive += where(square > limit * (1.0 + 1e-9), chance, 0.0)
    whole = lane_sum(total)
    return ErrorPosterior(
        lane_sum(mean) / whole,
        lane_sum(excessive) / whole,
        least - math.log(whole) - lane(costs[packs], 0),
    )


@kernel
def examine_residuals(
    block: Block,
    basis: LaneArray,
    sampling: Floats,
    error: float,
    freedom: float,
    false_alarm: float,
    misfits: Floats,
    scratch: Scratch,
) -> tuple[int, float]:
    """Set qₖ = ‖P⊥ eₖ‖² for lane 0 of the `basis`. Returns any faulty sensor, and a widening.

    A sensor is faulty if its error is far past the ordinary, and leaving it out removes more of the
    residual than it would for any of so many sound sensors. Unless it is deaf, enough must be
    left to show that the others are sound.

    The model shares τ² equally between
    gains and phases, but only phases turn a bearing. The widening is twice their real share, with
    Student's allowance for a small sample.
    """
    vectors, (sources, size), explained = block.white.vectors, basis.shape, len(misfits)
    residuals, scratch = complexes(scratch, (explained, size))
    for k in range(explained):
        for m in range(size):
            residuals[k, m] = vectors[k, m]
        for i in range(sources):
            inside = splat(0j)
            for m in range(size):
                inside += conj(basis[i, m]) * vectors[k, m]
            for m in range(size):
                residuals[k, m] -= lane(inside * basis[i, m], 0)
        misfits[k] = 0.0
    worst, most, faulty, total, phases, both = 0, 0.0, False, 0.0, 0.0, 1e-300
    chance = math.log(size / false_alarm)
    for m in range(size):
        outside, heard, expected, wald, overlap = 1.0, 0.0, 1e-300, 0.0, 0j
        for i in range(sources):
            outside -= lane(abs2(basis[i, m]), 0)
        for k in range(explained):
            left, inverse = residuals[k, m], 1.0 / (sampling[k] + error)
            fitted = vectors[k, m] - left
            misfits[k] += squared(left)
            total += squared(left) * inverse
            heard += squared(vectors[k, m]) - LARGEST_ERROR * squared(fitted)
            expected, wald = (
                expected + squared(fitted) * inverse,
                wald + squared(fitted) / sampling[k],
            )
            overlap += left * fitted.conjugate() * inverse
        phases, both = phases + overlap.imag * overlap.imag, both + squared(overlap)
        outside = max(outside, 1e-9)
        removed = squared(overlap) / (expected * outside)  # by an error in this sensor's gain
        if removed > most:
            worst, most, relative = m, removed, removed / (expected * outside)
            faulty = relative > _FAULTY * _FAULTY and relative * wald * outside > 2.0 * chance
            deaf = heard < 0.0
            faulty &= deaf or (freedom - 1.0) * explained >= FEWEST_CHECKS
    # A sound sensor's share of the residual has a beta distribution, with this tail.
    others = min((freedom - 1.0) * explained, block.sensors - sources - 1.0)
    faulty &= -others * math.log(max(1.0 - most / max(total, 1e-300), 1e-300)) > chance
    # The directions have absorbed one phase for each angle, and the amplitudes one for each source.
    gains = block.sensors - sources
    turns = max(2.0 * freedom - gains, 0.0)
    seen = phases * gains / max(phases * gains + (both - phases) * turns, 1e-300)
    share = (seen * turns + PHASE_SHARE * _PRIOR_PHASES) / (turns + _PRIOR_PHASES)
    # All eigenvectors see the same channels, so fewer numbers show τ than the model counts.
    counted = max(2.0 * freedom * explained, 1.0)
    distinct = max(2.0 * (block.sensors - 1 - gains * explained) + counted, 1.0)
    student = max((1.0 + _STUDENT / distinct) / (1.0 + _STUDENT / counted), 1.0)
    return worst if faulty else NO_SENSOR, 2.0 * share * student

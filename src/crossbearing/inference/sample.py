"""The sample that a block is judged on: which sensors are live, and what they see. Kernels."""

from crossbearing.compiled.jit import kernel
from crossbearing.compiled.linalg import squared
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.array_errors import NO_SENSOR, Block, sampling_variances
from crossbearing.inference.noise import Noise
from crossbearing.inference.priors import Priors
from crossbearing.inference.whitening import (
    KNOWN_NOISE_SAMPLES,
    LOADING,
    Whitened,
    trailing_sum,
)
from crossbearing.likelihoods.projection import Observation, observe
from crossbearing.manifold.response import Response

_QUIET = 0.1  # of the typical noise power: less than a live sensor delivers


@kernel
def take_sample(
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
    hopeless = count_live(live) <= sources
    for m in range(len(live) if hopeless else 0):
        live[m] = 1.0
        sample[m, m] += _QUIET  # so that no silent sensor passes for a very quiet one
    return hopeless


@kernel
def count_live(live: Floats) -> int:
    count = 0
    for m in range(len(live)):
        count += live[m] > 0.0
    return count


@kernel
def block_of(
    response: Response, white: Whitened, noise: Noise, sensors: int, known: float
) -> Block:
    snapshots, rank = noise.snapshots, noise.rank
    further = KNOWN_NOISE_SAMPLES / snapshots if known > 0.0 else 0.0
    mixing = white.mixing[: 2 * noise.mixed]
    seen = observe(response, white.covariance, white.weights, mixing, snapshots, further, known)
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
def dead_sensor(
    sample: Complexes, block: Block, noise: Noise, priors: Priors, scratch: Scratch
) -> int:
    """One that delivers far less than the noise, or hears none of several signals; or NO_SENSOR.

    Each is held to the chance that a live sensor fades so far. Coherent sources can cancel at a
    sensor, but seldom in two eigenvectors at once.
    """
    white, chance = block.white, priors.false_alarm / block.sensors
    sampling, scratch = reals(scratch, block.rank)
    sampling_variances(block, sampling)
    least = _QUIET * block.noise * noise.typical * (_QUIET * chance) ** (1.0 / block.seen.snapshots)
    for m in range(len(sample)):
        fading, heard, usual = 1.0, 0.0, min(white.weights[m], 1.0) ** 2 / block.sensors
        for k in range(block.rank):
            share = (squared(white.vectors[k, m]) + sampling[k]) / usual
            fading, heard = fading * min(share, 1.0), heard + share
        quiet = sample[m, m].real < least and block.known_noise == 0.0
        deaf = (
            block.rank > 1 and not noise.mixed and fading < chance and heard < _QUIET * block.rank
        )
        if white.weights[m] > 0.0 and (quiet or (deaf and not priors.directional)):
            return m
    return NO_SENSOR


@kernel
def plain_observation(
    sample: Complexes, block: Block, snapshots: float, live: Floats
) -> Observation:
    """What the exact likelihoods see in white noise: the `sample`, cleared at dead sensors."""
    seen = block.seen
    for m in range(len(live)):
        for n in range(len(live)):
            sample[m, n] = sample[m, n] if live[m] * live[n] > 0.0 else 0j
    return observe(seen.response, sample, live, seen.mixing[:0], snapshots, 0.0, 0.0)

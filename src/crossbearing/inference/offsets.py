"""A constant in each channel, which is the receiver's own or a carrier. Kernels."""

import math

from crossbearing.compiled.intrinsics import abs2, lane, splat
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.linalg import energy, squared
from crossbearing.compiled.scratch import Scratch, complex_lanes
from crossbearing.dtypes import Complexes
from crossbearing.inference.array_errors import Block
from crossbearing.likelihoods.whitener import mix

_OFFSET_NATS = math.log(1e5)  # the odds that a very weak constant is the receiver's own
_USUAL_OFFSET = 0.03  # of the noise power


@kernel
def has_constant(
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
def offset_odds(mean: Complexes, noise: float) -> float:
    """In nats. The odds of an offset fall as the constant rises above the usual one."""
    power = 0.0
    for m in range(len(mean)):
        power += squared(mean[m]) / len(mean)
    return _OFFSET_NATS - math.log(1.0 + power / (_USUAL_OFFSET * noise))

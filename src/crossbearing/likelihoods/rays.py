"""How a scattered source's rays are distributed, as quadrature rules that suit an array."""

import functools
import math
from typing import NamedTuple

import numpy as np

from crossbearing.dtypes import Floats, Integers
from crossbearing.errors import InputError
from crossbearing.manifold.response import Response

SHAPES = ("gaussian", "uniform")
WIDEST_DEG = 45.0
MAX_SPREAD_SENSORS = 128

_GAUSSIAN_REACH = 6.0  # standard deviations


class Rays(NamedTuple):
    """Quadrature rules for a shape of unit variance, by rising size."""

    deviates: Floats
    shares: Floats
    first: Integers  # where each rule starts, and where the last one ends
    reach: Floats  # the widest spread, in radians, that each rule is good for


def shape_named(shape: object) -> str:
    name = shape.strip().lower() if isinstance(shape, str) else None
    if name not in SHAPES:
        raise InputError(f"spread must be {' or '.join(SHAPES)}, not {shape!r}")
    return str(name)


def rays_for(shape: str, response: Response) -> Rays:
    if not 3 <= len(response.positions) <= MAX_SPREAD_SENSORS:
        raise InputError(
            f"spread takes 3 to {MAX_SPREAD_SENSORS} sensors, not {len(response.positions)}; "
            "leave it out, or choose other channels"
        )
    width = 2 * np.hypot(*response.positions.T[:2]).max()
    return _rules(shape, math.ceil(math.tau * width))


@functools.lru_cache(maxsize=16)
def _rules(shape: str, rate: int) -> Rays:
    """For phase differences that change by up to `rate` radians in a radian of azimuth."""
    deviates, shares, reach = [], [], [1e-3 / rate]
    while True:
        # The highest harmonic of azimuth that matters lies a little past the rate.
        bandwidth = reach[-1] * (rate + 3 * rate ** (1 / 3) + 3)
        if shape == "uniform":
            count = math.ceil(0.9 * bandwidth + 3.5 * bandwidth ** (1 / 3) + 2)
            nodes, weights = np.polynomial.legendre.leggauss(count)
            nodes = nodes * math.sqrt(3)
        elif bandwidth < 2:
            nodes, weights = np.polynomial.hermite_e.hermegauss(math.ceil(5 * bandwidth**0.7 + 3))
        else:  # evenly spaced rays need fewer than Hermite's
            step = math.tau / (bandwidth + _GAUSSIAN_REACH)
            half = math.ceil(_GAUSSIAN_REACH / step)
            nodes = step * np.arange(-half, half + 1)
            weights = np.exp(-0.5 * nodes**2)
        deviates.append(nodes)
        shares.append(weights / weights.sum())
        if reach[-1] >= math.radians(WIDEST_DEG):
            first = np.cumsum([0, *map(len, deviates)])
            return Rays(np.concatenate(deviates), np.concatenate(shares), first, np.array(reach))
        reach.append(max(1.5 * reach[-1], 0.1 / rate))

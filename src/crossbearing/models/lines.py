"""What the methods for uniform lines have in common."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError


def uniform_line(space: SearchSpace, needed_by: str) -> tuple[NDArray[np.intp], float]:
    """The sensors by rising position, and their spacing in wavelengths."""
    if space.uniform_line is None:
        raise InputError(
            f"{needed_by} needs evenly spaced, isotropic sensors on one line; "
            'for this geometry use the default method, or "sml", "dml" or "music"'
        )
    return space.uniform_line


def in_order(covariance: Complexes, order: NDArray[np.intp]) -> Complexes:
    return covariance.take(order, axis=1).take(order, axis=2)


def as_points(sines: Floats) -> Floats:
    """Search coordinates from ``(blocks, sources)`` of sin θ."""
    points = np.zeros((*sines.shape, 3))
    points[..., 0], points[..., 2] = np.minimum(np.maximum(sines, -1), 1), 1
    return points


def refuse_sector(space: SearchSpace, method: str) -> None:
    """For the methods that solve for their directions, and so cannot keep them in a sector."""
    low, high = space.region.low, space.region.high
    if high - low < min(2, 1 / uniform_line(space, method)[1]) - 1e-6:
        raise InputError(
            f'{method} cannot be held to a sector; drop the range, or use the default or "music"'
        )

"""What the methods for uniform lines have in common."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.chart import Chart
from crossbearing.errors import InputError


def uniform_line(chart: Chart, needed_by: str) -> tuple[NDArray[np.intp], float]:
    """The sensors by rising position, and their spacing in wavelengths."""
    if chart.uniform_line is None:
        raise InputError(
            f"{needed_by} needs evenly spaced sensors on one line; "
            'for this geometry use the default method, or "sml", "dml" or "music"'
        )
    return chart.uniform_line


def in_order(covariance: NDArray[np.complex128], order: NDArray[np.intp]) -> NDArray[np.complex128]:
    return covariance.take(order, axis=1).take(order, axis=2)


def as_points(sines: NDArray[np.float64]) -> NDArray[np.float64]:
    """Search coordinates from ``(blocks, sources)`` of sin θ."""
    points = np.zeros((*sines.shape, 3))
    points[..., 0], points[..., 2] = np.minimum(np.maximum(sines, -1), 1), 1
    return points


def refuse_sector(chart: Chart, method: str) -> None:
    """For the methods that solve for their directions, and so cannot keep them in a sector."""
    low, high = chart.region.low, chart.region.high
    if high - low < min(2, 1 / uniform_line(chart, method)[1]) - 1e-6:
        raise InputError(
            f'{method} cannot be held to a sector; drop the range, or use the default or "music"'
        )

"""How the signal models get their starts from the default estimator, and from its grid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.dtypes import Floats
from crossbearing.inference.fit import Fit
from crossbearing.manifold.region import LINE, Region

_GRID_CHUNK = 2048  # points at a time, to bound the memory


def starting_powers(default: Fit, scale: Floats, sensors: int) -> tuple[Floats, Floats]:
    """Its source and noise powers over the data's `scale`, with no source far under the noise."""
    noise = default.blocks["noise_power"] / scale
    faintest = 0.1 * noise[:, None] / sensors
    return (default.sources["power"] / scale[:, None]).clip(faintest, 1.0), noise


def turned(region: Region, points: Floats, distance: Any) -> Floats:
    """A copy of sources ``(..., coordinates)``, moved that far along the first angle."""
    moved = np.broadcast_to(points, np.broadcast_shapes(points.shape, (*np.shape(distance), 1)))
    moved = moved.copy()
    if region.kind == LINE:
        moved[..., 0] += distance
    else:
        heading = (moved[..., 0] + 1j * moved[..., 1]) * np.exp(1j * distance)
        moved[..., 0], moved[..., 1] = heading.real, heading.imag
    return moved


def on_grid(space: SearchSpace, filters: NDArray[Any]) -> Floats:
    """‖F a‖² at each grid point, for matrices F shaped ``(..., rows, sensors)``."""
    towards = space.grid.towards[:, : len(space.grid.neighbours)]
    powers = []
    for first in range(0, towards.shape[1], _GRID_CHUNK):
        steering = space.response.at(towards[:, first : first + _GRID_CHUNK].T)
        powers.append(np.sum(abs(filters @ steering.T) ** 2, axis=-2))
    return np.concatenate(powers, axis=-1)


def highest(
    space: SearchSpace, values: Floats, count: int, heights: Floats | None = None
) -> NDArray[np.intp]:
    """The grid points ``(..., count)`` at the peaks of `values`, by falling `heights` or value."""
    is_peak = values >= values[..., space.grid.neighbours].max(axis=-1)
    heights = values if heights is None else heights
    return np.argsort(-heights * is_peak, axis=-1, kind="stable")[..., :count]

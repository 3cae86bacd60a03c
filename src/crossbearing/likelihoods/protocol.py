"""What the search may ask of a likelihood.

A likelihood is a NamedTuple of one block's data. It supplies these operations with
``@implements(operation, ItsClass)``. `candidates` is ``(sources, coordinates)`` of `Lanes`, in the
coordinates of `arrays.region`. A cost is minus the log-likelihood in nats, up to a constant, and
infinite for an impossible candidate.

The cross-entropy loop needs `score`; the Newton finish needs `slope`, for which
`differences.slope_by_differences` will do; the global search needs all four.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.grid import Grid
from crossbearing.arrays.region import Region
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch

Model = Any


def score(model: Model, candidates: LaneArray, scratch: Scratch) -> Lanes:
    """The cost of eight candidates."""
    raise NotImplementedError


def slope(
    model: Model,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """The cost, with its gradient and the lower triangle of its Hessian in the steps of `move`."""
    raise NotImplementedError


def scan(
    model: Model, grid: Grid, held: LaneArray, costs: NDArray[np.float64], scratch: Scratch
) -> None:
    """costs[i, g]: about the cost of lane i of `held` with one more source at grid point g."""
    raise NotImplementedError


def unexplained(model: Model, candidates: LaneArray, scratch: Scratch) -> Lanes:
    """Signs of sources that the candidates leave out, in standard deviations of pure noise."""
    raise NotImplementedError

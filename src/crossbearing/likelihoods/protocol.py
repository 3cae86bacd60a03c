"""What the search may ask of a likelihood.

A likelihood is a NamedTuple of one block's data. It supplies these operations with
``@implements(operation, ItsClass)``. `candidates` is ``(sources, coordinates)`` of `Lanes`, in the
coordinates of `manifold.region`. A cost is minus the log-likelihood in nats, up to a constant, and
infinite for an impossible candidate.

The cross-entropy loop needs `cost_of`, Newton's method needs `derivatives`, and the global search
needs all four.
"""

from typing import Any

from crossbearing.arrays.grid import Grid
from crossbearing.compiled.lanes import LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch
from crossbearing.dtypes import Floats
from crossbearing.manifold.region import Region

Model = Any


def cost_of(model: Model, candidates: LaneArray, scratch: Scratch) -> Lanes:
    """The cost of eight candidates."""
    raise NotImplementedError


def derivatives(
    model: Model,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """The cost, with its gradient and the lower triangle of its Hessian in the steps of `move`."""
    raise NotImplementedError


def scan(model: Model, grid: Grid, held: LaneArray, costs: Floats, scratch: Scratch) -> None:
    """costs[i, g]: about the cost of lane i of `held` with one more source at grid point g."""
    raise NotImplementedError


def unexplained(model: Model, candidates: LaneArray, scratch: Scratch) -> Lanes:
    """Signs of sources that the candidates leave out, in standard deviations of pure noise."""
    raise NotImplementedError

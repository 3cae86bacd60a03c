"""What a likelihood may ask of an array's response. Kernels, eight candidates at a time.

A response is a NamedTuple that supplies these operations with ``@implements(operation, ItsClass)``,
so the choice among responses is made when a kernel is compiled, and costs nothing. Its method
``at(sources)`` is the same response in NumPy: ``(..., sensors)`` for ``(..., coordinates)``.

A `source` has the coordinates of `region`. Derivatives are with respect to the steps of
`region.move`: row p of `first` is that in parameter p, and row `pair(p, q)` of `second` is that in
both. `kind` is the region's, and `second` has no rows if it is not wanted. A response may give
zeros for it, which makes Newton's method that of Gauss and Newton.
"""

from typing import Any

from crossbearing.compiled.jit import inline
from crossbearing.compiled.lanes import LaneArray
from crossbearing.dtypes import Floats

Response = Any


def steer(response: Response, weights: Floats, source: LaneArray, steering: LaneArray) -> None:
    """The steering vector a of (3), with each sensor's entry times its weight."""
    raise NotImplementedError


def steer_on_grid(
    response: Response, weights: Floats, towards: Floats, first: int, steering: LaneArray
) -> None:
    """`steer` for the eight points of the search's grid from index `first`."""
    raise NotImplementedError


def differentiate(
    response: Response,
    kind: int,
    weights: Floats,
    source: LaneArray,
    steering: LaneArray,
    first: LaneArray,
    second: LaneArray,
) -> None:
    """The derivatives of the `steering` vector that `steer` gave."""
    raise NotImplementedError


def delay(response: Response, source: LaneArray, turns: LaneArray) -> None:
    """How many wavelengths sooner than the array's centre each sensor is reached.

    This and the next are for likelihoods that follow a response across frequencies.
    """
    raise NotImplementedError


def differentiate_delay(
    response: Response, kind: int, source: LaneArray, first: LaneArray, second: LaneArray
) -> None:
    """The derivatives of the `delay`."""
    raise NotImplementedError


@inline
def pair(p: int, q: int) -> int:
    """The row of the second derivative in parameters p ≥ q. There are ``pair(n, 0)`` for n."""
    return p * (p + 1) // 2 + q

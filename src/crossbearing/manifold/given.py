"""Responses that are already known, as at the true sources of a bound. A source is its index."""

from typing import NamedTuple

from crossbearing.compiled.intrinsics import lane, splat
from crossbearing.compiled.jit import implements
from crossbearing.compiled.lanes import LaneArray
from crossbearing.dtypes import Complexes, Floats
from crossbearing.manifold import response


class Given(NamedTuple):
    steering: Complexes  # (sources, sensors)
    first: Complexes  # (sources, parameters, sensors)


@implements(response.steer, Given)
def _steer(given: Given, weights: Floats, source: LaneArray, steering: LaneArray) -> None:
    for m in range(len(steering)):
        steering[m] = splat(weights[m] * given.steering[int(lane(source[0], 0)), m])


@implements(response.differentiate, Given)
def _differentiate(
    given: Given,
    kind: int,
    weights: Floats,
    source: LaneArray,
    steering: LaneArray,
    first: LaneArray,
    second: LaneArray,
) -> None:
    for p in range(len(first)):
        for m in range(len(steering)):
            first[p, m] = splat(weights[m] * given.first[int(lane(source[0], 0)), p, m])

"""What a likelihood over many frequencies supplies beyond `protocol`, and what they all share.

Its `response` is in wavelengths at a reference, and each `frequency` is a multiple of that.
Its cost is zero for no source at all. A room is too far from any model for a cost to be read as
nats, so it is `SCALE` times the mean over the cells or bands.
"""

from typing import NamedTuple

from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.scratch import Scratch
from crossbearing.dtypes import Floats
from crossbearing.likelihoods.protocol import Model

SCALE = 400.0


class Evidence(NamedTuple):
    """One block's likelihood, and what else is needed to report on it."""

    model: Model
    power: float  # in the band, at one sensor
    nats: float  # in one unit of cost, if the model were true
    chance: float  # a gain in cost that noise alone rarely gives
    caution: float  # a source must gain this many times what an arbitrary direction does,
    echo: float  # and this share of the strongest source's gain as well
    foresight: float  # the share of a further source's gain that a scan is sure to see
    parts: int  # the most that it can be cut into


def part(model: Model, index: int, parts: int) -> Model:
    """The likelihood of one of `parts` equal stretches of the band. Their costs sum to its own."""
    raise NotImplementedError


def apportion(model: Model, sources: LaneArray, shares: Floats, scratch: Scratch) -> None:
    """Each source's share of the power, for lane 0."""
    raise NotImplementedError

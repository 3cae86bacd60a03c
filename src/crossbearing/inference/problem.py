"""A request, checked and prepared: all that the methods need apart from the data."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.dtypes import Complexes, Floats
from crossbearing.inference.priors import Priors
from crossbearing.search.cross_entropy import CrossEntropy

NOMINAL_SNAPSHOTS = 1000.0  # stands in for the number behind a covariance, where nothing shows it


class Modulation(NamedTuple):
    """What `constellation`, `gain` and `carrier_offset` say about the sources."""

    points: Complexes
    gains: Complexes | None  # if known: one for all sources, or one for each
    drifts: bool  # carrier offsets are estimated
    origin: Floats  # where gains refer to, among the space's positions
    margin: float  # the squared distance from a point to the nearest decision boundary


class Scattering(NamedTuple):
    """What `spread` or `uncorrelated` says about them."""

    shape: str | None  # None for uncorrelated points
    space: SearchSpace  # without grating lobes, which do not keep a source's spread


@dataclass(frozen=True, eq=False)
class Problem:
    space: SearchSpace
    method: str
    sources: int | None
    snapshots: float
    snapshots_known: bool
    forward_backward: bool
    subarray: int | None
    search: CrossEntropy
    history: bool
    seed: int
    priors: Priors
    signals: Modulation | Scattering | None = None


Data = NDArray[Any] | None  # (blocks, sensors, snapshots), for the methods that need more than R

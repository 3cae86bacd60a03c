"""A request, checked and prepared: all that the methods need apart from the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.chart import Chart
from crossbearing.search.cross_entropy import CrossEntropy

NOMINAL_SNAPSHOTS = 1000.0  # sets only the search's tolerances when the true number is unknown


@dataclass(frozen=True, eq=False)
class Problem:
    chart: Chart
    method: str
    sources: int | None
    snapshots: float
    snapshots_known: bool
    forward_backward: bool
    subarray: int | None
    search: CrossEntropy
    history: bool
    seed: int
    equal_weights: NDArray[np.float64]  # (1, sensors) of ones


Data = NDArray[Any] | None  # (blocks, sensors, snapshots), for the methods that need more than R

"""The stopping rule of Section VI, which the paper's three estimators share."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.jit import kernel

WINDOW = 5


@kernel
def settled(recent: NDArray[np.float64], iteration: int, score: float, tolerance: float) -> bool:
    """Note the score of an iteration, counted from 0: are the last five within `tolerance`?"""
    recent[iteration % WINDOW] = score
    if iteration < WINDOW - 1:
        return False
    lowest = highest = score
    for earlier in recent:
        lowest, highest = min(lowest, earlier), max(highest, earlier)
    return highest - lowest <= tolerance

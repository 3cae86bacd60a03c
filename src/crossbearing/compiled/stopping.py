"""The stopping rule of Section VI, which the paper's three estimators share."""

from crossbearing.compiled.jit import kernel
from crossbearing.dtypes import Floats

WINDOW = 5


@kernel
def settled(recent: Floats, iteration: int, cost: float, tolerance: float) -> bool:
    """Note the cost of an iteration, counted from 0: are the last five within `tolerance`?"""
    recent[iteration % WINDOW] = cost
    if iteration < WINDOW - 1:
        return False
    lowest = highest = cost
    for earlier in recent:
        lowest, highest = min(lowest, earlier), max(highest, earlier)
    return highest - lowest <= tolerance

"""The error that bad input raises, and the checks of single values that raise it."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the mend."""


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def positive_number(name: str, value: object) -> float:
    """`value` as a finite float above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above zero, not {value!r}")
    return float(value)


def relative_error(name: str, value: object) -> float:
    """A root mean square error, as a share of what it is the error of."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(
            f"{name} is relative, so must be a number from 0 to 1, not {value!r}; "
            "1° of phase error is 0.017"
        )
    return float(value)

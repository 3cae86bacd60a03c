"""The sets of symbols that a digitally modulated source sends."""

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.dtypes import Complexes
from crossbearing.errors import InputError


def _square(side: int) -> Complexes:
    levels = np.arange(1 - side, side, 2)
    return (levels[:, None] + 1j * levels).ravel()


_NAMED = {
    "bpsk": np.array([1.0, -1.0]),
    "qpsk": _square(2),
    "8psk": np.exp(2j * np.pi * np.arange(8) / 8),
    "16qam": _square(4),
}
NAMES = tuple(_NAMED)


def points(constellation: str | ArrayLike) -> Complexes:
    """A constellation's points, scaled to a mean power of 1.

    `constellation` is one of `NAMES`, in any letter case and with or without a hyphen, or the
    points themselves: numbers, or text such as ``"1,1j,-1,-1j"``.
    """
    given = constellation
    if isinstance(constellation, str):
        name = constellation.strip().lower().replace("-", "")
        given = _NAMED.get(name, constellation.replace(" ", "").split(","))
    try:
        found = np.array(given, dtype=np.complex128)
    except (TypeError, ValueError):
        raise InputError(
            f"constellation must be one of {', '.join(NAMES)}, or complex points, "
            f"not {constellation!r}"
        ) from None
    distinct = len(np.unique(found)) == found.size
    if found.ndim != 1 or found.size < 2 or not distinct or not np.isfinite(found).all():
        raise InputError("a constellation must be a flat list of two or more different points")
    found /= np.abs(found).max()
    return found / np.sqrt(np.mean(np.abs(found) ** 2))

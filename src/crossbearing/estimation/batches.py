"""Putting together the fits of different blocks, whose source counts may differ."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation.assessment import Fit


def select(fit: Fit, rows: Any) -> Fit:
    extras = {name: values[rows] for name, values in fit.extras.items()}
    return Fit(fit.points[rows], fit.table[rows], fit.summary[rows], fit.sensor_noise[rows], extras)


def merge(parts: Iterable[tuple[Any, Fit]], blocks: int) -> Fit:
    """One fit from (rows, fit) pairs that cover every block. Later pairs overrule earlier ones."""
    rows, fits = zip(*parts, strict=True)

    def gather(pieces: list[NDArray[Any] | None]) -> NDArray[Any]:
        present = [piece for piece in pieces if piece is not None]
        shape = np.max([piece.shape[1:] for piece in present], axis=0).astype(int)
        whole = np.empty((blocks, *shape), np.result_type(*present))
        for where, piece in zip(rows, pieces, strict=True):
            if piece is None or piece.shape[1:] != whole.shape[1:]:
                whole[where] = np.nan
            if piece is not None:
                whole[(where, *map(slice, piece.shape[1:]))] = piece
        return whole

    names = {name: None for fit in fits for name in fit.extras}
    points, table, summary, sensor_noise = (gather([fit[i] for fit in fits]) for i in range(4))
    extras = {name: gather([fit.extras.get(name) for fit in fits]) for name in names}
    return Fit(points, table, summary, sensor_noise, extras)

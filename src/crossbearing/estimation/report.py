"""From a batch's `Fit` to the `Estimate` that the caller gets."""

import numpy as np

from crossbearing.arrays.aliases import Symmetry
from crossbearing.estimation.angles import AZIMUTH, AZIMUTH_STD, ELEVATION, ELEVATION_STD, POWER
from crossbearing.estimation.assessment import COUNT, EXPLAINED, ITERATIONS, NOISE, STATUS, Fit
from crossbearing.estimation.result import Estimate
from crossbearing.estimation.status import MEANING

_NAMES = tuple(MEANING)


def report(fit: Fit, batch: tuple[int, ...], method: str, symmetry: Symmetry) -> Estimate:
    """`batch` is the shape of the caller's leading axes."""
    fit.table.setflags(write=False)
    extras = {name: values.reshape(batch + values.shape[1:]) for name, values in fit.extras.items()}
    if batch:
        table = np.moveaxis(fit.table, 1, 0).reshape(fit.table.shape[1], *batch, fit.table.shape[2])
        summary = fit.summary.T.reshape(-1, *batch)
        count, iterations, codes = summary[[COUNT, ITERATIONS, STATUS]].astype(np.int64)
        status = np.array(_NAMES)[codes]
    else:
        table, summary = fit.table[0], fit.summary.tolist()[0]
        count, iterations, status = (
            int(summary[COUNT]),
            int(summary[ITERATIONS]),
            _NAMES[int(summary[STATUS])],
        )
    return Estimate(
        table[AZIMUTH],
        table[ELEVATION],
        table[AZIMUTH_STD],
        table[ELEVATION_STD],
        table[POWER],
        count,
        iterations,
        summary[NOISE],
        summary[EXPLAINED],
        status,
        method,
        symmetry,
        **extras,
    )

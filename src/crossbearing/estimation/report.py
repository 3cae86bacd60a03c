"""From a batch's `Fit` to the `Estimate` that the caller gets."""

from typing import Any

import numpy as np

from crossbearing.arrays.aliases import Symmetry
from crossbearing.estimation.fit import BLOCK, Fit
from crossbearing.estimation.result import Estimate
from crossbearing.estimation.status import MEANING

_NAMES = (*MEANING, "")  # the last is that of ABSENT
_NAME_TABLE = np.array(_NAMES)


def report(fit: Fit, batch: tuple[int, ...], method: str, symmetry: Symmetry) -> Estimate:
    """`batch` is the shape of the caller's leading axes."""
    sources = fit.sources.reshape(batch + fit.sources.shape[1:])
    sources.setflags(write=False)
    extras = {name: values.reshape(batch + values.shape[1:]) for name, values in fit.extras.items()}
    blocks = fit.blocks.reshape(batch)
    columns: Any = [blocks[name] for name in BLOCK.names or ()] if batch else blocks.item()
    count, iterations, code, noise, explained, error, _ = columns
    return Estimate(
        sources["azimuth_deg"],
        sources["elevation_deg"],
        sources["azimuth_std_deg"],
        sources["elevation_std_deg"],
        sources["power"],
        _NAME_TABLE[sources["status"]],
        count,
        iterations,
        noise,
        explained,
        error,
        _NAME_TABLE[code] if batch else _NAMES[code],
        method,
        symmetry,
        **extras,
    )

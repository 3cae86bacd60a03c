"""Batches: their blocks are shared among threads, and the fits become one `Estimate`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.threads import in_spans
from crossbearing.errors import whole_number
from crossbearing.estimation.result import Estimate
from crossbearing.estimation.status import MEANING
from crossbearing.inference.fit import BLOCK, Fit, merge
from crossbearing.limits import MAX_THREADS

_NAMES = (*MEANING, "")  # the last is that of ABSENT
_NAME_TABLE = np.array(_NAMES)


def in_parallel(
    work: Callable[[slice], Fit], blocks: int, seconds_each: float, threads: Any
) -> Fit:
    """`work` on spans of the blocks. `seconds_each` is a rough cost of one."""
    if threads is not None:
        threads = whole_number("threads", threads, 1, MAX_THREADS)
    if blocks == 1:
        return work(slice(0, 1))
    return merge(in_spans(lambda span: (span, work(span)), blocks, seconds_each, threads), blocks)


def report(fit: Fit, batch: tuple[int, ...], method: str, space: SearchSpace) -> Estimate:
    """`batch` is the shape of the caller's leading axes."""
    sources = fit.sources.reshape(batch + fit.sources.shape[1:])
    sources.setflags(write=False)
    extras = {name: values.reshape(batch + values.shape[1:]) for name, values in fit.extras.items()}
    if len(space.region.extra):
        extras |= {name: sources[name] for name in ("range", "range_std")}
    blocks = fit.blocks.reshape(batch)
    columns: Any = [blocks[name] for name in BLOCK.names or ()] if batch else blocks.item()
    count, iterations, code, noise, explained, error, *_ = columns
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
        space.symmetry,
        **extras,
    )

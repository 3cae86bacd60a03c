"""Blocks gathered for an estimator that takes many at a time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.recording import Block

_MOST_VALUES, _MOST_BLOCKS = 2**21, 1024


class Batch(NamedTuple):
    blocks: list[Block]
    """Alike in all that an estimator is told."""
    samples: NDArray[Any]
    """``(blocks, sensors, snapshots)``."""
    last: bool = False


def batches(blocks: Iterable[Block], *, live: bool) -> Iterator[Batch]:
    """A live block is passed on at once. A file is read one batch ahead, on another thread."""
    if live:
        yield from (_stacked([block]) for block in blocks)
        return
    gathered = _gathered(blocks)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, gathered, None)
        while batch := coming.result():
            coming = reader.submit(next, gathered, None)
            yield batch


def _gathered(blocks: Iterable[Block]) -> Iterator[Batch]:
    held: list[Block] = []
    try:
        for block in blocks:
            values = (len(held) + 1) * block.length * len(block.samples)
            full = values > _MOST_VALUES or len(held) == _MOST_BLOCKS
            if held and (full or _kind(block) != _kind(held[0])):
                yield _stacked(held)
                held = []
            held.append(block)
    except (InputError, OSError):
        if held:  # the blocks before a fault are still good
            yield _stacked(held)
        raise
    if held:
        yield _stacked(held)._replace(last=True)


def _kind(block: Block) -> tuple[object, ...]:
    shape, dtype = block.samples.shape, block.samples.dtype
    return shape, dtype, block.frequency, block.sample_rate, block.array, block.attitude


def _stacked(blocks: list[Block]) -> Batch:
    if len(blocks) == 1:
        return Batch(blocks, blocks[0].samples[None])
    return Batch(blocks, np.array([block.samples for block in blocks], order="C"))

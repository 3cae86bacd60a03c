"""Patches, joined from chunk to chunk and handed on once in each dwell."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from crossbearing.errors import InputError
from crossbearing.scanning.chunks import Chunk, rate_of
from crossbearing.scanning.cuts import LONGEST_PAUSE
from crossbearing.scanning.detection import Detection, detect
from crossbearing.scanning.patches import Patch, join

_MOST_THREADS = 4  # reading and estimating take the caller's thread a quarter as long as detecting
_LONGEST_BURST = 32  # frames; one this short is not divided at the end of a dwell


class Dwell(NamedTuple):
    detections: list[Detection]
    patches: list[Patch]
    """Those that are signals, by their start and then their frequency."""


def detections(chunks: Iterable[Chunk], threads: int) -> Iterator[Detection]:
    """With one thread, no chunk is read before the last one's patches are handed on."""
    if threads == 1:
        yield from map(detect, chunks)
        return
    threads = min(threads, _MOST_THREADS)
    pending: deque[Future[Detection]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for chunk in chunks:
                pending.append(pool.submit(detect, chunk))
                if len(pending) > threads:
                    yield pending.popleft().result()
        except (InputError, OSError):  # the chunks before a fault are still good
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)


def ahead(coming: Iterator[Dwell]) -> Iterator[Dwell]:
    """Each dwell is found on another thread while the caller estimates from the last."""
    with ThreadPoolExecutor(1) as finder:
        following = finder.submit(next, coming, None)
        while dwell := following.result():
            following = finder.submit(next, coming, None)
            yield dwell


def dwells(found: Iterable[Detection], dwell_s: float | None) -> Iterator[Dwell]:
    """Without `dwell_s`, a dwell ends whenever all that was read has been looked at."""
    seen: list[Detection] = []
    ended: list[Patch] = []
    going: list[Patch] = []

    def close(before: float) -> Iterator[Dwell]:
        """Hand on the patches that start before that sample."""
        patches = [*ended, *going]
        due = [patch for patch in patches if patch.start < before and patch.is_signal()]
        if seen or due:
            yield Dwell(seen.copy(), sorted(due, key=lambda patch: (patch.start, patch.centre)))
        going[:] = [patch for patch in patches if patch.start >= before]
        seen.clear()
        ended.clear()

    try:
        for detection in found:
            block, bins, follows, caught_up = detection.chunk
            if not follows:
                yield from close(float("inf"))
            seen.append(detection)
            for patch in detection.patches:
                join(going, patch)
            now = block.start + block.length
            ended += [patch for patch in going if patch.end < now - LONGEST_PAUSE * bins]
            going[:] = [patch for patch in going if patch.end >= now - LONGEST_PAUSE * bins]
            elapsed = now - seen[0].chunk.block.start + block.length / 2
            if caught_up if dwell_s is None else elapsed >= dwell_s * rate_of(block):
                recent = max(now - _LONGEST_BURST * bins, block.start + block.length // 2)
                yield from close(min([now, *(p.start for p in going if p.start > recent)]))
    except (InputError, OSError):
        yield from close(float("inf"))
        raise
    yield from close(float("inf"))

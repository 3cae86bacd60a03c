"""Share independent blocks among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

_WORTH_A_THREAD = 5e-4  # seconds of work
_LONGEST_SPAN = 0.03  # seconds; bounds working memory, and the wait after Ctrl-C


def available() -> int:
    """How many processors this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_spans(
    work: Callable[[slice], Result], blocks: int, seconds_each: float, threads: int | None
) -> list[Result]:
    """`work` on consecutive spans that cover ``range(blocks)``, with the results in order.

    `seconds_each` is a rough cost of one block, which decides whether threads are worth starting.
    """
    shares = min(blocks, int(blocks * seconds_each / _WORTH_A_THREAD))
    if shares < 2:
        return [work(slice(0, blocks))]
    workers = min(threads or available(), shares)
    rounds = -(-blocks * seconds_each // (workers * _LONGEST_SPAN))
    length = -(-blocks // (workers * int(rounds)))
    spans = [slice(first, first + length) for first in range(0, blocks, length)]
    if workers == 1:
        return [work(span) for span in spans]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, spans))

"""What the narrowband benchmarks share: a stopwatch and a Markdown table."""

import math
import time
from collections.abc import Callable


def fastest(*jobs: Callable[[], object], budget: float = 0.15) -> list[float]:
    """Each job's best time in seconds. They take turns, so that a busy spell slows all alike."""
    best, deadline = [math.inf] * len(jobs), math.inf
    for _ in range(1000):
        for i, job in enumerate(jobs):
            began = time.perf_counter()
            job()
            best[i] = min(best[i], time.perf_counter() - began)
        if time.perf_counter() > deadline:
            break
        deadline = min(deadline, time.perf_counter() + budget)  # the first turn may have compiled
    return best


def duration(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * scale:.{int(seconds * scale < 9.95)}f} {unit}"


def ratio(value: float) -> str:
    return f"×{value:.{int(value < 9.95)}f}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" + "|---:" * (len(titles) - 1) + "|")

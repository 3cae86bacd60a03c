"""Run tasks on local threads or a Dask cluster, a bounded number at a time."""

import hashlib
import importlib.util
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from crossbearing.compiled.threads import available
from crossbearing.errors import InputError, whole_number
from crossbearing.limits import MAX_THREADS

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10
_GROUP_SECONDS = 0.2


@dataclass(frozen=True)
class Workers:
    """Tasks travel in groups, so that quick ones are not held up by the cost of sending them."""

    submit: Callable[..., Any]  # gives a future, from Dask or the standard library
    in_flight: int  # the most groups that are submitted and not yet collected
    largest_group: int

    def map(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Outcome]]:
        """Each task with its outcome, in order. `Executor.map` would submit them all at once."""
        waiting, size = iter(tasks), 1
        pending: deque[tuple[list[Task], Any]] = deque()
        while True:
            while len(pending) < self.in_flight and (group := list(islice(waiting, size))):
                pending.append((group, self.submit(_run_group, function, group)))
            if not pending:
                return
            group, future = pending.popleft()
            outcomes, seconds = future.result()
            size = min(self.largest_group, 1 + int(len(group) * _GROUP_SECONDS / (seconds + 1e-9)))
            yield from zip(group, outcomes, strict=True)


def _run_group(
    function: Callable[[Task], Outcome], group: list[Task]
) -> tuple[list[Outcome], float]:
    start = time.perf_counter()
    return [function(task) for task in group], time.perf_counter() - start


@contextmanager
def start(threads: int | None, scheduler: str | None) -> Iterator[Workers]:
    """The workers of the Dask scheduler at `scheduler`, or else `threads` local ones."""
    if scheduler is not None:
        if threads is not None:
            raise InputError(
                "a cluster's workers have their own threads; give threads or scheduler"
            )
        with _cluster(scheduler) as workers:
            yield workers
        return
    threads = available() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        yield Workers(pool.submit, 2 * threads, largest_group=1)
    finally:
        pool.shutdown(cancel_futures=True)


def _release_finder() -> Callable[[], str | None]:
    """A function that hashes the installed source. Dask sends a local one's code along."""

    def release() -> str | None:
        spec = importlib.util.find_spec("crossbearing")
        if spec is None or spec.origin is None:
            return None
        files = sorted(Path(spec.origin).parent.rglob("*.py"), key=Path.as_posix)
        return hashlib.sha256(
            "".join(file.read_text("utf-8") for file in files).encode()
        ).hexdigest()

    return release


def _refuse_other_release(who: str, theirs: str | None, ours: str | None) -> None:
    if theirs != ours:
        has = "lacks crossbearing" if theirs is None else "has another release of crossbearing"
        raise InputError(f"{who} {has}; install the same one there as here, and restart it")


_own_release = cache(_release_finder())


def _on_release(release: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a task, unless this is a worker with another release that has joined since the start."""
    _refuse_other_release("a worker", _own_release(), release)
    return function(*arguments)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'crossbearing[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("%s has no workers yet; waiting", address)
            client.wait_for_workers(1)
        threads, release = sum(client.nthreads().values()), _release_finder()
        found = {f"the scheduler at {address}": client.run_on_scheduler(release)}
        found |= {f"the worker at {where}": own for where, own in client.run(release).items()}
        for who, own in found.items():
            _refuse_other_release(who, own, release())
        try:
            yield Workers(
                partial(client.submit, _on_release, release(), pure=False),
                max(32, 3 * threads),
                largest_group=32,
            )
        except KilledWorker:
            raise ConnectionError("one batch killed several workers; check their memory") from None
        except Exception as error:
            if client.status == "running" and not isinstance(
                error, CancelledError | CommClosedError
            ):
                raise
            raise ConnectionError(f"lost the scheduler at {address}; run again to resume") from None

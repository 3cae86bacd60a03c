"""Run tasks on local threads or a Dask cluster, a bounded number at a time."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from crossbearing.compiled.threads import available
from crossbearing.errors import InputError, whole_number

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    executor: Executor
    in_flight: int  # the most tasks that are submitted and not yet collected

    def map(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Outcome]]:
        """Each task with its outcome, in order. `Executor.map` would submit them all at once."""
        pending: deque[tuple[Task, Future[Outcome]]] = deque()
        for task in tasks:
            pending.append((task, self.executor.submit(function, task)))
            if len(pending) == self.in_flight:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        for task, future in pending:
            yield task, future.result()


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
    threads = available() if threads is None else whole_number("threads", threads, 1, 4096)
    pool = ThreadPoolExecutor(threads)
    try:
        yield Workers(pool, 2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'crossbearing[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            logging.getLogger(__name__).warning("%s has no workers yet; waiting", address)
        try:
            yield Workers(client.get_executor(pure=False), max(64, 3 * threads))
        except KilledWorker:
            raise ConnectionError("one batch killed several workers; check their memory") from None
        except CancelledError:
            raise ConnectionError(f"lost the scheduler at {address}; run again to resume") from None

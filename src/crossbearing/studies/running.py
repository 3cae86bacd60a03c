"""Run a Monte-Carlo study from its file to its results."""

import itertools
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from crossbearing.output_files import check_target
from crossbearing.studies import workers
from crossbearing.studies.checkpoint import Tally, load, save
from crossbearing.studies.reading import read_study
from crossbearing.studies.reference import references
from crossbearing.studies.results import StudyResults, tabulate
from crossbearing.studies.study import Study
from crossbearing.studies.trials import batches, rehearsals, run_batch

_SAVE_SECONDS = 1.0


def sweep(
    study: str | Path | Mapping[str, Any] | Study,
    checkpoint: str | Path | None = None,
    *,
    restart: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> StudyResults:
    """Try every method on the same simulated trials, at every point of a study.

    Results other than times depend on the study alone: not on threads, workers or interruptions.
    Memory does not grow with the number of trials.

    Parameters
    ----------
    study : path or mapping
        A TOML study file, or a mapping with its keys.
    checkpoint : path, optional
        A JSON file that keeps finished work. If it exists the study resumes from it, and a file
        from a different study is refused.
    restart : bool
        Replace `checkpoint` whatever it holds.
    threads : int, optional
        How many local threads to use. By default, one for each processor.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the trials.
    progress : callable, optional
        Called with the number of trials newly finished, of ``trials`` at each point.

    Returns
    -------
    StudyResults

    Examples
    --------
    >>> import crossbearing as cb
    >>> scene = {"array": "ula:8", "azimuth_deg": [0, 8], "snapshots": 50}
    >>> study = {"trials": 100, "methods": ["sml"], "scene": scene, "vary": {"snr_db": [0, 10]}}
    >>> cb.sweep(study).column("rmse", "sml").shape
    (2,)
    """
    study = study if isinstance(study, Study) else read_study(study)
    path = None if checkpoint is None else Path(checkpoint)
    if path:
        check_target(path, study.inputs)
    tally = load(path, study) if path and path.exists() and not restart else Tally.empty(study)
    bounds = list(references(study))

    advance = progress or (lambda trials: None)
    advance(tally.trials)
    if tally.trials < study.trials * len(study.points):
        with workers.start(threads, scheduler) as pool:
            tally = _finish(study, tally, pool, path, advance)
    return tabulate(study, tally, bounds)


def _finish(
    study: Study,
    tally: Tally,
    pool: workers.Workers,
    path: Path | None,
    advance: Callable[[int], object],
) -> Tally:
    if not tally.batches:
        for _ in pool.map(run_batch, rehearsals(study)):
            pass
    remaining = itertools.islice(batches(study), tally.batches, None)
    save_at = time.monotonic() + _SAVE_SECONDS
    try:
        for batch, sums in pool.map(run_batch, remaining):
            tally = tally.plus(batch.place, batch.trials, sums)
            advance(batch.trials)
            if path and (now := time.monotonic()) > save_at:
                save(path, study, tally)
                save_at = now + max(_SAVE_SECONDS, 20 * (time.monotonic() - now))  # a large file
    finally:
        if path and tally.batches:
            save(path, study, tally)
    return tally

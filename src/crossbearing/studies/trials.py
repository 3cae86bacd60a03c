"""The unit of work: one batch of trials at one point, under every method, reduced to sums."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.dtypes import Floats
from crossbearing.estimation.narrowband import estimate
from crossbearing.search.cross_entropy import CrossEntropy
from crossbearing.studies.reading import mistakes_in
from crossbearing.studies.scoring import score
from crossbearing.studies.simulation import Simulation, simulate
from crossbearing.studies.study import Method, Point, Study

MEASURES = (
    "azimuth",
    "elevation",
    "spread",
    "resolved",
    "miscounted",
    "not_converged",
    "iterations",
    "seconds",
)

# These decide which data a seed gives, so stored results depend on them.
_MOST_TRIALS = 250
_MOST_SAMPLES = 2**20
_FEWEST_BATCHES = 4  # each is one timing, and an interval needs several

_SWAYED = ("ce-ml", "ce-ppml")


@dataclass(frozen=True)
class Batch:
    """Everything that a worker needs. The study alone decides it, never the machine."""

    place: int  # of `point` in the study
    point: Point
    methods: tuple[Method, ...]
    unit: str
    trials: int
    seed: tuple[int, ...]


def batches(study: Study) -> Iterator[Batch]:
    """A study's work, in the order in which its results are summed."""
    for place, point in enumerate(study.points):
        block = point.array.sensors * point.scene["snapshots"]
        size = max(1, min(_MOST_TRIALS, _MOST_SAMPLES // block))
        count = max(-(-study.trials // size), min(_FEWEST_BATCHES, study.trials))
        for number in range(count):
            trials = (study.trials + number) // count
            seed = (study.seed, point.stream, number)
            yield Batch(place, point, study.methods, study.unit, trials, seed)


def rehearsals(study: Study) -> Iterator[Batch]:
    """One trial at each point, to find a method that does not suit it before the long wait."""
    for place, point in enumerate(study.points):
        yield Batch(place, point, study.methods, study.unit, 1, (0,))


def run_batch(batch: Batch) -> Floats:
    """``(methods, measures, 3)``: the count, sum and sum of squares of each measure."""
    point = batch.point
    made = simulate(point.array, **point.scene, trials=batch.trials, seed=batch.seed)
    sums = np.zeros((len(batch.methods), len(MEASURES), 3))
    for row, method in enumerate(batch.methods):
        with mistakes_in(point.place(f"methods[{row + 1}], {method.label}")):
            measured = _measure(batch, method, made)
        for column, measure in enumerate(MEASURES):
            values = measured[measure][~np.isnan(measured[measure])]
            sums[row, column] = len(values), values.sum(), np.square(values).sum()
    return sums


def _measure(batch: Batch, method: Method, made: Simulation) -> dict[str, Floats]:
    point, options = batch.point, _options(batch, method)
    on_cpu = options["device"] == "cpu"
    seed = int(np.random.SeedSequence(batch.seed).generate_state(1)[0] >> 2)
    # One call searches all its blocks with the same random numbers. Where they sway the result,
    # each trial needs a call of its own, or the trials would not be independent.
    blocks = made.data[:, None] if on_cpu and options["method"] in _SWAYED else [made.data]

    estimate(made.data[:1, :, :1000], point.array, **options)  # so that compiling is not timed
    clock = time.thread_time if on_cpu else time.perf_counter
    start = clock()
    fits = [estimate(data, point.array, seed=seed + n, **options) for n, data in enumerate(blocks)]
    seconds = clock() - start

    truth = _stacked(made.azimuth_deg, made.elevation_deg, point.scene.get("spread_deg", 0))
    measured = [
        score(truth, _stacked(fit.azimuth_deg, fit.elevation_deg, fit.spread_deg), batch.unit)
        | {"not_converged": fit.status == "not-converged", "iterations": fit.iterations}
        for fit in fits
    ]
    joined = {
        key: np.concatenate([each[key] for each in measured], dtype=float) for key in measured[0]
    }
    return joined | {"seconds": np.array([seconds / batch.trials])}


def _stacked(azimuth: ArrayLike, elevation: ArrayLike, spread: ArrayLike | None) -> Floats:
    return np.stack(
        np.broadcast_arrays(azimuth, elevation, np.nan if spread is None else spread), -1
    )


def _options(batch: Batch, method: Method) -> dict[str, Any]:
    options = {
        "sources": None if method.count_sources else len(batch.point.scene["azimuth_deg"]),
        "elevation_deg": None if batch.point.has_elevation else 0.0,
        "threads": 1,
        **method.options,
    }
    if "range" in options:
        options["range"] = np.divide(options["range"], batch.point.wavelength)
    if "search" in options:
        options["search"] = CrossEntropy(**method.options["search"])
    return options

"""A batch of blocks, prepared for the scattered-source likelihood, and attempts on it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.baselines import baselines
from crossbearing.arrays.region import Region
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch
from crossbearing.estimation import sequel
from crossbearing.estimation.inference.block import infer
from crossbearing.estimation.problem import Problem, Scattering
from crossbearing.estimation.statistics import Statistics
from crossbearing.likelihoods.rays import rays_for
from crossbearing.likelihoods.spread import STRONGEST, Blocks, Scattered, with_spread
from crossbearing.search.attempts import Attempt, Record, attempt, improve, new_record

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Batch(NamedTuple):
    problem: Problem
    signals: Scattering
    unweighted: Statistics
    statistics: Statistics  # weighted
    blocks: Blocks
    floor: Floats  # the mean of each block's smaller eigenvalues

    @property
    def region(self) -> Region:
        return self.blocks.region

    def offer(
        self, record: Record, rows: Integers, starts: Floats, width: float = 0.0, turn: int = 0
    ) -> None:
        """Improve `record` from `starts`, ``(rows, starts, sources, coordinates)``."""
        plan = attempt(rows, starts, width, self.problem.seed + turn)
        _improve(len(rows), self.blocks, plan, record)

    def finished(self, rows: Integers, start: Floats) -> Record:
        """The bottom of the valley that each row's one `start` lies in."""
        record = new_record(len(self.floor), start.shape[1], self.region)
        self.offer(record, rows, start[:, None])
        return record


def prepare(problem: Problem, statistics: Statistics) -> Batch:
    signals = problem.signals
    assert isinstance(signals, Scattering)
    manifold, sensors = signals.chart.manifold, signals.chart.sensors
    rays = rays_for(signals.shape, manifold)
    weights = sequel.sensor_weights(infer(problem, statistics, problem.sources or 1), sensors)
    # A few plane waves leave much of a spread source over, and unevenly. Enough of them do not.
    uneven = (weights != 1).any(axis=1)
    if uneven.any():
        weights[uneven] = sequel.sensor_weights(
            infer(problem, statistics.take(uneven), None), sensors
        )
    unweighted = statistics
    statistics = sequel.weighted(statistics, weights)
    values = np.linalg.eigvalsh(statistics.covariance)
    loading = 1 / STRONGEST - np.minimum(values[:, :1], 0)
    blocks = Blocks(
        manifold,
        baselines(manifold.positions),
        with_spread(signals.chart.region),
        rays,
        problem.snapshots,
        weights,
        statistics.covariance + loading[..., None] * np.eye(sensors),
    )
    floor = (values + loading)[:, : sensors // 2].mean(axis=1)
    return Batch(problem, signals, unweighted, statistics, blocks, floor)


@PerBlock
def _improve(index: int, scratch: Scratch, blocks: Blocks, plan: Attempt, record: Record) -> None:
    improve(Scattered(blocks, plan.rows[index]), blocks.region, plan, index, record, scratch)

"""The search for scattered sources, and for their number.

Sources are added one at a time. Each count starts from the default estimator's directions and from
the fit before it; then every source in turn is taken out and put back elsewhere.
"""

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation import sequel
from crossbearing.estimation.fit import Fit, merge
from crossbearing.estimation.problem import Data, Problem
from crossbearing.estimation.spread.batch import Batch, prepare
from crossbearing.estimation.spread.describing import describe
from crossbearing.estimation.spread.excuses import is_needed
from crossbearing.estimation.spread.rivals import rivals_of, with_doubt
from crossbearing.estimation.spread.starts import added, from_plane_waves
from crossbearing.estimation.statistics import Statistics
from crossbearing.search.attempts import Record, new_record

Integers = NDArray[np.int64]

_SWEEPS = 4
_FOR_THE_SPREAD = 1.0  # nats that noise gains from a source's spread, beyond a point source's


def run_spread(problem: Problem, statistics: Statistics, _: Data, sources: int | None) -> Fit:
    fit = sequel.on_usable_blocks(
        statistics, sources or 0, lambda at: _fit(prepare(problem, statistics.take(at)))
    )
    sequel.ensure_field(fit, "spread_deg")
    sequel.ensure_field(fit, "spread_std_deg")
    return fit


def _fit(batch: Batch) -> Fit:
    """Add sources up to the number asked for or, without one, for as long as that pays."""
    problem, statistics, weights = batch.problem, batch.statistics, batch.blocks.weights
    everything = rows = np.arange(len(weights))
    live, power = np.count_nonzero(weights, axis=1), np.einsum("bmm->b", statistics.covariance).real
    fewer = new_record(len(rows), 0, batch.region)
    fewer.costs[:] = without = problem.snapshots * live * np.log(power / live)
    needed = problem.priors.needed[1, 1] + _FOR_THE_SPREAD
    parts = []
    if problem.sources is None:
        parts.append((everything, sequel.without_sources(statistics)))
    for sources in range(1, (problem.sources or problem.priors.most) + 1):
        record = _one_more(batch, rows, fewer)
        if problem.sources is None:
            rows = rows[fewer.costs[rows] - record.costs[rows] >= needed]
            if sources > 1 and len(rows):
                rows = rows[is_needed(batch, rows, fewer, record, needed)]
            if len(rows) == 0:
                break
        if problem.sources in (None, sources):
            doubt = with_doubt(batch.region, record, rivals_of(batch, rows, record), rows)
            weak = fewer.costs[rows] - record.costs[rows] < needed
            noise = without[rows] - record.costs[rows] < needed * (sources + 1) / 2
            parts.append((rows, describe(batch, rows, record, doubt, weak, noise)))
        fewer = record
    return parts[0][1] if len(parts) == 1 else merge(parts, len(everything))


def _one_more(batch: Batch, rows: Integers, fewer: Record) -> Record:
    sources = fewer.points.shape[1] + 1
    record = new_record(len(fewer.costs), sources, batch.region)
    record.steps[:] = fewer.steps
    batch.offer(record, rows, from_plane_waves(batch, rows, sources))
    batch.offer(record, rows, added(batch, rows, fewer.points[rows]))
    for turn in range(_SWEEPS if sources > 1 else 0):
        before = record.costs[rows]
        for k in range(sources):
            batch.offer(record, rows, added(batch, rows, np.delete(record.points[rows], k, axis=1)))
        batch.offer(record, rows, record.points[rows, None], 1.0, turn)
        rows = rows[record.costs[rows] < before]
        if len(rows) == 0:
            break
    return record

"""The option `spread`: the most likely centres, spreads and powers of scattered sources.

Sources are added one at a time. Each count starts from the default estimator's directions and from
the fit before it; then every source in turn is taken out and put back elsewhere.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.region import Region
from crossbearing.bounds.spread import Evaluation, evaluate
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch
from crossbearing.estimation import sequel, status
from crossbearing.estimation.angles import POWER
from crossbearing.estimation.assessment import EXPLAINED, STATUS, Fit, assess
from crossbearing.estimation.batches import merge
from crossbearing.estimation.counting import count_and_search, most_sources
from crossbearing.estimation.maximum_likelihood import search
from crossbearing.estimation.problem import Data, Problem, Scattering
from crossbearing.estimation.sensors import robust_search
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.statistics import Statistics
from crossbearing.likelihoods.spread import (
    STRENGTH,
    STRONGEST,
    WIDENING,
    Blocks,
    block_of,
    rays_for,
    widening,
    with_spread,
)
from crossbearing.search.attempts import Attempt, Record, attempt, improve, new_record

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_FIRST_WIDENINGS = widening(np.array([0, 0.3, 0.6, 1, 1.5, 2.2, 3.5, 6]), 1.0)
_PEAKS = 3  # places tried for a new source, each as a point and one beam wide
_SWEEPS = 4
_FOR_THE_SPREAD = 1.0  # nats that noise gains from a source's spread, beyond a point source's
_MUCH_LEFT = 0.1  # share of the power that the model's covariance misplaces
_GRID_CHUNK = 2048


class _Batch(NamedTuple):
    problem: Problem
    statistics: Statistics  # weighted
    blocks: Blocks
    region: Region
    floor: Floats  # the mean of each block's smaller eigenvalues


def run_spread(problem: Problem, statistics: Statistics, _: Data, sources: int | None) -> Fit:
    return sequel.on_usable_blocks(
        problem, statistics, sources or 0, lambda rows: _fit(_batch(problem, statistics.take(rows)))
    )


def _batch(problem: Problem, statistics: Statistics) -> _Batch:
    assert isinstance(problem.signals, Scattering)
    shape, chart = problem.signals
    rays = rays_for(shape, chart.manifold)
    weights = sequel.sensor_weights(robust_search(problem, statistics, problem.sources or 1))
    # A few plane waves leave much of a spread source over, and unevenly. Enough of them do not.
    uneven = (weights != 1).any(axis=1)
    if uneven.any():
        weights[uneven] = sequel.sensor_weights(count_and_search(problem, statistics.take(uneven)))
    statistics = sequel.weighted(statistics, weights)
    values, vectors = np.linalg.eigh(statistics.covariance)
    values = np.maximum(values, 0) + 1 / STRONGEST
    roots = np.ascontiguousarray((vectors * np.sqrt(values[:, None])).mT)
    blocks = Blocks(chart.manifold, rays, weights, roots, problem.snapshots)
    floor = values[:, : chart.sensors // 2].mean(axis=1)
    return _Batch(problem, statistics, blocks, with_spread(chart.region), floor)


def _fit(batch: _Batch) -> Fit:
    """Add sources up to the number asked for or, without one, for as long as that pays."""
    problem, statistics, weights = batch.problem, batch.statistics, batch.blocks.weights
    everything = rows = np.arange(len(weights))
    live, power = np.count_nonzero(weights, axis=1), np.einsum("bmm->b", statistics.covariance).real
    fewer = new_record(len(rows), 0, batch.region)
    fewer.costs[:] = without = problem.snapshots * live * np.log(power / live)
    needed = thresholds(problem.chart, problem.snapshots, 1).last_source + _FOR_THE_SPREAD
    parts = []
    if problem.sources is None:
        parts.append((everything, assess(problem, statistics, fewer.points, None, weights)))
    for sources in range(1, (problem.sources or most_sources(problem)) + 1):
        record = _one_more(batch, rows, fewer)
        weak = fewer.costs[rows] - record.costs[rows] < needed
        if problem.sources is None:
            rows, weak = rows[~weak], weak[~weak]
            if len(rows) == 0:
                break
        if problem.sources in (None, sources):
            noise = without[rows] - record.costs[rows] < needed * (sources + 1) / 2
            parts.append((rows, _describe(batch, rows, record, weak, noise)))
        fewer = record
    return parts[0][1] if len(parts) == 1 else merge(parts, len(everything))


def _one_more(batch: _Batch, rows: Integers, fewer: Record) -> Record:
    sources = fewer.points.shape[1] + 1
    record = new_record(len(fewer.costs), sources, batch.region)
    record.steps[:] = fewer.steps

    def offer(starts: Floats, width: float = 0.0) -> None:
        plan = attempt(rows, starts, width, batch.problem.seed + sweep)
        _improve(len(rows), batch.blocks, batch.region, plan, record)

    sweep = 0
    offer(_from_plane_waves(batch, rows, sources))
    offer(_added(batch, rows, fewer.points[rows]))
    for sweep in range(_SWEEPS if sources > 1 else 0):  # noqa: B007 (it seeds `offer`)
        before = record.costs[rows]
        for k in range(sources):
            offer(_added(batch, rows, np.delete(record.points[rows], k, axis=1)))
        offer(record.points[rows, None], 1.0)
        rows = rows[record.costs[rows] < before]
        if len(rows) == 0:
            break
    return record


@PerBlock
def _improve(
    index: int, scratch: Scratch, blocks: Blocks, region: Region, plan: Attempt, record: Record
) -> None:
    improve(block_of(blocks, region, plan.rows[index]), region, plan, index, record, scratch)


def _from_plane_waves(batch: _Batch, rows: Integers, sources: int) -> Floats:
    """The default estimator's sources, at several spreads."""
    statistics = batch.statistics.take(rows)
    plain = search(batch.problem, statistics, sources, batch.blocks.weights[rows])
    powers, noise = sequel.starting_powers(plain, statistics)
    noise = batch.floor[rows].clip(0.01 * noise, noise)  # it took the spread for noise
    starts = np.empty((len(rows), len(_FIRST_WIDENINGS), sources, WIDENING + 1))
    starts[..., :3] = plain.points[:, None]
    starts[..., STRENGTH] = np.log(powers / noise[:, None])[:, None]
    starts[..., WIDENING] = _FIRST_WIDENINGS[:, None]
    return starts


def _added(batch: _Batch, rows: Integers, held: Floats) -> Floats:
    """Starts with one source more than `held`: where a point gains most, or one split in two."""
    sources = held.shape[1]
    starts = np.empty((len(rows), 2 * _PEAKS + sources, sources + 1, WIDENING + 1))
    starts[:, :, :-1] = held[:, None]
    new = starts[:, :, -1]
    new[:, :_PEAKS, :WIDENING] = new[:, _PEAKS : 2 * _PEAKS, :WIDENING] = _peaks(batch, rows, held)
    new[:, : 2 * _PEAKS, WIDENING] = np.repeat([0, widening(1.0, 1.0)], _PEAKS)

    beams = np.sqrt(np.expm1(held[..., WIDENING]))
    halves = held.copy()
    halves[..., STRENGTH] -= math.log(2)
    halves[..., WIDENING] = widening(beams / 2, 1.0)
    apart, k = (0.87 * beams + 0.1) * batch.region.beam, np.arange(sources)
    new[:, 2 * _PEAKS :] = sequel.turned(batch.region, halves, apart)
    starts[:, 2 * _PEAKS + k, k] = sequel.turned(batch.region, halves, -apart)
    return starts


def _peaks(batch: _Batch, rows: Integers, held: Floats) -> Floats:
    """The direction and STRENGTH of the point sources that would each gain most beside `held`.

    The gain rises with r = aᴴ K⁻¹ R K⁻¹ a / (σ² aᴴ K⁻¹ a), at ρ = (r - 1) / aᴴ K⁻¹ a.
    """
    chart, model = batch.problem.chart, evaluate(batch.blocks, batch.region, rows, held)
    whitener = np.linalg.inv(model.factor)
    filters = batch.blocks.roots[rows].conj() @ whitener.mT.conj() @ whitener
    forms = np.stack([whitener, filters]) * batch.blocks.weights[rows, None]
    towards = chart.grid.towards[:, : len(chart.grid.neighbours)]
    length, power = np.concatenate(
        [
            np.sum(abs(forms @ np.exp(2j * np.pi * chart.manifold.positions @ chunk)) ** 2, axis=2)
            for chunk in np.split(towards, range(_GRID_CHUNK, towards.shape[1], _GRID_CHUNK), 1)
        ],
        axis=-1,
    )
    ratio = power / (length * model.noise[:, None])
    is_peak = ratio >= ratio[:, chart.grid.neighbours].max(axis=-1)
    best = np.argsort(-ratio * is_peak, axis=1, kind="stable")[:, :_PEAKS]
    strength = np.take_along_axis(np.maximum(ratio - 1, 0.01) / length, best, axis=1)
    return np.concatenate([towards.T[best], np.log(strength)[..., None]], axis=-1)


def _describe(
    batch: _Batch, rows: Integers, record: Record, weak: NDArray[np.bool_], noise: NDArray[np.bool_]
) -> Fit:
    assert isinstance(batch.problem.signals, Scattering)
    problem = replace(batch.problem, chart=batch.problem.signals.chart)
    statistics, weights = batch.statistics.take(rows), batch.blocks.weights[rows]
    record = Record(record.points[rows], record.costs[rows], record.steps[rows])
    model = evaluate(batch.blocks, batch.region, rows, record.points)
    fit, order = sequel.assess_record(problem, statistics, record, weights, model.angle_variances)

    strength = np.exp(fit.points[..., STRENGTH])
    fit.table[:, POWER] = strength * (model.noise * statistics.scale)[:, None]
    fit.summary[:, EXPLAINED] = 1 - 1 / (1 + strength.sum(axis=1))
    sequel.set_noise(fit, model.noise * statistics.scale, weights)
    spread = batch.region.beam * np.sqrt(np.expm1(fit.points[..., WIDENING]))
    # Towards 0 the linearised error grows without limit, and the true one stops near the root.
    square = model.square_deviation[order] if problem.snapshots_known else np.nan
    fit.extras["spread_deg"] = np.degrees(spread)
    fit.extras["spread_std_deg"] = np.degrees(1 / np.maximum(2 * spread / square, square**-0.5))

    verdicts = {
        status.NOISE: noise & problem.snapshots_known,
        status.UNRESOLVED: fit.summary[:, STATUS] == status.UNRESOLVED,
        status.WEAK: weak & problem.snapshots_known,
        status.POOR_FIT: _misfits(statistics.covariance, model, weights, problem.snapshots),
    }
    fit.summary[:, STATUS] = np.select(list(verdicts.values()), list(verdicts), status.OK)
    return fit


def _misfits(
    covariance: NDArray[np.complex128], model: Evaluation, weights: Floats, snapshots: float
) -> NDArray[np.bool_]:
    """Whether the model misses the covariance by far more than sampling would, and by much."""
    live = weights > 0
    root = model.factor * np.sqrt(model.noise)[:, None, None] * live[:, :, None]
    error = covariance - root @ root.mT.conj()
    whitener = np.linalg.inv(model.factor) / np.sqrt(model.noise)[:, None, None]
    relative = np.sum(abs(whitener @ error @ whitener.mT.conj()) ** 2, axis=(1, 2))
    sensors, power = live.sum(axis=1), np.einsum("bmm->b", covariance).real
    significant = relative * snapshots > sensors**2 + 8 * np.sqrt(2) * sensors
    excess = np.sum(abs(error) ** 2, axis=(1, 2)) / power**2 - 1 / snapshots
    return (significant & (excess > _MUCH_LEFT**2)) | (
        relative / sensors > 1 + 3 * sensors / snapshots
    )

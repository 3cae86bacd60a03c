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
    SHAPES,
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
_SIGNIFICANT = 5.0  # standard deviations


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
            if sources > 1:  # two clouds of the wrong shape fit better than one, and are not two
                weak |= _under_other_shape(batch, rows, fewer) - record.costs[rows] < needed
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


def _under_other_shape(batch: _Batch, rows: Integers, record: Record) -> Floats:
    """The costs that a record's sources reach with the other distribution of rays."""
    assert isinstance(batch.problem.signals, Scattering)
    (shape,) = set(SHAPES) - {batch.problem.signals.shape}
    blocks = batch.blocks._replace(rays=rays_for(shape, batch.blocks.manifold))
    other = new_record(len(record.costs), record.points.shape[1], batch.region)
    _improve(len(rows), blocks, batch.region, attempt(rows, record.points[rows, None]), other)
    return other.costs[rows]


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
    length, power = sequel.on_grid(chart, forms)
    ratio = power / (length * model.noise[:, None])
    best = sequel.highest(chart, ratio, _PEAKS)
    strength = np.take_along_axis(np.maximum(ratio - 1, 0.01) / length, best, axis=1)
    return np.concatenate([chart.grid.towards.T[best], np.log(strength)[..., None]], axis=-1)


def _describe(
    batch: _Batch, rows: Integers, record: Record, weak: NDArray[np.bool_], noise: NDArray[np.bool_]
) -> Fit:
    assert isinstance(batch.problem.signals, Scattering)
    problem = replace(batch.problem, chart=batch.problem.signals.chart)
    statistics, weights = batch.statistics.take(rows), batch.blocks.weights[rows]
    record = Record(record.points[rows], record.costs[rows], record.steps[rows])
    model = evaluate(batch.blocks, batch.region, rows, record.points)
    # What is left of a wrong model does not average away as noise does.
    inflation, poor = _misfit(statistics.covariance, model, weights, problem.snapshots)
    variances = model.angle_variances * inflation[:, None, None]
    fit, order = sequel.assess_record(problem, statistics, record, weights, variances)

    strength = np.exp(fit.points[..., STRENGTH])
    fit.table[:, POWER] = strength * (model.noise * statistics.scale)[:, None]
    signal = strength.sum(axis=1) * np.sum(weights**2, axis=1)
    fit.summary[:, EXPLAINED] = signal / (signal + np.count_nonzero(weights, axis=1))
    sequel.set_noise(fit, model.noise * statistics.scale, weights)
    spread = batch.region.beam * np.sqrt(np.expm1(fit.points[..., WIDENING]))
    # Towards 0 the linearised error grows without limit, and the true one stops near the root.
    square = model.square_deviation[order] * np.sqrt(inflation)[:, None]
    fit.extras["spread_deg"] = np.degrees(spread)
    error = square / np.maximum(2 * spread, np.sqrt(np.minimum(square, 1.0)))
    fit.extras["spread_std_deg"] = np.degrees(error) * (1 if problem.snapshots_known else np.nan)

    verdicts = {
        status.NOISE: noise & problem.snapshots_known,
        status.UNRESOLVED: (fit.summary[:, STATUS] == status.UNRESOLVED)
        | (np.isinf(model.square_deviation).any(axis=1) & (strength.shape[1] > 1) & ~weak),
        status.WEAK: weak & problem.snapshots_known,
        status.POOR_FIT: poor,
    }
    fit.summary[:, STATUS] = np.select(list(verdicts.values()), list(verdicts), status.OK)
    return fit


def _misfit(
    covariance: NDArray[np.complex128], model: Evaluation, weights: Floats, snapshots: float
) -> tuple[Floats, NDArray[np.bool_]]:
    """How many times more than sampling could the model misses the covariance, and is that much?

    It is much if it misplaces a good share of the power, or is as large as the model itself in
    some direction, as a weak source that was left out is.
    """
    live = weights > 0
    root = model.factor * np.sqrt(model.noise)[:, None, None]
    error = (covariance - root @ root.mT.conj()) * live[:, :, None]
    whitener = np.linalg.inv(root)
    relative = np.sum(abs(whitener @ error @ whitener.mT.conj()) ** 2, axis=(1, 2))
    sensors, power = live.sum(axis=1), np.einsum("bmm->b", covariance).real
    beyond_chance = relative * snapshots / sensors**2 - _SIGNIFICANT * np.sqrt(2) / sensors
    misplaced = np.sum(abs(error) ** 2, axis=(1, 2)) / power**2 - 1 / snapshots
    much = (misplaced > _MUCH_LEFT**2) | (relative / sensors > 1 + 3 * sensors / snapshots)
    return beyond_chance.clip(1, snapshots), much & (beyond_chance > 1)

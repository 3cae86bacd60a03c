"""The search of the constellation likelihood, from the default estimator's sources.

The first snapshots of a block settle which valley is deepest; the rest are then taken in by stages,
so that a carrier offset is never carried far past the snapshots that measured it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.region import Region, freedom, put
from crossbearing.bounds.information import invert_diagonal
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.estimation.problem import Modulation, Problem
from crossbearing.estimation.sequel import highest, on_grid, turned
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.symbols.carriers import (
    carrier_starts,
    cleaned,
    decided,
    line_order,
    responses,
    separated,
)
from crossbearing.likelihoods.constellation import (
    AMPLITUDE,
    OFFSET,
    PHASE,
    Blocks,
    block_of,
    detect,
)
from crossbearing.likelihoods.protocol import slope
from crossbearing.search.attempts import Attempt, Record, attempt, improve, new_record

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FIRST_STAGE = 400  # snapshots
QUIETEST = 1e-10  # noise power, of the data's; below it rounding error would rival the noise

_GROWTH = 4
_SWEEPS, _SWEEPS_IN_DOUBT = 8, 4
_KNOWN = 1e100  # the information about a parameter that is held
_POOL = 32
_LOBES = 4
_NOISE_UPDATES = 8
_CLEAR = 4.0  # squared distance to the nearest decision boundary, in noise powers
_FAINT = 3.0  # times the gain that noise could give: the default's direction may be a stray one


class Findings(NamedTuple):
    """About each block's record."""

    left: Floats  # the expected ‖y - μ‖² of a snapshot
    decisions: Integers  # (blocks, snapshots): rows of the combinations
    usage: Floats  # (blocks, combinations)
    variances: Floats  # (blocks, parameters)


@dataclass
class _Search:
    problem: Problem
    signals: Modulation
    blocks: Blocks
    order: int
    record: Record
    findings: Findings
    region: Region

    def offer(self, rows: Integers, starts: Floats, width: float = 0.0, turn: int = 0) -> None:
        plan = attempt(rows, starts, width, self.problem.seed + turn)
        _improve(len(rows), self.blocks, self.region, plan, self.record, self.findings)

    def rng(self, *purpose: int) -> np.random.Generator:
        """A stream that does not depend on what other blocks of the batch have needed."""
        return np.random.default_rng([self.problem.seed, *purpose])


def search_symbols(problem: Problem, blocks: Blocks, plain: Floats) -> tuple[Record, Findings]:
    """From the directions and AMPLITUDE in `plain`. Leaves the most likely σ² in `blocks.noise`.

    For known gains, `plain` has all the coordinates, and is in the order of those gains.
    """
    assert isinstance(problem.signals, Modulation)
    (count, sources, _), snapshots = plain.shape, blocks.data.shape[1]
    order, rows = line_order(blocks.points), np.arange(count)
    region = _region(problem, problem.signals, order, blocks.length)
    findings = Findings(
        np.full(count, np.nan),
        np.zeros((count, snapshots), np.int64),
        np.zeros((count, len(blocks.combinations))),
        np.full((count, sources * (region.angles + len(region.extra))), np.inf),
    )
    record = new_record(count, sources, region)
    search = _Search(problem, problem.signals, blocks, order, record, findings, region)
    search.offer(rows, _starts(search, rows, plain, 8, search.rng()))
    known = problem.signals.gains is not None
    if known:
        search.offer(rows, _with_swaps(plain))
    _sweep(search, rows[_misfit(search, rows) | ~_clear(search, rows)])

    while search.blocks.length < snapshots:
        length = min(_GROWTH * search.blocks.length, snapshots)
        search.blocks = blocks._replace(length=length)
        search.region = _region(problem, problem.signals, order, length)
        fresh = _starts(search, rows, plain, 7, search.rng())
        if known:
            fresh[:, -1] = plain
        record.costs[:] = np.inf
        search.offer(rows, np.concatenate([record.points[:, None], fresh], axis=1))
        if problem.signals.drifts and sources > 1:  # a line may show only now
            unsure = rows[~_clear(search, rows)]
            search.offer(unsure, _with_fresh_carriers(search, unsure, search.rng()))

    live = np.count_nonzero(blocks.weights, axis=1)
    for _ in range(_NOISE_UPDATES):
        noise = np.maximum(findings.left / live, QUIETEST)
        rows = np.flatnonzero(snapshots * live * np.log(noise / blocks.noise) ** 2 > 0.01)
        if len(rows) == 0:
            break
        blocks.noise[rows], record.costs[rows] = noise[rows], np.inf
        search.offer(rows, record.points[rows, None])
    return record, findings


def _region(problem: Problem, signals: Modulation, order: int, length: int) -> Region:
    """With the further coordinates. A known gain is held by bounds that meet."""
    free = signals.gains is None
    extra = [[-30.0 * free, 3.0 * free, 0.3], [-1e3 * free, 1e3 * free, 0.2 / order]]
    extra += [[-0.5 / order, 0.5 / order, 0.4 / (order * length)]] * signals.drifts
    return problem.chart.region._replace(extra=np.array(extra))


def _sweep(search: _Search, rows: Integers) -> None:
    """Try other valleys for as long as that pays, and for longer while the symbols do not fit."""
    record = search.record
    for turn in range(_SWEEPS):
        if len(rows) == 0:
            break
        before = record.costs[rows]
        for starts in _alternatives(search, rows, search.rng(turn, 1)):
            search.offer(rows, starts)
        search.offer(rows, _on_other_lobes(search, rows))
        search.offer(rows, record.points[rows, None], 1.0, turn)
        if turn == 0:
            _relocate(search, rows[_faint(search, rows)])
        doubt = _misfit(search, rows)
        gained = (record.costs[rows] < before) & ~_clear(search, rows)
        rows = rows[
            gained | (doubt & ((record.costs[rows] < before) | (turn < _SWEEPS_IN_DOUBT - 1)))
        ]


def _alternatives(search: _Search, rows: Integers, rng: np.random.Generator) -> Iterator[Floats]:
    """New carriers where the sources are; then the weakest moved in beside each of the others."""
    yield _starts(search, rows, _by_strength(search, rows), _pool(search), rng)
    if search.signals.drifts and search.record.points.shape[1] > 1:
        yield _with_fresh_carriers(search, rows, rng)
    for k in range(1, search.record.points.shape[1]):
        sources = _by_strength(search, rows)
        apart = search.region.beam * rng.choice([-0.2, 0.2])
        sources[:, 0] = turned(search.region, sources[:, k], apart)
        sources[:, k] = turned(search.region, sources[:, k], -apart)
        starts = _starts(search, rows, sources, _POOL, rng)
        share = rng.uniform(0.05, 0.95, _POOL)
        starts[:, :, 0, AMPLITUDE] += 0.5 * np.log(share)
        starts[:, :, k, AMPLITUDE] += 0.5 * np.log(1 - share)
        yield starts


def _pool(search: _Search) -> int:
    """Short blocks have poorer lines and cost less, so more carriers are tried."""
    more = FIRST_STAGE // search.blocks.length if search.signals.drifts else 1
    return _POOL * min(max(more, 1), 16)


def _with_fresh_carriers(search: _Search, rows: Integers, rng: np.random.Generator) -> Floats:
    """The records, with one source at a time on a line that shows once the others are cancelled."""
    blocks, points = search.blocks, search.record.points[rows]
    signals = cleaned(blocks, rows, points, search.findings.decisions)
    size, count = points.shape[1], _pool(search)
    fresh = carrier_starts(blocks, search.region, search.order, points, signals, count, rng)
    changed = np.arange(count)[:, None] % size == np.arange(size)
    return np.where(changed[..., None], fresh, points[:, None])


def _on_other_lobes(search: _Search, rows: Integers) -> Floats:
    """The records, with one source at a time wherever its symbols seem to come from."""
    blocks, chart, points = search.blocks, search.problem.chart, search.record.points[rows]
    sent = decided(blocks, rows, points, search.findings.decisions)
    channels = np.linalg.pinv(sent.mT) @ blocks.data[rows, : blocks.length]
    filters = channels.conj() * blocks.weights[rows, None]
    lobes = chart.grid.towards.T[highest(chart, on_grid(chart, filters[:, :, None]), _LOBES)]
    size = points.shape[1]
    starts = np.repeat(points[:, None], size * _LOBES, axis=1)
    for k in range(size):
        moved = starts[:, k * _LOBES : (k + 1) * _LOBES, k]
        match = responses(blocks, rows, lobes[:, k]).conj() @ channels[:, k, :, None]
        moved[..., :3] = lobes[:, k]
        moved[..., PHASE] += np.angle(match[..., 0]) / (2 * np.pi)
    return starts


def _relocate(search: _Search, rows: Integers) -> None:
    """Try each source everywhere: twice at each grid point, half a step and some phase apart."""
    grid = search.problem.chart.grid
    towards = grid.towards.T[: len(grid.neighbours)]
    towards = np.concatenate([towards, turned(search.region, towards, grid.step / 2)])
    phases = search.rng(0, 2).random(len(towards))
    for row in rows[:, None]:  # one at a time, since a grid can be large
        for k in range(search.record.points.shape[1]):
            starts = np.repeat(search.record.points[row, None], len(towards), axis=1)
            starts[:, :, k, :3], starts[:, :, k, PHASE] = towards, phases
            search.offer(row, starts)


def _starts(
    search: _Search,
    rows: Integers,
    sources: Floats,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    blocks, region = search.blocks, search.region
    signals = separated(blocks, rows, sources)
    starts = carrier_starts(blocks, region, search.order, sources, signals, count, rng)
    if search.signals.gains is None:
        return starts
    # Known gains must be dealt out to the directions, and tie each direction to its phase.
    size = sources.shape[1]
    if sources.shape[-1] > OFFSET:
        starts[:, ::2, :, OFFSET] = sources[:, None, :, OFFSET]
    deals = rng.permuted(np.tile(np.arange(size), (count, 1)), axis=1)
    deals[0] = np.argsort(np.argsort(abs(blocks.gains[0]), kind="stable"))
    ranked = np.argsort(sources[..., AMPLITUDE], axis=1)
    starts = np.take_along_axis(starts, ranked[:, deals, None], axis=2)
    reach = rng.normal(0, region.beam, (count, size)) * (np.arange(count)[:, None] / count) ** 2
    return turned(region, starts, reach)


def _with_swaps(points: Floats) -> Floats:
    """Starts: the sources as they are, and with each pair exchanged."""
    sources = points.shape[1]
    first, second = np.triu_indices(sources)
    orders, start = np.tile(np.arange(sources), (len(first), 1)), np.arange(len(first))
    orders[start, first], orders[start, second] = second, first
    return points[:, orders]


def _by_strength(search: _Search, rows: Integers) -> Floats:
    """The records' sources from the weakest up, with any known gain in their AMPLITUDE."""
    sources = search.record.points[rows]
    sources[..., AMPLITUDE] += np.log(abs(search.blocks.gains[rows]))
    return np.take_along_axis(sources, np.argsort(sources[..., AMPLITUDE])[..., None], axis=1)


def _misfit(search: _Search, rows: Integers) -> NDArray[np.bool_]:
    """Whether more is left than the noise that lies outside the sources' directions explains."""
    return excess(search.blocks, rows, search.record, search.findings)[1] > 2


def excess(
    blocks: Blocks, rows: Integers, record: Record, findings: Findings
) -> tuple[Floats, Floats]:
    """The error power in each dimension that the sources span, beyond that in the others.

    Also returns it in standard deviations of chance.
    """
    sources, data = record.points.shape[1], blocks.data[rows, : blocks.length]
    basis = np.linalg.qr(responses(blocks, rows, record.points[rows]).mT)[0]
    outside = np.sum(abs(data - data @ basis.conj() @ basis.mT) ** 2, axis=(1, 2)) / blocks.length
    spare = np.maximum(np.count_nonzero(blocks.weights[rows], axis=1) - sources, 1)
    noise = np.maximum(outside / spare, QUIETEST)
    inside = np.maximum((findings.left[rows] - outside) / sources, QUIETEST)
    return inside - noise, np.log(inside / noise) / np.sqrt(
        (1 / sources + 1 / spare) / blocks.length
    )


def _clear(search: _Search, rows: Integers) -> NDArray[np.bool_]:
    """Whether each source's symbols stand clear of the noise even with the others nulled."""
    sources, blocks = _by_strength(search, rows), search.blocks
    steering = responses(blocks, rows, sources)
    gram = steering.conj() @ steering.mT + 1e-9 * np.eye(sources.shape[1])
    noise = blocks.noise[rows, None] * np.einsum("bkk->bk", np.linalg.inv(gram)).real
    margin = np.exp(2 * sources[..., AMPLITUDE]) * search.signals.margin
    return (margin > _CLEAR * noise).all(axis=1) & ~_faint(search, rows)


def _faint(search: _Search, rows: Integers) -> NDArray[np.bool_]:
    problem = search.problem
    powers = np.exp(2 * _by_strength(search, rows)[:, 0, AMPLITUDE])
    needed = _FAINT * thresholds(problem.chart, problem.snapshots, 1).last_source
    return evidence(search.blocks, rows, powers) < needed


def evidence(blocks: Blocks, rows: Integers, powers: Floats) -> Floats:
    """The gain in likelihood, in nats, that a lone Gaussian source of each power would bring."""
    clarity = powers * np.sum(blocks.weights[rows] ** 2, axis=1) / blocks.noise[rows]
    return blocks.data.shape[1] * (clarity - np.log1p(clarity))


@PerBlock
def _improve(
    index: int,
    scratch: Scratch,
    blocks: Blocks,
    region: Region,
    plan: Attempt,
    record: Record,
    findings: Findings,
) -> None:
    block, count = plan.rows[index], findings.variances.shape[1]
    model = block_of(blocks, block)
    best, scratch = real_lanes(scratch, record.points[block].shape)
    derivatives, scratch = real_lanes(scratch, (count + 1, count))
    information, scratch = reals(scratch, (count, count))
    if not improve(model, region, plan, index, record, scratch):
        return
    put(record.points[block], best)
    findings.left[block] = detect(
        model, best, findings.decisions[block], findings.usage[block], scratch
    )
    slope(model, region, best, derivatives[count], derivatives[:count], scratch)
    for p in range(count):
        for q in range(p + 1):
            information[p, q] = lane(derivatives[p, q], 0)
        further = p % freedom(region) - region.angles
        if further >= 0 and region.extra[further, 0] == region.extra[further, 1]:
            information[p, p] = _KNOWN
    invert_diagonal(information, findings.variances[block], scratch)

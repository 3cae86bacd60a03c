"""Where to look for modulated sources. Starts are ``(rows, starts, sources, coordinates)``."""

from collections.abc import Iterator

import numpy as np

from crossbearing.dtypes import Floats, Integers
from crossbearing.likelihoods.symbols import AMPLITUDE, OFFSET, PHASE
from crossbearing.models.constellation.carriers import (
    carrier_starts,
    cleaned,
    decided,
    responses,
    separated,
)
from crossbearing.models.constellation.state import FIRST_STAGE, Search
from crossbearing.models.warm_start import highest, on_grid, turned

_POOL = 64  # starts that are ranked to choose eight
_LOBES = 4  # the highest peaks of a source's channel that are tried


def on_carriers(
    search: Search, rows: Integers, sources: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """`count` starts at the directions of `sources`, on the carriers that their signals show."""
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


def with_swaps(points: Floats) -> Floats:
    """The sources as they are, and with each pair exchanged."""
    sources = points.shape[1]
    first, second = np.triu_indices(sources)
    orders, start = np.tile(np.arange(sources), (len(first), 1)), np.arange(len(first))
    orders[start, first], orders[start, second] = second, first
    return points[:, orders]


def alternatives(search: Search, rows: Integers, rng: np.random.Generator) -> Iterator[Floats]:
    """New carriers where the sources are; then the weakest moved in beside each of the others."""
    yield on_carriers(search, rows, search.by_strength(rows), _pool(search), rng)
    if search.signals.drifts and search.sources > 1:
        yield with_fresh_carriers(search, rows, rng)
    for k in range(1, search.sources):
        sources = search.by_strength(rows)
        apart = search.region.beam * rng.choice([-0.2, 0.2])
        sources[:, 0] = turned(search.region, sources[:, k], apart)
        sources[:, k] = turned(search.region, sources[:, k], -apart)
        starts = on_carriers(search, rows, sources, _POOL, rng)
        share = rng.uniform(0.05, 0.95, _POOL)
        starts[:, :, 0, AMPLITUDE] += 0.5 * np.log(share)
        starts[:, :, k, AMPLITUDE] += 0.5 * np.log(1 - share)
        yield starts


def _pool(search: Search) -> int:
    """Short blocks have poorer lines and cost less, so more carriers are tried."""
    more = FIRST_STAGE // search.blocks.length if search.signals.drifts else 1
    return _POOL * min(max(more, 1), 8)


def with_fresh_carriers(search: Search, rows: Integers, rng: np.random.Generator) -> Floats:
    """The incumbents, with each source in turn on a line that shows once the rest are cancelled."""
    blocks, points = search.blocks, search.incumbent.points[rows]
    signals = cleaned(blocks, rows, points, search.findings.decisions)
    size, count = points.shape[1], _pool(search)
    fresh = carrier_starts(blocks, search.region, search.order, points, signals, count, rng)
    changed = np.arange(count)[:, None] % size == np.arange(size)
    return np.where(changed[..., None], fresh, points[:, None])


def on_other_lobes(search: Search, rows: Integers) -> Floats:
    """The incumbents, with one source at a time wherever its symbols seem to come from."""
    blocks, space, points = search.blocks, search.problem.space, search.incumbent.points[rows]
    sent = decided(blocks, rows, points, search.findings.decisions)
    channels = np.linalg.pinv(sent.mT) @ blocks.samples(rows).mT
    filters = channels.conj() @ blocks.whiteners.matrices(rows)
    lobes = space.grid.towards.T[highest(space, on_grid(space, filters[:, :, None]), _LOBES)]
    size = points.shape[1]
    starts = np.repeat(points[:, None], size * _LOBES, axis=1)
    for k in range(size):
        moved = starts[:, k * _LOBES : (k + 1) * _LOBES, k]
        match = responses(blocks, rows, lobes[:, k]).conj() @ channels[:, k, :, None]
        moved[..., :3] = lobes[:, k]
        moved[..., PHASE] += np.angle(match[..., 0]) / (2 * np.pi)
    return starts


def relocated(search: Search, rows: Integers) -> Iterator[Floats]:
    """Each source everywhere: twice at each grid point, half a step and some phase apart."""
    grid = search.problem.space.grid
    towards = grid.towards.T[: len(grid.neighbours)]
    towards = np.concatenate([towards, turned(search.region, towards, grid.step / 2)])
    phases = search.rng(0, 2).random(len(towards))
    for k in range(search.sources):
        starts = np.repeat(search.incumbent.points[rows, None], len(towards), axis=1)
        starts[:, :, k, :3], starts[:, :, k, PHASE] = towards, phases
        yield starts

"""The search of the constellation likelihood, from the default estimator's sources.

The first snapshots of a block settle which valley is deepest; the rest are then taken in by stages,
so that a carrier offset is never carried far past the snapshots that measured it.
"""

import numpy as np

from crossbearing.dtypes import Floats, Integers
from crossbearing.models.constellation import starts
from crossbearing.models.constellation.checks import clear, faint, misfit, steady
from crossbearing.models.constellation.state import QUIETEST, Search

_GROWTH = 4  # a stage's phase then strays only a few times its error at the last one's end
_SWEEPS, _SWEEPS_IN_DOUBT = 10, 6  # bound the time spent on symbols that do not fit
_NOISE_UPDATES = 8  # a safeguard; most blocks need one


def maximise(search: Search, plain: Floats) -> None:
    """From the directions and AMPLITUDE in `plain`. Leaves the most likely σ² in the blocks.

    For known gains, `plain` has all the coordinates, and is in the order of those gains.
    """
    rows = search.rows
    search.offer(rows, starts.on_carriers(search, rows, plain, 8, search.rng()))
    if search.signals.gains is not None:
        search.offer(rows, starts.with_swaps(plain))
    _sweep(search, rows[misfit(search, rows) | ~clear(search, rows)])
    while search.blocks.length < search.problem.snapshots:
        _lengthen(search, plain)
    _fit_noise(search)


def _sweep(search: Search, rows: Integers) -> None:
    """Try other valleys for as long as that pays, and for longer while the symbols do not fit."""
    incumbent = search.incumbent
    for turn in range(_SWEEPS):
        if len(rows) == 0:
            break
        before = incumbent.costs[rows]
        for others in starts.alternatives(search, rows, search.rng(turn, 1)):
            search.offer(rows, others)
        search.offer(rows, starts.on_other_lobes(search, rows))
        search.offer(rows, incumbent.points[rows, None], 1.0, turn)
        if turn == 0:
            for row in rows[faint(search, rows), None]:  # one at a time: a grid can be large
                for others in starts.relocated(search, row):
                    search.offer(row, others)
        gained, doubt = incumbent.costs[rows] < before, misfit(search, rows)
        persist = misfit(search, rows, 2.5 + turn / 4) & (turn < _SWEEPS_IN_DOUBT - 1)
        rows = rows[persist | (gained & (doubt | ~clear(search, rows)))]


def _lengthen(search: Search, plain: Floats) -> None:
    """Take in more snapshots. A line that was lost in the noise may show only now."""
    rows, length = search.rows, min(_GROWTH * search.blocks.length, int(search.problem.snapshots))
    sure = clear(search, rows) | steady(search, rows)
    search.blocks = search.blocks._replace(length=length)
    search.refit(rows)
    if search.signals.gains is not None:
        search.offer(rows, plain[:, None])
    rows = rows[~sure | misfit(search, rows)]
    if len(rows):
        search.offer(rows, starts.on_carriers(search, rows, plain[rows], 8, search.rng()))
        if search.signals.drifts and search.sources > 1:
            search.offer(rows, starts.with_fresh_carriers(search, rows, search.rng()))


def _fit_noise(search: Search) -> None:
    """Expectation-maximisation of σ², until a step gains next to nothing."""
    blocks, live = search.blocks, search.live
    for _ in range(_NOISE_UPDATES):
        noise = np.maximum(search.findings.left / live, QUIETEST)
        rows = np.flatnonzero(blocks.length * live * np.log(noise / blocks.noise) ** 2 > 0.01)
        if len(rows) == 0:
            break
        blocks.noise[rows] = noise[rows]
        search.refit(rows)

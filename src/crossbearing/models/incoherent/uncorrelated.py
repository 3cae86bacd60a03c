"""The best fit of a number of uncorrelated point sources, which may outnumber the sensors.

Their covariance shows one correlation for each distinct baseline, so a sparse array can hold about
as many sources as it has baselines. The starts are the peaks of a sparse spectrum.
"""

import functools

import numpy as np

from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.lanes import WIDTH
from crossbearing.dtypes import Floats, Integers
from crossbearing.inference import status
from crossbearing.inference.fit import Fit
from crossbearing.inference.path import Model, Solution, infer_model
from crossbearing.inference.priors import TYPICAL_ERROR
from crossbearing.inference.problem import Data, Problem
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.spread import STRENGTH, STRONGEST
from crossbearing.limits import MAX_COUNTED, MAX_SOURCES
from crossbearing.models import warm_start
from crossbearing.models.incoherent.batch import Batch, prepare
from crossbearing.models.incoherent.search import Search
from crossbearing.models.incoherent.starts import leftover_peaks
from crossbearing.search.multistart import Incumbent, new_incumbent

_UPDATES = 30  # of the sparse spectrum; it need only show the peaks
_SWEEPS = 6  # of relocation; a bound on the time for blocks that nothing fits
_PROBES = 4096  # points of the grid whose covariances are counted


@functools.lru_cache(maxsize=32)
def most_uncorrelated(space: SearchSpace) -> int:
    """Each source takes its angles and its power from the real numbers that the covariance has."""
    towards = space.grid.towards.T[:: 1 + len(space.grid.neighbours) // _PROBES]
    steering = space.response.at(towards)
    overlaps = abs(steering.conj() @ steering.T) ** 2  # the inner products of the a aᴴ
    numbers = np.linalg.matrix_rank(overlaps, hermitian=True, rtol=1e-12)
    return min(max(int(numbers - 1) // (space.region.angles + 1), 1), MAX_SOURCES)


def run_uncorrelated(problem: Problem, statistics: Statistics, _: Data, sources: int | None) -> Fit:
    most = min(max(most_uncorrelated(problem.space) - 1, 1), MAX_COUNTED)  # leaves a check
    search = _Points(prepare(problem, statistics), sources or most)
    return infer_model(Model(problem.space, search.solve, statistics.power, 0, most, {}), sources)


class _Points(Search):
    def __init__(self, batch: Batch, most: int) -> None:
        super().__init__(batch)
        self.peaks = _sparse_peaks(batch, most + WIDTH)

    def search(self, rows: Integers, sources: int) -> Incumbent:
        batch, fit = self.batch, new_incumbent(len(self.peaks), sources, self.batch.region)
        choices = np.tile(np.arange(sources), (WIDTH, 1))
        choices[:, -1] += np.arange(WIDTH)  # the strongest peaks, with each of eight for the last
        batch.offer(fit, rows, self.peaks[rows][:, choices % self.peaks.shape[1]])
        if sources - 1 in self.fits:
            batch.offer(fit, rows, self._extended(rows, self.fits[sources - 1].points[rows]))
        # Counting comes back to a poor fit with one source more, and needs no more than that.
        for turn in range(_SWEEPS if batch.problem.sources else 0):
            if not len(rows := rows[fit.costs[rows] > batch.plausible[rows]]):
                break
            before = fit.costs[rows]
            weakest = fit.points[rows, :, STRENGTH].argsort(axis=1)[..., None]
            for k in range(min(sources, 2)):
                held = np.take_along_axis(fit.points[rows], np.delete(weakest, k, 1), 1)
                batch.offer(fit, rows, self._extended(rows, held))
            batch.offer(fit, rows, fit.points[rows, None], 1.0, turn)
            rows = rows[fit.costs[rows] < before]
        return fit

    def _extended(self, rows: Integers, held: Floats) -> Floats:
        """Starts with one more source: where power is left over, or split from one that is held."""
        region, count = self.batch.region, held.shape[1]
        new, k = leftover_peaks(self.batch, rows, held, WIDTH // 2)[0], np.arange(count)
        halves = held - [0, 0, 0, np.log(2)]
        lasts = np.concatenate([warm_start.turned(region, halves, region.beam / 4), new], axis=1)
        starts = np.concatenate([held[:, None].repeat(lasts.shape[1], 1), lasts[:, :, None]], 2)
        starts[:, k, k] = warm_start.turned(region, halves, -region.beam / 4)
        return starts

    def solve(self, blocks: Integers, sources: int) -> Solution:
        """Sources that are still missing pass for large errors of the array."""
        found = super().solve(blocks, sources)
        if self.batch.problem.sources is not None:
            return found
        crowded = (found.doubt == status.POOR_FIT) | (found.array_error > 1.5 * TYPICAL_ERROR)
        (fit, rows), (fewer, before) = self.best(blocks, sources), self.best(blocks, sources - 1)
        crowded &= fewer.costs[before] - fit.costs[rows] > self.needed
        return found._replace(prospect=np.where(crowded, 2, found.prospect))


def _sparse_peaks(batch: Batch, count: int) -> Floats:
    """Sources ``(rows, count, 4)`` by falling power, from sparse Bayesian learning on the grid.

    Each power is multiplied by aᴴ K⁻¹ R K⁻¹ a / aᴴ K⁻¹ a, as is the noise's (Gerstoft and others).
    """
    space, blocks = batch.problem.space, batch.blocks
    towards = space.grid.towards.T[: len(space.grid.neighbours)]
    steering = space.response.at(towards).T * blocks.live[..., None]
    powers, noise = np.full((len(steering), len(towards)), 1 / len(towards)), batch.floor / 2
    for _ in range(_UPDATES):
        model = (
            steering * powers[:, None] @ steering.mT.conj() + noise[:, None, None] * blocks.noise
        )
        inverse = np.linalg.inv(model)
        filters, weighted = inverse @ steering, inverse @ blocks.covariances
        output = np.vecdot(filters.mT, (blocks.covariances @ filters).mT).real
        powers *= output / (np.vecdot(steering.mT, filters.mT).real + 1e-300)
        own = inverse @ blocks.noise
        noise = noise * (np.einsum("bmn,bnm->b", weighted, own) / np.einsum("bmm->b", own)).real
        noise = noise.clip(batch.floor / 10 + 1 / STRONGEST)
    masses = powers + powers[:, space.grid.neighbours].sum(axis=-1)
    best = warm_start.highest(space, powers, count, masses)
    strength = np.log(np.take_along_axis(masses, best, 1) / noise[:, None] + 1e-3)
    return np.concatenate([towards[best], strength[..., None]], axis=-1)

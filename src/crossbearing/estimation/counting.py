"""How many sources there are: the count whose likelihood, less what noise could gain, is highest.

Likelihoods, unlike eigenvalues, tell coherent sources apart. But no real array is known exactly,
and with enough data its errors would pass for a crowd of faint sources, each coherent with a true
one. So once a count accounts for every eigenvalue and nearly all the signal, a higher count stands
only if it leaves nothing but noise, and gets there in a way that such errors would not.
"""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation import status
from crossbearing.estimation.assessment import COLOURED, COST, DISPERSION, SILENT, STATUS, Fit
from crossbearing.estimation.batches import merge, select
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.sensors import robust_search
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.statistics import Statistics
from crossbearing.limits import MAX_COUNTED
from crossbearing.search.maximise import effort_for

Indices = NDArray[np.intp]

_ARRAY_ERROR = 0.03  # share of the signal that phase errors of 10° rms leave unexplained
_LOOK_AHEAD = 3


def most_sources(problem: Problem) -> int:
    """The largest count that leaves the data some freedom to contradict it."""
    sensors, angles = problem.chart.sensors, problem.chart.region.angles
    rank = min(problem.snapshots, sensors)
    identifiable = int((2 * rank * sensors - 1) / (2 * rank + angles))
    return max(1, min(sensors - 1, MAX_COUNTED, identifiable))


class _Ledger:
    """The fits tried so far. Its tables are (blocks, counts)."""

    def __init__(self, problem: Problem, statistics: Statistics) -> None:
        self.problem, self.statistics = problem, statistics
        shape = len(statistics.scale), most_sources(problem) + 1
        self.costs, self.coloured = np.full((2, *shape), np.inf)
        self.departure = np.zeros(shape)  # from white, in standard deviations
        self.ranks, self.sure_ranks = _ranks(statistics.covariance, problem.snapshots)
        self.fits: list[tuple[Indices, Fit]] = []

    def fit(self, rows: Indices, count: int, quick: bool) -> Fit:
        chart, snapshots = self.problem.chart, self.problem.snapshots
        fit = robust_search(self.problem, self.statistics.take(rows), count, quick)
        penalty = sum(thresholds(chart, snapshots, k + 1).last_source for k in range(count))
        self.costs[rows, count] = fit.summary[:, COST] + penalty
        self.coloured[rows, count] = fit.summary[:, COLOURED]
        spare = chart.sensors - count
        self.departure[rows, count] = (fit.summary[:, DISPERSION] - 1) * spare / np.sqrt(2)
        if count == self.costs.shape[1] - 1 > 1:
            _doubt_saturated(fit, self.statistics.covariance[rows], self.problem)
        self.fits.append((rows, fit))
        return fit

    def counts(self, rows: Indices) -> tuple[Indices, NDArray[np.bool_]]:
        """The best count so far, and whether errors of the array have settled it for good."""
        likeliest = self.costs[rows].argmin(axis=1)
        enough = self.coloured[rows] < _ARRAY_ERROR
        enough &= np.arange(enough.shape[1]) < likeliest[:, None]
        if not enough.any():
            return likeliest, enough[:, 0]
        enough &= np.arange(enough.shape[1]) >= self.ranks[rows, None]
        modest = enough.argmax(axis=1)
        # A true crowd of coherent sources ends in white noise, abruptly and with freedom to spare.
        chart, blocks = self.problem.chart, np.arange(len(rows))
        last_gain = self.costs[rows, likeliest - 1] - self.costs[rows, likeliest]
        ample = 2 * (chart.sensors - likeliest) - chart.region.angles * likeliest >= 6
        convincing = (likeliest == modest + 1) | (ample & (last_gain > 30))
        cut = enough[blocks, modest] & ~(convincing & (self.departure[rows, likeliest] < 5))
        return np.where(cut, modest, likeliest), cut & (likeliest > modest + _LOOK_AHEAD)


def _doubt_saturated(fit: Fit, covariance: NDArray[np.complex128], problem: Problem) -> None:
    """The most sources fit almost anything, so hold them against a covariance of any form."""
    sensors, sources = problem.chart.sensors, fit.points.shape[1]
    if problem.snapshots >= 2 * sensors:
        unstructured = np.linalg.slogdet(covariance + SILENT * np.eye(sensors))[1]
        deviance = fit.summary[:, COST] - problem.snapshots * unstructured
        chance = sensors**2 - sources**2 + thresholds(problem.chart, problem.snapshots, 0).imbalance
        doubtful = (deviance > chance) & (fit.summary[:, STATUS] == status.OK)
        fit.summary[doubtful, STATUS] = status.POOR_FIT


def _ranks(covariance: NDArray[np.complex128], snapshots: float) -> Indices:
    """How many eigenvalues stand clear of the small ones, even if noise powers differ a little.

    The first row is a fair guess. The second allows for the smallest being far below the noise
    power, as it often is with about as many snapshots as sensors.
    """
    sensors = covariance.shape[-1]
    fewer, more = sorted((sensors, int(snapshots)))
    values = np.linalg.eigvalsh(covariance)[:, -fewer:]
    spread = math.sqrt(sensors / snapshots)  # of pure noise's eigenvalues (Marchenko and Pastur)
    likely = np.minimum(values[:, fewer // 4], values[:, 0] / max(1 - spread, 0.1) ** 2)
    lowest = (more**0.5 - (fewer - 1) ** 0.5) ** 2 / snapshots * 0.01 ** (1 / (more - fewer + 1))
    noise = np.array([likely, values[:, 0] / lowest])[..., None]
    return np.sum(values > 1.5 * (1 + spread) ** 2 * noise + 1e-10, axis=-1)


def count_and_search(problem: Problem, statistics: Statistics) -> Fit:
    """Add sources by quick searches while that pays, then search thoroughly at the count found."""
    ledger, everything = _Ledger(problem, statistics), np.arange(len(statistics.scale))
    rows = everything[ledger.fit(everything, 0, True).summary[:, STATUS] != status.INVALID]
    most = most_sources(problem)
    for count in range(1, most + 1):
        if len(rows) == 0:
            break
        ledger.fit(rows, count, True)
        _, settled = ledger.counts(rows)
        # Equally strong sources hide one another, so that the first few may each gain little.
        white = (ledger.departure[rows, count] < 2) & (
            problem.snapshots >= problem.chart.sensors - count
        )
        likeliest = ledger.costs[rows].argmin(axis=1)
        hopeful = count - likeliest < np.where(white, 1, _LOOK_AHEAD)
        rows = rows[~settled & (hopeful | (count < ledger.sure_ranks[rows]))]

    counts, _ = ledger.counts(everything)
    for count in range(min(max(counts.max(), ledger.sure_ranks.max()), most), 1, -1):
        if effort_for(problem.chart, problem.snapshots, count).restarts > 0:
            wanted = (counts == count) | (counts == count + 1)  # a better optimum may need one less
        else:
            wanted = (counts == count) & (ledger.departure[:, count] > 3)
        wanted |= (counts < count) & (ledger.sure_ranks == count)  # a quick search may have missed
        if wanted.any():
            ledger.fit(everything[wanted], count, False)
            counts, _ = ledger.counts(everything)

    chosen = [(rows, fit, counts[rows] == fit.points.shape[1]) for rows, fit in ledger.fits]
    parts = [(rows[keep], select(fit, keep)) for rows, fit, keep in chosen if keep.any()]
    return parts[-1][1] if len(parts[-1][0]) == len(counts) else merge(parts, len(counts))

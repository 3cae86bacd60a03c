"""Dead sensors and unequal noise: weigh the sensors, but only where the data call for it.

A block whose plain fit leaves more at some sensors than at others is fitted again under two
models: each sensor with a noise power of its own, and the same without any sensors that are nearly
silent or share nothing with the rest. A model is kept if its likelihood beats the plain one by more
than chance, or sources left out of the fit, could explain.
"""

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation import status
from crossbearing.estimation.assessment import (
    COST,
    DISPERSION,
    LONELY,
    NOISE,
    SILENT,
    STATUS,
    UNEVEN,
    Fit,
    assess,
)
from crossbearing.estimation.batches import merge, select
from crossbearing.estimation.maximum_likelihood import search
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.statistics import Statistics

Floats = NDArray[np.float64]

_FAINT = 0.1  # of the typical sensor's power: perhaps dead
_QUIETEST = 0.01  # of the typical noise power; no sensor is trusted beyond that
_UPDATES, _UPDATES_A_SEARCH = 6, 3


def robust_search(
    problem: Problem, statistics: Statistics, sources: int, quick: bool = False
) -> Fit:
    """`search`, weighing the sensors in those blocks that need it."""
    plain = search(problem, statistics, sources, None, quick)
    if not np.count_nonzero(plain.summary[:, UNEVEN]):
        return plain
    rows = np.flatnonzero(plain.summary[:, UNEVEN])
    sensors = problem.chart.sensors
    powers = np.einsum("bmm->bm", statistics.covariance[rows]).real
    shared = np.sum(abs(statistics.covariance[rows]) ** 2, axis=2) - powers**2
    silent = powers < SILENT
    faint = silent | (powers < _FAINT * np.median(powers, axis=1, keepdims=True))
    faint |= shared < LONELY * np.median(shared, axis=1, keepdims=True)
    plain.summary[rows[silent.any(axis=1)], COST] = np.inf
    hopeless = rows[sensors - silent.sum(axis=1) <= sources]
    plain.summary[hopeless, STATUS] = status.POOR_FIT

    parts, lowest = [(np.arange(len(plain.summary)), plain)], plain.summary[rows, COST]
    for dead, tried in (silent, np.True_), (faint, (faint != silent).any(axis=1)):
        tried = np.flatnonzero(tried & (sensors - dead.sum(axis=1) > sources))
        if len(tried):
            start = select(plain, rows[tried])
            fit, allowance = _weighted(
                problem, statistics.take(rows[tried]), start, dead[tried], quick
            )
            better = fit.summary[:, COST] + allowance < lowest[tried]
            lowest[tried[better]] = fit.summary[better, COST]
            if better.any():
                parts.append((rows[tried[better]], select(fit, better)))
    return merge(parts, len(statistics.scale))


def _weighted(
    problem: Problem, statistics: Statistics, start: Fit, dead: NDArray[np.bool_], quick: bool
) -> tuple[Fit, Floats]:
    """The fit without `dead` sensors and, where the rest still differ, with their own noise powers.

    Its COST can be compared with a plain fit's. Also returns the gain that would be no evidence.
    """
    sources, sensors = start.points.shape[1], dead.shape[1]
    own = np.einsum("bmm->bm", statistics.covariance).real
    weights, freed, fit = np.where(dead, 0.0, 1.0), dead.sum(axis=1), start
    if dead.any():
        fit = search(problem, _whitened(statistics, weights), sources, weights, quick)
    # With few spare sensors, too little is left over to tell one noise power from another.
    live = sensors - freed
    rows = np.flatnonzero((fit.summary[:, UNEVEN] > 0) & ((live - sources) ** 2 >= live))
    if len(rows):
        refit, learnt = _learn_noise(problem, statistics.take(rows), dead[rows], sources, quick)
        # A miswired sensor can be weighed away too, but is not loud and leaves the rest coloured.
        whiter = refit.summary[:, DISPERSION] < 1 + fit.summary[rows, DISPERSION] / 2
        kept = whiter | (own[rows].max(axis=1) > 2 * np.median(own[rows], axis=1))
        weights[rows[kept]], freed[rows[kept]] = learnt[kept], sensors - 1
        fit = merge([(slice(None), fit), (rows[kept], select(refit, kept))], len(own))

    relative = np.divide(1, weights**2, np.full(dead.shape, np.inf), where=~dead)
    fit.summary[:, COST] += problem.snapshots * np.log(np.where(dead, own + SILENT, relative)).sum(
        1
    )
    fit.summary[:, COST] += thresholds(problem.chart, problem.snapshots, sources).imbalance
    fit.extras["sensor_noise"] = noise = relative * fit.summary[:, NOISE, None]
    fit.summary[:, NOISE] = noise.mean(axis=1, where=~dead)
    return fit, 2 * freed * np.maximum(fit.summary[:, DISPERSION] - 1, 0)


def _learn_noise(
    problem: Problem, statistics: Statistics, dead: NDArray[np.bool_], sources: int, quick: bool
) -> tuple[Fit, Floats]:
    """Alternate between the directions and each sensor's noise power. Also returns the weights."""
    # A loud sensor may have drawn the plain fit to itself, so begin with them all levelled.
    own = np.einsum("bmm->bm", statistics.covariance).real
    weights = np.minimum(_weights(np.where(dead, np.inf, own), problem.snapshots), 2)
    fit = search(problem, _whitened(statistics, weights), sources, weights, True)
    for turn in range(1, _UPDATES + 1):
        noise = np.divide(fit.sensor_noise, weights**2, np.full(dead.shape, np.inf), where=~dead)
        weights = _weights(noise, problem.snapshots)
        whitened = _whitened(statistics, weights)
        if turn % _UPDATES_A_SEARCH:
            fit = assess(problem, whitened, fit.points, None, weights)
        else:
            fit = search(problem, whitened, sources, weights, quick or turn < _UPDATES)
    return fit, weights


def _weights(noise: Floats, snapshots: float) -> Floats:
    """1/√noise, relative to the median, with differences that sampling could cause left out."""
    live = np.isfinite(noise).sum(axis=1, keepdims=True)
    typical = np.take_along_axis(np.sort(noise, axis=1), (live - 1) // 2, axis=1)
    excess = np.log(np.maximum(noise / typical, _QUIETEST))
    excess = np.where(excess > 0, excess, np.minimum(excess + 4 / snapshots, 0))
    return np.exp(-0.5 * excess * (1 - 1 / (1 + snapshots * excess**2)))


def _whitened(statistics: Statistics, weights: Floats) -> Statistics:
    return Statistics(
        statistics.covariance * weights[:, :, None] * weights[:, None, :], statistics.scale
    )

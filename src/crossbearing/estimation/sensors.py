"""Dead sensors and unequal noise: weigh the sensors, but only where the data call for it.

A block whose plain fit leaves more at some sensors than at others is fitted again under two
models: each sensor with a noise power of its own, and the same without any sensors that are nearly
silent. A model is kept if its likelihood beats the plain one by more than chance, or sources left
out of the fit, could explain.
"""

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation import status
from crossbearing.estimation.assessment import (
    COST,
    DISPERSION,
    ITERATIONS,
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
_SEARCHES, _UPDATES = 3, 3


def robust_search(problem: Problem, statistics: Statistics, sources: int) -> Fit:
    """`search`, weighing the sensors in those blocks that need it."""
    plain = search(problem, statistics, sources)
    if not np.count_nonzero(plain.summary[:, UNEVEN]):
        return plain
    rows = np.flatnonzero(plain.summary[:, UNEVEN])
    sensors = problem.chart.sensors
    powers = np.einsum("bmm->bm", statistics.covariance[rows]).real
    silent, faint = powers < SILENT, powers < _FAINT * np.median(powers, axis=1, keepdims=True)
    faint |= silent
    plain.summary[rows[silent.any(axis=1)], COST] = np.inf
    hopeless = rows[sensors - silent.sum(axis=1) <= sources]
    plain.summary[hopeless, STATUS] = status.POOR_FIT

    parts, lowest = [(slice(None), plain)], plain.summary[rows, COST]
    for dead, tried in (silent, np.True_), (faint, (faint != silent).any(axis=1)):
        tried = np.flatnonzero(tried & (sensors - dead.sum(axis=1) > sources))
        if len(tried):
            start = select(plain, rows[tried])
            fit, allowance = _weighted(problem, statistics.take(rows[tried]), start, dead[tried])
            better = fit.summary[:, COST] + allowance < lowest[tried]
            lowest[tried[better]] = fit.summary[better, COST]
            parts.append((rows[tried[better]], select(fit, better)))  # type: ignore[arg-type]
    return merge(parts, len(statistics.scale))


def _weighted(
    problem: Problem, statistics: Statistics, start: Fit, dead: NDArray[np.bool_]
) -> tuple[Fit, Floats]:
    """The fit without `dead` sensors and, where the rest still differ, with their own noise powers.

    Its COST can be compared with a plain fit's. Also returns the gain that would be no evidence.
    """
    sources, sensors = start.points.shape[1], dead.shape[1]
    weights = 1.0 - dead
    fit = search(problem, _whitened(statistics, weights), sources, weights) if dead.any() else start
    # With few spare sensors, too little is left over to tell one noise power from another.
    live = sensors - dead.sum(axis=1)
    uneven = (fit.summary[:, UNEVEN] > 0) & ((live - sources) ** 2 >= live)
    steps = fit.summary[:, ITERATIONS].copy()
    for _ in range(_SEARCHES if uneven.any() else 0):
        for update in range(_UPDATES):
            noise = np.divide(
                fit.sensor_noise, weights**2, np.full(dead.shape, np.inf), where=~dead
            )
            weights = np.where(uneven[:, None], _weights(noise, live, problem.snapshots), weights)
            whitened = _whitened(statistics, weights)
            if update < _UPDATES - 1:
                fit = assess(problem, whitened, fit.points, None, weights)
        fit = search(problem, whitened, sources, weights)
        steps += fit.summary[:, ITERATIONS] * uneven

    own = np.einsum("bmm->bm", statistics.covariance).real
    relative = np.divide(1, weights**2, np.full(dead.shape, np.inf), where=~dead)
    fit.summary[:, COST] += problem.snapshots * np.log(np.where(dead, own + SILENT, relative)).sum(
        axis=1
    )
    fit.summary[:, COST] += thresholds(problem.chart, problem.snapshots, sources).imbalance
    fit.summary[:, ITERATIONS] = steps
    fit.extras["sensor_noise"] = noise = relative * fit.summary[:, NOISE, None]
    fit.summary[:, NOISE] = noise.mean(axis=1, where=~dead)
    freed = np.where(uneven, sensors - 1, dead.sum(axis=1))
    return fit, 2 * freed * np.maximum(fit.summary[:, DISPERSION] - 1, 0)


def _weights(noise: Floats, live: NDArray[np.int64], snapshots: float) -> Floats:
    """1/√noise, relative to the median, with differences that sampling could cause left out."""
    typical = np.take_along_axis(np.sort(noise, axis=1), (live[:, None] - 1) // 2, axis=1)
    excess = np.log(np.maximum(noise / typical, _QUIETEST))
    excess = np.where(excess > 0, excess, np.minimum(excess + 4 / snapshots, 0))
    return np.exp(-0.5 * excess * (1 - 1 / (1 + snapshots * excess**2)))


def _whitened(statistics: Statistics, weights: Floats) -> Statistics:
    return Statistics(
        statistics.covariance * weights[:, :, None] * weights[:, None, :], statistics.scale
    )

"""How many sources there are: the count whose likelihood, less what noise could gain, is highest.

Likelihoods, unlike eigenvalues, tell coherent sources apart.
"""

import numpy as np

from crossbearing.estimation import status
from crossbearing.estimation.assessment import COST, DISPERSION, STATUS, Fit
from crossbearing.estimation.batches import merge, select
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.sensors import robust_search
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.statistics import Statistics
from crossbearing.limits import MAX_COUNTED


def most_sources(problem: Problem) -> int:
    """The largest count that leaves the data some freedom to contradict it."""
    sensors, angles = problem.chart.sensors, problem.chart.region.angles
    rank = min(problem.snapshots, sensors)
    return max(
        1, min(sensors - 1, MAX_COUNTED, int((2 * rank * sensors - 1) / (2 * rank + angles)))
    )


def count_and_search(problem: Problem, statistics: Statistics) -> Fit:
    """Add sources while that pays, looking further ahead while what is left may not be white."""
    blocks, sensors = len(statistics.scale), problem.chart.sensors
    fit = robust_search(problem, statistics, 0)
    rows = np.flatnonzero(fit.summary[:, STATUS] != status.INVALID)
    parts, lowest = [(np.arange(blocks), fit)], fit.summary[:, COST].copy()
    counts, penalty = np.zeros(blocks), 0.0
    for sources in range(1, most_sources(problem) + 1):
        if len(rows) == 0:
            break
        fit = robust_search(problem, statistics.take(rows), sources)
        penalty += thresholds(problem.chart, problem.snapshots, sources).last_source
        better = fit.summary[:, COST] + penalty < lowest[rows]
        if better.any():
            lowest[rows[better]], counts[rows[better]] = (
                fit.summary[better, COST] + penalty,
                sources,
            )
            parts.append((rows[better], select(fit, better)))
        # Equally strong sources hide one another, so that the first few may each gain little.
        spare = sensors - sources
        white = (fit.summary[:, DISPERSION] - 1) * spare < 2 * np.sqrt(2)
        ahead = np.where(white & (problem.snapshots >= spare), 1, 4)
        rows = rows[sources - counts[rows] < ahead]
    return merge(parts, blocks)

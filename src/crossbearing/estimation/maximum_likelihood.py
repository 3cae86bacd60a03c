"""The methods `sml` and `dml`: the global search over the plane-wave likelihoods."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.baselines import Baselines
from crossbearing.arrays.grid import Grid
from crossbearing.arrays.region import Manifold, Region
from crossbearing.compiled.jit import Output, PerBlock
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.estimation.assessment import Fit, assess
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.statistics import Statistics
from crossbearing.likelihoods.plane_waves import PlaneWaves, beamform
from crossbearing.likelihoods.subspace import observe
from crossbearing.search.maximise import Effort, effort_for, maximise

Floats = NDArray[np.float64]


def search(
    problem: Problem,
    statistics: Statistics,
    sources: int,
    weights: Floats | None = None,
    quick: bool = False,
) -> Fit:
    """The most likely `sources` directions, with any `weights` already in the covariance.

    A `quick` search makes no restarts.
    """
    blocks, chart = len(statistics.scale), problem.chart
    points, steps = np.empty((blocks, sources, 3)), np.zeros(blocks, np.int64)
    if sources > 0:
        effort = effort_for(chart, problem.snapshots, sources)
        _search(
            blocks,
            chart.manifold,
            chart.region,
            chart.grid,
            *chart.baselines,  # Numba types plain arrays faster than a tuple of them
            statistics.covariance,
            problem.equal_weights if weights is None else weights,
            problem.snapshots,
            problem.method != "dml",
            effort._replace(restarts=0, restarts_in_doubt=0, restarts_when_clear=0)
            if quick
            else effort,
            problem.seed,
            points,
            steps,
        )
    return assess(problem, statistics, points, steps, weights)


@PerBlock
def _search(
    block: int,
    scratch: Scratch,
    manifold: Manifold,
    region: Region,
    grid: Grid,
    ends: NDArray[np.int64],
    of_pair: NDArray[np.int64],
    covariances: NDArray[np.complex128],
    weights: Floats,
    snapshots: float,
    stochastic: bool,
    effort: Effort,
    seed: int,
    points: Output[Floats],
    steps: Output[NDArray[np.int64]],
) -> None:
    seen = observe(manifold, covariances[block], weights[min(block, len(weights) - 1)], snapshots)
    if seen.power > 0.0:
        beam, scratch = reals(scratch, grid.towards.shape[1])
        beamform(seen, grid, Baselines(ends, of_pair), beam, scratch)
        model = PlaneWaves(seen, stochastic, beam)
        steps[block] = maximise(model, region, grid, effort, seed, points[block], scratch)

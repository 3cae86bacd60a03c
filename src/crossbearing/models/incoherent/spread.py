"""The best fit of a number of scattered sources.

Sources are added one at a time. Each count starts from the default estimator's directions and from
the fit before it; then every source in turn is taken out and put back elsewhere.
"""

import numpy as np

from crossbearing.dtypes import Floats, Integers
from crossbearing.inference import status
from crossbearing.inference.fit import Fit
from crossbearing.inference.path import Model, Solution, infer_model
from crossbearing.inference.problem import Data, Problem
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.rays import SHAPES, rays_for
from crossbearing.likelihoods.spread import WIDENING, beams_of
from crossbearing.manifold.region import LINE
from crossbearing.models.incoherent.ambiguity import ambiguity, readings_of
from crossbearing.models.incoherent.batch import Batch, prepare
from crossbearing.models.incoherent.search import Search
from crossbearing.models.incoherent.starts import added, from_plane_waves
from crossbearing.search.multistart import Incumbent, new_incumbent

_SWEEPS = 4  # of relocation; nearly all blocks stop gaining after two


def run_spread(problem: Problem, statistics: Statistics, _: Data, sources: int | None) -> Fit:
    search = _Clouds(prepare(problem, statistics))
    fields = dict.fromkeys(["spread_deg", "spread_std_deg"], np.array(np.nan))
    space, most = search.batch.signals.space, problem.priors.most
    return infer_model(Model(space, search.solve, statistics.power, 0, most, fields), sources)


class _Clouds(Search):
    def search(self, rows: Integers, sources: int) -> Incumbent:
        return _one_more(self.batch, rows, self.best(self.batch.origin[rows], sources - 1)[0])

    def gain(self, blocks: Integers, sources: int) -> Floats:
        """Two clouds of one shape can pass for one of the other."""
        batch, gain = self.batch, super().gain(blocks, sources)
        if sources == 1 or batch.problem.sources is not None or not (gain > self.needed).any():
            return gain
        (fit, rows), (fewer, before) = self.best(blocks, sources), self.best(blocks, sources - 1)
        (shape,) = set(SHAPES) - {batch.signals.shape}
        other = batch.blocks._replace(rays=rays_for(shape, batch.blocks.response))
        reshaped = batch._replace(blocks=other).finished(before, fewer.points[before])
        return np.minimum(gain, reshaped.costs[before] - fit.costs[rows])

    def solve(self, blocks: Integers, sources: int) -> Solution:
        region, (fit, rows) = self.batch.region, self.best(blocks, sources)
        doubt = ambiguity(region, fit, readings_of(self.batch, rows, fit), rows)
        found = super().solve(blocks, sources)
        points, variances = found.points, found.variances
        x, y = points[..., 0], points[..., 1]
        shift = doubt[0] ** 2 * (1 - x * x if region.kind == LINE else x * x + y * y)
        unbounded = np.isinf(variances[..., -1]) & (sources > 1)
        inseparable = ((shift > variances[..., 0]) | unbounded).any(axis=1) & (found.prospect > 0)
        variances[..., 0] += shift
        # Towards 0 the linearised error grows without limit, and the true one stops near the root.
        spread = region.beam * beams_of(points)
        square = np.sqrt(variances[..., -1]) * region.beam**2 * np.exp(points[..., WIDENING])
        error = square / np.maximum(2 * spread, np.sqrt(np.minimum(square, 1.0)))
        return found._replace(
            doubt=np.where(inseparable, status.UNRESOLVED, found.doubt),
            fields={
                "spread_deg": np.degrees(spread),
                "spread_std_deg": np.degrees(np.hypot(error, doubt[1])),
            },
        )


def _one_more(batch: Batch, rows: Integers, fewer: Incumbent) -> Incumbent:
    sources = fewer.points.shape[1] + 1
    incumbent = new_incumbent(len(fewer.costs), sources, batch.region)
    incumbent.steps[:] = fewer.steps
    batch.offer(incumbent, rows, from_plane_waves(batch, rows, sources))
    rows = rows[(incumbent.costs[rows] > batch.plausible[rows]) | (sources > 1)]
    if len(rows):
        batch.offer(incumbent, rows, added(batch, rows, fewer.points[rows]))
    for turn in range(_SWEEPS if sources > 1 else 0):
        before = incumbent.costs[rows]
        for k in range(sources):
            batch.offer(
                incumbent, rows, added(batch, rows, np.delete(incumbent.points[rows], k, axis=1))
            )
        batch.offer(incumbent, rows, incumbent.points[rows, None], 1.0, turn)
        rows = rows[incumbent.costs[rows] < before]
        if len(rows) == 0:
            break
    return incumbent

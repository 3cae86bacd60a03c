"""The best fit of a number of scattered sources.

Sources are added one at a time. Each count starts from the default estimator's directions and from
the fit before it; then every source in turn is taken out and put back elsewhere.
"""

import numpy as np

from crossbearing.bounds.covariance import linearise
from crossbearing.dtypes import Complexes, Floats, Integers, Truths
from crossbearing.inference import status
from crossbearing.inference.covariance_errors import Weighed, weigh
from crossbearing.inference.fit import Fit
from crossbearing.inference.path import Model, Solution, infer_model
from crossbearing.inference.problem import Data, Problem
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.rays import SHAPES, rays_for
from crossbearing.likelihoods.spread import STRENGTH, WIDENING, beams_of, linearised
from crossbearing.manifold.region import LINE, freedom
from crossbearing.models.spread.ambiguity import ambiguity, readings_of
from crossbearing.models.spread.batch import Batch, prepare
from crossbearing.models.spread.starts import added, from_plane_waves
from crossbearing.search.multistart import Incumbent, new_incumbent

_SWEEPS = 4  # of relocation; nearly all blocks stop gaining after two
_FOR_THE_SPREAD = 1.0  # nats that noise gains from one more parameter, as in Akaike's criterion
_STEPS, _SETTLED = 6, 0.1  # of the fit that allows for the array's errors, and its last gain


def run_spread(problem: Problem, statistics: Statistics, _: Data, sources: int | None) -> Fit:
    search = _Search(prepare(problem, statistics))
    fields = dict.fromkeys(["spread_deg", "spread_std_deg"], np.array(np.nan))
    space, most = search.batch.signals.space, problem.priors.most
    return infer_model(Model(space, search.solve, statistics.power, 0, most, fields), sources)


class _Search:
    """The best fit of each count so far, in every row of a batch."""

    def __init__(self, batch: Batch) -> None:
        blocks, live = batch.blocks, np.maximum(batch.blocks.live.sum(axis=1), 1)
        power = np.einsum("bmm->b", np.linalg.solve(blocks.noise, blocks.covariances)).real / live
        self.batch, self.fits = batch, [new_incumbent(len(live), 0, batch.region)]
        volume = np.linalg.slogdet(blocks.noise)[1]
        self.fits[0].costs[:] = blocks.snapshots * (live * np.log(power) + volume)
        self.needed = batch.problem.priors.needed[1, 1] + _FOR_THE_SPREAD
        self.residuals: dict[int, Floats] = {}  # `Weighed.cost` of each count, by block

    def best_rows(self, blocks: Integers, sources: int) -> Integers:
        """Other noise than the plain must gain as much as a source, for which it could pass."""
        origin, costs = self.batch.origin, self.fits[sources].costs
        rows, other = np.arange(origin.max() + 1), np.arange(origin.max() + 1, len(origin))
        other = other[costs[other] + self.needed < costs[origin[other]]]
        rows[origin[other]] = other
        return rows[blocks]

    def weighed(self, blocks: Integers, sources: int) -> tuple[Floats, Weighed]:
        rows = self.best_rows(blocks, sources)
        points = self.fits[sources].points[rows]
        errors = _allow_for_errors(self.batch, rows, points)
        self.residuals[sources] = np.zeros(len(self.batch.origin))
        self.residuals[sources][blocks] = errors.cost
        return points, errors

    def gain(self, blocks: Integers, sources: int, sure: Truths) -> Floats:
        """What the last source gains, and neither the array's errors nor the other shape could.

        The errors need not be tried where the source's power is `sure` in spite of them.
        """
        batch, fewer = self.batch, self.fits[sources - 1]
        cost, before = (
            self.fits[sources].costs[self.best_rows(blocks, sources)],
            self.best_rows(blocks, sources - 1),
        )
        gain = fewer.costs[before] - cost
        if sources > 1 and (~sure & (gain > self.needed)).any():
            if sources - 1 not in self.residuals:
                self.weighed(blocks, sources - 1)
            left = (self.residuals[sources - 1] - self.residuals[sources])[blocks]
            gain = np.where(sure, gain, np.minimum(gain, left))
        if sources > 1 and batch.problem.sources is None and (gain > self.needed).any():
            (shape,) = set(SHAPES) - {batch.signals.shape}
            other = batch.blocks._replace(rays=rays_for(shape, batch.blocks.response))
            reshaped = batch._replace(blocks=other).finished(before, fewer.points[before])
            gain = np.minimum(gain, reshaped.costs[before] - cost)
        return gain

    def solve(self, blocks: Integers, sources: int) -> Solution:
        while len(self.fits) <= sources:
            wanted = np.zeros(len(self.batch.origin), bool)
            wanted[blocks] = True
            self.fits.append(
                _one_more(self.batch, np.flatnonzero(wanted[self.batch.origin]), self.fits[-1])
            )
        batch, fit, rows = self.batch, self.fits[sources], self.best_rows(blocks, sources)
        doubt = ambiguity(batch.region, fit, readings_of(batch, rows, fit), rows)
        points, errors = self.weighed(blocks, sources)
        # The source whose power is least sure answers for the last gain, and the others for all.
        whole = (self.fits[0].costs[rows] - fit.costs[rows]) / (self.needed * (sources + 1) / 2)
        significance = np.repeat(whole[:, None], sources, axis=1)
        unsure = errors.variances.reshape(len(rows), sources, -1)[..., batch.region.angles]
        # The errors' own tail is exponential, so Wald's test needs twice the usual deviations.
        sure = (unsure.max(axis=1) * 8 * self.needed < 1) & (batch.problem.sources is not None)
        gain = self.gain(blocks, sources, sure)
        significance[np.arange(len(rows)), unsure.argmax(axis=1)] = gain / self.needed
        return _solution(batch, rows, points, errors, doubt, significance, fit.steps[rows])


def _solution(
    batch: Batch,
    rows: Integers,
    points: Floats,
    errors: Weighed,
    doubt: Floats,
    significance: Floats,
    steps: Integers,
) -> Solution:
    """`doubt` is from `ambiguity`."""
    problem, region, sources = batch.problem, batch.region, points.shape[1]
    variances, clear = (
        errors.variances.reshape(len(rows), sources, -1),
        significance.min(axis=1) > 1,
    )
    x, y = points[..., 0], points[..., 1]
    shift = doubt[0] ** 2 * (1 - x * x if region.kind == LINE else x * x + y * y)
    unbounded = np.isinf(variances[..., -1]) & (sources > 1)
    inseparable = ((shift > variances[..., 0]) | unbounded).any(axis=1) & clear
    variances[..., 0] += shift
    # Towards 0 the linearised error grows without limit, and the true one stops near the root.
    spread = region.beam * beams_of(points)
    square = np.sqrt(variances[..., -1]) * region.beam**2 * np.exp(points[..., WIDENING])
    error = np.hypot(square / np.maximum(2 * spread, np.sqrt(np.minimum(square, 1.0))), doubt[1])
    if not problem.snapshots_known:
        variances[:], error[:], significance[:] = np.nan, np.nan, np.inf

    strength, noise = np.exp(points[..., STRENGTH]), errors.noise * batch.statistics.scale[rows]
    live, shares = batch.blocks.live[rows] > 0, batch.blocks.noise[rows].diagonal(0, 1, 2).real
    return Solution(
        points,
        variances[..., : region.angles],
        significance,
        strength * noise[:, None],
        noise,
        1 - 1 / (1 + strength.sum(axis=1)),
        np.sqrt(errors.square),
        steps,
        np.where(inseparable, status.UNRESOLVED, errors.poor * status.POOR_FIT),
        1.0 * clear,
        {"spread_deg": np.degrees(spread), "spread_std_deg": np.degrees(error)},
        np.where(live, shares, np.inf),
    )


def _allow_for_errors(batch: Batch, rows: Integers, points: Floats) -> Weighed:
    """Move the `points` from the exact likelihood's maximum to the best fit under (M10)."""
    blocks, region, steps = batch.blocks, batch.region, None
    data: tuple[Complexes, Floats] = blocks.covariances[rows], blocks.live[rows]
    longest = np.tile([*[region.beam] * region.angles, *region.extra[:, 2]], points.shape[1])
    room = np.full((*points.shape[:2], freedom(region)), np.inf)
    for _ in range(_STEPS):
        changes = linearised(blocks, rows, points, steps)
        model = linearise(blocks.noise[rows], changes[:, :, region.angles].sum(axis=1), changes)
        room[..., region.angles :] = points[..., 3:] - region.extra[:, 0]
        limits = longest, room.reshape(len(rows), -1)
        errors = weigh(model, *data, blocks.snapshots, batch.problem.priors, *limits)
        moving = (errors.gains > _SETTLED) & ~errors.poor
        if not moving.any():
            break
        steps = errors.steps * moving[:, None]
    return errors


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

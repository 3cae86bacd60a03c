"""What the fits of spread and of uncorrelated sources share: noise, array errors and gains."""

import numpy as np

from crossbearing.bounds.covariance import linearise
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.inference import status
from crossbearing.inference.covariance_errors import Weighed, weigh
from crossbearing.inference.path import Solution
from crossbearing.likelihoods.spread import STRENGTH, linearised
from crossbearing.manifold.region import freedom
from crossbearing.models.incoherent.batch import Batch
from crossbearing.search.multistart import Incumbent, new_incumbent

_STEPS, _SETTLED = 6, 0.1  # of the fit that allows for the array's errors, and its last gain


class Search:
    """The best fit of each count so far, in every row of a batch."""

    def __init__(self, batch: Batch) -> None:
        blocks, live = batch.blocks, np.maximum(batch.blocks.live.sum(axis=1), 1)
        power = np.einsum("bmm->b", np.linalg.solve(blocks.noise, blocks.covariances)).real / live
        self.batch, self.fits = batch, {0: new_incumbent(len(live), 0, batch.region)}
        volume = np.linalg.slogdet(blocks.noise)[1]
        self.fits[0].costs[:] = blocks.snapshots * (live * np.log(power) + volume)
        # Noise gains a nat from each further parameter, as in Akaike's criterion.
        self.needed = batch.problem.priors.needed[1, 1] + len(batch.region.extra) - 1
        self.residuals: dict[int, Floats] = {}  # `Weighed.cost` of each count, by block

    def search(self, rows: Integers, sources: int) -> Incumbent:
        """The likeliest fit of so many sources."""
        raise NotImplementedError

    def best(self, blocks: Integers, sources: int) -> tuple[Incumbent, Integers]:
        """The fit, and each block's row in it.

        Other noise than the plain must gain as much as a source, for which it could pass.
        """
        origin = self.batch.origin
        rows, other = np.arange(origin.max() + 1), np.arange(origin.max() + 1, len(origin))
        if sources not in self.fits:
            wanted = np.zeros(len(rows), bool)
            wanted[blocks] = True
            self.fits[sources] = self.search(np.flatnonzero(wanted[origin]), sources)
        costs = self.fits[sources].costs
        other = other[costs[other] + self.needed < costs[origin[other]]]
        rows[origin[other]] = other
        return self.fits[sources], rows[blocks]

    def weighed(self, blocks: Integers, sources: int) -> tuple[Floats, Weighed]:
        fit, rows = self.best(blocks, sources)
        points = fit.points[rows]
        errors = _allow_for_errors(self.batch, rows, points)
        self.residuals[sources] = np.zeros(len(self.batch.origin))
        self.residuals[sources][blocks] = errors.cost
        return points, errors

    def gain(self, blocks: Integers, sources: int) -> Floats:
        """What the last source gains, and the array's errors could not."""
        (fit, rows), (fewer, before) = self.best(blocks, sources), self.best(blocks, sources - 1)
        gain = fewer.costs[before] - fit.costs[rows]
        if sources > 1 and (gain > self.needed).any():
            if sources - 1 not in self.residuals:
                self.weighed(blocks, sources - 1)
            gain = np.minimum(gain, (self.residuals[sources - 1] - self.residuals[sources])[blocks])
        return gain

    def solve(self, blocks: Integers, sources: int) -> Solution:
        """Its `variances` still have a column for each parameter."""
        batch, problem, (fit, rows) = self.batch, self.batch.problem, self.best(blocks, sources)
        points, errors = self.weighed(blocks, sources)
        variances = errors.variances.reshape(len(rows), sources, -1)

        # The source whose power is least sure answers for the last gain, and the others for all.
        # The errors' own tail is exponential, so Wald's test needs twice the usual deviations.
        whole = (self.fits[0].costs[rows] - fit.costs[rows]) / (self.needed * (sources + 1) / 2)
        significance, unsure = (
            whole[:, None].repeat(sources, 1),
            variances[..., batch.region.angles],
        )
        sure = (unsure.max(axis=1) * 8 * self.needed < 1) & (problem.sources is not None)
        if not sure.all():
            last = np.where(sure, whole, self.gain(blocks, sources) / self.needed)
            significance[np.arange(len(rows)), unsure.argmax(axis=1)] = last
        clear = significance.min(axis=1) > 1
        if problem.sources is None:
            significance[~clear] = 0
        if not problem.snapshots_known:
            variances[:], significance[:] = np.nan, np.inf

        strength, noise = np.exp(points[..., STRENGTH]), errors.noise * batch.statistics.scale[rows]
        live, shares = batch.blocks.live[rows] > 0, batch.blocks.noise[rows].diagonal(0, 1, 2).real
        return Solution(
            points,
            variances,
            significance,
            strength * noise[:, None],
            noise,
            1 - 1 / (1 + strength.sum(axis=1)),
            np.sqrt(errors.square),
            fit.steps[rows],
            errors.poor * status.POOR_FIT,
            1.0 * clear,
            {},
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

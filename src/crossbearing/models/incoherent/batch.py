"""A batch of blocks, prepared for the likelihood of independent sources, and attempts on it."""

from typing import Any, NamedTuple

import numpy as np

from crossbearing.arrays.coarray import CoArray, coarray_of, every_pair
from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch
from crossbearing.dtypes import Floats, Integers
from crossbearing.inference.block import infer_noise
from crossbearing.inference.priors import SIGNIFICANT
from crossbearing.inference.problem import Problem, Scattering
from crossbearing.inference.statistics import Statistics
from crossbearing.likelihoods.rays import rays_for
from crossbearing.likelihoods.spread import STRONGEST, Blocks, NoRays, Scattered, with_spread
from crossbearing.manifold.region import Region
from crossbearing.search.multistart import Attempt, Incumbent, attempt, improve, new_incumbent


class Batch(NamedTuple):
    """A row for each block in plain noise, and then one for each in which the default saw other.

    To point sources, a cloud can look like correlated noise. So each such block is fitted in both.
    """

    problem: Problem
    signals: Scattering
    statistics: Statistics
    origin: Integers  # each row's block
    blocks: Blocks
    floor: Floats  # the mean of each block's smaller eigenvalues
    plausible: Floats  # the most that a right fit of it costs

    @property
    def region(self) -> Region:
        return self.blocks.region

    def offer(
        self,
        incumbent: Incumbent,
        rows: Integers,
        starts: Floats,
        width: float = 0.0,
        turn: int = 0,
    ) -> None:
        """Improve `incumbent` from `starts`, ``(rows, starts, sources, coordinates)``."""
        plan = attempt(rows, starts, width, self.problem.seed + turn)
        _improve(len(rows), self.blocks, plan, incumbent)

    def finished(self, rows: Integers, start: Floats) -> Incumbent:
        """The bottom of the valley that each row's one `start` lies in."""
        incumbent = new_incumbent(len(self.floor), start.shape[1], self.region)
        self.offer(incumbent, rows, start[:, None])
        return incumbent


def coarray_in(space: SearchSpace) -> CoArray:
    """In a table, every pair of sensors has a correlation of its own."""
    return coarray_of(space.response.positions) if space.is_plane else every_pair(space.sensors)


def prepare(problem: Problem, statistics: Statistics) -> Batch:
    signals = problem.signals
    assert isinstance(signals, Scattering)
    response, sensors = signals.space.response, signals.space.sensors
    region, plain = with_spread(signals.space.region), np.eye(sensors)
    rays = NoRays() if signals.shape is None else rays_for(signals.shape, response)
    whitener = infer_noise(problem, statistics)
    live: Floats = np.sign(abs(whitener).sum(axis=1))
    origin = np.arange(len(live))
    if len(problem.priors.noise_covariance) == 0:
        (other,) = np.nonzero((whitener != plain * live[:, None]).any(axis=(1, 2)))
        whitener = np.concatenate([plain * live[:, None], whitener[other]])
        origin = np.append(origin, other)
        statistics, live = statistics.take(origin), live[origin]
    noise: Any = np.linalg.inv(whitener.mT.conj() @ whitener + (1 - live)[:, None] * plain)
    values = np.linalg.eigvalsh(whitener @ statistics.covariance @ whitener.mT.conj())
    loading = 1 / STRONGEST - np.minimum(values[:, :1], 0)
    covariances = (
        statistics.covariance * live[:, None] * live[..., None] + loading[..., None] * noise
    )
    region = region._replace(extra=region.extra[: 1 if signals.shape is None else 2])
    coarray = coarray_in(signals.space)
    blocks = Blocks(response, coarray, region, rays, problem.snapshots, live, noise, covariances)
    floor = (values + loading)[:, : sensors // 2].mean(axis=1)
    # Twice the cost beyond that of the sample covariance itself is χ², in under M² degrees.
    exact = problem.snapshots * np.linalg.slogdet(covariances)[1]
    plausible = exact + (sensors**2 + SIGNIFICANT * np.sqrt(2) * sensors) / 2
    return Batch(problem, signals, statistics, origin, blocks, floor, plausible)


@PerBlock
def _improve(
    index: int, scratch: Scratch, blocks: Blocks, plan: Attempt, incumbent: Incumbent
) -> None:
    improve(Scattered(blocks, plan.rows[index]), blocks.region, plan, index, incumbent, scratch)

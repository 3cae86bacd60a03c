"""A search of the constellation likelihood in progress, and the attempts that advance it."""

from typing import NamedTuple

import numpy as np

from crossbearing.bounds.observed import variances_at
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.dtypes import Floats, Integers
from crossbearing.inference.problem import Modulation, Problem
from crossbearing.likelihoods.constellation import detect
from crossbearing.likelihoods.symbols import AMPLITUDE, Blocks, Symbols
from crossbearing.manifold.region import Region, put
from crossbearing.models.constellation.carriers import line_order
from crossbearing.search.multistart import Attempt, Incumbent, attempt, improve, new_incumbent

FIRST_STAGE = 400  # snapshots
QUIETEST = 1e-10  # noise power, of the data's; below it rounding error would rival the noise


class Findings(NamedTuple):
    """About each block's incumbent."""

    left: Floats  # the expected ‖y - μ‖² of a snapshot
    decisions: Integers  # (blocks, snapshots): rows of the combinations
    usage: Floats  # (blocks, combinations)
    variances: Floats  # (blocks, parameters)


class Search:
    def __init__(self, problem: Problem, signals: Modulation, blocks: Blocks) -> None:
        self.problem, self.signals, self.blocks = problem, signals, blocks
        self.order = line_order(signals.points)
        count, self.sources = blocks.gains.shape
        self.rows, self.live = np.arange(count), (blocks.whiteners.weights > 0).sum(axis=1)
        self.incumbent = new_incumbent(count, self.sources, self.region)
        parameters = self.sources * (self.region.angles + len(self.region.extra))
        self.findings = Findings(
            np.full(count, np.nan),
            np.zeros((count, int(problem.snapshots)), np.int64),
            np.zeros((count, len(blocks.combinations))),
            np.full((count, parameters), np.inf),
        )

    @property
    def region(self) -> Region:
        """With the further coordinates. A known gain is held by bounds that meet."""
        free, turn = self.signals.gains is None, 1 / self.order
        extra = [[-30.0 * free, 3.0 * free, 0.3], [-1e3 * free, 1e3 * free, 0.2 * turn]]
        extra += [[-0.5 * turn, 0.5 * turn, 0.4 * turn / self.blocks.length]] * self.signals.drifts
        return self.problem.space.region._replace(extra=np.array(extra))

    @property
    def variances(self) -> Floats:
        """``(blocks, sources, parameters)``: the angles, then the further coordinates."""
        return self.findings.variances.reshape(len(self.rows), self.sources, -1)

    @property
    def full_cost(self) -> Floats:
        """With the noise power's part, as the Gaussian-signal cost counts it."""
        samples = self.blocks.length * self.live
        return self.incumbent.costs + samples * (np.log(self.blocks.noise) - 1)

    def offer(self, rows: Integers, starts: Floats, width: float = 0.0, turn: int = 0) -> None:
        """Improve the incumbent from `starts`, ``(rows, starts, sources, coordinates)``."""
        plan = attempt(rows, starts, width, self.problem.seed + turn)
        _improve(len(rows), self.blocks, self.region, plan, self.incumbent, self.findings)

    def refit(self, rows: Integers) -> None:
        """Follow the incumbent after the blocks' length or noise power has changed."""
        self.incumbent.costs[rows] = np.inf
        self.offer(rows, self.incumbent.points[rows, None])

    def rng(self, *purpose: int) -> np.random.Generator:
        """A stream that does not depend on what other blocks of the batch have needed."""
        return np.random.default_rng([self.problem.seed, *purpose])

    def by_strength(self, rows: Integers) -> Floats:
        """The incumbents' sources from the weakest up, with any known gain in their AMPLITUDE."""
        sources = self.incumbent.points[rows]
        sources[..., AMPLITUDE] += np.log(abs(self.blocks.gains[rows]))
        return np.take_along_axis(sources, np.argsort(sources[..., AMPLITUDE])[..., None], axis=1)


@PerBlock
def _improve(
    index: int,
    scratch: Scratch,
    blocks: Blocks,
    region: Region,
    plan: Attempt,
    incumbent: Incumbent,
    findings: Findings,
) -> None:
    block = plan.rows[index]
    model, decisions = Symbols(blocks, block), findings.decisions[block]
    best, scratch = real_lanes(scratch, incumbent.points[block].shape)
    if improve(model, region, plan, index, incumbent, scratch):
        put(incumbent.points[block], best)
        findings.left[block] = detect(model, best, decisions, findings.usage[block], scratch)
        variances_at(model, region, best, findings.variances[block], scratch)

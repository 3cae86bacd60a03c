"""The paper's three estimators: CE-ML (Table I), CE-PPML (Table II) and IQML."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.classical.iqml import iqml
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.random import restart
from crossbearing.compiled.scratch import Scratch, complexes, integers, real_lanes, reals
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.inference.block import infer_at
from crossbearing.inference.fit import Fit
from crossbearing.inference.problem import Data, Problem
from crossbearing.inference.statistics import Statistics, as_complex
from crossbearing.likelihoods.known_gain import KnownGain
from crossbearing.likelihoods.polynomial import Polynomial, square_root
from crossbearing.likelihoods.protocol import Model
from crossbearing.models.lines import as_points, refuse_sector, uniform_line
from crossbearing.search.cross_entropy import CrossEntropy, cross_entropy, order_statistic
from crossbearing.search.families import Truncated


def run_iqml(problem: Problem, statistics: Statistics, _: Data, sources: int) -> Fit:
    refuse_sector(problem.space, "iqml")
    order, spacing = uniform_line(problem.space, "iqml")
    blocks, settings = len(statistics.scale), problem.search
    turns, progress = np.zeros((blocks, sources)), np.zeros(blocks, np.int64)
    iqml(
        blocks,
        statistics.covariance,
        order,
        problem.snapshots,
        settings.tolerance,
        settings.max_iterations,
        turns,
        progress,
    )
    return infer_at(problem, statistics, as_points(turns / spacing), progress)


def run_ce_ppml(problem: Problem, statistics: Statistics, _: Data, sources: int) -> Fit:
    order, spacing = uniform_line(problem.space, "ce-ppml")
    blocks = len(statistics.scale)
    inputs = statistics.covariance, statistics.scale, order, problem.snapshots
    state = _State.blank(problem, blocks, sources, 0)
    _ce_ppml(blocks, *inputs, _plan(problem, spacing), *state)
    fit = infer_at(problem, statistics, as_points(state.mean[..., 0]), state.progress)
    fit.extras.update({"history": state.history} if problem.history else {})
    return fit


def run_ce_ml(problem: Problem, statistics: Statistics, data: Data, sources: int) -> Fit:
    assert data is not None
    order, spacing = uniform_line(problem.space, "ce-ml")
    if order[0] > order[-1]:  # the gain is known at the end that the channels start from
        order, spacing = order[::-1].copy(), -spacing
    blocks, sensors, snapshots = data.shape
    state, noise = _State.blank(problem, blocks, sources, snapshots), np.zeros(blocks)
    _ce_ml(
        blocks, as_complex(data), statistics.scale, order, _plan(problem, spacing), *state, noise
    )
    sines, symbols = state.mean[..., 0], np.where(state.probability > 0.5, 1.0, -1.0)
    offsets = spacing * np.arange(sensors, dtype=np.float64)
    variances = noise[:, None] * _known_symbol_bound(offsets, sines, symbols)
    fit = infer_at(problem, statistics, as_points(sines), state.progress, variances)
    symbols = np.take_along_axis(symbols, fit.sources["origin"][..., None], axis=1)
    symbols[statistics.scale == 0] = np.nan
    fit.extras.update({"history": state.history} if problem.history else {}, symbols=symbols)
    return fit


def _known_symbol_bound(offsets: Floats, sines: Floats, symbols: Floats) -> Floats:
    """Bound (21) for several sources, in noise of unit power."""
    rates = 2 * np.pi * offsets[:, None]
    slopes = rates * np.exp(1j * rates * sines[:, None])
    information = 2 * (slopes.mT.conj() @ slopes).real * (symbols @ symbols.mT)
    return np.einsum("bkk->bk", np.linalg.inv(information * (1 + 1e-12 * np.eye(sines.shape[1]))))


class _Plan(NamedTuple):
    settings: CrossEntropy
    seed: int
    spacing: float
    low: float  # the ends of (16)
    high: float


def _plan(problem: Problem, spacing: float) -> _Plan:
    """A wide spacing repeats the likelihood, so only the copy nearest broadside is searched."""
    region = problem.space.region
    width = min(region.high - region.low, 1 / abs(spacing))
    low = max(region.low, min(-width / 2, region.high - width))
    return _Plan(problem.search, problem.seed, spacing, low, low + width)


class _State(NamedTuple):
    """Where each block's search ended."""

    mean: Floats  # μ
    probability: Floats  # p
    history: Floats
    progress: Integers  # iterations, negated at the limit

    @staticmethod
    def blank(problem: Problem, blocks: int, sources: int, symbols: int) -> "_State":
        rows = problem.search.max_iterations * problem.history
        return _State(
            np.zeros((blocks, sources, 1)),
            np.zeros((blocks, sources, symbols)),
            np.full((blocks, rows, 1 + 2 * sources), np.nan),
            np.zeros(blocks, np.int64),
        )


@kernel
def _iterate(
    model: Model, plan: _Plan, mean: Floats, probability: Floats, history: Floats, scratch: Scratch
) -> tuple[int, float]:
    """Step 1 of both tables, then the loop. Returns the progress and the last best cost."""
    settings, low, high = plan.settings, plan.low, plan.high
    sources, symbols = probability.shape
    variance, scratch = reals(scratch, (sources, 1))
    stream, scratch = integers(scratch, 1)
    costs, scratch = real_lanes(scratch, (settings.samples + WIDTH - 1) // WIDTH)
    samples, scratch = real_lanes(scratch, (len(costs), sources, 1 + symbols))
    for k in range(sources):
        mean[k, 0], variance[k, 0] = (low + high) / 2, ((high - low) / 2) ** 2
        for n in range(symbols):
            probability[k, n] = 0.5
    restart(stream, plan.seed)
    family = Truncated(mean, variance, probability, low, high)
    iterations, converged = cross_entropy(
        model, family, settings, stream, samples, costs, history, scratch
    )
    return iterations if converged else -iterations, order_statistic(costs, 1)


@PerBlock
def _ce_ppml(
    block: int,
    scratch: Scratch,
    covariances: Complexes,
    power: Floats,
    order: Integers,
    snapshots: float,
    plan: _Plan,
    mean: Output[Floats],
    probability: Floats,
    history: Output[Floats],
    progress: Output[Integers],
) -> None:
    if power[block] > 0.0:
        root, scratch = complexes(scratch, (len(order), len(order)))
        unit = square_root(covariances[block], order, snapshots, root) * power[block]
        model = Polynomial(root, plan.spacing)
        progress[block] = _iterate(
            model, plan, mean[block], probability[block], history[block], scratch
        )[0]
        for iteration in range(history.shape[1]):
            history[block, iteration, 0] *= unit


@PerBlock
def _ce_ml(
    block: int,
    scratch: Scratch,
    data: NDArray[Any],
    power: Floats,
    order: Integers,
    plan: _Plan,
    mean: Output[Floats],
    probability: Output[Floats],
    history: Output[Floats],
    progress: Output[Integers],
    noise: Output[Floats],
) -> None:
    if power[block] > 0.0:
        _, sensors, snapshots = data.shape
        ordered, scratch = complexes(scratch, (sensors, snapshots))
        for m in range(sensors):
            for n in range(snapshots):
                ordered[m, n] = data[block, order[m], n]
        model = KnownGain(ordered, power[block] * sensors * snapshots, plan.spacing)
        progress[block], left = _iterate(
            model, plan, mean[block], probability[block], history[block], scratch
        )
        noise[block] = max(left, 0.0) / (sensors * snapshots)

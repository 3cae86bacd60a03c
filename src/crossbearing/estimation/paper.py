"""The paper's three estimators: CE-ML (Table I), CE-PPML (Table II) and IQML."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.classical.iqml import iqml
from crossbearing.compiled.jit import PerBlock, kernel
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.random import restart
from crossbearing.compiled.scratch import Scratch, complexes, integers, real_lanes, reals
from crossbearing.estimation.angles import ORIGIN
from crossbearing.estimation.assessment import Fit, assess
from crossbearing.estimation.lines import as_points, in_order, refuse_sector, uniform_line
from crossbearing.estimation.problem import Data, Problem
from crossbearing.estimation.statistics import Statistics
from crossbearing.likelihoods.known_gain import KnownGain
from crossbearing.likelihoods.polynomial import Polynomial, square_root
from crossbearing.likelihoods.protocol import Model
from crossbearing.search.cross_entropy import CrossEntropy, cross_entropy
from crossbearing.search.families import Truncated

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.int64]


def run_iqml(problem: Problem, statistics: Statistics, _: Data, sources: int) -> Fit:
    refuse_sector(problem.chart, "iqml")
    order, spacing = uniform_line(problem.chart, "iqml")
    blocks, settings = len(statistics.scale), problem.search
    turns, progress = np.zeros((blocks, sources)), np.zeros(blocks, np.int64)
    covariance = in_order(statistics.covariance, order)
    iqml(
        blocks,
        covariance,
        problem.snapshots,
        settings.tolerance,
        settings.max_iterations,
        turns,
        progress,
    )
    return assess(problem, statistics, as_points(turns / spacing), progress)


def run_ce_ppml(problem: Problem, statistics: Statistics, _: Data, sources: int) -> Fit:
    order, spacing = uniform_line(problem.chart, "ce-ppml")
    inputs = in_order(statistics.covariance, order), problem.snapshots
    sines, _, progress, extras = _tabulate(
        _ce_ppml, inputs, problem, statistics, spacing, sources, 0
    )
    return assess(problem, statistics, as_points(sines), progress)._replace(extras=extras)


def run_ce_ml(problem: Problem, statistics: Statistics, data: Data, sources: int) -> Fit:
    assert data is not None
    order, spacing = uniform_line(problem.chart, "ce-ml")
    # The gain is known at the end of the line that the channels start from.
    sense = 1 if order[0] < order[-1] else -1
    data = np.ascontiguousarray(data[:, order[::sense]], np.complex128)
    spacing *= sense
    sines, probability, progress, extras = _tabulate(
        _ce_ml, (data, statistics.scale), problem, statistics, spacing, sources, data.shape[-1]
    )
    symbols = np.where(probability > 0.5, 1.0, -1.0)
    variances = _known_symbol_variances(data, spacing, sines, symbols, statistics.scale > 0)
    fit = assess(problem, statistics, as_points(sines), progress, variances=variances)
    symbols = np.take_along_axis(symbols, fit.table[:, ORIGIN, :, None].astype(np.intp), axis=1)
    symbols[statistics.scale == 0] = np.nan
    return fit._replace(extras={**extras, "symbols": symbols})


def _known_symbol_variances(
    data: Complexes, spacing: float, sines: Floats, symbols: Floats, usable: NDArray[np.bool_]
) -> Floats:
    """Bound (21) for several sources, at the noise power that the fit leaves."""
    rates = 2 * np.pi * spacing * np.arange(data.shape[1])[:, None]
    steering = np.exp(1j * rates * sines[:, None])
    noise = np.mean(
        abs(np.where(usable[:, None, None], data, 0) - steering @ symbols) ** 2, axis=(1, 2)
    )
    information = (
        2 * ((rates * steering).mT.conj() @ (rates * steering)).real * (symbols @ symbols.mT)
    )
    information *= 1 + 1e-12 * np.eye(sines.shape[1])
    return noise[:, None] * np.einsum("bkk->bk", np.linalg.inv(information))


def _tabulate(
    table: PerBlock,
    inputs: tuple,
    problem: Problem,
    statistics: Statistics,
    spacing: float,
    sources: int,
    symbols: int,
) -> tuple[Floats, Floats, Integers, dict[str, Floats]]:
    """Run one of the paper's tables on every block: sin θ, P(symbol = 1), iterations, history."""
    blocks, settings, region = len(statistics.scale), problem.search, problem.chart.region
    # A wide spacing repeats the likelihood; search the copy nearest broadside.
    width = min(region.high - region.low, 1 / abs(spacing))
    low = max(region.low, min(-width / 2, region.high - width))
    mean, probability = np.zeros((blocks, sources, 1)), np.full((blocks, sources, symbols), 0.5)
    history = np.full((blocks, settings.max_iterations * problem.history, 1 + 2 * sources), np.nan)
    progress = np.zeros(blocks, np.int64)
    table(
        blocks,
        *inputs,
        spacing,
        (settings, problem.seed, low, low + width),
        mean,
        probability,
        history,
        progress,
    )
    if table is _ce_ppml:
        history[..., 0] *= statistics.scale[:, None]
    return mean[..., 0], probability, progress, {"history": history} if problem.history else {}


Plan = tuple[CrossEntropy, int, float, float]  # settings, seed, and the ends of (16)


@kernel
def _iterate(
    model: Model, plan: Plan, mean: Floats, probability: Floats, history: Floats, scratch: Scratch
) -> int:
    """Step 1 of both tables, then the loop. Returns the iterations, negated at the limit."""
    settings, seed, low, high = plan
    sources, symbols = probability.shape
    variance, scratch = reals(scratch, (sources, 1))
    stream, scratch = integers(scratch, 1)
    costs, scratch = real_lanes(scratch, math.ceil(settings.samples / WIDTH))
    samples, scratch = real_lanes(scratch, (len(costs), sources, 1 + symbols))
    for k in range(sources):
        mean[k, 0], variance[k, 0] = (low + high) / 2, ((high - low) / 2) ** 2
        for n in range(symbols):
            probability[k, n] = 0.5
    restart(stream, seed)
    family = Truncated(mean, variance, probability, low, high)
    iterations, converged = cross_entropy(
        model, family, settings, stream, samples, costs, history, scratch
    )
    return iterations if converged else -iterations


@PerBlock
def _ce_ppml(
    block: int,
    scratch: Scratch,
    covariances: Complexes,
    snapshots: float,
    spacing: float,
    plan: Plan,
    mean: Floats,
    probability: Floats,
    history: Floats,
    progress: Integers,
) -> None:
    root, scratch = complexes(scratch, covariances.shape[1:])
    unit = square_root(covariances[block], snapshots, root)
    if unit > 0.0:
        model = Polynomial(root, spacing)
        progress[block] = _iterate(
            model, plan, mean[block], probability[block], history[block], scratch
        )
        for iteration in range(history.shape[1]):
            history[block, iteration, 0] *= unit


@PerBlock
def _ce_ml(
    block: int,
    scratch: Scratch,
    data: Complexes,
    power: Floats,
    spacing: float,
    plan: Plan,
    mean: Floats,
    probability: Floats,
    history: Floats,
    progress: Integers,
) -> None:
    if power[block] > 0.0:
        model = KnownGain(data[block], power[block] * data[block].size, spacing)
        progress[block] = _iterate(
            model, plan, mean[block], probability[block], history[block], scratch
        )

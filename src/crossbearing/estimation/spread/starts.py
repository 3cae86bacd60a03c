"""Where to look for scattered sources. Starts are ``(rows, starts, sources, coordinates)``."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.bounds.spread import evaluate
from crossbearing.estimation import sequel
from crossbearing.estimation.inference.block import infer
from crossbearing.estimation.inference.explanation import STOCHASTIC
from crossbearing.estimation.spread.batch import Batch
from crossbearing.likelihoods.spread import STRENGTH, WIDENING, beams_of, widening

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_FIRST_WIDENINGS = widening(np.array([0, 0.3, 0.6, 1, 1.5, 2.2, 3.5, 6]))
_PEAKS = 3  # places tried for a new source, each as a point and one beam wide


def from_plane_waves(batch: Batch, rows: Integers, sources: int) -> Floats:
    """The likeliest plane waves, at several spreads."""
    statistics = batch.unweighted.take(rows)
    plain = infer(batch.problem, statistics, sources, STOCHASTIC)
    powers, noise = sequel.starting_powers(plain, statistics)
    noise = batch.floor[rows].clip(0.01 * noise, noise)  # it took the spread for noise
    starts = np.empty((len(rows), len(_FIRST_WIDENINGS), sources, WIDENING + 1))
    starts[..., :3] = plain.points[:, None]
    starts[..., STRENGTH] = np.log(powers / noise[:, None])[:, None]
    starts[..., WIDENING] = _FIRST_WIDENINGS[:, None]
    return starts


def added(batch: Batch, rows: Integers, held: Floats) -> Floats:
    """One source more than `held`: a new one where power is left over, or one split in two."""
    new, sources = _newcomers(batch, rows, held), held.shape[1]
    starts = np.empty((len(rows), sources + new.shape[1], sources + 1, WIDENING + 1))
    starts[:, :, :-1] = held[:, None]
    starts[:, sources:, -1] = new

    halves, k = held.copy(), np.arange(sources)
    halves[..., STRENGTH] -= math.log(2)
    halves[..., WIDENING] = widening(beams_of(held) / 2)
    apart = (0.87 * beams_of(held) + 0.1) * batch.region.beam
    starts[:, k, -1] = sequel.turned(batch.region, halves, apart)
    starts[:, k, k] = sequel.turned(batch.region, halves, -apart)
    return starts


def _newcomers(batch: Batch, rows: Integers, held: Floats) -> Floats:
    """Sources ``(rows, count, coordinates)`` at the peaks of what `held` leaves, and over it all.

    A point source's gain rises with r = aᴴ K⁻¹ R K⁻¹ a / (σ² aᴴ K⁻¹ a), at ρ = (r - 1) / aᴴ K⁻¹ a.
    """
    chart, model = batch.problem.chart, evaluate(batch.blocks, rows, held)
    roots = np.linalg.cholesky(batch.blocks.covariances[rows])
    filters = (model.whitener @ roots).mT.conj() @ model.whitener
    forms = np.stack([model.whitener, filters]) * batch.blocks.weights[rows, None]
    length, power = sequel.on_grid(chart, forms)
    ratio = power / (length * model.noise[:, None])
    strength = np.maximum(ratio - 1, 0.01) / length

    best = np.tile(sequel.highest(chart, ratio, _PEAKS), 2)
    new = np.empty((len(rows), best.shape[1], WIDENING + 1))
    new[..., :3] = chart.grid.towards.T[best]
    new[..., STRENGTH] = np.log(np.take_along_axis(strength, best, axis=1))
    new[..., WIDENING] = np.repeat(widening(np.array([0.0, 1.0])), _PEAKS)
    return np.concatenate([new, _blanket(batch, rows, power)], axis=1) if held.size == 0 else new


def _blanket(batch: Batch, rows: Integers, power: Floats) -> Floats:
    """Two sources with about the mean and variance of the beams' `power` over the grid.

    A cloud that is many beams wide has no peak at its centre.
    """
    towards = batch.problem.chart.grid.towards.T[: power.shape[1]]
    signal = np.maximum(power - power.min(axis=1, keepdims=True), 1e-30)
    shares = signal / signal.sum(axis=1, keepdims=True)
    centres = shares @ towards
    variance = shares @ np.sum(towards[:, :2] ** 2, axis=1) - np.sum(centres[:, :2] ** 2, axis=1)
    beams = np.sqrt(np.maximum(variance, 0)) / batch.region.beam
    new = np.empty((len(rows), 2, WIDENING + 1))
    new[..., :3] = centres[:, None]
    new[..., STRENGTH] = -np.log(batch.floor[rows, None]).clip(np.log(1e-3))
    new[..., WIDENING] = widening(beams[:, None] * [1.0, 1.25])
    return new

"""Where to look for independent sources. Starts are ``(rows, starts, sources, coordinates)``."""

import math

import numpy as np

from crossbearing.dtypes import Floats, Integers
from crossbearing.inference.block import infer
from crossbearing.inference.explanation import STOCHASTIC
from crossbearing.likelihoods.spread import STRENGTH, WIDENING, beams_of, linearised, widening
from crossbearing.models import warm_start
from crossbearing.models.incoherent.batch import Batch

_FIRST_WIDENINGS = widening(np.array([0, 0.3, 0.6, 1, 1.5, 2.2, 3.5, 6]))
_PEAKS = 3  # places tried for a new source, each as a point and one beam wide


def from_plane_waves(batch: Batch, rows: Integers, sources: int) -> Floats:
    """The likeliest plane waves, at several spreads."""
    statistics = batch.statistics.take(rows)
    plain = infer(batch.problem, statistics, sources, STOCHASTIC)
    powers, noise = warm_start.starting_powers(plain, statistics.scale, batch.problem.space.sensors)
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
    starts[:, k, -1] = warm_start.turned(batch.region, halves, apart)
    starts[:, k, k] = warm_start.turned(batch.region, halves, -apart)
    return starts


def leftover_peaks(batch: Batch, rows: Integers, held: Floats, count: int) -> tuple[Floats, Floats]:
    """Point sources ``(rows, count, 4)`` at the peaks of what `held` leaves, and that power.

    A point source's gain rises with r = aᴴ K⁻¹ R K⁻¹ a / (σ² aᴴ K⁻¹ a), at ρ = (r - 1) / aᴴ K⁻¹ a.
    """
    blocks, space = batch.blocks, batch.problem.space
    signal = linearised(blocks, rows, np.ascontiguousarray(held))[:, :, batch.region.angles]
    whitener = np.linalg.inv(np.linalg.cholesky(blocks.noise[rows] + signal.sum(axis=1)))
    roots, live = whitener @ np.linalg.cholesky(blocks.covariances[rows]), blocks.live[rows]
    noise = np.vecdot(roots, roots).real.sum(axis=1) / live.sum(axis=1)
    forms = np.stack([whitener, roots.mT.conj() @ whitener]) * live[:, None]
    length, power = warm_start.on_grid(space, forms)
    ratio = power / (length * noise[:, None])
    strength = np.maximum(ratio - 1, 0.01) / length

    best = warm_start.highest(space, ratio, count)
    logs = np.log(np.take_along_axis(strength, best, axis=1))[..., None]
    return np.concatenate([space.grid.towards.T[best], logs], axis=-1), power


def _newcomers(batch: Batch, rows: Integers, held: Floats) -> Floats:
    """Points and clouds at the peaks of what `held` leaves, and at first over it all."""
    peaks, power = leftover_peaks(batch, rows, held, _PEAKS)
    new = np.empty((len(rows), 2 * _PEAKS, WIDENING + 1))
    new[..., :WIDENING] = np.tile(peaks, (1, 2, 1))
    new[..., WIDENING] = np.repeat(widening(np.array([0.0, 1.0])), _PEAKS)
    return np.concatenate([new, _blanket(batch, rows, power)], axis=1) if held.size == 0 else new


def _blanket(batch: Batch, rows: Integers, power: Floats) -> Floats:
    """Two sources with about the mean and variance of the beams' `power` over the grid.

    A cloud that is many beams wide has no peak at its centre.
    """
    towards = batch.problem.space.grid.towards.T[: power.shape[1]]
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

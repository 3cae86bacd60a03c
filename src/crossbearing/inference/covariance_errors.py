"""The array's errors under a model of the whole covariance, such as that of spread sources.

The exact likelihood takes every entry of the whitened covariance to have the variance 1/N. Here
each has the variance (M10) instead, which gives τ, a better fit, and the error bars.
"""

from typing import NamedTuple

import numpy as np

from crossbearing.bounds.covariance import Linearised, information, inverse
from crossbearing.dtypes import Complexes, Floats, Truths
from crossbearing.inference.priors import (
    LARGEST_ERROR,
    PHASE_SHARE,
    SIGNIFICANT,
    TOO_LIKELY,
    Priors,
)


class Weighed(NamedTuple):
    """A row for each block. The parameters are the model's own, without σ²."""

    noise: Floats  # σ²
    square: Floats  # the mean of τ²
    poor: Truths  # no sound array would leave so much
    steps: Floats  # (blocks, parameters): towards the best fit at the likeliest τ
    gains: Floats  # of those steps, in nats
    variances: Floats  # (blocks, parameters)
    cost: Floats  # of the residual, with τ summed out as in (M7)


def weigh(
    model: Linearised,
    covariance: Complexes,
    live: Floats,
    snapshots: float,
    priors: Priors,
    longest: Floats,
    room: Floats,
) -> Weighed:
    """For a `model` near its best fit. Parameters move at most `longest`, and down by `room`."""
    (blocks, size), whitener, changes = live.shape, model.whitener, model.changes
    sensors, seen = live.sum(axis=1), whitener @ covariance @ whitener.mT.conj()
    noise = np.einsum("bmm->b", seen).real / sensors
    missing = whitener * (1 - live[:, None]) @ whitener.mT.conj()
    left = (seen / noise[:, None, None] + missing - np.eye(size)).reshape(blocks, -1)

    # The term in τ⁴ has an exponential tail. A normal one is made to reach as far.
    squares = priors.errors[0][:, None]
    errors = (
        squares * model.first[:, None]
        + squares**2 * model.second[:, None] * priors.needed[1, 1] / 2
    )
    variances = 1 / snapshots + errors  # (blocks, values of τ, entries)
    costs = 0.5 * np.sum(abs(left[:, None]) ** 2 / variances + np.log(variances), axis=2)
    costs += priors.errors[1]
    chances = np.exp(costs.min(axis=1, keepdims=True) - costs)
    cost = costs.min(axis=1) - np.log(chances.sum(axis=1))
    chances /= chances.sum(axis=1, keepdims=True)
    square, best = chances @ priors.errors[0], (np.arange(blocks), costs.argmin(axis=1))
    limit = priors.array_error if priors.array_error >= 0 else LARGEST_ERROR
    excessive = chances @ (priors.errors[0] > limit**2 * (1 + 1e-9))
    square = square if priors.array_error < 0 else np.maximum(square * (excessive > 0.5), limit**2)

    weights = 1 / variances[best][:, None]
    precision = information(changes, weights)
    pull = ((changes.conj() * weights) @ left[..., None]).real
    longest, room = np.append(longest, 1.0), np.concatenate([room, np.ones((blocks, 1))], axis=1)
    damped = precision + np.diag(longest**-2)
    steps = np.linalg.solve(damped, pull)[..., 0]
    if (held := steps < -room).any():
        steps = np.linalg.solve(damped * (1 + 1e12 * held[:, None] * np.eye(len(longest))), pull)[
            ..., 0
        ]
    steps *= squares[best[1]] > 0  # on a perfect array, the exact likelihood is the better one
    steps /= np.maximum(abs(steps / longest).max(axis=1, keepdims=True), 1)
    gains = 0.5 * np.vecdot(steps, pull[..., 0])

    # Huber's sandwich. An error of phase in one channel moves all the entries together.
    covariances, bounds = inverse(precision)
    influence = (covariances @ (changes * weights))[:, :-1]
    scatter = 1 / snapshots + (1 - PHASE_SHARE) * np.einsum("bt,bte->be", chances, errors)
    own = np.vecdot(abs(influence) ** 2, scatter[:, None])
    matrices = influence.reshape(blocks, -1, size, size)
    turning = np.sum(whitener.conj()[:, None] * (matrices @ model.heard[:, None]), axis=2).imag
    own += 4 * PHASE_SHARE * square[:, None] * np.vecdot(turning, turning)

    # What is left of a wrong model does not average away as noise does.
    misfit = (np.vecdot(abs(left) ** 2, weights[:, 0]) - 2 * gains) / sensors**2
    inflation = (misfit - SIGNIFICANT * np.sqrt(2) / sensors).clip(1, snapshots)
    # A sum of squares stands for (M10) only while the errors are small. Large ones show directly,
    # as a covariance that is wrong by √2 τ times the signals'.
    values = 1 / np.vecdot(whitener, whitener).real
    wrong = np.vecdot(abs(left) ** 2, (values[:, None] * values[..., None]).reshape(blocks, -1))
    wrong -= (1 + SIGNIFICANT) * values.sum(axis=1) ** 2 / snapshots
    signal = np.vecdot(values, np.vecdot(model.heard, model.heard).real)
    gross = wrong > 2 * (2 * max(limit, LARGEST_ERROR)) ** 2 * signal
    return Weighed(
        noise,
        square,
        (excessive > TOO_LIKELY) | gross | (inflation > SIGNIFICANT),
        steps[:, :-1],
        gains,
        np.where(np.isinf(bounds[:, :-1]), np.inf, own * inflation[:, None]),
        cost - gains,
    )

"""Faults of the model that one more source would also mend, and that must not be counted as one."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.bounds.spread import evaluate
from crossbearing.estimation.spread.batch import Batch
from crossbearing.likelihoods.rays import SHAPES, rays_for
from crossbearing.search.attempts import Record

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Truths = NDArray[np.bool_]

_CALIBRATIONS, _GAIN_STEPS = 3, 4


def is_needed(batch: Batch, rows: Integers, fewer: Record, more: Record, by: float) -> Truths:
    """Whether `more` sources gain `by` nats even if the shape or the sensors' gains are wrong."""
    (shape,) = set(SHAPES) - {batch.signals.shape}
    rays = rays_for(shape, batch.blocks.manifold)
    other = batch._replace(blocks=batch.blocks._replace(rays=rays))
    reshaped = other.finished(rows, fewer.points[rows])
    without = np.minimum(_at_best(batch, rows, fewer), _at_best(other, rows, reshaped))
    return without - _at_best(batch, rows, more) >= by


def _at_best(batch: Batch, rows: Integers, record: Record) -> Floats:
    """The cost, or that with a free gain for each sensor if it beats chance's nat for each.

    No real array is known exactly, and its errors look like a crowd of faint sources. For a model
    covariance C, the best corrections d minimise dᴴ (C⁻¹ ⊙ Rᵀ) d - Σ log |dₘ|².
    """
    covariances, live = batch.blocks.covariances.copy(), batch.blocks.weights[rows] > 0
    batch, plain = batch._replace(blocks=batch.blocks._replace(covariances=covariances)), record
    held = np.eye(live.shape[1]) * ~live[:, None]
    for _ in range(_CALIBRATIONS):
        model = evaluate(batch.blocks, rows, record.points[rows])
        inverse = model.whitener.mT.conj() @ model.whitener / model.noise[:, None, None]
        form = np.linalg.inv(inverse * covariances[rows].mT + held)
        d = np.ones((*live.shape, 1), complex)
        for _ in range(_GAIN_STEPS):
            d = (d + form @ (1 / d.conj())) / 2
        d /= np.exp(np.mean(np.log(abs(d)), axis=1, keepdims=True, where=live[..., None]))
        covariances[rows] *= d @ d.mT.conj()
        record = batch.finished(rows, record.points[rows])
    return np.minimum(plain.costs[rows], record.costs[rows] + live.sum(axis=1))

"""What is reported about scattered sources: spreads, powers, errors and a status."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.region import LINE
from crossbearing.bounds.spread import Evaluation, evaluate
from crossbearing.estimation import sequel, status
from crossbearing.estimation.fit import Fit
from crossbearing.estimation.spread.batch import Batch
from crossbearing.likelihoods.spread import STRENGTH, beams_of
from crossbearing.search.attempts import Record

Floats = NDArray[np.float64]
Truths = NDArray[np.bool_]

_MUCH_LEFT = 0.1  # share of the power that the model's covariance misplaces
_SIGNIFICANT = 5.0  # standard deviations


def describe(
    batch: Batch,
    rows: NDArray[np.int64],
    record: Record,
    doubt: Floats,
    weak: Truths,
    noise: Truths,
) -> Fit:
    """`doubt` is from `rivals.with_doubt`. The last two say what noise alone could have given:
    the last source, and the whole fit.
    """
    problem = batch.problem
    statistics, weights = batch.statistics.take(rows), batch.blocks.weights[rows]
    record = Record(record.points[rows], record.costs[rows], record.steps[rows])
    model = evaluate(batch.blocks, rows, record.points)
    # What is left of a wrong model does not average away as noise does.
    inflation, poor = _misfit(statistics.covariance, model, weights, problem.snapshots)
    variances = model.angle_variances * inflation[:, None, None]
    x, y = record.points[..., 0], record.points[..., 1]
    rival = doubt[0] ** 2 * (1 - x * x if batch.region.kind == LINE else x * x + y * y)
    ambiguous = (rival > variances[..., 0]).any(axis=1)
    variances[..., 0] += rival

    # Towards 0 the linearised error grows without limit, and the true one stops near the root.
    spread = batch.region.beam * beams_of(record.points)
    square = model.square_deviation * np.sqrt(inflation)[:, None]
    error = np.hypot(square / np.maximum(2 * spread, np.sqrt(np.minimum(square, 1.0))), doubt[1])
    fit, order = sequel.describe_record(batch.signals.chart, record, variances)
    fit.extras["spread_deg"] = np.degrees(spread[order])
    fit.extras["spread_std_deg"] = np.degrees(error[order])
    if not problem.snapshots_known:
        fit.extras["spread_std_deg"][:] = np.nan
        fit.sources["azimuth_std_deg"] = fit.sources["elevation_std_deg"] = np.nan

    strength = np.exp(fit.points[..., STRENGTH])
    fit.sources["power"] = strength * (model.noise * statistics.scale)[:, None]
    signal = strength.sum(axis=1) * np.sum(weights**2, axis=1)
    fit.blocks["explained"] = signal / (signal + np.count_nonzero(weights, axis=1))
    sequel.set_noise(fit, model.noise * statistics.scale, weights)

    ambiguous |= np.isinf(model.square_deviation).any(axis=1) & (strength.shape[1] > 1)
    verdicts = {
        status.NOISE: noise & problem.snapshots_known,
        status.UNRESOLVED: sequel.unresolved(fit) | (ambiguous & ~weak),
        status.WEAK: weak & problem.snapshots_known,
        status.POOR_FIT: poor,
    }
    sequel.set_status(fit, verdicts)
    return fit


def _misfit(
    covariance: NDArray[np.complex128], model: Evaluation, weights: Floats, snapshots: float
) -> tuple[Floats, Truths]:
    """How many times more than sampling could the model misses the covariance, and is that much?

    It is much if it misplaces a good share of the power, or is as large as the model itself in
    some direction, as a weak source that was left out is.
    """
    live = weights > 0
    whitener = model.whitener / np.sqrt(model.noise)[:, None, None]
    root = np.linalg.inv(whitener)
    error = (covariance - root @ root.mT.conj()) * live[:, :, None]
    relative = np.sum(abs(whitener @ error @ whitener.mT.conj()) ** 2, axis=(1, 2))
    sensors, power = live.sum(axis=1), np.einsum("bmm->b", covariance).real
    beyond_chance = relative * snapshots / sensors**2 - _SIGNIFICANT * np.sqrt(2) / sensors
    misplaced = np.sum(abs(error) ** 2, axis=(1, 2)) / power**2 - 1 / snapshots
    much = (misplaced > _MUCH_LEFT**2) | (relative / sensors > 1 + 3 * sensors / snapshots)
    return beyond_chance.clip(1, snapshots), much & (beyond_chance > 1)

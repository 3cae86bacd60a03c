"""What the estimators that start from the default one's answer have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.chart import Chart
from crossbearing.arrays.region import LINE, Region
from crossbearing.estimation.angles import ORIGIN, POWER
from crossbearing.estimation.assessment import NOISE, STATUS, Fit, assess
from crossbearing.estimation.batches import merge
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.statistics import Statistics
from crossbearing.estimation.status import OK
from crossbearing.search.attempts import Record

Floats = NDArray[np.float64]

_GRID_CHUNK = 2048  # points at a time, to bound the memory


def on_usable_blocks(
    problem: Problem, statistics: Statistics, sources: int, run: Callable[[Any], Fit]
) -> Fit:
    """``run(rows)`` on the blocks that hold data. The others are described as invalid."""
    usable = statistics.scale > 0
    if usable.all():
        return run(slice(None))
    parts = [(slice(None), assess(problem, statistics, np.full((len(usable), sources, 3), np.nan)))]
    return merge([*parts, (usable, run(usable))] if usable.any() else parts, len(usable))


def ensure_field(fit: Fit, name: str, dtype: type = float, *each: int) -> None:
    """Give `fit` a field of NaN, shaped `each` for a source, if no source has filled it."""
    if name not in fit.extras:
        fit.extras[name] = np.full((*fit.points.shape[:2], *each), np.nan, dtype)


def sensor_weights(plain: Fit) -> Floats:
    """``(blocks, sensors)``: 1 but where the default estimator found dead or noisy sensors."""
    noise = plain.extras.get("sensor_noise")
    if noise is None:
        return np.ones(plain.sensor_noise.shape)
    return np.nan_to_num(np.sqrt(plain.summary[:, NOISE, None] / noise), nan=1.0)


def weighted(statistics: Statistics, weights: Floats) -> Statistics:
    return statistics._replace(
        covariance=statistics.covariance * weights[:, :, None] * weights[:, None, :]
    )


def starting_powers(plain: Fit, statistics: Statistics) -> tuple[Floats, Floats]:
    """The default fit's source and noise powers, relative to the data's, within what can be."""
    noise = plain.summary[:, NOISE] / statistics.scale
    faintest = 0.1 * noise[:, None] / plain.sensor_noise.shape[1]
    return (plain.table[:, POWER] / statistics.scale[:, None]).clip(faintest, 1.0), noise


def turned(region: Region, points: Floats, distance: Any) -> Floats:
    """A copy of sources ``(..., coordinates)``, moved that far along the first angle."""
    moved = np.broadcast_to(points, np.broadcast_shapes(points.shape, (*np.shape(distance), 1)))
    moved = moved.copy()
    if region.kind == LINE:
        moved[..., 0] += distance
    else:
        heading = (moved[..., 0] + 1j * moved[..., 1]) * np.exp(1j * distance)
        moved[..., 0], moved[..., 1] = heading.real, heading.imag
    return moved


def on_grid(chart: Chart, filters: NDArray[Any]) -> Floats:
    """‖F a‖² at each grid point, for matrices F shaped ``(..., rows, sensors)``."""
    towards = chart.grid.towards[:, : len(chart.grid.neighbours)]
    powers = []
    for first in range(0, towards.shape[1], _GRID_CHUNK):
        turns = chart.manifold.positions @ towards[:, first : first + _GRID_CHUNK]
        powers.append(np.sum(abs(filters @ np.exp(2j * np.pi * turns)) ** 2, axis=-2))
    return np.concatenate(powers, axis=-1)


def highest(chart: Chart, values: Floats, count: int) -> NDArray[np.intp]:
    """The grid points ``(..., count)`` at the highest peaks of positive `values`."""
    is_peak = values >= values[..., chart.grid.neighbours].max(axis=-1)
    return np.argsort(-values * is_peak, axis=-1, kind="stable")[..., :count]


def assess_record(
    problem: Problem, statistics: Statistics, record: Record, weights: Floats, variances: Floats
) -> tuple[Fit, tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """`assess` with the model's own angle `variances`, and the index that sorts to match."""
    variances = np.ascontiguousarray(variances).reshape(len(weights), -1)
    fit = assess(problem, statistics, record.points.copy(), record.steps, weights, variances)
    return fit, (np.arange(len(weights))[:, None], fit.table[:, ORIGIN].astype(np.intp))


def set_noise(fit: Fit, noise: Floats, weights: Floats) -> None:
    """Report a model's own noise power, which is that at a sensor of weight 1."""
    fit.summary[:, NOISE] = noise
    uneven = (weights != 1).any(axis=1, keepdims=True)
    if uneven.any():
        with np.errstate(divide="ignore"):
            fit.extras["sensor_noise"] = np.where(uneven, noise[:, None] / weights**2, np.nan)


def set_status(fit: Fit, verdicts: dict[int, NDArray[np.bool_]]) -> None:
    """Give each block the first status whose verdict holds for it."""
    fit.summary[:, STATUS] = OK
    for code, holds in reversed(verdicts.items()):
        fit.summary[holds, STATUS] = code

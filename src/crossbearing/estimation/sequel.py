"""What the estimators that start from the default one's answer have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.chart import Chart
from crossbearing.arrays.region import LINE, Manifold, Region, put
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.estimation.angles import arrange, describe_errors
from crossbearing.estimation.fit import BLOCK, Fit, Records, merge, no_sources
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.statistics import Statistics
from crossbearing.estimation.status import INVALID, NO_SOURCE, OK, UNRESOLVED
from crossbearing.likelihoods.plane_waves import cost
from crossbearing.likelihoods.subspace import decompose, new_subspace, observe_white
from crossbearing.search.attempts import Record

Floats = NDArray[np.float64]

_GRID_CHUNK = 2048  # points at a time, to bound the memory


def without_sources(statistics: Statistics, places: int = 0) -> Fit:
    """Blocks that hold nothing but noise, or no usable data."""
    blocks, usable = np.zeros(len(statistics.scale), BLOCK), statistics.scale > 0
    blocks["status"], blocks["array_error"] = np.where(usable, NO_SOURCE, INVALID), np.nan
    blocks["noise_power"], blocks["explained"] = np.where(
        usable, [statistics.scale, 0 * usable], np.nan
    )
    return Fit(
        np.full((len(blocks), places, 3), np.nan), no_sources(len(blocks), places), blocks, {}
    )


def on_usable_blocks(statistics: Statistics, sources: int, run: Callable[[Any], Fit]) -> Fit:
    """``run(rows)`` on the blocks that hold data. The others are described as invalid."""
    usable = statistics.scale > 0
    if usable.all():
        return run(slice(None))
    parts = [(slice(None), without_sources(statistics, sources))]
    return merge([*parts, (usable, run(usable))] if usable.any() else parts, len(usable))


def ensure_field(fit: Fit, name: str, dtype: type = float, *each: int) -> None:
    """Give `fit` a field of NaN, shaped `each` for a source, if no source has filled it."""
    if name not in fit.extras:
        fit.extras[name] = np.full((*fit.points.shape[:2], *each), np.nan, dtype)


def sensor_weights(plain: Fit, sensors: int) -> Floats:
    """``(blocks, sensors)``: 1 but where the default estimator found dead or noisy sensors."""
    noise = plain.extras.get("sensor_noise")
    if noise is None:
        return np.ones((len(plain.blocks), sensors))
    return np.nan_to_num(np.sqrt(plain.blocks["noise_power"][:, None] / noise), nan=1.0)


def weighted(statistics: Statistics, weights: Floats) -> Statistics:
    return statistics._replace(
        covariance=statistics.covariance * weights[:, :, None] * weights[:, None, :]
    )


def starting_powers(plain: Fit, statistics: Statistics) -> tuple[Floats, Floats]:
    """The default fit's source and noise powers, relative to the data's, within what can be."""
    noise = plain.blocks["noise_power"] / statistics.scale
    faintest = 0.1 * noise[:, None] / statistics.covariance.shape[1]
    return (plain.sources["power"] / statistics.scale[:, None]).clip(faintest, 1.0), noise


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


def describe_record(
    chart: Chart, record: Record, variances: Floats
) -> tuple[Fit, tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """A model's directions with their `variances`, and the index that sorts as they now are."""
    blocks, count, _ = record.points.shape
    fit = Fit(record.points.copy(), no_sources(blocks, count), np.zeros(blocks, BLOCK), {})
    _arrange(blocks, chart.symmetry, fit.points, fit.sources)
    order = np.arange(blocks)[:, None], fit.sources["origin"]
    variances = np.ascontiguousarray(variances[order]).reshape(blocks, -1)
    describe_errors(blocks, chart.symmetry, chart.region, fit.points, variances, fit.sources)
    fit.blocks["count"], fit.blocks["iterations"] = count, record.steps
    fit.blocks["array_error"] = np.nan
    return fit, order


@PerBlock
def _arrange(block: int, _: Scratch, symmetry: Symmetry, points: Floats, sources: Records) -> None:
    arrange(symmetry, points[block], sources[block])


def unresolved(fit: Fit) -> NDArray[np.bool_]:
    return np.any(fit.sources["status"] == UNRESOLVED, axis=1)


def plane_wave_costs(
    problem: Problem, statistics: Statistics, weights: Floats, points: Floats
) -> Floats:
    """The exact Gaussian-signal cost of `points`, for weighted statistics."""
    costs, data = np.empty(len(points)), (statistics.covariance, weights, problem.snapshots)
    _plane_wave_costs(len(points), problem.chart.manifold, *data, points, costs)
    return costs


@PerBlock
def _plane_wave_costs(
    block: int,
    scratch: Scratch,
    manifold: Manifold,
    covariances: NDArray[np.complex128],
    weights: Floats,
    snapshots: float,
    points: Floats,
    costs: Floats,
) -> None:
    seen = observe_white(manifold, covariances[block], weights[block], snapshots, scratch)
    sources, scratch = real_lanes(scratch, points[block].shape)
    span, scratch = new_subspace(scratch, len(sources), len(seen.weights))
    put(points[block], sources)
    decompose(seen, sources, span, scratch)
    costs[block] = lane(cost(seen, True, span.values)[0], 0)


def set_noise(fit: Fit, noise: Floats, weights: Floats) -> None:
    """Report a model's own noise power, which is that at a sensor of weight 1."""
    fit.blocks["noise_power"] = noise
    uneven = (weights != 1).any(axis=1, keepdims=True)
    if uneven.any():
        with np.errstate(divide="ignore"):
            fit.extras["sensor_noise"] = np.where(uneven, noise[:, None] / weights**2, np.nan)


def set_status(fit: Fit, verdicts: dict[int, NDArray[np.bool_]]) -> None:
    """Give each block, and its sources, the first status whose verdict holds for it."""
    fit.blocks["status"] = OK
    for code, holds in reversed(verdicts.items()):
        fit.blocks["status"][holds] = code
    fit.sources["status"] = fit.blocks["status"][:, None]

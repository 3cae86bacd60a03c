"""The count, error bars and statuses of any signal model but the default's point sources.

A `Model` only says how well so many sources fit its blocks. The default does the same inside one
compiled call (`block`), and the two share the kernels that turn variances into verdicts.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.search_space import SearchSpace
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.dtypes import Floats, Integers, Truths
from crossbearing.inference import status
from crossbearing.inference.angles import arrange, mark_unresolved, write_errors
from crossbearing.inference.fit import Fit, Records, merge, select, trimmed, without_sources
from crossbearing.manifold.region import Region, freedom, put

_PATIENCE = 2  # directions in a row that may turn out to be no sources
_DECISIVE = 2.0  # the significance that sources need if they show only after that


class Solution(NamedTuple):
    """The best fit of some number of sources, with a row for each block that was asked for."""

    points: Floats  # (rows, sources, coordinates)
    variances: Floats  # (rows, sources, parameters), angles first, with the array's errors
    significance: Floats  # (rows, sources): what each gains, over what chance could give it
    powers: Floats  # (rows, sources)
    noise_power: Floats
    explained: Floats
    array_error: Floats
    iterations: Integers
    doubt: Integers  # the status that the model's own checks give
    prospect: Floats  # 0 if one more source cannot pay, 1 if it may, and 2 if many must
    fields: dict[str, NDArray[Any]]  # of the `Estimate`, each (rows, sources, ...)
    sensor_noise: Floats | None  # (rows, sensors), over the noise power


class Model(NamedTuple):
    """A batch of blocks under one signal model."""

    space: SearchSpace
    solve: Callable[[Integers, int], Solution]  # for those rows, and that many sources
    power: Floats  # of each block at one sensor; NaN for a block that is invalid
    least: Any  # the sources that each block is known to hold
    most: Any  # and the most that it can
    fields: dict[str, NDArray[Any]]  # those of a `Solution`, as they are for a missing source


def infer_model(model: Model, told: int | None) -> Fit:
    """Fit as many sources as the caller has `told`, or count them."""
    usable = ~np.isnan(model.power)
    if told is None:
        parts = _count(model, usable)
    else:
        rows = np.flatnonzero(usable)
        parts = [(rows, _describe(model, model.solve(rows, told)))] if len(rows) else []
    if len(parts) == 1 and len(parts[0][0]) == len(usable):
        fit = parts[0][1]
    else:
        empty = without_sources(model.power, told or 0)
        for name, blank in model.fields.items():
            empty.extras[name] = np.broadcast_to(blank, empty.sources.shape + blank.shape)
        fit = merge([(slice(None), empty), *parts], len(usable))
    return fit if told else trimmed(fit, fit.blocks["count"].max())


def _count(model: Model, searching: Truths) -> list[tuple[Integers, Fit]]:
    """Fit ever more directions while another may pay, and keep the fit with most that are clear.

    The rest of that fit, such as a room's echoes, is fitted but not reported.
    """
    least, counts = np.broadcast_to(model.least, len(searching)), np.zeros(len(searching), int)
    winners, fits = counts.copy(), {}
    for fitted in range(1, np.max(model.most) + 1):
        searching = searching & (fitted <= model.most)
        rows = np.flatnonzero(searching & (fitted >= least))
        if len(rows):
            solution, known = model.solve(rows, fitted), least[rows, None] == fitted
            overdue = (counts[rows, None] + _PATIENCE < fitted) & ~known
            clear = known | (solution.significance > np.where(overdue, _DECISIVE, 1))
            better = clear.sum(axis=1) > np.maximum(
                counts[rows], overdue[:, 0] * (fitted - _PATIENCE)
            )
            counts[rows[better]], winners[rows[better]] = clear[better].sum(axis=1), fitted
            searching[rows] = solution.prospect > (fitted >= counts[rows] + _PATIENCE)
            fits[fitted] = rows, solution, clear
        if not searching.any():
            break
    parts = []
    for fitted, (rows, solution, clear) in fits.items():
        if (won := winners[rows] == fitted).any():
            fit = _describe(model, solution, clear)
            parts.append((rows, fit) if won.all() else (rows[won], select(fit, won)))
    return parts


def _describe(model: Model, solution: Solution, kept: Truths | None = None) -> Fit:
    """The sources that are `kept`. The power of the others counts as noise."""
    blocks, places = solution.powers.shape
    kept = np.ones((blocks, places), bool) if kept is None else kept
    fit = without_sources(solution.noise_power, places)
    fit.blocks["iterations"], fit.blocks["array_error"] = solution.iterations, solution.array_error
    fit.blocks["explained"], fit.blocks["status"] = solution.explained, solution.doubt
    found = map(np.ascontiguousarray, (solution.points[..., :3], *solution[1:4]))
    _judge(blocks, model.space.symmetry, model.space.region, *found, kept, *fit[:3])
    order = np.arange(blocks)[:, None], fit.sources["origin"]
    for name, values in solution.fields.items():
        fit.extras[name] = values[order]
        fit.extras[name][fit.sources["status"] == status.ABSENT] = np.nan
    if (shares := solution.sensor_noise) is not None and (uneven := abs(shares - 1) > 1e-9).any():
        noise = shares * fit.blocks["noise_power"][:, None]
        fit.extras["sensor_noise"] = np.where(uneven.any(axis=1, keepdims=True), noise, np.nan)
    return fit


@PerBlock
def _judge(
    row: int,
    scratch: Scratch,
    symmetry: Symmetry,
    region: Region,
    found: Floats,
    all_variances: Floats,
    significance: Floats,
    powers: Floats,
    kept: Truths,
    all_points: Floats,
    all_sources: Records,
    summaries: Records,
) -> None:
    summary, each = summaries[row], freedom(region)
    places, scratch = reals(scratch, kept.shape[1])
    count, strongest, whole, dropped = 0, 0.0, 1e-300, 0.0
    for k in range(len(places)):
        whole += powers[row, k]
        if kept[row, k]:
            for c in range(all_points.shape[2]):
                all_points[row, count, c] = found[row, k, c]
            places[count], count, strongest = k, count + 1, max(strongest, significance[row, k])
        else:
            dropped += powers[row, k]
    points, sources = all_points[row, :count], all_sources[row, :count]
    lanes, scratch = real_lanes(scratch, points.shape)
    variances, scratch = reals(scratch, count * each)
    arrange(symmetry, points, sources)
    for k in range(count):
        source = sources[k]
        source.origin = origin = int(places[source.origin])
        faint = status.WEAK if strongest > 1.0 else status.NOISE
        source.status = max(summary.status, status.OK if significance[row, origin] > 1.0 else faint)
        source.power = powers[row, origin]
        for p in range(each):
            variances[k * each + p] = all_variances[row, origin, p]
    put(points, lanes)
    mark_unresolved(region, lanes, variances, sources)
    write_errors(symmetry, region, lanes, variances, sources)
    summary.count, summary.noise_power = count, summary.noise_power + dropped
    summary.explained *= 1.0 - dropped / whole
    for k in range(count):
        summary.status = max(summary.status, sources[k].status)

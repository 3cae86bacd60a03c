"""What every narrowband method reports about its directions: powers, errors and a status."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.region import Manifold, Region, put
from crossbearing.bounds.information import direction_variances
from crossbearing.compiled.intrinsics import abs2, conj, lane, maximum, splat
from crossbearing.compiled.jit import Output, PerBlock, kernel
from crossbearing.compiled.scratch import Scratch, real_lanes, reals
from crossbearing.estimation import status
from crossbearing.estimation.angles import (
    AZIMUTH_STD,
    ELEVATION_STD,
    ORIGIN,
    POWER,
    ROWS,
    any_unresolved,
    arrange,
    write_errors,
)
from crossbearing.estimation.problem import Problem
from crossbearing.estimation.significance import Thresholds, thresholds
from crossbearing.estimation.statistics import Statistics
from crossbearing.likelihoods.plane_waves import cost
from crossbearing.likelihoods.subspace import (
    NOISE_FLOOR,
    Observation,
    Subspace,
    decompose,
    misfit,
    new_subspace,
    observe,
    residual,
)

Floats = NDArray[np.float64]

# The columns of a summary. COST is the Gaussian-signal cost, and DISPERSION is 1 when what the
# fit leaves is white. COLOURED is the part of that which is not, as a share of the fitted power.
# UNEVEN is 1 when the sensors seem to differ in noise power.
COUNT, ITERATIONS, STATUS, NOISE, EXPLAINED, COST, DISPERSION, COLOURED, UNEVEN = range(9)

SILENT = 1e-10  # of the mean power: a sensor that delivers nothing
LONELY = 0.2  # of the usual squared correlation with the others: a sensor that may hear nothing
_MUCH_LEFT = 0.1  # share of the power that is neither fitted nor white


class Fit(NamedTuple):
    """Results for a batch, before they become an `Estimate`. Every array has a row a block."""

    points: Floats  # (blocks, sources, coordinates)
    table: Floats  # (blocks, angles.ROWS, sources)
    summary: Floats
    sensor_noise: Floats  # (blocks, sensors): what the fit leaves at each, as a noise power
    extras: dict[str, NDArray[Any]]  # further fields of the Estimate


def assess(
    problem: Problem,
    statistics: Statistics,
    points: Floats,
    progress: NDArray[np.int64] | None = None,
    weights: Floats | None = None,
    variances: Floats | None = None,
) -> Fit:
    """Describe `points`, which are sorted in place; NaN pads a block that has fewer.

    `progress` is each block's iterations, negated if they did not converge. The covariance is
    already multiplied by any `weights`. `variances`, ``(blocks, sources * angles)`` in the order of
    the points, stand in for the plane-wave bound.
    """
    blocks, sources, _ = points.shape
    chart = problem.chart
    table, summary = np.empty((blocks, ROWS, sources)), np.empty((blocks, UNEVEN + 1))
    sensor_noise = np.empty((blocks, chart.sensors))
    _assess(
        blocks,
        chart.manifold,
        chart.region,
        chart.symmetry,
        thresholds(chart, problem.snapshots, sources),
        problem.snapshots,
        problem.snapshots_known,
        *statistics,
        problem.equal_weights if weights is None else weights,
        _NO_PROGRESS if progress is None else progress,
        _NO_VARIANCES if variances is None else variances,
        points,
        table,
        summary,
        sensor_noise,
    )
    return Fit(points, table, summary, sensor_noise, {})


_NO_PROGRESS, _NO_VARIANCES = np.empty(0, np.int64), np.empty((0, 0))


@PerBlock
def _assess(
    block: int,
    scratch: Scratch,
    manifold: Manifold,
    region: Region,
    symmetry: Symmetry,
    limits: Thresholds,
    snapshots: float,
    snapshots_known: bool,
    covariances: NDArray[np.complex128],
    scales: Floats,
    weights: Floats,
    progress: NDArray[np.int64],
    given_variances: Floats,
    points: Output[Floats],
    tables: Output[Floats],
    summaries: Output[Floats],
    sensor_noise: Output[Floats],
) -> None:
    table, summary, scale = tables[block], summaries[block], scales[block]
    if scale == 0.0 and points.shape[1] > 0:
        points[block, 0, 0] = math.nan
    count = arrange(symmetry, points[block], table)
    seen = observe(manifold, covariances[block], weights[min(block, len(weights) - 1)], snapshots)
    sources, scratch = real_lanes(scratch, (count, points.shape[2]))
    span, scratch = new_subspace(scratch, count, len(seen.weights))
    variances, scratch = reals(scratch, count * region.angles)
    put(points[block, :count], sources)
    decompose(seen, sources, span, scratch)

    left, spare = lane(residual(seen, span.values), 0), seen.sensors - count
    total, noise = cost(seen, True, span.values)
    structure, terms = lane(misfit(seen, span), 0), max(spare * spare - 1.0, 1.0)
    white = terms / snapshots
    dispersion = structure / white
    beyond_chance = dispersion - 5.0 * math.sqrt(2.0 / terms)
    # Student's t: the noise power is estimated, and from what the fitted angles left over.
    freedom = snapshots * spare - len(variances) / 2
    cautious = splat(left * snapshots / max(freedom - 1.0, 0.25))
    direction_variances(seen, region, sources, span, cautious, True, variances, scratch)
    for p in range(len(variances)):
        # What is left of a wrong model does not average away as noise does.
        variances[p] *= min(max(beyond_chance, 1.0), snapshots)
        if len(given_variances) > 0:
            origin = int(table[ORIGIN, p // region.angles])
            variances[p] = given_variances[block, origin * region.angles + p % region.angles]
        if not snapshots_known:
            variances[p] = 0.0
    write_errors(symmetry, region, sources, variances, table)

    faintest = math.inf
    for k in range(count):
        power = clarity = length = splat(0.0)
        for i in range(count):
            signal, share = maximum(span.values[i] - noise, 0.0), abs2(span.mix[i, k])
            power += share * signal
            clarity += share * signal * signal / (signal + noise)
            length += share
        table[POWER, k] = lane(power, 0) * scale
        faintest = min(faintest, snapshots * lane(clarity / (length * noise), 0))
        if not snapshots_known:
            table[AZIMUTH_STD, k] = table[ELEVATION_STD, k] = math.nan

    gain = snapshots * seen.sensors * math.log(seen.power / seen.sensors) - lane(total, 0)
    code = status.OK
    coloured = math.sqrt(max(structure - white, 0.0)) * left / spare
    fitted = seen.power - seen.sensors * left / spare
    if beyond_chance > 1.0 and coloured > min(_MUCH_LEFT * seen.power, 0.5 * fitted):
        code = status.POOR_FIT
    if snapshots_known and count > 1 and faintest < limits.last_source:
        code = status.WEAK
    if count < points.shape[1] or any_unresolved(region, sources, variances):
        code = status.UNRESOLVED
        for k in range(count):  # sources that merge cancel each other, with powers past all bounds
            table[POWER, k] = min(table[POWER, k], scale)
    if snapshots_known and gain < limits.all_sources:
        code = status.NOISE
    if count == 0:
        code = status.NO_SOURCE
    if len(progress) > 0 and progress[block] < 0:
        code = status.NOT_CONVERGED

    imbalance = _leftovers(seen, span, sensor_noise[block], scale)
    summary[COUNT], summary[STATUS] = count, code if scale > 0.0 else status.INVALID
    summary[ITERATIONS] = abs(progress[block]) if len(progress) > 0 and scale > 0.0 else 0
    summary[NOISE] = scale * left * snapshots / max(freedom, 0.5) if scale > 0.0 else math.nan
    summary[EXPLAINED] = max(1.0 - left / seen.power, 0.0) if scale > 0.0 else math.nan
    summary[COST], summary[DISPERSION] = lane(total, 0), dispersion
    summary[COLOURED] = math.sqrt(structure) * left / spare / fitted if fitted > 1e-6 else math.inf
    # Sources left out of the fit unbalance the sensors too, but less than they colour the rest.
    allowance = 0.35 * (seen.sensors - 1) * max(dispersion - 1.0, 0.0)
    summary[UNEVEN] = scale > 0.0 and (
        imbalance > limits.imbalance + allowance
        or _odd_sensor(seen, left / spare, spare, beyond_chance > 1.0)
    )


@kernel
def _odd_sensor(seen: Observation, noise: float, spare: int, coloured: bool) -> bool:
    """Whether a sensor is quieter than the noise or, in a poor fit, much unlike the others."""
    quietest, loudest, loneliest, shared = math.inf, 0.0, math.inf, 0.0
    for m in range(len(seen.weights)):
        if seen.weights[m] > 0.0:
            own, common = seen.covariance[m, m].real, 0.0
            for n in range(len(seen.weights) if coloured else 0):
                common += (n != m) * (seen.covariance[m, n] * seen.covariance[n, m]).real
            quietest, loudest = min(quietest, own), max(loudest, own)
            loneliest, shared = min(loneliest, common), shared + common / seen.sensors
    if quietest < max(0.3 * noise * 1e-3 ** (1 / seen.snapshots), SILENT * loudest):
        return True
    # A small array can spend its sources on a loud sensor, and so hide it from `_leftovers`.
    return coloured and (loneliest < LONELY * shared or (spare < 5 and loudest > 3.0 * quietest))


@kernel
def _leftovers(seen: Observation, span: Subspace, powers: Floats, scale: float) -> float:
    """Set each sensor's (P⊥ R P⊥)ₘₘ / P⊥ₘₘ, and return Bartlett's test of equality in nats."""
    sources, total, logs = len(span.values), 0.0, 0.0
    floor = NOISE_FLOOR * seen.power
    for m in range(len(powers)):
        power, share = splat(seen.covariance[m, m].real), splat(1.0)
        for i in range(sources):
            entry = splat(0j)
            for j in range(sources):
                entry += span.rotation[i, j] * span.basis[j, m]
            power -= (
                span.values[i] * abs2(entry) + 2.0 * (span.leak[i, m] * conj(span.basis[i, m])).real
            )
            share -= abs2(entry)
        left = lane(maximum(power, floor) / maximum(share, 1e-3), 0)
        powers[m] = left * scale if scale > 0.0 else math.nan
        if seen.weights[m] > 0.0:
            total, logs = total + left, logs + math.log(left)
    return seen.snapshots * (seen.sensors * math.log(total / seen.sensors) - logs)

"""Steady sound: the Gaussian-signal likelihood, summed over sub-bands.

Each band's covariance R is whitened against the room. Its model is σ² C with C = I + Σ pₖ aₖ aₖᴴ:
the sources are uncorrelated, and each has its own power pₖ ≥ 0 in each band. With σ² at its best,
a band costs M log tr(C⁻¹R) + log det C. Given the others, one source's best power has a closed
form, so the powers are fitted by sweeps of rank-one updates.
"""

import math
from typing import NamedTuple

from crossbearing.arrays.grid import Grid, load_points
from crossbearing.compiled.elementary import cis, log
from crossbearing.compiled.intrinsics import conj, lane, load, maximum, minimum, splat, store, where
from crossbearing.compiled.jit import implements, inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.linalg import TINY, inner, multiply, subtract, times_j
from crossbearing.compiled.scratch import Scratch, complex_lanes, integers, real_lanes
from crossbearing.dtypes import Complexes, Floats
from crossbearing.likelihoods.protocol import cost_of, derivatives, scan, unexplained
from crossbearing.likelihoods.wideband import apportion, part
from crossbearing.manifold.region import Region
from crossbearing.manifold.response import (
    Response,
    delay,
    differentiate_delay,
    pair,
)

_DAMPING = 1e-3  # two sources in one place could trade their powers freely


class Subbands(NamedTuple):
    response: Response
    covariance: Complexes  # (bands, sensors, sensors), whitened, of trace 1
    whitener: Floats  # (bands, sensors, sensors), symmetric
    frequency: Floats  # (bands,)
    strength: Floats  # (bands,): a first guess at the sum of the powers
    energy: Floats  # (bands,), summing to 1
    weight: float  # of each band's cost
    tolerance: float  # a smaller gain is not worth a step, since the powers are not fitted exactly


class _Band(NamedTuple):
    """Sources fitted to one band. The vectors are ``(sources, sensors)``."""

    delays: LaneArray
    plain: LaneArray  # steering vectors
    steering: LaneArray  # a: those, whitened
    filters: LaneArray  # C⁻¹ a
    outputs: LaneArray  # R C⁻¹ a
    powers: LaneArray


@inline
def _new_band(model: Subbands, sources: LaneArray, scratch: Scratch) -> tuple[_Band, Scratch]:
    vectors, scratch = complex_lanes(scratch, (4, len(sources), model.covariance.shape[1]))
    delays, scratch = real_lanes(scratch, vectors.shape[1:])
    powers, scratch = real_lanes(scratch, len(sources))
    for k in range(len(sources)):
        delay(model.response, sources[k], delays[k])
    return _Band(delays, vectors[0], vectors[1], vectors[2], vectors[3], powers), scratch


@inline
def _share(output: Lanes, gain: Lanes, left: Lanes) -> Lanes:
    """Of the power `left` that C does not explain, the share in one direction."""
    return minimum(output / (gain * left), 1.0 - 1e-9)


@kernel
def _steer(model: Subbands, band: int, fit: _Band) -> None:
    """Start a fit with every power at zero."""
    for k in range(len(fit.plain)):
        for m in range(fit.plain.shape[1]):
            fit.plain[k, m] = cis(model.frequency[band] * fit.delays[k, m])
    multiply(model.whitener[band], fit.plain, fit.steering)
    multiply(model.covariance[band], fit.steering, fit.outputs)


@kernel
def _fit(model: Subbands, band: int, fit: _Band) -> tuple[Lanes, Lanes]:
    """Fit the powers. Returns the band's cost and tr(C⁻¹R)."""
    _steer(model, band, fit)
    count, sensors = fit.steering.shape
    for k in range(count):
        fit.powers[k] = splat(0.0)
        for m in range(sensors):
            fit.filters[k, m] = fit.steering[k, m]
    left = determinant = splat(1.0)
    sweeps = 2 if 1 < count < 4 else 1  # a second changes little, and grows costly
    for turn in range(-count if count > 1 else 0, count * sweeps):
        j = turn % count
        gain, output = (
            inner(fit.steering[j], fit.filters[j]).real,
            inner(fit.filters[j], fit.outputs[j]).real,
        )
        share = _share(output, gain, left)
        change = maximum((sensors * share - 1.0) / ((1.0 - share) * gain), -fit.powers[j])
        if turn < 0:  # from zero, strong sources would each take the others for noise
            change = splat(model.strength[band] / count)
        growth = 1.0 + change * gain
        shrink = change / growth
        fit.powers[j] += change
        left, determinant = left - shrink * output, determinant * growth
        for later in range(1, count + 1):  # Sherman and Morrison's formula, on source j last
            k = j + later - count * (j + later >= count)
            factor = shrink * inner(fit.steering[j], fit.filters[k])
            subtract(fit.filters[k], factor, fit.filters[j])
            subtract(fit.outputs[k], factor, fit.outputs[j])
    return sensors * log(left) + log(determinant), left


@implements(cost_of, Subbands)
def _cost(model: Subbands, candidates: LaneArray, scratch: Scratch) -> Lanes:
    fit, scratch = _new_band(model, candidates, scratch)
    total = splat(0.0)
    for band in range(len(model.frequency)):
        total += _fit(model, band, fit)[0]
    return model.weight * total


@implements(scan, Subbands)
def _scan(model: Subbands, grid: Grid, held: LaneArray, costs: Floats, scratch: Scratch) -> None:
    """The held sources keep their powers."""
    sensors = model.covariance.shape[1]
    fit, scratch = _new_band(model, held, scratch)
    source, scratch = real_lanes(scratch, (1, len(grid.towards)))
    load_points(grid, 0, source[0])
    new, scratch = _new_band(model, source, scratch)
    spread, scratch = complex_lanes(scratch, (len(costs), len(held), 3, sensors))
    both, scratch = complex_lanes(scratch, (2, sensors))
    filtered, output = both[0], both[1]
    for band in range(len(model.frequency)):
        cost, left = _fit(model, band, fit)
        for i in range(len(costs)):
            for k in range(len(held)):
                for m in range(sensors):
                    spread[i, k, 0, m] = splat(lane(fit.powers[k] * fit.steering[k, m], i))
                    spread[i, k, 1, m] = splat(lane(fit.filters[k, m], i))
                    spread[i, k, 2, m] = splat(lane(fit.outputs[k, m], i))
        for point in range(0, costs.shape[1], WIDTH):
            load_points(grid, point, source[0])
            delay(model.response, source[0], new.delays[0])
            _steer(model, band, new)
            steering = new.steering[0]
            for i in range(len(costs)):
                for m in range(sensors):
                    filtered[m], output[m] = steering[m], new.outputs[0, m]
                for k in range(len(held)):  # C⁻¹ = I - Σ pₖ C⁻¹aₖ aₖᴴ
                    factor = inner(spread[i, k, 0], steering)
                    subtract(filtered, factor, spread[i, k, 1])
                    subtract(output, factor, spread[i, k, 2])
                gain = inner(steering, filtered).real
                share = _share(inner(filtered, output).real, gain, splat(lane(left, i)))
                share = maximum(share, 1.0 / sensors)
                rest = (1.0 - share) * (sensors / (sensors - 1.0))
                added = lane(cost, i) + (sensors - 1) * log(rest) + log(sensors * share)
                so_far = load(costs[i], point) if band > 0 else splat(0.0)
                store(costs[i], point, so_far + model.weight * added)


@kernel
def _differentiate(
    model: Subbands,
    band: int,
    precision: Lanes,
    fit: _Band,
    rates: LaneArray,
    system: LaneArray,
    scratch: Scratch,
) -> None:
    """One band's Hessian by the powers and then the angles, with its gradient as a last row.

    Each parameter changes C by pₖ (x aₖᴴ + aₖ xᴴ), where x is aₖ for a power and its derivative
    for an angle. `rates` is as in `_derivatives`, and `precision` is 1 / σ².
    """
    count, sensors = fit.steering.shape
    size, angles, radians = (
        system.shape[1],
        system.shape[1] // count - 1,
        math.tau * model.frequency[band],
    )
    vectors, scratch = complex_lanes(scratch, (4, size, sensors))
    grams, scratch = complex_lanes(scratch, (2, size, size))
    falls, scratch = real_lanes(scratch, size)  # of tr(C⁻¹R) / σ²
    owners, scratch = integers(scratch, size)
    spare, x, filtered, outputs = vectors[0], vectors[1], vectors[2], vectors[3]
    gain, excess = grams[0], grams[1]  # xᴴ C⁻¹ y, and xᴴ (2 C⁻¹RC⁻¹ / σ² - C⁻¹) y
    for k in range(count):
        owners[k] = k
        for m in range(sensors):
            x[k, m], filtered[k, m] = fit.steering[k, m], fit.filters[k, m]
            outputs[k, m] = fit.outputs[k, m]
        for axis in range(angles):
            i = count + k * angles + axis
            owners[i] = k
            for m in range(sensors):
                spare[i, m] = times_j(radians * rates[k, axis, m] * fit.plain[k, m])
    multiply(model.whitener[band], spare[count:], x[count:])
    for i in range(count, size):
        for m in range(sensors):
            filtered[i, m] = x[i, m]
        for k in range(count):
            subtract(filtered[i], fit.powers[k] * inner(x[k], x[i]), fit.filters[k])
    multiply(model.covariance[band], filtered[count:], outputs[count:])
    for i in range(size):
        for j in range(i + 1):
            gain[i, j] = inner(x[i], filtered[j])
            excess[i, j] = 2.0 * precision * inner(filtered[i], outputs[j]) - gain[i, j]
            gain[j, i], excess[j, i] = conj(gain[i, j]), conj(excess[i, j])

    for i in range(size):
        a = owners[i]
        falls[i] = fit.powers[a] * (gain[a, i] + excess[a, i]).real
        system[size, i] = fit.powers[a] * (gain[a, i] - excess[a, i]).real
        for j in range(i + 1):
            b = owners[j]
            trace = excess[a, j] * gain[b, i] + excess[a, b] * gain[j, i]
            trace += excess[i, j] * gain[b, a] + excess[i, b] * gain[j, a]
            system[i, j] = fit.powers[a] * fit.powers[b] * trace.real
            system[i, j] -= falls[i] * falls[j] / sensors

    for k in range(count):  # (C⁻¹ - C⁻¹RC⁻¹ / σ²) aₖ, which meets the second derivatives of C
        for m in range(sensors):
            spare[k, m] = filtered[k, m] - precision * outputs[k, m]
        for j in range(count):
            factor = 0.5 * fit.powers[j] * (gain[j, k] + excess[j, k])
            subtract(spare[k], -factor, x[j])
    multiply(model.whitener[band], spare[:count], outputs)
    for k in range(count):
        for p in range(angles):
            i = count + k * angles + p
            system[i, k] += 2.0 * system[size, i]
            for q in range(p + 1):
                total = (gain[i, i - p + q] - excess[i, i - p + q]).real
                for m in range(sensors):
                    pull = 2.0 * radians * conj(fit.plain[k, m]) * outputs[k, m]
                    total -= radians * rates[k, p, m] * rates[k, q, m] * pull.real
                    total += rates[k, angles + pair(p, q), m] * pull.imag
                system[i, i - p + q] += fit.powers[k] * total


@kernel
def _eliminate(system: LaneArray, count: int) -> None:
    """Let the first `count` parameters follow the rest, by Schur's complement."""
    for k in range(count):
        system[k, k] *= 1.0 + _DAMPING
    for k in range(count):
        inverse = where(system[k, k] > TINY, 1.0 / system[k, k], 0.0)
        for i in range(k + 1, len(system) - 1):
            for j in range(k + 1, i + 1):
                system[i, j] -= system[i, k] * inverse * system[j, k]


@implements(derivatives, Subbands)
def _derivatives(
    model: Subbands,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """Exact where the sweeps have fitted the powers exactly."""
    count, sensors, angles = len(candidates), model.covariance.shape[1], region.angles
    size = count + len(gradient)
    fit, scratch = _new_band(model, candidates, scratch)
    system, scratch = real_lanes(scratch, (size + 1, size))
    rates, scratch = real_lanes(scratch, (count, angles + pair(angles, 0), sensors))
    for k in range(count):  # the first derivatives of each source's delays, and then the second
        differentiate_delay(
            model.response, region.kind, candidates[k], rates[k, :angles], rates[k, angles:]
        )
    for p in range(len(gradient)):
        gradient[p] = splat(0.0)
        for q in range(p + 1):
            curvature[p, q] = splat(0.0)

    total = promised = splat(0.0)
    for band in range(len(model.frequency)):
        cost, left = _fit(model, band, fit)
        total += cost
        _differentiate(model, band, sensors / left, fit, rates, system, scratch)
        _eliminate(system, count)
        for p in range(len(gradient)):
            gradient[p] += model.weight * system[size, count + p]
            for q in range(p + 1):
                curvature[p, q] += model.weight * system[count + p, count + q]
    for p in range(len(gradient)):
        promised += gradient[p] * gradient[p] / maximum(2.0 * curvature[p, p], TINY)
    for p in range(len(gradient)):
        gradient[p] = where(promised < model.tolerance, 0.0, gradient[p])
    return model.weight * total


@implements(unexplained, Subbands)
def _unexplained(model: Subbands, candidates: LaneArray, scratch: Scratch) -> Lanes:
    return splat(0.0)


@implements(part, Subbands)
def _part(model: Subbands, index: int, parts: int) -> Subbands:
    bands = len(model.frequency)
    s = slice(index * bands // parts, (index + 1) * bands // parts)
    response, covariance, whitener, frequency, strength, energy, weight, _ = model
    return Subbands(
        response, covariance[s], whitener[s], frequency[s], strength[s], energy[s], weight, 0.0
    )


@implements(apportion, Subbands)
def _apportion(model: Subbands, sources: LaneArray, shares: Floats, scratch: Scratch) -> None:
    fit, scratch = _new_band(model, sources, scratch)
    for k in range(len(shares)):
        shares[k] = 0.0
    for band in range(len(model.frequency)):
        _fit(model, band, fit)
        total = 1.0  # the room, which has unit power at each sensor before it is whitened
        for k in range(len(shares)):
            total += lane(fit.powers[k], 0)
        for k in range(len(shares)):
            shares[k] += model.energy[band] * lane(fit.powers[k], 0) / total

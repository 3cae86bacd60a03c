"""Sparse sound: each time-frequency cell belongs to one source, or to the room.

A cell is the unit vector y of its sensors' phases. Under a source with steering vector a it has an
angular Gaussian density, proportional to a power of its *misfit* 1 - β |aᴴy|² / M. The room is one
more class, whose misfits are given. Each cell goes to the class that fits it best, so the cost is
the sum of the logarithms of the least misfits, and there may be more sources than sensors.
"""

import math
from typing import NamedTuple

from crossbearing.arrays.grid import Grid, load_points
from crossbearing.compiled.elementary import cis, log
from crossbearing.compiled.intrinsics import (
    abs2,
    any_lane,
    conj,
    lane,
    minimum,
    splat,
    store,
    where,
)
from crossbearing.compiled.jit import implements, inline, kernel
from crossbearing.compiled.lanes import WIDTH, LaneArray, Lanes
from crossbearing.compiled.scratch import Scratch, complex_lanes, real_lanes, reals
from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.likelihoods.protocol import cost_of, derivatives, scan, unexplained
from crossbearing.likelihoods.wideband import apportion, part
from crossbearing.manifold.region import Region
from crossbearing.manifold.response import (
    Response,
    delay,
    differentiate_delay,
    pair,
)

SHARPNESS = 0.98  # β; a perfect cell counts as a plane wave about 17 dB above all else
_RUN = 128  # misfits whose product cannot underflow


class Onsets(NamedTuple):
    response: Response
    cells: Complexes  # (cells, sensors): √(β / M) y, by rising frequency
    room: Floats  # (cells,): the misfit of the room
    energy: Floats  # (cells,), summing to 1
    edges: Integers  # bin i holds the cells from edges[i] to edges[i + 1]
    frequency: float  # of the first bin
    spacing: float  # from one bin's frequency to the next
    weight: float  # of each cell's log misfit


@kernel
def _aim(
    model: Onsets, source: LaneArray, weights: LaneArray, turns: LaneArray, scratch: Scratch
) -> None:
    """The conjugate steering vector one bin below the first, and its factor from bin to bin."""
    lead, scratch = real_lanes(scratch, len(weights))
    delay(model.response, source, lead)
    for m in range(len(weights)):
        weights[m] = cis(lead[m] * (model.spacing - model.frequency))
        turns[m] = cis(-lead[m] * model.spacing)


@inline
def _next_bin(weights: LaneArray, turns: LaneArray) -> None:
    for m in range(len(weights)):
        weights[m] *= turns[m]


@kernel
def _measure(model: Onsets, source: LaneArray, misfits: LaneArray, scratch: Scratch) -> None:
    """Every cell's misfit to one direction."""
    cells, edges = model.cells, model.edges
    phasors, scratch = complex_lanes(scratch, (2, cells.shape[1]))
    weights, turns = phasors[0], phasors[1]
    _aim(model, source, weights, turns, scratch)
    for i in range(len(edges) - 1):
        _next_bin(weights, turns)
        for n in range(edges[i], edges[i + 1], 2):  # two at a time, so that latencies overlap
            other = min(n + 1, edges[i + 1] - 1)
            first = second = splat(0j)
            for m in range(len(weights)):
                first += weights[m] * cells[n, m]
                second += weights[m] * cells[other, m]
            misfits[n], misfits[other] = 1.0 - abs2(first), 1.0 - abs2(second)


@kernel
def _classify(
    model: Onsets, sources: LaneArray, scratch: Scratch
) -> tuple[LaneArray, LaneArray, Lanes, Scratch]:
    """Each cell's least misfit and the source that gives it (-1 for the room), and the cost."""
    tables, scratch = real_lanes(scratch, (3, len(model.cells)))
    least, owners, misfits = tables[0], tables[1], tables[2]
    first, last = model.edges[0], model.edges[-1]
    for n in range(first, last):
        least[n], owners[n] = splat(model.room[n]), splat(-1.0)
    for k in range(len(sources)):
        _measure(model, sources[k], misfits, scratch)
        for n in range(first, last):
            owners[n] = where(misfits[n] < least[n], float(k), owners[n])
            least[n] = minimum(misfits[n], least[n])
    total = splat(0.0)
    for start in range(first, last, _RUN):
        product, alone = splat(1.0), 1.0
        for n in range(start, min(start + _RUN, last)):
            product, alone = product * least[n], alone * model.room[n]
        total += log(product / alone)
    return least, owners, model.weight * total, scratch


@implements(cost_of, Onsets)
def _cost(model: Onsets, candidates: LaneArray, scratch: Scratch) -> Lanes:
    return _classify(model, candidates, scratch)[2]


@implements(scan, Onsets)
def _scan(model: Onsets, grid: Grid, held: LaneArray, costs: Floats, scratch: Scratch) -> None:
    count = len(model.cells)
    least, _, cost, scratch = _classify(model, held, scratch)
    misfits, scratch = real_lanes(scratch, count)
    source, scratch = real_lanes(scratch, len(grid.towards))
    rivals, scratch = reals(scratch, (len(costs), count))
    for i in range(len(costs)):
        for n in range(count):
            rivals[i, n] = 1.0 / lane(least[n], i)
    for point in range(0, costs.shape[1], WIDTH):
        load_points(grid, point, source)
        _measure(model, source, misfits, scratch)
        for i in range(len(costs)):
            total = splat(0.0)
            for start in range(0, count, _RUN):
                product = splat(1.0)
                for n in range(start, min(start + _RUN, count)):
                    product *= minimum(misfits[n] * rivals[i, n], 1.0)
                total += log(product)
            store(costs[i], point, lane(cost, i) + model.weight * total)


@implements(derivatives, Onsets)
def _derivatives(
    model: Onsets,
    region: Region,
    candidates: LaneArray,
    gradient: LaneArray,
    curvature: LaneArray,
    scratch: Scratch,
) -> Lanes:
    """Exact while no cell changes hands, and then no source's terms depend on another source."""
    least, owners, cost, scratch = _classify(model, candidates, scratch)
    cells, edges, angles = model.cells, model.edges, region.angles
    phasors, scratch = complex_lanes(scratch, (2, cells.shape[1]))
    rates, scratch = real_lanes(scratch, (angles + pair(angles, 0), cells.shape[1]))
    weights, turns, along, across = phasors[0], phasors[1], rates[0], rates[angles - 1]
    bent = rates[angles]  # the second derivative, which is the same along either angle
    for p in range(len(gradient)):
        for q in range(p):
            curvature[p, q] = splat(0.0)
    for k in range(len(candidates)):
        _aim(model, candidates[k], weights, turns, scratch)
        differentiate_delay(
            model.response, region.kind, candidates[k], rates[:angles], rates[angles:]
        )
        g0 = g1 = h00 = h01 = h11 = splat(0.0)
        for i in range(len(edges) - 1):
            _next_bin(weights, turns)
            radians = math.tau * (model.frequency + i * model.spacing)
            for n in range(edges[i], edges[i + 1]):
                owned = owners[n] == float(k)
                if not any_lane(owned):
                    continue
                beam = sb = s0 = s1 = s00 = s01 = s11 = splat(0j)
                for m in range(len(weights)):
                    term = weights[m] * cells[n, m]
                    beam, sb, s0 = beam + term, sb + bent[m] * term, s0 + along[m] * term
                    s00 += along[m] * (along[m] * term)
                    if angles == 2:
                        term *= across[m]
                        s1, s01, s11 = s1 + term, s01 + along[m] * term, s11 + across[m] * term
                scale = where(owned, -2.0 * radians / least[n], 0.0)
                beam = conj(beam)
                f0, turning = scale * (beam * s0).imag, (beam * sb).imag
                g0 += f0
                h00 += scale * (radians * (abs2(s0) - (beam * s00).real) + turning) - f0 * f0
                if angles == 2:
                    f1 = scale * (beam * s1).imag
                    g1 += f1
                    h01 += scale * radians * (conj(s0) * s1 - beam * s01).real - f0 * f1
                    h11 += scale * (radians * (abs2(s1) - (beam * s11).real) + turning) - f1 * f1
        p = k * angles
        gradient[p], curvature[p, p] = model.weight * g0, model.weight * h00
        if angles == 2:
            gradient[p + 1] = model.weight * g1
            curvature[p + 1, p], curvature[p + 1, p + 1] = model.weight * h01, model.weight * h11
    return cost


@implements(unexplained, Onsets)
def _unexplained(model: Onsets, candidates: LaneArray, scratch: Scratch) -> Lanes:
    return splat(0.0)


@implements(part, Onsets)
def _part(model: Onsets, index: int, parts: int) -> Onsets:
    bins = len(model.edges) - 1
    first, last = index * bins // parts, (index + 1) * bins // parts
    edges, frequency = model.edges[first : last + 1], model.frequency + first * model.spacing
    response, cells, room, energy, _, _, spacing, weight = model
    return Onsets(response, cells, room, energy, edges, frequency, spacing, weight)


@implements(apportion, Onsets)
def _apportion(model: Onsets, sources: LaneArray, shares: Floats, scratch: Scratch) -> None:
    least, owners, _, _ = _classify(model, sources, scratch)
    for k in range(len(shares)):
        shares[k] = 0.0
    for n in range(len(least)):
        owner = int(lane(owners[n], 0))
        if owner >= 0:
            shares[owner] += model.energy[n] * (1.0 - lane(least[n], 0)) / SHARPNESS

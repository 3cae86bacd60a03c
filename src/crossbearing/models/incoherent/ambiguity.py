"""Other readings of uniform clouds that meet or overlap.

Such a pair shows four edges, but hardly which belongs to which: two equal clouds that overlap have
the very covariance of a wide cloud with a narrow one inside it.
"""

import itertools
import math

import numpy as np

from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.likelihoods.spread import STRENGTH, WIDENING, beams_of, widening
from crossbearing.manifold.region import LINE, Region
from crossbearing.models.incoherent.batch import Batch
from crossbearing.search.multistart import Incumbent

# The edges, counted in rising order, that each of two clouds might lie between.
_READINGS = np.array(
    [
        [[0, 2], [1, 3]],
        [[0, 1], [1, 3]],
        [[0, 2], [2, 3]],
        [[0, 3], [1, 2]],
        [[0, 3], [0, 2]],
        [[0, 3], [1, 3]],
    ]
)
_NARROWEST = 0.1  # beams between the edges of a point source


def readings_of(batch: Batch, rows: Integers, incumbent: Incumbent) -> list[Incumbent]:
    """A fit for each reading of each pair. Blocks where that pair lies apart have infinite cost."""
    if batch.signals.shape != "uniform":
        return []
    readings, beam = [], batch.region.beam
    for pair in map(list, itertools.combinations(range(incumbent.points.shape[1]), 2)):
        clouds = incumbent.points[rows][:, pair]
        half = beam * np.maximum(math.sqrt(3) * beams_of(clouds), _NARROWEST / 2)
        centres = _turn_between(batch.region, clouds[:, :1], clouds)
        near = abs(centres[:, 1]) < half.sum(axis=1) + beam
        near &= abs(clouds[:, 0, 2] - clouds[:, 1, 2]) < beam
        if not near.any():
            continue
        spans = np.stack([centres - half, centres + half], axis=-1)[near]
        edges, starts = np.sort(spans.reshape(-1, 4)), incumbent.points[rows[near]]
        for edge_pairs in _READINGS:
            starts[:, pair] = _reshaped(batch.region, clouds[near], spans, edges[:, edge_pairs])
            readings.append(batch.finished(rows[near], starts))
    return readings


def _reshaped(region: Region, clouds: Floats, spans: Floats, wanted: Floats) -> Floats:
    """Two clouds on the `wanted` spans, with the powers that best match those on `spans`."""
    wanted = wanted + np.array([-0.5, 0.5]) * _NARROWEST * region.beam
    powers = np.exp(clouds[..., STRENGTH, None])
    gram = _overlap(wanted, wanted) * (1 + 1e-3 * np.eye(2))
    matched = np.linalg.solve(gram, _overlap(wanted, spans) @ powers)
    heading = _heading(region, clouds[:, :1]) * np.exp(1j * wanted.mean(axis=-1))
    new = clouds.copy()
    new[..., 0], new[..., 1] = heading.real, heading.imag * (region.kind != LINE)
    new[..., STRENGTH] = np.log(np.maximum(matched, 0.01 * powers.max(1, keepdims=True)))[..., 0]
    new[..., WIDENING] = widening(np.ptp(wanted, axis=-1) / (math.sqrt(12) * region.beam))
    return new


def _overlap(first: Floats, second: Floats) -> Floats:
    """The inner products of uniform densities on spans ``(rows, 2, 2)``."""
    first, second = first[:, :, None], second[:, None]
    common = np.minimum(first, second)[..., 1] - np.maximum(first, second)[..., 0]
    return np.maximum(common, 0) / (np.ptp(first, axis=-1) * np.ptp(second, axis=-1))


def _heading(region: Region, sources: Floats) -> Complexes:
    x = sources[..., 0]
    return x + 1j * (np.sqrt(np.maximum(1 - x * x, 0)) if region.kind == LINE else sources[..., 1])


def _turn_between(region: Region, first: Floats, second: Floats) -> Floats:
    """The angle in radians, in the plane of the rays, from one centre to another."""
    return np.angle(_heading(region, second) * _heading(region, first).conj())


def ambiguity(
    region: Region, incumbent: Incumbent, readings: list[Incumbent], rows: Integers
) -> Floats:
    """Make the likeliest reading the incumbent, and return how far off the others may leave it.

    That is ``(2, rows, sources)`` in radians, for the centre and the spread: the largest distance
    to a reading, times the root of that reading's probability.
    """
    if not readings:
        return np.zeros((2, len(rows), incumbent.points.shape[1]))
    points = np.array([fit.points[rows] for fit in (incumbent, *readings)])
    costs = np.array([fit.costs[rows] for fit in (incumbent, *readings)])
    best = points[costs.argmin(axis=0), np.arange(len(rows))]
    incumbent.points[rows], incumbent.costs[rows] = best, costs.min(axis=0)
    # (centre or spread, fits, rows, the incumbent's source, the reading's source)
    own, other = best[:, :, None], points[:, :, None]
    wider = region.beam * (beams_of(other) - beams_of(own))
    gaps = abs(np.array([_turn_between(region, own, other), wider]))
    nearest = np.hypot(*gaps).argmin(axis=-1, keepdims=True)[None]
    odds = np.exp(costs.min(axis=0) - costs)[..., None]
    return np.max(np.take_along_axis(gaps, nearest, -1)[..., 0] * np.sqrt(odds / (1 + odds)), 1)

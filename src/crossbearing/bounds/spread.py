"""The Cramér-Rao bound for incoherently scattered sources, which also gives their error bars."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.baselines import baselines
from crossbearing.arrays.geometry import Array, unit_vector
from crossbearing.arrays.region import SPHERE, Manifold, Region, freedom, put
from crossbearing.bounds.general import Bound
from crossbearing.bounds.observed import variances_at
from crossbearing.compiled.intrinsics import lane
from crossbearing.compiled.jit import PerBlock, kernel
from crossbearing.compiled.lanes import LaneArray
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.likelihoods.rays import WIDEST_DEG, rays_for, shape_named
from crossbearing.likelihoods.spread import (
    STRONGEST,
    WIDENING,
    Blocks,
    Scattered,
    whitened,
    widening,
    with_spread,
)
from crossbearing.limits import MAX_SOURCES

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class SpreadBound(Bound):
    """As `Bound`, for each source's centre and its spread."""

    spread_std_deg: Floats


class Evaluation(NamedTuple):
    """The model at some points, a row a block."""

    whitener: NDArray[np.complex128]  # W, where the covariance's inverse is Wᴴ W / σ²
    noise: Floats  # the most likely σ²
    angle_variances: Floats  # (blocks, sources, angles), along the tangents
    square_deviation: Floats  # (blocks, sources): the bound on the spread's square, in radians²


def crb_spread(
    array: Array,
    azimuth_deg: ArrayLike,
    elevation_deg: ArrayLike | None = None,
    *,
    spread_deg: ArrayLike,
    snr_db: float,
    snapshots: int,
    spread: str = "gaussian",
    power_db: ArrayLike = 0.0,
    frequency: float | None = None,
    speed: float | None = None,
) -> SpreadBound:
    """The Cramér-Rao bound for independent scattered sources of unknown power, in white noise.

    Parameters
    ----------
    array : Array
    azimuth_deg, elevation_deg : array_like
        Each source's centre. Without elevations, they are known to be 0.
    spread_deg : array_like
        The standard deviation of the rays' azimuths: one for all sources, or one for each.
    snr_db : float
        At one sensor, of a source of unit power.
    snapshots : int
    spread : {"gaussian", "uniform"}
        How the rays are distributed.
    power_db : array_like
        Each source's power above that unit.
    frequency, speed : float, optional
        Hz and m/s, for an array in metres.

    Returns
    -------
    SpreadBound
        In the order given. Infinite for what the array cannot measure, and for a spread of 0,
        where no estimator is unbiased.
    """
    positions = array.in_wavelengths(frequency, speed).positions
    angles = 1 if elevation_deg is None else 2
    elevation_deg = 0 if elevation_deg is None else elevation_deg
    try:
        given = azimuth_deg, elevation_deg, spread_deg, power_db, snr_db
        table = np.array(np.broadcast_arrays(*map(np.atleast_1d, given)), float)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or not np.isfinite(table).all():
        raise InputError(
            "azimuth_deg, elevation_deg, spread_deg, power_db and snr_db must be finite numbers, "
            "one for all sources or one for each"
        )
    azimuth, elevation, width, level, snr = table
    whole_number("the number of sources", len(azimuth), 1, min(array.sensors - 1, MAX_SOURCES))
    if not np.all((width >= 0) & (width <= WIDEST_DEG)):
        raise InputError(f"spread_deg must be from 0 to {WIDEST_DEG:g}, not {spread_deg!r}")
    strength = (level + snr) * math.log(10) / 10
    if not np.all(abs(strength) <= math.log(STRONGEST) + 1e-9):
        raise InputError(
            f"each source must be within {10 * math.log10(STRONGEST):g} dB of the noise"
        )

    manifold = Manifold(positions - positions.mean(axis=0), False)
    beam = 1 / (1 + math.tau * float(np.ptp(positions, axis=0).max()))
    sphere = Region(SPHERE, angles, beam, False, -1.0, 1.0, 0.0, 1 + 0j, -1 + 0j, np.empty((0, 3)))
    blocks = Blocks(
        manifold,
        baselines(manifold.positions),
        with_spread(sphere),
        rays_for(shape_named(spread), manifold),
        positive_number("snapshots", snapshots),
        np.ones((1, array.sensors)),
        np.eye(array.sensors, dtype=np.complex128)[None],  # the information needs no data
    )
    width = np.radians(width)
    points = np.column_stack([unit_vector(azimuth, elevation), strength, widening(width / beam)])
    found = evaluate(blocks, np.zeros(1, np.int64), points[None])
    std_deg = np.degrees(np.sqrt(found.angle_variances[0]))
    with np.errstate(divide="ignore"):
        return SpreadBound(
            std_deg[:, 0] / np.cos(np.radians(elevation)),
            std_deg[:, 1] if angles == 2 else np.zeros(len(width)),
            np.degrees(found.square_deviation[0] / (2 * width)),
        )


def evaluate(blocks: Blocks, rows: NDArray[np.int64], points: Floats) -> Evaluation:
    """At `points`, ``(rows, sources, coordinates)``, for those `rows` of the blocks."""
    region, sensors = blocks.region, blocks.weights.shape[1]
    whitener, noise = np.zeros((len(rows), sensors, sensors), np.complex128), np.empty(len(rows))
    variances = np.empty((len(rows), points.shape[1] * freedom(region)))
    _evaluate(len(rows), blocks, rows, np.ascontiguousarray(points), whitener, noise, variances)
    variances = variances.reshape(*points.shape[:2], freedom(region))
    square = np.sqrt(variances[..., -1]) * region.beam**2 * np.exp(points[..., WIDENING])
    return Evaluation(whitener, noise, variances[..., : region.angles], square)


@PerBlock
def _evaluate(
    index: int,
    scratch: Scratch,
    blocks: Blocks,
    rows: NDArray[np.int64],
    points: Floats,
    whiteners: NDArray[np.complex128],
    noise: Floats,
    variances: Floats,
) -> None:
    model = Scattered(blocks, rows[index])
    candidates, scratch = real_lanes(scratch, points[index].shape)
    put(points[index], candidates)
    variances_at(model, blocks.region, candidates, variances[index], scratch)
    noise[index] = _store_whitener(model, candidates, whiteners[index], scratch)


@kernel
def _store_whitener(
    model: Scattered, candidates: LaneArray, whitener: NDArray[np.complex128], scratch: Scratch
) -> float:
    """Of lane 0. Returns its σ²."""
    found, _ = whitened(model, candidates, scratch)
    for m in range(len(whitener)):
        for n in range(m + 1):
            whitener[m, n] = lane(found.whitener[m, n], 0)
    return lane(found.noise, 0)

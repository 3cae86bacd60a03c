"""The Cramér-Rao bound for incoherently scattered sources."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.coarray import coarray_of
from crossbearing.arrays.geometry import Array, unit_vector
from crossbearing.bounds.covariance import information, inverse, linearise
from crossbearing.bounds.general import Bound
from crossbearing.dtypes import Floats
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.likelihoods.rays import WIDEST_DEG, rays_for, shape_named
from crossbearing.likelihoods.spread import (
    STRONGEST,
    Blocks,
    linearised,
    widening,
    with_spread,
)
from crossbearing.limits import MAX_SOURCES
from crossbearing.manifold.plane_wave import PlaneWave
from crossbearing.manifold.region import whole_sphere


@dataclass(frozen=True, eq=False)
class SpreadBound(Bound):
    """As `Bound`, for each source's centre and its spread."""

    spread_std_deg: Floats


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
    if not array.is_isotropic:
        raise InputError("spread needs isotropic sensors")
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

    response = PlaneWave(positions - positions.mean(axis=0))
    beam = 1 / (1 + math.tau * float(np.ptp(positions, axis=0).max()))
    region, rays = with_spread(whole_sphere(angles, beam)), rays_for(shape_named(spread), response)
    live, white = np.ones((1, array.sensors)), np.eye(array.sensors, dtype=complex)[None]
    blocks = Blocks(response, coarray_of(response.positions), region, rays, 1.0, live, white, white)
    width = np.radians(width)
    points = np.column_stack([unit_vector(azimuth, elevation), strength, widening(width / beam)])
    changes = linearised(blocks, np.zeros(1, np.int64), points[None].copy())
    model = linearise(white, changes[:, :, angles].sum(axis=1), changes)
    _, variances = inverse(information(model.changes, positive_number("snapshots", snapshots)))
    std_deg = np.degrees(np.sqrt(variances[0, :-1].reshape(len(width), -1)))
    with np.errstate(divide="ignore"):
        return SpreadBound(
            std_deg[:, 0] / np.cos(np.radians(elevation)),
            std_deg[:, 1] if angles == 2 else np.zeros(len(width)),
            std_deg[:, -1] * (beam**2 + width**2) / (2 * width),
        )

"""Cramér-Rao bounds for several point sources on any geometry."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.geometry import Array, checked_ranges, unit_vector
from crossbearing.arrays.interpolation import mismatch
from crossbearing.bounds.covariance import information, inverse, linearise
from crossbearing.bounds.information import direction_variances
from crossbearing.compiled.intrinsics import lane, splat, where
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number, relative_error, whole_number
from crossbearing.likelihoods.projection import decompose, new_subspace, observe_white
from crossbearing.limits import MAX_SOURCES
from crossbearing.manifold.given import Given
from crossbearing.manifold.region import Region, put, whole_sphere
from crossbearing.manifold.response import Response

_STEP = 1e-5  # radians on an array of one wavelength: differences then err by under 1e-9


@dataclass(frozen=True, eq=False)
class Bound:
    """The least standard deviations that an unbiased estimator can have, one a source."""

    azimuth_std_deg: Floats
    elevation_std_deg: Floats
    range_std: Floats | None = field(default=None, kw_only=True)


def crb(
    array: Array,
    azimuth_deg: ArrayLike,
    elevation_deg: ArrayLike | None = None,
    *,
    snr_db: float,
    snapshots: int,
    source_covariance: ArrayLike | None = None,
    model: Literal["stochastic", "deterministic"] = "stochastic",
    array_error: float = 0.0,
    range: ArrayLike | None = None,
    uncorrelated: bool = False,
    frequency: float | None = None,
    speed: float | None = None,
) -> Bound:
    """The Cramér-Rao bound for point sources in white noise of unknown power.

    Parameters
    ----------
    array : Array
    azimuth_deg, elevation_deg : array_like
        One a source. Without elevations, they are known to be 0.
    snr_db : float
        At one sensor, of a source of unit power.
    snapshots : int
    source_covariance : array_like, optional
        ``(sources, sources)``; by default independent sources of unit power.
    model : {"stochastic", "deterministic"}
        Gaussian signals, or unknown signals with this sample covariance.
    array_error : float
        The relative error of a sensor's response, root mean square, as `simulate` draws it. The
        bound is then the hybrid one, to first order in that error, and no SNR takes it to zero.
    range : array_like, optional
        Each source's distance from the sensors' centroid, in the array's unit. It is unknown.
    uncorrelated : bool
        The sources are known to be independent, and may then outnumber the sensors.
    frequency, speed : float, optional
        Hz and m/s, for an array in metres.

    Returns
    -------
    Bound
        In the order given. Infinite for an angle that the array cannot measure.
    """
    if model not in ("stochastic", "deterministic"):
        raise InputError(f'model must be "stochastic" or "deterministic", not {model!r}')
    wavelength, array = array.wavelength(frequency, speed), array.in_wavelengths(frequency, speed)
    angles = 1 if elevation_deg is None else 2
    try:
        towards = np.atleast_2d(
            unit_vector(azimuth_deg, 0 if elevation_deg is None else elevation_deg)
        )
    except (TypeError, ValueError):
        towards = np.empty(0)
    if towards.ndim != 2 or not np.isfinite(towards).all():
        raise InputError("azimuth_deg and elevation_deg must be finite numbers, one a source")
    most = MAX_SOURCES if uncorrelated else min(array.sensors - 1, MAX_SOURCES)
    sources = whole_number("the number of sources", len(towards), 1, most)
    signals = np.eye(sources) if source_covariance is None else np.atleast_2d(source_covariance)
    if not _is_covariance(signals, sources):
        raise InputError(f"source_covariance must be a {sources} by {sources} covariance matrix")
    noise = positive_number("the noise power", 10 ** (-snr_db / 10))
    length, error = (
        positive_number("snapshots", snapshots),
        relative_error("array_error", array_error),
    )
    if array.table is not None:
        array.table.refuse_outside(azimuth_deg, 0 if elevation_deg is None else elevation_deg)
    ranges = None if range is None else checked_ranges(range, sources)
    given = linearised_at(array, towards, angles, None if ranges is None else ranges / wavelength)
    if uncorrelated:
        if model != "stochastic" or abs(np.triu(signals, 1)).any():
            raise InputError("uncorrelated sources have the stochastic model, and no correlation")
        variances = _uncorrelated(given, signals.diagonal().real / noise, length, error)
    else:
        variances, indices = np.empty(given.first.shape[:2]), np.arange(sources, dtype=float)
        region = whole_sphere(angles)._replace(
            extra=np.tile([0.0, 1, 1], (int(range is not None), 1))
        )
        covariance = given.steering.T @ signals @ given.steering.conj() + noise * np.eye(
            array.sensors
        )
        known = (
            np.ones(array.sensors),
            length,
            noise,
            error**2 / array.sensors,
            model == "stochastic",
        )
        _bound(1, given, region, covariance, *known, indices[:, None], variances.reshape(-1))
    std_deg = np.degrees(np.sqrt(variances))
    return Bound(
        std_deg[:, 0] / np.hypot(*towards.T[:2]),
        std_deg[:, 1] if angles == 2 else np.zeros(sources),
        range_std=None if ranges is None else ranges * np.sqrt(variances[:, -1]),
    )


def linearised_at(array: Array, towards: Floats, angles: int, ranges: Floats | None) -> Given:
    """The responses, and central differences along the tangents and the logarithm of the range."""
    east = np.cross([0, 0, 1], towards + np.array([1e-100, 0, 0]))
    east /= np.linalg.norm(east, axis=1, keepdims=True)
    points, steps = towards, np.stack([east, np.cross(towards, east)][:angles], axis=1)
    respond: Any = array.respond
    if ranges is not None:
        points, steps = (
            np.column_stack([towards, 1 / ranges]),
            np.pad(steps, ((0, 0), (0, 1), (0, 1))),
        )
        steps[:, -1, -1] = points[:, -1]
        respond = array.spherical_wave(array.positions - array.positions.mean(axis=0), 1.0).at
    steering, step = respond(points), _STEP / (1 + np.ptp(array.positions, axis=0).max())
    ahead, behind = (respond(points[:, None] + sign * step * steps) for sign in (1, -1))
    first = (ahead - behind) / (2 * step)
    # What is left of a change that only multiplies the response is rounding.
    first[mismatch(first, steering[:, None]) * np.vecdot(first, first).real < _STEP**3] = 0
    return Given(np.ascontiguousarray(steering), np.ascontiguousarray(first))


def _uncorrelated(given: Given, snr: Floats, snapshots: float, error: float) -> Floats:
    """By Slepian and Bangs's formula, with each source's power as one more parameter."""
    steering, first = given
    halves = np.concatenate([first, steering[:, None] / 2], axis=1) * snr[:, None, None]
    changes = halves[..., None] * steering[:, None, None].conj()
    changes = changes + changes.mT.conj()
    model = linearise(
        np.eye(steering.shape[1], dtype=complex)[None],
        changes[None, :, -1].sum(axis=1),
        changes[None],
    )
    weights = 1 / (1 / snapshots + error**2 * model.first[:, None])
    return inverse(information(model.changes, weights))[1][0, :-1].reshape(len(snr), -1)[:, :-1]


def _is_covariance(matrix: NDArray[Any], size: int) -> bool:
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        return False
    slack = 1e-9 * abs(matrix).max()
    return bool(
        abs(matrix - matrix.conj().T).max() <= slack and np.linalg.eigvalsh(matrix)[0] >= -slack
    )


@PerBlock
def _bound(
    _: int,
    scratch: Scratch,
    response: Response,
    region: Region,
    covariance: Complexes,
    weights: Floats,
    snapshots: float,
    noise: float,
    error: float,
    stochastic: bool,
    towards: Floats,
    variances: Floats,
) -> None:
    seen = observe_white(response, covariance, weights, snapshots, scratch)
    candidates, scratch = real_lanes(scratch, towards.shape)
    span, scratch = new_subspace(scratch, len(towards), len(weights))
    put(towards, candidates)
    independent = decompose(seen, candidates, span, scratch)
    direction_variances(
        seen, region, candidates, span, splat(noise), error, stochastic, variances, scratch
    )
    for p in range(len(variances)):
        variances[p] = lane(where(independent, variances[p], np.inf), 0)

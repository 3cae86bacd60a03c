"""Cramér-Rao bounds for several point sources on any geometry."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.geometry import Array, unit_vector
from crossbearing.bounds.information import direction_variances
from crossbearing.compiled.intrinsics import lane, splat, where
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number, relative_error, whole_number
from crossbearing.likelihoods.projection import decompose, new_subspace, observe_white
from crossbearing.limits import MAX_SOURCES
from crossbearing.manifold.plane_wave import PlaneWave
from crossbearing.manifold.region import Region, put, whole_sphere
from crossbearing.manifold.response import Response


@dataclass(frozen=True, eq=False)
class Bound:
    """The least standard deviations that an unbiased estimator can have, one a source."""

    azimuth_std_deg: Floats
    elevation_std_deg: Floats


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
    frequency: float | None = None,
    speed: float | None = None,
) -> Bound:
    """The Cramér-Rao bound for plane waves in white noise of unknown power.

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
    frequency, speed : float, optional
        Hz and m/s, for an array in metres.

    Returns
    -------
    Bound
        In the order given. Infinite for an angle that the array cannot measure.
    """
    if model not in ("stochastic", "deterministic"):
        raise InputError(f'model must be "stochastic" or "deterministic", not {model!r}')
    array = array.in_wavelengths(frequency, speed)
    angles = 1 if elevation_deg is None else 2
    try:
        towards = np.atleast_2d(
            unit_vector(azimuth_deg, 0 if elevation_deg is None else elevation_deg)
        )
    except (TypeError, ValueError):
        towards = np.empty(0)
    if towards.ndim != 2 or not np.isfinite(towards).all():
        raise InputError("azimuth_deg and elevation_deg must be finite numbers, one a source")
    sources = whole_number(
        "the number of sources", len(towards), 1, min(array.sensors - 1, MAX_SOURCES)
    )
    signals = np.eye(sources) if source_covariance is None else np.atleast_2d(source_covariance)
    if not _is_covariance(signals, sources):
        raise InputError(f"source_covariance must be a {sources} by {sources} covariance matrix")
    noise = positive_number("the noise power", 10 ** (-snr_db / 10))
    steering = PlaneWave(array.positions).at(towards).T
    variances = np.empty((sources, angles))
    _bound(
        1,
        PlaneWave(array.positions - array.positions.mean(axis=0)),
        whole_sphere(angles),
        steering @ signals @ steering.conj().T + noise * np.eye(array.sensors),
        np.ones(array.sensors),
        positive_number("snapshots", snapshots),
        noise,
        relative_error("array_error", array_error) ** 2 / array.sensors,
        model == "stochastic",
        np.ascontiguousarray(towards),
        variances.reshape(-1),
    )
    std_deg = np.degrees(np.sqrt(variances))
    return Bound(
        std_deg[:, 0] / np.hypot(*towards.T[:2]),
        std_deg[:, 1] if angles == 2 else np.zeros(sources),
    )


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

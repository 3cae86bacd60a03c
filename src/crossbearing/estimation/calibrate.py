"""Measuring each channel's gain and phase from one source at a known direction.

The model is R = p (g ∘ a)(g ∘ a)ᴴ + diag(noise). Only R's off-diagonal part is fitted, so that a
noisy channel does not pass for a strong one.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import Array
from crossbearing.dtypes import Complexes
from crossbearing.errors import InputError

_LEAST_INFORMATION = 50  # snapshots × SNR of a channel: a phase error of about 6°
_MOST_MISFIT = 0.02  # of the cross-correlations' energy: a second source about 9 dB down


def calibrate(
    data: ArrayLike,
    array: Array,
    azimuth_deg: float,
    elevation_deg: float = 0.0,
    *,
    frequency: float | None = None,
    speed: float | None = None,
) -> Calibration:
    """The gains that make `data` a plane wave from the given direction.

    Parameters
    ----------
    data : array_like
        ``(..., sensors, snapshots)`` of one source. All blocks are pooled.
    array : Array
    azimuth_deg, elevation_deg : float
        Where the source was. An error here turns every later bearing.
    frequency, speed : float, optional
        In Hz and m/s, for an array in metres.

    Returns
    -------
    Calibration
        Phases are relative to the first channel, and the gains average 0 dB.

    Raises
    ------
    InputError
        If a channel barely receives the source, or the data hold more than one source.
    """
    data = np.asarray(data)
    if data.ndim < 2 or data.shape[-2] != array.sensors or data.dtype.kind not in "iufc":
        raise InputError(
            f"data must be numbers shaped (..., {array.sensors} sensors, snapshots), "
            f"not {data.shape}"
        )
    pooled = np.moveaxis(data, -2, 0).reshape(array.sensors, -1).astype(complex)
    steering = array.steering(azimuth_deg, elevation_deg, frequency=frequency, speed=speed)
    return Calibration(
        fit_gains(pooled @ pooled.conj().T, steering[:, 0], pooled.shape[1]), frequency
    )


def fit_gains(covariance: NDArray[Any], steering: NDArray[Any], snapshots: int | None) -> Complexes:
    """The gains g, from a covariance of any scale and the source's steering vector a."""
    if not (np.isfinite(covariance).all() and np.isfinite(steering).all()):
        raise InputError("the data or the source's direction hold NaN or infinity")
    level = np.sqrt(np.abs(covariance.diagonal()))
    if not level.all():
        raise InputError(f"sensor {level.argmin()} is silent; mend it or leave it out")
    coherence = covariance / np.outer(level, level)
    response = _rank_one(coherence)
    _check_one_source(coherence, response, snapshots)
    gains = level * response / steering
    return gains * np.exp(-1j * np.angle(gains[0]) - np.log(np.abs(gains)).mean())


def misfit_by_direction(covariances: NDArray[Any]) -> float:
    """The rms relative error of one set of gains, over the source's directions.

    Each of `covariances` is from one direction, with that direction's steering vector divided out.
    """
    responses = np.linalg.eigh(covariances).eigenvectors[..., -1]
    common = np.linalg.eigh(covariances.sum(axis=0)).eigenvectors[:, -1]
    return float(np.sqrt(max(1 - np.mean(np.abs(responses @ common.conj()) ** 2), 0)))


def _rank_one(coherence: NDArray[Any]) -> Complexes:
    """The v whose v vᴴ is nearest off the diagonal, by damped alternating least squares."""
    cross = coherence - np.diag(coherence.diagonal())
    response = np.linalg.eigh(cross).eigenvectors[:, -1]
    for _ in range(500):
        power = np.abs(response) ** 2
        step = cross @ response / np.maximum(power.sum() - power, 1e-300) - response
        response = response + step / 2
        if np.abs(step).max() < 1e-12:
            break
    return response


def _check_one_source(
    coherence: NDArray[Any], response: NDArray[Any], snapshots: int | None
) -> None:
    sensors = len(response)
    others = response[:, None] * (1 - np.eye(sensors))  # column m: a beam without sensor m
    seen = coherence @ others
    beam_power = np.einsum("km,km->m", others.conj(), seen).real
    shared = np.abs(seen.diagonal()) ** 2 / np.maximum(beam_power, 1e-300)
    # With no count of snapshots, only a channel that shares next to nothing is refused.
    weak = shared * (snapshots or 1e5) < (_LEAST_INFORMATION + 4 * sensors) * (1 - shared)
    if weak.all():
        raise InputError("no source stands out of the noise; record a stronger one, or for longer")
    if weak.any():
        raise InputError(
            f"sensor {shared.argmin()} barely receives the source; mend it or leave it out"
        )
    apart = ~np.eye(sensors, dtype=bool)
    misfit = np.sum(np.abs(coherence - np.outer(response, response.conj()))[apart] ** 2)
    by_chance = 3 * apart.sum() / snapshots if snapshots else 0
    if misfit > _MOST_MISFIT * np.sum(np.abs(coherence[apart]) ** 2) + by_chance:
        raise InputError(
            "the recording holds more than one source, or its channels drift in phase; "
            "record the reference alone, or select its band"
        )

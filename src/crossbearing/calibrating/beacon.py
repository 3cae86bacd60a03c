"""The response b of an array to one source.

The model is R = b bᴴ + diag(noise). Only R's off-diagonal part is fitted, so that a
noisy channel does not pass for a strong one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.dtypes import Complexes
from crossbearing.errors import InputError

_LEAST_INFORMATION = 50  # snapshots × SNR of a channel: a phase error of about 6°
_MOST_MISFIT = 0.02  # of the cross-correlations' energy: a second source about 9 dB down


def measure_response(
    covariance: NDArray[Any], snapshots: int | None, every_sensor: bool = True
) -> Complexes:
    """The source's b, from a covariance of any scale.

    Unless it must reach `every_sensor`, some may have a null in its direction.
    """
    if not np.isfinite(covariance).all():
        raise InputError("the data hold NaN or infinity")
    level = np.sqrt(np.abs(covariance.diagonal()))
    if not level.all():
        raise InputError(f"sensor {level.argmin()} is silent; mend it or leave it out")
    coherence = covariance / np.outer(level, level)
    response = _rank_one(coherence)
    _check_one_source(coherence, response, snapshots, every_sensor)
    return level * response


def sampling_error(covariance: Complexes, snapshots: float, sources: int = 1) -> float:
    """The variance that noise gives an entry of each signal eigenvector, summed, as in (M5)."""
    values = np.linalg.eigvalsh(covariance)
    snr = np.maximum(values[-sources:] / max(values[:-sources].mean(), 1e-16 * values[-1]) - 1, 1)
    return float(np.sum((1 + snr) / snr**2) / snapshots) if snapshots else 0.0


def beyond_noise(square: float, noise: float, share: float) -> float:
    """A held-out error less the `noise` of its test data, of which the fit keeps a `share`."""
    return float(np.sqrt(max(square - noise, share * noise)))


def normalised(gains: Complexes) -> Complexes:
    """With phases relative to the first channel, and an average of 0 dB."""
    return gains * np.exp(-1j * np.angle(gains[0]) - np.log(np.abs(gains)).mean())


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
    coherence: NDArray[Any], response: NDArray[Any], snapshots: int | None, every_sensor: bool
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
    if weak.any() and every_sensor:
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

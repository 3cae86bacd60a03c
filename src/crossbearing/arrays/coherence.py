"""The ways in which noise is commonly correlated between the sensors of an array."""

import numpy as np
from scipy.special import j0

from crossbearing.dtypes import Complexes, Floats
from crossbearing.limits import MAX_SENSORS_IN_CORRELATED_NOISE

_STRONGEST_LEAK = 0.6  # a neighbour's noise at -16 dB; an eigenvalue of 1 would cancel the noise
_UNCORRELATED = 1e-3  # a coherence that a million snapshots would not show


def noise_coherences(positions: Floats) -> Floats:
    """``(kinds, sensors, sensors)``, for `positions` in wavelengths.

    Ambient noise from all directions has the coherence sinc(2d), and that from all round the
    horizon J₀(2πd) (Cron and Sherman); both have a diagonal of ones. Noise that leaks between
    nearest neighbours, or between consecutive channels, has a diagonal of zeros, and is scaled to
    the strongest leak that is considered. Two sensors cannot tell any of these from a source.
    """
    sensors = len(positions)
    if not 2 < sensors <= MAX_SENSORS_IN_CORRELATED_NOISE:
        return np.empty((0, sensors, sensors))
    separations, own = positions[:, None] - positions, np.eye(sensors, dtype=bool)
    distances = np.linalg.norm(separations, axis=-1)
    nearest = ~own & (distances <= 1.1 * distances.min(axis=1, where=~own, initial=np.inf))
    leaks = 1.0 * (nearest | nearest.T), np.eye(sensors, k=1) + np.eye(sensors, k=-1)
    distinct: list[Floats] = []
    for coherence in (
        np.sinc(2 * distances),
        j0(2 * np.pi * np.linalg.norm(separations[..., :2], axis=-1)),
        *(_STRONGEST_LEAK * leak / np.linalg.eigvalsh(leak)[-1] for leak in leaks),
    ):
        if all(abs(coherence - other).max() > _UNCORRELATED for other in (own, *distinct)):
            distinct.append(coherence)
    return np.array(distinct)


def ambient_coherence(responses: Complexes) -> Floats:
    """As `noise_coherences`, for noise from all the `responses`, ``(sensors, points)``."""
    sensors = len(responses)
    if not 2 < sensors <= MAX_SENSORS_IN_CORRELATED_NOISE:
        return np.empty((0, sensors, sensors))
    coherence = (responses @ responses.conj().T).real
    coherence = coherence / coherence.diagonal().mean()
    return np.array([coherence])[: int(abs(np.triu(coherence, 1)).max() > _UNCORRELATED)]

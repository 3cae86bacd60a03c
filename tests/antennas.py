"""A ring of five dipoles whose neighbours couple at -8 dB."""

import numpy as np

import crossbearing as cb

RING = cb.uca(5, 0.4)
_APART = np.linalg.norm(RING.positions[:, None] - RING.positions, axis=-1) + np.eye(5)
COUPLING = np.where(np.eye(5), 1, 0.4 * _APART[0, 1] / _APART * np.exp(2j - 2j * np.pi * _APART))
COUPLED = cb.Array(RING.positions, coupling=COUPLING)


def ring_response(azimuth_deg, elevation_deg=0):
    """(..., sensors), by the literal formula."""
    azimuth, elevation = np.radians(np.broadcast_arrays(azimuth_deg, elevation_deg))[..., None]
    lead = 0.4 * np.cos(elevation) * np.cos(azimuth - 2 * np.pi * np.arange(5) / 5)
    return np.exp(2j * np.pi * lead) @ COUPLING.T


def wrapped(degrees):
    return (degrees + 180) % 360 - 180

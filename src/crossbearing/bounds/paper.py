"""The paper's two bounds on the variance of sin θ: one source, a half-wave uniform line."""

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.dtypes import Floats


def crb_complex(snr_db: ArrayLike, sensors: int, snapshots: int) -> Floats:
    """Equation (20): the signal's amplitude and phase are unknown."""
    return 6 / (_snr(snr_db) * snapshots * (sensors**2 - 1) * sensors * np.pi**2)


def crb_real(snr_db: ArrayLike, sensors: int, snapshots: int) -> Floats:
    """Equation (21): the signal's phase at the first sensor is known."""
    return 3 / (_snr(snr_db) * snapshots * (sensors - 1) * sensors * (2 * sensors - 1) * np.pi**2)


def _snr(snr_db: ArrayLike) -> Floats:
    return 10 ** (np.asarray(snr_db, float) / 10)

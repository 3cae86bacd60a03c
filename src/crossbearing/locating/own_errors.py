"""The error that is a bearing's own: mostly small, sometimes several times larger, or wild.

Reflections give real errors a sharp peak and long tails, which three Gaussians in fixed proportions
stand for. A wild bearing points anywhere.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from crossbearing.locating.bearings import Floats

_WIDTHS, _SHARES = np.array([[0.4], [1.0], [2.5]]), np.array([[0.4], [0.4], [0.2]])


class Weights(NamedTuple):
    belongs: Floats
    """The probability that an error is not wild."""
    precision: Floats
    """Its weight in least squares."""
    curvature: Floats
    """Of its cost. That is less than its weight, since its kind is in doubt (Louis, 1982)."""
    density: Floats
    """Over that of an angle that points anywhere."""


def _weights(
    error: Floats, scale: Floats | float, wild: float, widths: Floats = _WIDTHS
) -> Weights:
    squared = (error / scale) ** 2
    parts = _SHARES / widths * np.exp(-0.5 * np.minimum(squared / widths**2, 1400))
    parts *= (1 - wild) * np.sqrt(2 * np.pi) / scale
    density = parts.sum(axis=0) + wild
    parts /= density
    precision = (parts / widths**2).sum(axis=0)
    doubt = ((parts / widths**4).sum(axis=0) - precision**2) * squared
    return Weights(parts.sum(axis=0), precision, precision - doubt, density)


# The mixture is scaled so that, fitted to Gaussian errors, it reports their standard deviation.
_Z, _CHANCE = np.polynomial.hermite_e.hermegauss(80)
_CHANCE = _CHANCE / _CHANCE.sum()
_UNIT = brentq(lambda s: _CHANCE @ (_weights(_Z, s, 0).precision * (_Z / s) ** 2) - 1, 0.3, 3)
_GAUSSIAN = _weights(_Z, _UNIT, 0)
_WORTH = 10  # bearings with Gaussian errors, which steady the ratios below when there are few


def weights(
    error: Floats, std: Floats | float, wild: float, gaussian: ArrayLike = False
) -> Weights:
    """For errors in radians, of which the share `wild` is wild. Weights multiply 1 / `std`².

    Where `gaussian` is true, an error that is not wild is taken to be plainly that.
    """
    widths = np.where(gaussian, 1 / _UNIT, _WIDTHS)
    belongs, precision, curvature, density = _weights(error, _UNIT * std, wild, widths)
    return Weights(belongs, precision / _UNIT**2, curvature / _UNIT**2, density)


def efficiency(found: Weights, standardised: Floats) -> float:
    """The factor on the weights that makes least squares' covariance Huber's sandwich."""
    usual = _GAUSSIAN.precision / _UNIT**2, _GAUSSIAN.curvature / _UNIT**2
    weight = found.precision.sum() + _WORTH * _CHANCE @ usual[0]
    curvature = max(found.curvature.sum(), 0) + _WORTH * _CHANCE @ usual[1]
    scatter = (
        np.sum((found.precision * standardised) ** 2) + _WORTH * _CHANCE @ (usual[0] * _Z) ** 2
    )
    return float(curvature**2 / (scatter * weight))

"""The bank of Kalman filters that follows one source.

Neither how fast a source turns nor how much of its error changes between blocks is known, so each
track runs a filter of constant angular velocity for every pair of the two, and weighs them by how
well they predict: the interacting multiple model (Blom and Bar-Shalom, 1988). Time is counted in
steps, the interval between a track's first two looks, so that no constant has a unit of time.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Error = tuple[float, float]
"""A measurement's variance as its track usually has it, and a further one that no model scales."""

# The density of white angular acceleration, in degrees² a step³. Zero is a source that stands
# still. The others span from a degree of drift in 300 steps to a degree in each.
_AGILITIES = (0.0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
# The share of a stated variance that is new in each block. The rest is the array's own error, which
# stays. A share above one stands for errors that were understated.
_JITTERS = (0.01, 0.1, 0.4, 1.0, 4.0)
_AGILITY = np.repeat(_AGILITIES, len(_JITTERS))
_JITTER = np.tile(_JITTERS, len(_AGILITIES))
_PRIOR = np.where(_AGILITY == 0, 3.0, 1.0) * np.where(_JITTER > 1, 0.3, 1.0)
_PRIOR /= _PRIOR.sum()
_SWITCH = 0.02  # the chance, at each look, that a source changes its way of moving
_FIRST_RATE_STD = np.where(_AGILITY > 0, 1 + 9 * np.sqrt(_AGILITY), 0.0)  # degrees a step
# The jitter cannot be measured well enough to show that less than this share of a variance stays.
LEAST_SHARED = 0.2

MODELS = len(_PRIOR)
FILTER = np.dtype(
    [(name, float) for name in ("weight", "angle", "rate", "var", "covar", "rate_var")]
)
"""One model's probability, its state, and that state's covariance."""


@njit(cache=True)
def wrapped(angle_deg: float) -> float:
    """Within (-180°, 180°]."""
    return 180 - (180 - angle_deg) % 360


@njit(cache=True)
def start(bank: NDArray[np.void], angle: float, variance: float) -> None:
    for m in range(MODELS):
        model = bank[m]
        model["weight"], model["angle"], model["rate"] = _PRIOR[m], angle, 0.0
        model["var"], model["covar"] = _JITTER[m] * variance, 0.0
        model["rate_var"] = _FIRST_RATE_STD[m] ** 2


@njit(cache=True)
def _predicted(bank: NDArray[np.void], m: int, steps: float) -> tuple[float, float]:
    """One model's angle and its variance, `steps` after the last correction."""
    model = bank[m]
    spread = 2 * model["covar"] + steps * (model["rate_var"] + steps * _AGILITY[m] / 3)
    return model["angle"] + steps * model["rate"], model["var"] + steps * spread


@njit(cache=True)
def _noise(m: int, error: Error) -> float:
    return _JITTER[m] * error[0] + error[1]


@njit(cache=True)
def _density(bank: NDArray[np.void], m: int, steps: float, angle: float, error: Error) -> float:
    expected, spread = _predicted(bank, m, steps)
    spread += _noise(m, error)
    miss = wrapped(angle - expected)
    return bank[m]["weight"] * math.exp(-miss * miss / (2 * spread)) / math.sqrt(math.tau * spread)


@njit(cache=True)
def likelihood(bank: NDArray[np.void], steps: float, angle: float, error: Error) -> float:
    """The density, for each degree, of measuring `angle`."""
    total = 0.0
    for m in range(MODELS):
        total += _density(bank, m, steps, angle, error)
    return total


@njit(cache=True)
def summary(bank: NDArray[np.void], steps: float, variance: float) -> tuple[float, float, float]:
    """The angle, its rate, and its variance, with the part of `variance` that stays."""
    angle = rate = spread = 0.0
    for m in range(MODELS):
        angle += bank[m]["weight"] * _predicted(bank, m, steps)[0]
        rate += bank[m]["weight"] * bank[m]["rate"]
    for m in range(MODELS):
        expected, own = _predicted(bank, m, steps)
        shared = max(1 - _JITTER[m], LEAST_SHARED) * variance
        spread += bank[m]["weight"] * (own + (expected - angle) ** 2 + shared)
    return angle, rate, spread


@njit(cache=True)
def correct(bank: NDArray[np.void], steps: float, angle: float, error: Error) -> None:
    """Take in a measurement, and then let each model borrow from the mixture of all."""
    total = likelihood(bank, steps, angle, error)
    angle_mean = rate_mean = var = covar = rate_var = 0.0
    centre = summary(bank, steps, 0.0)[0]
    angle = centre + wrapped(angle - centre)
    for m in range(MODELS):
        model = bank[m]
        model["weight"] = _density(bank, m, steps, angle, error) / total
        expected, spread = _predicted(bank, m, steps)
        cross = model["covar"] + steps * (model["rate_var"] + steps * _AGILITY[m] / 2)
        innovation = spread + _noise(m, error)
        model["angle"] = expected + spread / innovation * (angle - expected)
        model["rate"] += cross / innovation * (angle - expected)
        model["rate_var"] += steps * _AGILITY[m] - cross * cross / innovation
        model["var"] = spread * _noise(m, error) / innovation
        model["covar"] = cross * _noise(m, error) / innovation
        angle_mean += model["weight"] * model["angle"]
        rate_mean += model["weight"] * model["rate"]
    for model in bank:
        ahead, faster = model["angle"] - angle_mean, model["rate"] - rate_mean
        var += model["weight"] * (model["var"] + ahead * ahead)
        covar += model["weight"] * (model["covar"] + ahead * faster)
        rate_var += model["weight"] * (model["rate_var"] + faster * faster)
    for m in range(MODELS):
        model = bank[m]
        model["weight"] = (1 - _SWITCH) * model["weight"] + _SWITCH * _PRIOR[m]
        new = _SWITCH * _PRIOR[m] / model["weight"]
        ahead, faster = angle_mean - model["angle"], rate_mean - model["rate"]
        model["angle"] += new * ahead
        model["var"] += new * (var - model["var"] + (1 - new) * ahead * ahead)
        if _AGILITY[m] > 0:
            model["rate"] += new * faster
            model["covar"] += new * (covar - model["covar"] + (1 - new) * ahead * faster)
            model["rate_var"] += new * (rate_var - model["rate_var"] + (1 - new) * faster * faster)


@njit(cache=True)
def peak(bank: NDArray[np.void], steps: float, variance: float) -> float:
    """A bound on `likelihood` at any angle."""
    total = 0.0
    for m in range(MODELS):
        spread = _predicted(bank, m, steps)[1] + _JITTER[m] * variance
        total += bank[m]["weight"] / math.sqrt(math.tau * spread)
    return total

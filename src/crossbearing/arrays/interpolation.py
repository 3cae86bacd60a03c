"""A smooth response through measured ones, by Gaussian-process regression over directions.

The covariance of two directions is exp((u·v - 1) / width²), which is periodic and has no pole. The
width and the noise are those that best predict each row from the others (Rasmussen and Williams,
section 5.4.2), so a noisy table is smoothed, an exact one is not, and the error is known.
"""

from typing import NamedTuple

import numpy as np

from crossbearing.dtypes import Complexes, Floats

_MOST_CENTRES, _MOST_ROWS = 1000, 8000  # they bound the time to a few seconds
_WIDEST, _NARROWEST = 1.0, 1.0  # radians, and gaps between centres
_NOISES = 10.0 ** np.arange(-12, 1)  # variances to try, relative to the response's
_ROUNDING = 1e-13  # of the largest eigenvalue
_AT_ONCE = 2**21  # covariances


class Interpolant(NamedTuple):
    centres: Floats  # (centres, 3)
    width: float
    weights: Complexes  # (centres, sensors)
    error: float  # relative, root mean square, of rows that were left out

    def at(self, towards: Floats) -> Complexes:
        """``(..., sensors)`` for unit vectors ``(..., 3)``."""
        flat = towards.reshape(-1, 3)
        parts = np.array_split(flat, len(flat) * len(self.centres) // _AT_ONCE + 1)
        values = [
            _covariance(part, self.centres, self.width) @ self.weights.view(float) for part in parts
        ]
        return (
            np.concatenate(values).view(complex).reshape(*towards.shape[:-1], self.weights.shape[1])
        )


def mismatch(first: Complexes, second: Complexes) -> Floats:
    """The squared relative error between responses ``(..., sensors)``, up to a factor."""
    energies = np.vecdot(first, first).real * np.vecdot(second, second).real
    return np.maximum(1 - abs(np.vecdot(first, second)) ** 2 / (energies + 1e-300), 0)


def interpolate(towards: Floats, responses: Complexes) -> Interpolant:
    """For rows in order of azimuth, if they have one elevation.

    Each row may have a complex factor of its own, as a turntable's do. Such factors are kept if
    they are smooth, and otherwise replaced.
    """
    rows = np.sort(np.random.default_rng(0).permutation(len(towards))[:_MOST_ROWS])
    towards, gauges = towards[rows], _gauges(towards[rows], responses[rows])
    centres, gap = _spread_out(towards)
    fits: list[list[Interpolant]] = []
    for width in _WIDEST * 0.5 ** np.arange(
        0, np.log2(_WIDEST / min(gap * _NARROWEST, 1)) + 0.1, 0.5
    ):
        fits.append(_regress(towards, gauges, centres, width))
        errors = [min(fit.error for fit in each) for each in fits]
        if len(errors) - np.argmin(errors) > 2 and min(errors) < 0.1:  # past the best, and it fits
            break
    own, *others = (min(each, key=lambda fit: fit.error) for each in zip(*fits, strict=True))
    other = min(others, key=lambda fit: fit.error)
    return own if own.error < 1.5 * other.error + 1e-3 else other


def _covariance(first: Floats, second: Floats, width: float) -> Floats:
    return np.exp(np.maximum((first @ second.T - 1) / width**2, -100))


def _gauges(towards: Floats, responses: Complexes) -> Complexes:
    """The rows as given; in phase at one sensor; and each in phase with the one before."""
    level = np.linalg.norm(responses, axis=1, keepdims=True)
    even = responses * (np.sqrt(np.mean(level**2)) / level)
    phases = [np.angle(even[:, abs(even).min(axis=0).argmax()])]
    if np.ptp(towards[:, 2]) == 0:
        turns = np.cumsum(np.angle(np.vecdot(np.roll(even, 1, axis=0), even)))
        arcs = np.cumsum(np.linalg.norm(towards - np.roll(towards, 1, axis=0), axis=1))
        phases.append(turns - np.angle(np.exp(1j * turns[-1])) * arcs / arcs[-1])
    return np.array([responses, *(even * np.exp(-1j * phase[:, None]) for phase in phases)])


def _spread_out(towards: Floats) -> tuple[Floats, float]:
    """Centres, each the farthest from those before it, and the distance to the last."""
    chosen, nearness, gaps = [0], towards @ towards[0], []
    while len(chosen) < _MOST_CENTRES and nearness.min() < 1 - 1e-12:
        chosen.append(int(nearness.argmin()))
        gaps.append(np.sqrt(2 - 2 * nearness.min()))
        nearness = np.maximum(nearness, towards @ towards[chosen[-1]])
    return towards[chosen], gaps[len(gaps) * 3 // 4]


def _regress(
    towards: Floats, gauges: Complexes, centres: Floats, width: float
) -> list[Interpolant]:
    """Ridge regression on the kernel's eigenfunctions, with the best noise for each gauge."""
    values, vectors = np.linalg.eigh(_covariance(centres, centres, width))
    kept = values > _ROUNDING * values[-1]
    basis = vectors[:, kept] / np.sqrt(values[kept])
    left, singular, right = np.linalg.svd(_covariance(towards, centres, width) @ basis, False)
    shrinking = singular**2 / (singular**2 + _NOISES[:, None])
    leverage = (shrinking @ left.T**2)[..., None]
    fits = []
    for rows in gauges:
        projected = left.T @ rows.view(float)
        fitted = (left @ (shrinking[..., None] * projected)).view(complex)
        held_out = rows - (rows - fitted) / np.maximum(1 - leverage, 1e-15)
        energy = np.vecdot(rows, rows).real
        errors = np.sqrt(mismatch(held_out, rows) @ energy / energy.sum())
        best = errors.argmin()
        weights = basis @ (right.T @ (projected * (shrinking[best] / singular)[:, None]))
        fits.append(Interpolant(centres, width, weights.view(complex), float(errors[best])))
    return fits

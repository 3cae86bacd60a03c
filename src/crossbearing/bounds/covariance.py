"""The information in a covariance of known structure, when the array's response is in error.

The model is σ² K, with K the noise's covariance plus the signals', S. Whitened by K, in the basis
of its eigenvectors, the entries of the sample covariance stray independently from those of the
identity. Under the errors (M1) their variances are, to second order, those of (M10).
"""

from typing import Any, NamedTuple

import numpy as np

from crossbearing.dtypes import Complexes, Floats

_SINGULAR = 1e-12  # of a parameter's own information: less is taken for none


class Linearised(NamedTuple):
    """A row for each block. The last parameter is log σ²."""

    whitener: Complexes  # W, where K⁻¹ = Wᴴ W
    heard: Complexes  # W S
    changes: Complexes  # (blocks, parameters, sensors²): W ∂ₚK Wᴴ
    first: Floats  # (blocks, sensors²): the factor of τ² in each entry's variance
    second: Floats  # and that of τ⁴


def linearise(noise: Complexes, signal: Complexes, changes: Complexes) -> Linearised:
    """For the `changes` ∂ₚK, shaped ``(blocks, ..., sensors, sensors)``."""
    blocks, sensors, _ = signal.shape
    values, vectors = np.linalg.eigh(noise + signal)
    whitener = vectors.mT.conj() / np.sqrt(values)[..., None]
    changes = np.concatenate([changes.reshape(blocks, -1, sensors, sensors), noise[:, None]], 1)
    changes = whitener[:, None] @ changes @ whitener.mT.conj()[:, None]
    heard, gains = whitener @ signal, 1 / (sensors * values)
    leaks = np.vecdot(heard, heard).real
    first = gains[:, :, None] * leaks[:, None]
    second = gains[:, :, None] * (gains * np.vecdot(values, leaks)[:, None])[:, None]
    flat = blocks, sensors * sensors
    return Linearised(
        whitener,
        heard,
        changes.reshape(blocks, -1, flat[1]),
        (first + first.mT).reshape(flat),
        second.reshape(flat),
    )


def information(changes: Complexes, weights: Any) -> Floats:
    """Slepian and Bangs's formula, for entries with these `weights`: N on a perfect array."""
    return (changes.conj() * weights @ changes.mT).real


def inverse(information: Floats) -> tuple[Floats, Floats]:
    """The parameters' covariance, and its diagonal with infinity for those that are not bounded."""
    own = np.sqrt(information.diagonal(0, -2, -1)) + 1e-100
    scale = own[..., None] * own[..., None, :]
    unit = np.linalg.inv(information / scale + _SINGULAR * np.eye(own.shape[-1]))
    relative = unit.diagonal(0, -2, -1)
    return unit / scale, np.where(relative < 0.01 / _SINGULAR, relative / own**2, np.inf)

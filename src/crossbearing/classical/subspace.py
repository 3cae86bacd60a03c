"""The subspace and beamforming baselines, on batches of covariances ``(blocks, M, M)``."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.classical.roots import find_roots
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, complexes, reals
from crossbearing.dtypes import Complexes, Floats

_LOADING = 1e-9  # of the mean power, so that Capon's inverse exists with few snapshots


def smoothed(covariance: Complexes, length: int) -> Complexes:
    """The mean covariance of a uniform line's overlapping subarrays of `length` sensors."""
    shifts = covariance.shape[-1] - length + 1
    total = covariance[:, :length, :length].copy()
    for first in range(1, shifts):
        total += covariance[:, first : first + length, first : first + length]
    return total / shifts


def forward_backward(covariance: Complexes, opposite: NDArray[np.intp]) -> Complexes:
    """The mean of R and the conjugate of R with each sensor swapped for its `opposite`."""
    return (covariance + covariance[:, opposite[:, None], opposite].conj()) / 2


def signal_space(covariance: Complexes, sources: int) -> Complexes:
    return np.linalg.eigh(covariance)[1][..., -sources:]


def music_form(covariance: Complexes, sources: int) -> Complexes:
    """C such that aᴴ C a peaks where the MUSIC spectrum does; likewise the next two."""
    signal = signal_space(covariance, sources)
    return signal @ signal.mT.conj()


def bartlett_form(covariance: Complexes, _: int) -> Complexes:
    return covariance


def capon_form(covariance: Complexes, _: int) -> Complexes:
    powers, vectors = np.linalg.eigh(covariance)
    inverse = 1 / (np.maximum(powers, 0) + _LOADING)
    return (vectors * (1 - inverse / inverse[:, :1])[:, None]) @ vectors.mT.conj()


def esprit(covariance: Complexes, sources: int) -> Floats:
    """Each source's phase step along a uniform line, in turns, by least-squares ESPRIT."""
    signal = signal_space(covariance, sources)
    shifted, last = signal[:, :-1].mT.conj() @ signal[:, 1:], signal[:, -1:]
    # The columns are orthonormal, so the normal equations differ from the identity by rank one.
    room = np.maximum(1 - (last @ last.mT.conj()).real, 1e-12)
    rotation = shifted + last.mT.conj() @ (last @ shifted) / room
    return np.angle(np.linalg.eigvals(rotation)) / math.tau


def root_music(covariance: Complexes, sources: int) -> Floats:
    """Each source's phase step along a uniform line, in turns."""
    turns = np.empty((len(covariance), sources))
    _nearest_roots(len(covariance), music_form(covariance, sources), turns)
    return turns


@PerBlock
def _nearest_roots(block: int, scratch: Scratch, projectors: Complexes, turns: Floats) -> None:
    """Of the roots of aᴴ (I - P) a, which come in pairs z and 1/z*, those nearest the circle."""
    sensors = projectors.shape[1]
    taps, scratch = complexes(scratch, 2 * sensors - 1)
    roots, scratch = complexes(scratch, 2 * sensors - 2)
    radii, scratch = reals(scratch, len(roots))
    for lag in range(sensors):
        total = complex(sensors if lag == 0 else 0)
        for m in range(sensors - lag):
            total -= projectors[block, m, m + lag]
        taps[sensors - 1 + lag], taps[sensors - 1 - lag] = total, total.conjugate()
    find_roots(taps, roots, scratch)
    for i in range(len(roots)):
        squared = roots[i].real ** 2 + roots[i].imag ** 2
        if squared > 1.0:
            roots[i] *= 1.0 / squared
        radii[i] = min(squared, 1.0 / squared)
    for k in range(turns.shape[1]):
        first, twin, gap = 0, 0, math.inf
        for i in range(len(roots)):
            first = i if radii[i] > radii[first] else first
        radii[first] = -1.0
        for i in range(len(roots)):
            if radii[i] >= 0.0 and abs(roots[i] - roots[first]) < gap:
                twin, gap = i, abs(roots[i] - roots[first])
        radii[twin] = -1.0
        root = roots[first] + roots[twin]
        turns[block, k] = math.atan2(root.imag, root.real) / math.tau

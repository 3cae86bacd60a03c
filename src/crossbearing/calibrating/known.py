"""The best account of an array's responses at known directions: gains, coupling, or a table.

The coupling C minimises Σ ‖P⊥ C a‖², where P⊥ removes the measured response, so that no direction's
own amplitude and phase need be known. That is a quadratic form in C's entries (See). Gains are its
diagonal case. Each account is judged on directions that it was not fitted to.
"""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import Array
from crossbearing.arrays.interpolation import mismatch
from crossbearing.calibrating.beacon import beyond_noise, normalised
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError
from crossbearing.inference.priors import LARGEST_ERROR, TYPICAL_ERROR

_FOLDS = 8  # of the cross-validation, which then fits to seven directions in eight
_RIDGES = 10.0 ** np.arange(-9, 1)  # pulls of the coupling towards the gains alone
_WORTH_IT = 0.7  # the error that a richer account must get under: half the squared error
_MOST_COUPLED = 32  # sensors; the time grows as their sixth power
_BY_CHANCE = 0.01  # that the gains of channels pass for the coupling of like sensors
_CLASSES = 2  # of distance, over which sensors couple: the nearest and the next


def from_one_direction(measured: Complexes, stated: Complexes, array: Array | None) -> Calibration:
    """`array` is None for a signal that came by cable.

    Gains that stand in for coupling are wrong in every other direction. So the coupling of like
    sensors is tried first, and a ripple in amplitude, which coupling always causes, is warned of.
    """
    if abs(stated).min() < LARGEST_ERROR * abs(stated).max():
        raise InputError(
            f"sensor {abs(stated).argmin()} faces away from the source; "
            "calibrate from several directions, or with a splitter"
        )
    gains = normalised(measured / stated)
    if array is None:
        return Calibration(gains)
    coupling = _mutual_coupling(measured, stated, array.positions)
    if coupling is not None:
        return Calibration(np.ones(len(gains), complex), coupling=coupling)
    if (ripple := np.log(abs(gains)).std()) > TYPICAL_ERROR:
        warnings.warn(
            f"the channels' gains differ by {20 * ripple / np.log(10):.1f} dB, and one direction "
            "cannot "
            "tell that from coupling between the sensors, with which these gains would make other "
            "bearings worse; to be sure, calibrate from several directions, or with a splitter",
            stacklevel=4,
        )
    return Calibration(gains)


def _mutual_coupling(measured: Complexes, stated: Complexes, positions: Floats) -> Complexes | None:
    """A coupling that depends on distance alone, if it explains far more than chance would."""
    from scipy.special import betainc

    distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
    classes = np.round(distances / (distances[distances > 0].min(initial=distances.max() or 1)), 1)
    masks = np.array([classes == each for each in np.unique(classes)[: 1 + _CLASSES]], float)
    spare = len(measured) - len(masks)
    if spare < 1 or not np.array_equal(masks[0], np.eye(len(measured))):
        return None
    terms = (masks @ stated).T
    weights = np.linalg.lstsq(terms, measured)[0]
    left, whole = mismatch(terms @ weights, measured), mismatch(stated, measured)
    chance = betainc(spare, len(masks) - 1, min(left / (whole + 1e-300), 1))
    sound = abs(weights[1:]).max() < abs(weights[0]) and whole > TYPICAL_ERROR**2 / 4
    return np.tensordot(weights / weights[0], masks, 1) if sound and chance < _BY_CHANCE else None


def from_directions(
    measured: Complexes, stated: Complexes, noise: float, azimuth_deg: Floats, elevation_deg: Floats
) -> Calibration:
    """`measured` and `stated` are ``(directions, sensors)``, and `noise` is a `sampling_error`."""
    unit = measured / np.linalg.norm(measured, axis=1, keepdims=True)
    folds = np.arange(len(unit)) % _FOLDS
    predicted = np.empty((1 + len(_RIDGES), *unit.shape), complex)
    for fold in np.unique(folds):
        matrices = _fits(unit[folds != fold], stated[folds != fold])
        predicted[:, folds == fold] = stated[folds == fold] @ matrices.mT
    errors = np.sqrt(mismatch(predicted, unit).mean(axis=1))
    best = errors.argmin() if errors.min() < _WORTH_IT * errors[0] else 0
    matrix, error = _fits(unit, stated)[best], float(errors[best])
    gains = normalised(matrix.diagonal())
    coupling = matrix / matrix.diagonal()[:, None] if best else None
    found = Calibration(gains, coupling=coupling, array_error=error)
    with suppress(InputError):  # too few directions for a table, or too far apart
        levels = normalised(np.sqrt(np.mean(abs(unit) ** 2, axis=0)) + 0j)
        table = Array.measured(azimuth_deg, unit / levels, elevation_deg=elevation_deg)
        if table.table and table.table.interpolant.error < _WORTH_IT * error:
            found = Calibration(levels, table=table, array_error=table.table.interpolant.error)

    left, before = found.array_error or 0.0, np.sqrt(mismatch(stated, unit).mean())
    if left > LARGEST_ERROR:
        raise InputError(
            "no calibration predicts the directions that it has not seen to better than "
            f"{left:.0%}; "
            "measure more of them, and check each one's angle and the sense in which the array "
            "turned"
        )
    if before <= left:
        warnings.warn("the array is as stated, as far as these recordings can tell", stacklevel=4)
        return Calibration(np.ones(len(gains), complex), array_error=float(before))
    # Each fitted number takes up one number's noise, and a table has about one for two measured.
    sensors = len(gains)
    share = 0.5 if found.table else min(sensors ** (found.coupling is not None) / len(unit), 1)
    return replace(found, array_error=beyond_noise(left**2, (sensors - 1) * noise, share))


def _fits(measured: Complexes, stated: Complexes) -> Complexes:
    """The best diagonal C, and then the best whole C at each ridge."""
    sensors = stated.shape[1]
    heard = measured.conj() * stated
    form = np.diag(np.sum(abs(stated) ** 2, axis=0)) - heard.T.conj() @ heard
    diagonal = np.diag(np.linalg.eigh(form)[1][:, 0])
    if sensors > _MOST_COUPLED:
        return diagonal[None].repeat(1 + len(_RIDGES), axis=0)
    products = (measured.conj()[:, :, None] * stated[:, None]).reshape(len(stated), -1)
    form = np.kron(np.eye(sensors), stated.T.conj() @ stated) - products.T.conj() @ products
    values, vectors = np.linalg.eigh(form)
    shares = 1 / (values.clip(0) + _RIDGES[:, None] * values[-1])
    whole = (shares * (diagonal.ravel() @ vectors.conj())) @ vectors.T
    return np.concatenate([diagonal[None], whole.reshape(-1, sensors, sensors)])

"""Self-calibration: the channels' gains from sources at unknown directions (Friedlander and Weiss).

Gains and directions are fitted together by the method of Gauss and Newton. Each block's signal
eigenvectors, divided by the gains, should lie in the span of its sources' responses. Whatever a
change of those directions could also do is projected out, so what cannot be known is left alone.
"""

import warnings
from typing import Any

import numpy as np

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import Array
from crossbearing.bounds.general import linearised_at
from crossbearing.calibrating.beacon import beyond_noise, normalised, sampling_error
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError
from crossbearing.estimation.narrowband import estimate_covariance
from crossbearing.inference.priors import LARGEST_ERROR, PHASE_SHARE
from crossbearing.manifold.region import unit_vector

_STEPS, _SETTLED = 12, 1e-3  # of Gauss and Newton, and the change of a gain at which they stop
_MOST_BLOCKS = 400  # evenly through the recording
_CLEAR = 4.0  # the least eigenvalue of a signal, over the noise's largest
_FEWEST = 4  # blocks
_UNSEEN = 1e-3  # of the information on the best known gains: errors grow over thirtyfold


def self_calibrate(
    covariances: Complexes, snapshots: float, array: Array, elevation_deg: Any
) -> Calibration:
    """For an array in wavelengths. `elevation_deg` is as for `estimate`."""
    covariances = covariances[:: 1 + len(covariances) // _MOST_BLOCKS]
    gains, sensors = np.ones(array.sensors, complex), array.sensors
    for _ in range(_STEPS):
        corrected = covariances / np.outer(gains, gains.conj())
        forms, pulls, lefts, freedoms, noises = _equations(
            corrected, snapshots, array, elevation_deg
        )
        step, values = _solve(forms.sum(axis=0), pulls.sum(axis=0))
        gains = normalised(gains * np.exp(step[:sensors] + 1j * step[sensors:]))
        if abs(step).max() < _SETTLED:
            break

    # Each half of the recording, by time, is judged with the gains that the other gives.
    left, first = 0.0, np.arange(len(forms)) * 4 // len(forms) % 2 == 0
    for own in first, ~first:
        step = _solve(forms[~own].sum(axis=0), pulls[~own].sum(axis=0))[0]
        left += (lefts[own] - 2 * pulls[own] @ step + forms[own] @ step @ step).sum()
    each = sensors / freedoms.sum()
    square = beyond_noise(left * each, noises.sum() * each, each) ** 2
    if square > (LARGEST_ERROR / 2) ** 2:
        raise InputError(
            f"no gains fit these sources to better than {np.sqrt(square):.0%}; "
            "self-calibration needs "
            "channels within about 20° of one another, so first calibrate with a known source or "
            "a splitter"
        )
    # A gain and a phase common to all channels are of no account.
    if unseen := int(np.sum(values < _UNSEEN * values[-1])) - 2:
        warnings.warn(
            f"{unseen} of the patterns of phase across the array cannot be told from a change of "
            "direction, and are left as they were, so all bearings may share an error; "
            "a line always "
            "has one, and other arrays need sources from all round",
            stacklevel=4,
        )
        square += np.angle(gains).var() / PHASE_SHARE  # what is unseen is as large as what was seen
    return Calibration(gains, array_error=min(float(np.sqrt(square)), 1.0))


def _solve(form: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """The step in the gains' logarithms, along what the data show, and the form's eigenvalues."""
    values, vectors = np.linalg.eigh(form)
    seen = values >= _UNSEEN * values[-1]
    return vectors[:, seen] @ (pull @ vectors[:, seen] / values[seen]), values


def _equations(
    covariances: Complexes, snapshots: float, array: Array, elevation_deg: Any
) -> tuple[Floats, ...]:
    """For each clear block: the normal equations, the residual, its freedom, and its noise."""
    fit = estimate_covariance(covariances, array, snapshots=snapshots, elevation_deg=elevation_deg)
    alone = estimate_covariance(
        covariances, array, 1, snapshots=snapshots, elevation_deg=elevation_deg
    )
    angles, found = 1 + bool(np.any(alone.elevation_std_deg > 0)), []
    for block, covariance in enumerate(covariances):
        values, vectors = np.linalg.eigh(covariance)
        count = int(np.sum(values > _CLEAR * values[(array.sensors - 1) // 2]))
        own = alone[block] if count == 1 else fit[block]
        if not 0 < count == own.count or own.status not in ("ok", "poor-fit"):
            continue
        signal, towards = vectors[:, -count:], unit_vector(own.azimuth_deg, own.elevation_deg)
        steering, first = linearised_at(array, towards, angles, None)
        inverse = np.linalg.pinv(steering.T)
        outside = np.eye(array.sensors) - steering.T @ inverse
        turning = np.einsum("mn,kpn,ki->imkp", outside, first, inverse @ signal)
        scaling = (outside * signal.T[:, None]).reshape(-1, array.sensors)
        columns = np.column_stack([scaling, 1j * scaling, (outside @ signal).T.ravel()])
        turning, columns = (
            np.vstack([each.real, each.imag])
            for each in (turning.reshape(len(scaling), -1), columns)
        )
        columns -= turning @ np.linalg.lstsq(turning, columns)[0]
        gram, freedom = columns.T @ columns, count * (array.sensors - count - angles / 2)
        noise = sampling_error(covariance, snapshots, count) * freedom / count
        found.append((gram[:-1, :-1], gram[-1, :-1], gram[-1, -1], freedom, noise))
    if len(found) < _FEWEST:
        raise InputError(
            f"self-calibration needs at least {_FEWEST} blocks with clear sources, and has "
            f"{len(found)}; "
            "record a strong source that moves, in blocks within which it stands still"
        )
    return tuple(np.array(each) for each in zip(*found, strict=True))

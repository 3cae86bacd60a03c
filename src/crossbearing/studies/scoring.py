"""How far each trial's estimate is from the truth."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from crossbearing.dtypes import Floats

Real = Floats

_FAR = 1e6  # square degrees, beyond any real distance


def score(truth: Real, found: Real, unit: str) -> dict[str, Real]:
    """Measures of each trial, NaN where they do not apply.

    Sources are paired with estimates so as to make the squared error least. A source left over
    is scored against the nearest estimate, since leaving it out would flatter a method that
    merges a close pair.

    Parameters
    ----------
    truth : ndarray
        ``(sources, 3)``: azimuth, elevation and spread in degrees.
    found : ndarray
        ``(trials, estimates, 3)``, padded with NaN.
    unit : {"deg", "sine"}
        Of the azimuth's error.

    Returns
    -------
    dict
        ``azimuth``, ``elevation`` and ``spread`` are mean squared errors over the sources.
        ``resolved`` is 1 if each source is found within half the distance to its nearest
        neighbour, and ``miscounted`` is 1 if there are too few or too many estimates.
    """
    sources = len(truth)
    miscounted = np.isfinite(found[..., 0]).sum(axis=1) != sources
    found = np.pad(
        found, ((0, 0), (0, max(0, sources - found.shape[1])), (0, 0)), constant_values=np.nan
    )
    distance = np.nan_to_num(_squared_distance(truth[:, None], found[:, None]), nan=_FAR)
    partner = distance.argmin(axis=2)
    for trial in np.flatnonzero((np.diff(np.sort(partner)) == 0).any(axis=1)):
        source, assigned = linear_sum_assignment(distance[trial])
        real = distance[trial, source, assigned] < _FAR
        partner[trial, source[real]] = assigned[real]
    paired = np.take_along_axis(found, partner[..., None], axis=1)

    error = _difference(paired, truth)
    if unit == "sine":
        error[..., 0] = np.sin(np.radians(paired[..., 0])) - np.sin(np.radians(truth[:, 0]))
    azimuth, elevation, spread = np.mean(error**2, axis=1).T

    apart = _squared_distance(truth[:, None], truth) + _FAR * np.eye(sources)
    close = (_squared_distance(paired, truth) < apart.min(axis=1) / 4).all(axis=1)
    return {
        "azimuth": azimuth,
        "elevation": elevation,
        "spread": spread,
        "resolved": np.where(sources > 1, close & ~miscounted, np.nan),
        "miscounted": miscounted.astype(float),
    }


def _difference(first: Real, second: Real) -> Real:
    difference = first - second
    return difference - 360 * np.round(difference / 360)


def _squared_distance(first: Real, second: Real) -> Real:
    return np.sum(_difference(first[..., :2], second[..., :2]) ** 2, axis=-1)

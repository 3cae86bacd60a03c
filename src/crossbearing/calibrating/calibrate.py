"""`calibrate`: the way in, for any of the recordings that can calibrate an array."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import Array
from crossbearing.arrays.search_space import Sector
from crossbearing.calibrating.beacon import measure_response, sampling_error
from crossbearing.calibrating.known import from_directions, from_one_direction
from crossbearing.calibrating.unknown import self_calibrate
from crossbearing.dtypes import Complexes
from crossbearing.errors import InputError


def calibrate(
    data: ArrayLike,
    array: Array,
    azimuth_deg: ArrayLike | None = None,
    elevation_deg: ArrayLike | Sector = 0.0,
    *,
    splitter: bool = False,
    frequency: float | None = None,
    speed: float | None = None,
) -> Calibration:
    """Measure how an array and its receiver differ from what is stated.

    One direction, or a splitter, gives each channel's gain. Several directions give the gains, a
    coupling matrix or a table, whichever best predicts directions that it was not fitted to.
    Without directions, the gains are fitted together with those of the sources.

    Parameters
    ----------
    data : array_like
        ``(..., sensors, snapshots)``, with one source in each block unless directions are unknown.
    array : Array
    azimuth_deg, elevation_deg : array_like, optional
        Where the source was: one direction for all blocks, or one for each. An error here turns
        every later bearing. With no azimuth, `elevation_deg` fixes or bounds the search.
    splitter : bool
        The same signal came to every channel by cable.
    frequency, speed : float, optional
        In Hz and m/s, for an array in metres.

    Returns
    -------
    Calibration
        Phases are relative to the first channel, and the gains average 0 dB.

    Raises
    ------
    InputError
        If a channel barely receives the source, a block holds a second one, or nothing fits.

    Examples
    --------
    >>> import crossbearing as cb
    >>> beacon = cb.simulate(cb.ula(3), 10, snr_db=60).data * [[1], [1j], [1]]
    >>> cb.calibrate(beacon, cb.ula(3), 10).phase_deg.round().tolist()
    [0.0, 90.0, 0.0]
    """
    data = np.asarray(data)
    if data.ndim < 2 or data.shape[-2] != array.sensors or data.dtype.kind not in "iufc":
        raise InputError(
            f"data must be numbers shaped (..., {array.sensors} sensors, snapshots), not "
            f"{data.shape}"
        )
    blocks = data.reshape(-1, *data.shape[-2:]).astype(complex)
    covariances, length = blocks @ blocks.mT.conj(), data.shape[-1]
    if splitter:
        if azimuth_deg is not None:
            raise InputError("a splitter's signal has no direction; leave out `azimuth_deg=`")
        found = of_known(
            covariances.sum(axis=0)[None],
            [len(blocks) * length],
            np.ones((1, array.sensors), complex),
            None,
            None,
        )
    elif azimuth_deg is None:
        usable = covariances[np.isfinite(covariances).all(axis=(1, 2))]
        found = self_calibrate(
            usable, length, array.in_wavelengths(frequency, speed), elevation_deg
        )
    else:
        try:
            angles = [
                np.broadcast_to(np.asarray(each, float).squeeze(), data.shape[:-2]).ravel()
                for each in (azimuth_deg, elevation_deg)
            ]
        except ValueError:
            raise InputError(
                f"give one direction for all blocks, or one for each: data has {len(blocks)}, "
                "shaped (directions, sensors, snapshots)"
            ) from None
        if not np.isfinite(angles).all():
            raise InputError("the source's direction holds NaN or infinity")
        directions, which = np.unique(np.transpose(angles), axis=0, return_inverse=True)
        pooled = np.zeros((len(directions), *covariances.shape[1:]), complex)
        np.add.at(pooled, which.ravel(), covariances)
        stated = array.steering(*directions.T, frequency=frequency, speed=speed).T
        found = of_known(pooled, np.bincount(which.ravel()) * length, stated, directions, array)
    return replace(found, frequency=frequency)


def of_known(
    covariances: Complexes, snapshots: Any, stated: Complexes, directions: Any, array: Array | None
) -> Calibration:
    """From each direction's covariance, its snapshots or 0, and its `stated` response."""
    if len(covariances) == 1:
        return from_one_direction(
            measure_response(covariances[0], snapshots[0] or None), stated[0], array
        )
    measured = []
    for covariance, count, (azimuth, _) in zip(covariances, snapshots, directions, strict=True):
        try:
            measured.append(measure_response(covariance, count or None, every_sensor=False))
        except InputError as error:
            raise InputError(f"at azimuth {azimuth:g}°, {error}") from None
    noise = np.mean([sampling_error(*each) for each in zip(covariances, snapshots, strict=True)])
    return from_directions(np.array(measured), stated, float(noise), *np.transpose(directions))

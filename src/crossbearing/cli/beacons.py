"""The run of ``calibrate``: which blocks hold the known source, and the gains that they give."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import unit_vector
from crossbearing.cli.console import progress
from crossbearing.cli.selection import Selection
from crossbearing.errors import InputError
from crossbearing.estimation.calibrate import fit_gains, misfit_by_direction
from crossbearing.recordings.recording import Block
from crossbearing.recordings.segment import warn

Direction = tuple[float, float]

_AGREE_DEG = 2.0  # between the direction that the user types and the one that the file states


def measure(
    selection: Selection,
    azimuth_deg: float | None,
    elevation_deg: float | None,
    captures: str | None,
    snapshots: int | None,
) -> Calibration:
    """`snapshots` is the number in each covariance, if the recording holds those."""
    recording = selection.recording
    by_direction: dict[Direction, NDArray[Any]] = {}
    pooled, first = 0, None
    with progress("Calibrating", recording.source.length) as advance:
        for block, direction in _blocks(selection, azimuth_deg, elevation_deg, captures):
            first = first or block
            if selection.is_real(block):
                raise InputError("real samples have no one phase; select a tone with --frequency")
            if block.frequency != first.frequency:
                raise InputError(f"{block.file} changes frequency; calibrate at one at a time")
            if azimuth_deg is not None and not block.reference and block.attitude != first.attitude:
                raise InputError(f"the array turns in {block.file}, so one --azimuth cannot hold")
            response = _response(selection, block, direction)
            matrix, count = selection.covariance(block), block.samples.shape[1]
            if np.isfinite(matrix).all():
                broadside = count * matrix / np.outer(response, response.conj())
                by_direction[direction] = by_direction.get(direction, 0) + broadside
                pooled += (snapshots or 0) if recording.covariance else count
            else:
                warn("left out the blocks that hold NaN or infinity")
            advance(block.length)
    if first is None or not by_direction:
        raise InputError("no block is usable: each holds NaN or infinity")
    covariances = np.array(list(by_direction.values()))
    if len(covariances) > 1:
        warn(
            f"the source is at {len(covariances):,} directions, and a calibration keeps one gain a "
            "channel for them all; what depends on direction is left out, which is "
            f"{misfit_by_direction(covariances):.1%} of the response (rms)"
        )
    gains = fit_gains(covariances.sum(axis=0), np.ones(len(recording.channels)), pooled or None)
    return Calibration(gains, first.frequency, recording.channels)


def _blocks(
    selection: Selection,
    azimuth_deg: float | None,
    elevation_deg: float | None,
    captures: str | None,
) -> Iterator[tuple[Block, Direction]]:
    """The blocks that hold the source, each with its direction."""
    beacons = selection.recording.source.beacons
    stated = {beacon.direction_deg for beacon in beacons if beacon.direction_deg}
    if azimuth_deg is None:
        if not stated or captures == "ordinary":
            raise InputError("the recording does not say where the source is; give --azimuth")
    elif captures or not beacons:
        direction = azimuth_deg, elevation_deg or 0.0
        if captures == "marked" and len(stated) > 1:
            raise InputError("the marked captures state several directions; leave out --azimuth")
        yield from ((b, direction) for b in selection.blocks(references=captures == "marked"))
        return
    else:
        stated = {place for place in stated if _agree(place, azimuth_deg, elevation_deg)}
        if not stated:
            raise InputError(
                "the recording has captures that are marked for calibration, and none of them "
                f"states a source at {azimuth_deg:g}°; say which hold it with --captures marked or "
                "--captures ordinary, or leave out --azimuth to use what they do state"
            )
    for block in selection.blocks(references=True):
        if block.reference is None or block.reference not in stated:
            warn("left out the calibration captures that state no direction, or another one")
        elif azimuth_deg is None:
            yield block, block.reference
        else:
            yield (
                block,
                (azimuth_deg, block.reference[1] if elevation_deg is None else elevation_deg),
            )


def _agree(stated: Direction, azimuth_deg: float, elevation_deg: float | None) -> bool:
    typed = unit_vector(azimuth_deg, stated[1] if elevation_deg is None else elevation_deg)
    return bool(unit_vector(*stated) @ typed > np.cos(np.radians(_AGREE_DEG)))


def _response(selection: Selection, block: Block, direction: Direction) -> NDArray[Any]:
    """An ideal array's response to the source: a spherical wave if its range is known."""
    array = selection.in_wavelengths(block)
    if block.reference_range_m is None:
        return array.steering(*direction)[:, 0]
    if block.frequency is None:
        raise InputError(f"{block.file} places its source in metres, so give --frequency")
    wavelength_m = selection.speed_of(block) / block.frequency
    source = block.reference_range_m / wavelength_m * unit_vector(*direction)
    distance = np.linalg.norm(source - array.positions, axis=1)
    return np.exp(-2j * np.pi * distance) * distance.mean() / distance

"""The run of ``calibrate``: which blocks hold the known source, and what they give."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import unit_vector
from crossbearing.calibrating.calibrate import of_known
from crossbearing.calibrating.unknown import self_calibrate
from crossbearing.cli.console import progress
from crossbearing.cli.selection import Selection
from crossbearing.errors import InputError
from crossbearing.recordings.recording import Block
from crossbearing.recordings.segment import warn

Direction = tuple[float, float]

_KEPT = 400
_AGREE_DEG = 2.0  # between the direction that the user types and the one that the file states


def measure(
    selection: Selection,
    blocks: Iterator[tuple[Block, Direction | None]],
    typed: bool,
    snapshots: int | None,
) -> Calibration:
    """From `blocks` with their directions, or None for a cable.

    One direction may have been `typed`. `snapshots` is the number in each covariance, if the
    recording holds those.
    """
    recording = selection.recording
    pooled: dict[Any, tuple[Any, int, NDArray[Any]]] = {}  # covariance, snapshots and response
    first = None
    with progress("Calibrating", recording.source.length) as advance:
        for block, direction in blocks:
            first = first or block
            _check(selection, block, first)
            if typed and not block.reference and block.attitude != first.attitude:
                raise InputError(f"the array turns in {block.file}, so one --azimuth cannot hold")
            matrix, count = selection.covariance(block), block.samples.shape[1]
            if np.isfinite(matrix).all():
                place = direction, block.reference_range_m
                so_far, taken, response = pooled.get(place) or (
                    0,
                    0,
                    _response(selection, block, direction),
                )
                taken += (snapshots or 0) if recording.covariance else count
                pooled[place] = so_far + count * matrix, taken, response
            else:
                warn("left out the blocks that hold NaN or infinity")
            advance(block.length)
    if first is None or not pooled:
        raise InputError("no block is usable: each holds NaN or infinity")
    covariances, counts, stated = map(np.array, zip(*pooled.values(), strict=True))
    directions = [direction for direction, _ in pooled]
    array = None if directions == [None] else selection.in_wavelengths(first)
    found = of_known(covariances, counts, stated, directions, array)
    return replace(found, frequency=first.frequency, channels=recording.channels)


def of_unknown(
    selection: Selection, size: dict[str, Any], elevation_deg: float, snapshots: int | None
) -> Calibration:
    """Self-calibration. At most twice `_KEPT` blocks are held, evenly through the recording."""
    kept: list[tuple[NDArray[Any], int]] = []
    first, stride = None, 1
    for number, block in enumerate(selection.blocks(**size)):
        _check(selection, block, first := first or block)
        if number % stride == 0 and np.isfinite(matrix := selection.covariance(block)).all():
            kept.append((matrix, block.samples.shape[1]))
        if len(kept) == 2 * _KEPT:
            kept, stride = kept[::2], 2 * stride
    if first is None or not kept or (selection.recording.covariance and not snapshots):
        raise InputError("self-calibration needs finite samples, or covariances with --snapshots")
    covariances, lengths = map(np.array, zip(*kept, strict=True))
    length, array = snapshots or float(np.median(lengths)), selection.in_wavelengths(first)
    found = self_calibrate(covariances, length, array, elevation_deg)
    return replace(found, frequency=first.frequency, channels=selection.recording.channels)


def _check(selection: Selection, block: Block, first: Block) -> None:
    if selection.is_real(block):
        raise InputError("real samples have no one phase; select a tone with --frequency")
    if block.frequency != first.frequency:
        raise InputError(f"{block.file} changes frequency; calibrate at one at a time")


def by_cable(selection: Selection) -> Iterator[tuple[Block, Direction | None]]:
    """The receiver's own noise source or the marked captures, if there are any, and else all."""
    recording = selection.recording
    if frames := recording.source.noise_source:
        if next(frames(), None) is not None:
            source = replace(recording.source, segments=frames)
            selection = replace(selection, recording=replace(recording, source=source))
        else:
            warn("the recording has no frames of its noise source, so its ordinary ones are used")
    return ((block, None) for block in selection.blocks(references=bool(recording.source.beacons)))


def in_turn(
    selection: Selection, size: dict[str, Any], azimuths: list[float], elevation_deg: float
) -> Iterator[tuple[Block, Direction | None]]:
    """One azimuth for each of several files, or else one for each block."""
    source = selection.recording.source
    by_file, seen = source.in_turn and not size, dict[Any, int]()
    for number, block in enumerate(selection.blocks(**size)):
        place = seen.setdefault((block.file, block.variable) if by_file else number, len(seen))
        if place < len(azimuths):
            yield block, (azimuths[place], elevation_deg)
    if len(seen) != len(azimuths):
        raise InputError(
            f"--azimuths lists {len(azimuths):,} directions, but there are {len(seen):,} "
            f"{'files' if by_file else 'blocks'}; give one for each, or set their size with --block"
        )


def marked(
    selection: Selection,
    azimuth_deg: float | None,
    elevation_deg: float | None,
    captures: str | None,
) -> Iterator[tuple[Block, Direction | None]]:
    """The blocks that hold the source, each with its direction."""
    beacons = selection.recording.source.beacons
    stated = {beacon.direction_deg for beacon in beacons if beacon.direction_deg}
    if azimuth_deg is None:
        if not stated or captures == "ordinary":
            raise InputError(
                "the recording does not say where the source is; "
                "give --azimuth, --azimuths, --splitter or --unknown-directions"
            )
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


def _response(selection: Selection, block: Block, direction: Direction | None) -> NDArray[Any]:
    """An ideal array's response to the source: a spherical wave if its range is known."""
    if direction is None:
        return np.ones(len(selection.recording.channels), complex)
    array = selection.in_wavelengths(block)
    if block.reference_range_m is None or not array.is_isotropic:
        return array.steering(*direction)[:, 0]
    if block.frequency is None:
        raise InputError(f"{block.file} places its source in metres, so give --frequency")
    wavelength_m = selection.speed_of(block) / block.frequency
    source = block.reference_range_m / wavelength_m * unit_vector(*direction)
    distance = np.linalg.norm(source - array.positions, axis=1)
    return np.exp(-2j * np.pi * distance) * distance.mean() / distance

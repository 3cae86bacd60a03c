"""The signal that the user has chosen from a recording, and the kind of wave that it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.geometry import SPEED_OF_LIGHT, SPEED_OF_SOUND, Array
from crossbearing.errors import InputError
from crossbearing.recordings.opening import open_recording
from crossbearing.recordings.recording import Block, Recording
from crossbearing.recordings.segment import is_carrier, warn

_TONE_WIDTH = 0.05  # of its frequency
# Light is a million times as fast as sound. An array this many radio wavelengths wide is a thousand
# times too small to measure a radio wave, and any wider one a thousand times too large for sound.
_NARROWEST_FOR_RADIO = 1e-3


@dataclass(frozen=True)
class Selection:
    recording: Recording
    inputs: tuple[Path, ...]
    """The files that no output may replace."""
    offset_hz: float | None
    bandwidth_hz: float | None
    speed: float | None

    def __post_init__(self) -> None:
        if self.recording.covariance and (self.offset_hz, self.bandwidth_hz) != (None, None):
            raise InputError("a band cannot be selected from a covariance; give the samples")
        if self.offset_hz is not None and self.bandwidth_hz is None:
            raise InputError("--offset needs --bandwidth, the width of the signal in Hz")

    def blocks(self, **which: Any) -> Iterator[Block]:
        """The recording's blocks, cut down to the signal. Only wideband waveforms stay real."""
        offset, bandwidth = self.offset_hz, self.bandwidth_hz
        for block in self.recording.blocks(**which):
            if block.sample_rate and _at_baseband(block) and (tone := block.frequency):
                if offset is not None:
                    raise InputError(
                        f"{tone:g} Hz is a tone within the real samples of {block.file}, so "
                        "--offset has no centre to start from; give the signal's own --frequency, "
                        "or --iq if the channels are I and Q"
                    )
                yield replace(block, frequency=None).band(tone, bandwidth or _TONE_WIDTH * tone)
            elif bandwidth is not None:
                yield block.band(offset or 0.0, bandwidth)
            elif block.sample_rate and self.is_real(block) and not self.is_wideband(block):
                analytic = block.band(block.sample_rate / 4, block.sample_rate / 2)
                yield replace(analytic, frequency=block.frequency)
            else:
                yield block

    def is_real(self, block: Block) -> bool:
        """Whether the block holds real samples."""
        return block.samples.dtype.kind != "c" and not self.recording.covariance

    def is_wideband(self, block: Block) -> bool:
        if not (self.is_real(block) and block.sample_rate):
            return False
        in_metres = block.array is not None and block.array.unit == "m"
        # A sound file with an array in wavelengths is a slip, which the wideband estimator names.
        return block.frequency is None and (in_metres or self.recording.source.audio)

    def in_wavelengths(self, block: Block) -> Array:
        array = array_of(block)
        if array.unit == "m" and block.frequency is None:
            mend = "the array is in metres, so give the signal's --frequency in Hz"
            raise InputError(mend + "; for wideband sound, --sample-rate" * self.is_real(block))
        if array.unit != "m" and self.speed is not None:
            warn("--speed has no effect on an array in wavelengths; give its lengths a unit")
        return array.in_wavelengths(block.frequency, self.speed_of(block))

    def speed_of(self, block: Block) -> float:
        """The user's speed, or else the only one at which the array could measure a direction."""
        array = array_of(block)
        if self.speed is not None or array.unit != "m" or block.frequency is None:
            return SPEED_OF_LIGHT if self.speed is None else self.speed
        width = np.ptp(array.positions, axis=0).max() * block.frequency / SPEED_OF_LIGHT
        if width < _NARROWEST_FOR_RADIO:
            if _at_baseband(block):
                return SPEED_OF_SOUND
            warn(
                f"at the speed of light the array is only {width:.1g} wavelengths wide; "
                "for sound give --speed 343, and otherwise check --frequency and the array's unit"
            )
        return SPEED_OF_LIGHT

    def covariance(self, block: Block) -> NDArray[np.complex128]:
        samples = block.samples.astype(complex)
        return samples if self.recording.covariance else samples @ samples.conj().T / len(samples.T)


def one_matrix(file: Path, flag: str, channels: Sequence[int] | None = None) -> NDArray[Any]:
    """The matrix in the file that an option names, for the `channels` that are chosen."""
    matrices = open_recording(file, channels=channels, covariance=True).blocks()
    first = next(matrices)
    if next(matrices, None) is not None:
        raise InputError(f"{file} holds several matrices; {flag} takes one")
    return first.samples


def _at_baseband(block: Block) -> bool:
    """Whether the recording holds the wave itself, and not one that a tuner has mixed down."""
    rate, frequency, real = block.recorded
    return real and not is_carrier(frequency, rate)


def array_of(block: Block) -> Array:
    if block.array is None:
        raise InputError(f"{block.file} does not describe its array; give --array, such as ula:4")
    return block.array

"""The signal that the user has chosen from a recording, and the kind of wave that it is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.geometry import SPEED_OF_SOUND, Array
from crossbearing.errors import InputError
from crossbearing.recordings.recording import Block, Recording

_TONE_WIDTH = 0.05  # of its frequency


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
            if self.recording.source.audio and (tone := offset or block.frequency):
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
        return self.recording.source.audio or (in_metres and block.frequency is None)

    def in_wavelengths(self, block: Block) -> Array:
        array = array_of(block)
        if array.unit == "m" and block.frequency is None:
            mend = "the array is in metres, so give the signal's --frequency in Hz"
            raise InputError(mend + "; for wideband sound, --sample-rate" * self.is_real(block))
        in_air = self.speed is None and self.recording.source.audio
        return array.in_wavelengths(block.frequency, SPEED_OF_SOUND if in_air else self.speed)

    def covariance(self, block: Block) -> NDArray[np.complex128]:
        samples = block.samples.astype(complex)
        return samples if self.recording.covariance else samples @ samples.conj().T / len(samples.T)


def array_of(block: Block) -> Array:
    if block.array is None:
        raise InputError(f"{block.file} does not describe its array; give --array, such as ula:4")
    return block.array

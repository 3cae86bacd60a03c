"""Handing each kind of block to the estimator that it needs."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import crossbearing as cb
from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import SPEED_OF_SOUND, Array
from crossbearing.errors import InputError
from crossbearing.recordings.recording import Block, Recording
from crossbearing.recordings.segment import warn

if TYPE_CHECKING:
    from crossbearing.plots.spectrum import Spectrum

_TONE_WIDTH = 0.05  # of its frequency
_RETUNED = 0.01
_FLAGS = {"band_hz": "--band", "search": "a search setting"}


def load_calibration(path: Path, recording: Recording) -> Calibration:
    return Calibration.load(path).of_channels(recording.channels)


def selected(
    recording: Recording, blocks: Iterable[Block], offset: float | None, bandwidth: float | None
) -> Iterator[Block]:
    """The blocks cut down to the signal that was asked for. Only wideband ones stay real."""
    if recording.covariance and (offset is not None or bandwidth is not None):
        raise InputError("a band cannot be selected from a covariance; give the samples")
    if offset is not None and bandwidth is None:
        raise InputError("--offset needs --bandwidth, the width of the signal in Hz")
    for block in blocks:
        real = block.samples.dtype.kind != "c" and not recording.covariance
        tone = (offset or block.frequency) if recording.source.audio else None
        if tone:
            yield replace(block, frequency=None).band(tone, bandwidth or _TONE_WIDTH * tone)
        elif bandwidth is not None:
            yield block.band(offset or 0.0, bandwidth)
        elif real and block.sample_rate and not _is_wideband(recording, block):
            analytic = block.band(block.sample_rate / 4, block.sample_rate / 2)
            yield replace(analytic, frequency=block.frequency)
        else:
            yield block


def _is_wideband(recording: Recording, block: Block) -> bool:
    if block.samples.dtype.kind == "c" or recording.covariance or not block.sample_rate:
        return False
    in_metres = block.array is not None and block.array.unit == "m"
    return recording.source.audio or (in_metres and block.frequency is None)


def array_of(block: Block) -> Array:
    if block.array is None:
        raise InputError(f"{block.file} does not describe its array; give --array, such as ula:4")
    return block.array


def in_wavelengths(recording: Recording, block: Block, speed: float | None) -> Array:
    array = array_of(block)
    if array.unit == "m" and block.frequency is None:
        sound = "; for wideband sound, give --sample-rate" * (block.samples.dtype.kind != "c")
        raise InputError(f"the array is in metres, so give the signal's --frequency in Hz{sound}")
    speed = SPEED_OF_SOUND if speed is None and recording.source.audio else speed
    return array.in_wavelengths(block.frequency, speed)


def covariance_of(recording: Recording, block: Block) -> NDArray[np.complex128]:
    samples = block.samples.astype(complex)
    return samples if recording.covariance else samples @ samples.conj().T / samples.shape[1]


@dataclass(frozen=True)
class Fitter:
    recording: Recording
    settings: dict[str, Any]
    """The estimator's keyword arguments that the user gave."""

    def __call__(self, like: Block, samples: NDArray[Any]) -> "cb.Estimate":
        """Estimate from `samples`, which were taken under the conditions of the block `like`."""
        settings = dict(self.settings)
        estimator: Any
        if _is_wideband(self.recording, like):
            estimator, kind = cb.estimate_wideband, "wideband sound; select a tone with --frequency"
            array, settings["sample_rate"] = array_of(like), like.sample_rate
        else:
            estimator, kind = cb.estimate, "narrowband snapshots"
            if self.recording.covariance:
                estimator, kind = cb.estimate_covariance, "a covariance"
            array = in_wavelengths(self.recording, like, settings.pop("speed", None))
            self._warn_of_doubts(like)
        for name in sorted(settings.keys() - inspect.signature(estimator).parameters.keys()):
            flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
            raise InputError(f"{flag} does not apply to {kind}")
        return estimator(samples, array, **settings)

    def _warn_of_doubts(self, block: Block) -> None:
        measured = getattr(self.settings.get("calibration"), "frequency", None)
        if measured and block.frequency and abs(block.frequency / measured - 1) > _RETUNED:
            warn(
                f"the calibration was made at {measured / 1e6:g} MHz, "
                f"and may not hold at {block.frequency / 1e6:g} MHz"
            )
        if (
            block.samples.dtype.kind != "c"
            and np.isfinite(block.samples).all()
            and block.samples.any()
        ):
            warn(
                f"{block.file} holds real numbers, which fit every direction and its opposite "
                "alike; give complex IQ, or --sample-rate if they are a waveform"
            )

    def spectra(self, block: Block) -> "list[Spectrum]":
        """What to draw behind the block's estimates."""
        from crossbearing.estimation.spectrum import bartlett_spectrum, capon_spectrum
        from crossbearing.plots.spectrum import Spectrum

        speed = self.settings.get("speed")
        if _is_wideband(self.recording, block):
            from crossbearing.estimation.wideband.estimate import wideband_spectrum

            evidence = partial(
                wideband_spectrum,
                block.samples,
                array_of(block),
                sample_rate=block.sample_rate or 0.0,
                speed=speed,
                band_hz=self.settings.get("band_hz"),
                frame=self.settings.get("frame"),
            )
            return [Spectrum("Evidence for one source", evidence, in_decibels=False)]
        array = in_wavelengths(self.recording, block, speed)
        covariance = covariance_of(self.recording, block)
        if calibration := self.settings.get("calibration"):
            covariance = covariance / np.outer(calibration.gains, calibration.gains.conj())
        return [
            Spectrum("Bartlett beamformer", partial(bartlett_spectrum, covariance, array)),
            Spectrum("Capon beamformer", partial(capon_spectrum, covariance, array)),
        ]

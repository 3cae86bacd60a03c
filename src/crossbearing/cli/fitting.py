"""Handing each kind of block to the estimator that it needs."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import crossbearing as cb
from crossbearing.cli.selection import Selection, array_of
from crossbearing.errors import InputError
from crossbearing.recordings.recording import Block
from crossbearing.recordings.segment import warn

if TYPE_CHECKING:
    from crossbearing.plots.spectrum import Spectrum

_FLAGS = {"band_hz": "--band", "search": "a search setting"}


@dataclass(frozen=True)
class Fitter:
    selection: Selection
    settings: dict[str, Any]
    """The estimator's keyword arguments that the user gave."""

    def __call__(self, like: Block, samples: NDArray[Any]) -> "cb.Estimate":
        """Estimate from `samples`, which were taken under the conditions of the block `like`."""
        estimator: Any
        settings = self.settings
        if self.selection.is_wideband(like):
            estimator, kind = cb.estimate_wideband, "wideband sound; select a tone with --frequency"
            array, settings = array_of(like), settings | self._of_sound(like)
        else:
            estimator, kind = cb.estimate, "narrowband snapshots"
            if self.selection.recording.covariance:
                estimator, kind = cb.estimate_covariance, "a covariance"
                if not np.iscomplexobj(samples):
                    warn(f"{like.file} is real, so it fits every direction and its opposite alike")
            else:
                _refuse_real(like)
            array = self.selection.in_wavelengths(like)
            if calibration := settings.get("calibration"):
                calibration.warn_if_retuned(like.frequency)
            if "range" in settings:  # which is in the array's own unit
                array = array_of(like)
                settings = settings | {
                    "frequency": like.frequency,
                    "speed": self.selection.speed_of(like),
                }
        if unknown := settings.keys() - inspect.signature(estimator).parameters.keys():
            flag = _FLAGS.get(min(unknown), "--" + min(unknown).replace("_", "-"))
            raise InputError(f"{flag} does not apply to {kind}")
        fit = estimator(samples, array, **settings)
        if fit.sensor_noise is not None:
            dead = np.isinf(np.atleast_2d(fit.sensor_noise)).any(axis=0)
            for channel in np.compress(dead, self.selection.recording.channels):
                warn(
                    f"channel {channel} is dead, or disagrees with the others, in some or all "
                    "blocks, and was left out of those"
                )
        return fit

    def spectra(self, block: Block) -> "list[Spectrum]":
        """What to draw behind the block's estimates."""
        from crossbearing.estimation.spectrum import bartlett_spectrum, capon_spectrum
        from crossbearing.plots.spectrum import Spectrum

        if self.selection.is_wideband(block):
            from crossbearing.estimation.wideband import wideband_spectrum

            options = self._of_sound(block)
            options |= {name: self.settings.get(name) for name in ("band_hz", "frame")}
            evidence = partial(wideband_spectrum, block.samples, array_of(block), **options)
            return [Spectrum("Evidence for one source", evidence, in_decibels=False)]
        array, covariance = self.selection.in_wavelengths(block), self.selection.covariance(block)
        if calibration := self.settings.get("calibration"):
            covariance = covariance / np.outer(calibration.gains, calibration.gains.conj())
            array = calibration.apply(array)
        return [
            Spectrum("Bartlett beamformer", partial(bartlett_spectrum, covariance, array)),
            Spectrum("Capon beamformer", partial(capon_spectrum, covariance, array)),
        ]

    def _of_sound(self, block: Block) -> dict[str, Any]:
        return {"sample_rate": block.sample_rate, "speed": self.selection.speed}


def _refuse_real(block: Block) -> None:
    """The library's check, with the mend in the command line's terms."""
    from crossbearing.estimation.validation import refuse_real

    try:
        refuse_real(block.samples)
    except InputError:
        raise InputError(
            f"{block.file} holds real numbers, which fit every direction and its opposite alike; "
            "give complex IQ, or --sample-rate if they are a waveform"
        ) from None

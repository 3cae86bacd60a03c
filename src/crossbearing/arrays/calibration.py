"""Each channel's gain and phase, and the file that keeps them."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number
from crossbearing.safely import Kind, replacing

FORMAT, VERSION = Kind.CALIBRATION.value, 1
MAX_FILE_BYTES = 2**22
_RETUNED = 0.01  # of the frequency


@dataclass(frozen=True, eq=False)
class Calibration:
    """The receiver's complex gain in each channel. Estimators divide channel m by ``gains[m]``.

    Parameters
    ----------
    gains : array_like
        ``(sensors,)``, complex.
    frequency : float, optional
        Where the gains were measured, in Hz.
    channels : tuple of int, optional
        The recording's channel for each gain; by default 0, 1, 2 and so on.
    """

    gains: Complexes
    frequency: float | None = None
    channels: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        gains = np.array(self.gains, np.complex128)
        if gains.ndim != 1 or not gains.size or not np.isfinite(gains).all() or not gains.all():
            raise InputError("a calibration needs one finite gain other than zero for each channel")
        channels = tuple(map(int, self.channels)) or tuple(range(len(gains)))
        if not len(set(channels)) == len(channels) == len(gains):
            raise InputError("a calibration needs a different channel number for each gain")
        if self.frequency is not None:
            object.__setattr__(self, "frequency", positive_number("frequency", self.frequency))
        gains.flags.writeable = False
        object.__setattr__(self, "gains", gains)
        object.__setattr__(self, "channels", channels)

    @property
    def gain_db(self) -> Floats:
        return 20 * np.log10(np.abs(self.gains))

    @property
    def phase_deg(self) -> Floats:
        return np.degrees(np.angle(self.gains))

    def of_channels(self, channels: Sequence[int]) -> "Calibration":
        """The calibration for a recording's `channels`, in that order."""
        gains = dict(zip(self.channels, self.gains, strict=True))
        if missing := [channel for channel in channels if channel not in gains]:
            raise InputError(
                f"the calibration has no gain for channel {missing[0]}; "
                "calibrate with the channels that you estimate from"
            )
        return Calibration(np.array([gains[at] for at in channels]), self.frequency, (*channels,))

    def warn_if_retuned(self, frequency: float | None) -> None:
        """Warn if `frequency`, in Hz, is more than 1% from where the gains were measured."""
        if self.frequency and frequency and abs(frequency / self.frequency - 1) > _RETUNED:
            warnings.warn(
                f"the calibration was made at {self.frequency / 1e6:g} MHz, "
                f"and may not hold at {frequency / 1e6:g} MHz",
                stacklevel=3,
            )

    def save(self, path: str | Path) -> None:
        """Write a JSON file that `load` reads, in this release and every later one."""
        channels = [
            {"channel": channel, "gain_db": gain, "phase_deg": phase}
            for channel, gain, phase in zip(
                self.channels, self.gain_db, self.phase_deg, strict=True
            )
        ]
        header = {"format": FORMAT, "version": VERSION, "frequency_hz": self.frequency}
        with replacing(path) as draft:
            draft.write_text(json.dumps(header | {"channels": channels}, indent=2) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        """Read a file that `save` or ``crossbearing calibrate`` wrote."""
        try:
            with Path(path).open("rb") as file:
                stored = json.loads(file.read(MAX_FILE_BYTES))
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']!r}")
            if int(stored["version"]) != VERSION:
                raise ValueError(f"its version is {stored['version']}; upgrade crossbearing")
            rows = stored["channels"]
            gain_db, phase_deg = np.array([[r["gain_db"], r["phase_deg"]] for r in rows], float).T
            gains = 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg))
            return cls(gains, stored.get("frequency_hz"), tuple(row["channel"] for row in rows))
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path} is not a usable file from `crossbearing calibrate`: {cause}"
            ) from None

    def __str__(self) -> str:
        rows = zip(self.channels, self.gain_db, self.phase_deg, strict=True)
        lines = (f"{channel:7d}  {gain:z7.2f}  {phase:z9.2f}" for channel, gain, phase in rows)
        return "\n".join(["channel  gain_db  phase_deg", *lines])

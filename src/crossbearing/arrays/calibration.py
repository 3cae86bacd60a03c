"""What was measured of an array and its receiver, and the file that keeps it."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crossbearing.arrays.geometry import Array, coupling_matrix
from crossbearing.arrays.measured import RETUNED
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number, relative_error
from crossbearing.output_files import Kind, replacing

FORMAT, VERSION = Kind.CALIBRATION.value, 2  # version 1 holds gains alone
MAX_FILE_BYTES = 2**26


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
    coupling : array_like, optional
        ``(sensors, sensors)``. After the gains, the response is this times the stated one.
    table : Array, optional
        From `Array.measured`. After the gains, it takes the place of the stated response.
    array_error : float, optional
        The relative error that was left on directions held out of the fit. Estimators take it as
        their `array_error`.
    """

    gains: Complexes
    frequency: float | None = None
    channels: tuple[int, ...] = ()
    coupling: Complexes | None = None
    table: Array | None = None
    array_error: float | None = None

    def __post_init__(self) -> None:
        gains = np.array(self.gains, np.complex128)
        if gains.ndim != 1 or not gains.size or not np.isfinite(gains).all() or not gains.all():
            raise InputError("a calibration needs one finite gain other than zero for each channel")
        channels = tuple(map(int, self.channels)) or tuple(range(len(gains)))
        if not len(set(channels)) == len(channels) == len(gains):
            raise InputError("a calibration needs a different channel number for each gain")
        if self.frequency is not None:
            object.__setattr__(self, "frequency", positive_number("frequency", self.frequency))
        if self.array_error is not None:
            relative_error("array_error", self.array_error)
        if self.coupling is not None:
            object.__setattr__(self, "coupling", coupling_matrix(self.coupling, len(gains)))
        if self.table is not None and (
            self.table.table is None or self.table.sensors != len(gains)
        ):
            raise InputError(
                "a calibration's table must be an Array.measured with a sensor for each gain"
            )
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
        rows, coupling, table = (
            [self.channels.index(at) for at in channels],
            self.coupling,
            self.table,
        )
        if coupling is not None:
            if len(rows) < len(gains):
                raise InputError(
                    "the calibration couples all its channels; "
                    "use them all, or calibrate with only these"
                )
            coupling = coupling[np.ix_(rows, rows)]
        if table is not None and (own := table.table) and tuple(channels) != self.channels:
            table = Array.measured(
                own.azimuth_deg, own.response[0][:, rows], elevation_deg=own.elevation_deg
            )
        return replace(
            self, gains=self.gains[rows], channels=(*channels,), coupling=coupling, table=table
        )

    def apply(self, array: Array, frequency: float | None = None) -> Array:
        """The response that `array` was found to have, for data that are divided by the gains."""
        self.warn_if_retuned(frequency)
        if not isinstance(array, Array) or array.sensors != len(self.gains):
            return array  # the estimator says what is wrong
        return self.table or array.with_response(coupling=self.coupling)

    def warn_if_retuned(self, frequency: float | None) -> None:
        """Warn if `frequency`, in Hz, is more than 1% from where the gains were measured."""
        if self.frequency and frequency and abs(frequency / self.frequency - 1) > RETUNED:
            warnings.warn(
                f"the calibration was made at {self.frequency / 1e6:g} MHz, "
                f"and may not hold at {frequency / 1e6:g} MHz",
                stacklevel=4,
            )

    def save(self, path: str | Path) -> None:
        """Write a JSON file that `load` reads, in this release and every later one."""
        channels = [
            {"channel": channel, "gain_db": gain, "phase_deg": phase}
            for channel, gain, phase in zip(
                self.channels, self.gain_db, self.phase_deg, strict=True
            )
        ]
        more: dict[str, Any] = {} if self.array_error is None else {"array_error": self.array_error}
        if self.coupling is not None:
            more["coupling"] = _pairs(self.coupling)
        if self.table is not None and (own := self.table.table):
            angles = {
                "azimuth_deg": own.azimuth_deg.tolist(),
                "elevation_deg": own.elevation_deg.tolist(),
            }
            more["table"] = angles | {"response": _pairs(own.response[0])}
        header = {
            "format": FORMAT,
            "version": VERSION if more else 1,
            "frequency_hz": self.frequency,
        }
        with replacing(path) as draft:
            draft.write_text(json.dumps(header | {"channels": channels} | more, indent=2) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        """Read a file that `save` or ``crossbearing calibrate`` wrote."""
        try:
            with Path(path).open("rb") as file:
                stored = json.loads(file.read(MAX_FILE_BYTES))
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']!r}")
            if not 1 <= int(stored["version"]) <= VERSION:
                raise ValueError(f"its version is {stored['version']}; upgrade crossbearing")
            rows = stored["channels"]
            gain_db, phase_deg = np.array([[r["gain_db"], r["phase_deg"]] for r in rows], float).T
            gains = 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg))
            coupling, table = stored.get("coupling"), stored.get("table")
            return cls(
                gains,
                stored.get("frequency_hz"),
                tuple(row["channel"] for row in rows),
                None if coupling is None else _complex(coupling),
                None
                if table is None
                else Array.measured(**table | {"response": _complex(table["response"])}),
                stored.get("array_error"),
            )
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path} is not a usable file from `crossbearing calibrate`: {cause}"
            ) from None

    def __str__(self) -> str:
        rows = zip(self.channels, self.gain_db, self.phase_deg, strict=True)
        lines = (f"{channel:7d}  {gain:z7.2f}  {phase:z9.2f}" for channel, gain, phase in rows)
        notes = []
        if self.coupling is not None:
            leak = abs(self.coupling - np.diag(self.coupling.diagonal())).max()
            notes.append(
                f"with coupling between the sensors, of up to {20 * np.log10(leak + 1e-15):.1f} dB"
            )
        if self.table is not None and self.table.table:
            notes.append(
                f"with a table of the response in {len(self.table.table.azimuth_deg):,} directions"
            )
        if self.array_error is not None:
            notes.append(f"array error {self.array_error:.2%}, on directions that were held out")
        return "\n".join(["channel  gain_db  phase_deg", *lines, *notes])


def _pairs(values: Complexes) -> list[Any]:
    return np.stack([values.real, values.imag], -1).tolist()


def _complex(pairs: Any) -> Complexes:
    return np.array(pairs, float) @ np.array([1, 1j])

"""Sensor positions, and the phases that a plane wave gives them.

A sensor at p sees phase exp(+j 2π p·u / λ), with u pointing at the source. Azimuth runs
counter-clockwise from +x, and elevation up from the x-y plane.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.manifold.plane_wave import PlaneWave

SPEED_OF_LIGHT = 299_792_458.0
SPEED_OF_SOUND = 343.0

Unit = Literal["wavelength", "m"]


def unit_vector(azimuth_deg: ArrayLike, elevation_deg: ArrayLike = 0.0) -> Floats:
    """Unit vectors towards the given directions, shaped ``(..., 3)``."""
    azimuth, elevation = np.broadcast_arrays(np.radians(azimuth_deg), np.radians(elevation_deg))
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)


class Array:
    """The positions of an array's sensors, in channel order. Immutable.

    Parameters
    ----------
    positions : array_like
        ``(sensors, 3)`` for x, y, z; ``(sensors, 2)`` for x, y; or ``(sensors,)`` along y.
    unit : {"wavelength", "m"}
        With metres, estimators take ``frequency=`` and, if it is not light's, ``speed=``.
    """

    __slots__ = ("_hash", "_positions", "_unit")

    def __init__(self, positions: ArrayLike, unit: Unit = "wavelength") -> None:
        if unit not in ("wavelength", "m"):
            raise InputError(f'unit must be "wavelength" or "m", not {unit!r}')
        self._positions = _three_columns(positions)
        self._positions.flags.writeable = False
        self._unit = unit
        self._hash = hash((self._positions.tobytes(), unit))

    @property
    def positions(self) -> Floats:
        """``(sensors, 3)``, in `unit`."""
        return self._positions

    @property
    def unit(self) -> Unit:
        return self._unit

    @property
    def sensors(self) -> int:
        return len(self._positions)

    def in_wavelengths(self, frequency: float | None = None, speed: float | None = None) -> "Array":
        """This array measured in wavelengths of `frequency` Hz travelling at `speed` m/s."""
        if self.unit == "wavelength":
            return self
        if frequency is None:
            raise InputError("the array is in metres, so give the signal's frequency in Hz")
        speed = SPEED_OF_LIGHT if speed is None else positive_number("speed", speed)
        return Array(self.positions * (positive_number("frequency", frequency) / speed))

    def steering(
        self,
        azimuth_deg: ArrayLike,
        elevation_deg: ArrayLike = 0.0,
        *,
        frequency: float | None = None,
        speed: float | None = None,
    ) -> Complexes:
        """The matrix A of (2), ``(..., sensors, sources)``, for angles ``(..., sources)``."""
        towards = np.atleast_2d(unit_vector(azimuth_deg, elevation_deg))
        return PlaneWave(self.in_wavelengths(frequency, speed).positions).at(towards).mT

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Array)
            and self.unit == other.unit
            and self.positions.tobytes() == other.positions.tobytes()
        )

    def __reduce__(self) -> tuple[type["Array"], tuple[Floats, Unit]]:
        return Array, (self.positions, self.unit)

    def __repr__(self) -> str:
        extent = " x ".join(f"{size:.4g}" for size in np.ptp(self.positions, axis=0))
        unit = "m" if self.unit == "m" else "wavelengths"
        return f"Array({self.sensors} sensors spanning {extent} {unit})"


def _three_columns(positions: ArrayLike) -> Floats:
    try:
        table = np.asarray(positions).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError("positions must be real numbers, one row a sensor") from None
    if table.ndim == 1:
        table = np.column_stack([np.zeros_like(table), table])
    if table.ndim != 2 or table.shape[1] not in (2, 3):
        raise InputError(
            f"positions must have one row of x, y, z a sensor, but their shape is {table.shape}"
        )
    whole_number("the number of sensors", len(table), 2, MAX_SENSORS)
    if not np.isfinite(table).all():
        raise InputError("positions must be finite, but they hold NaN or infinity")
    if not np.ptp(table, axis=0).any():
        raise InputError("all sensors are at one position, which tells no direction from another")
    return np.ascontiguousarray(np.pad(table, ((0, 0), (0, 3 - table.shape[1]))))


def ula(sensors: int, spacing: float = 0.5, *, unit: Unit = "wavelength") -> Array:
    """A uniform line on +y from the origin, so that azimuth is the broadside angle of (3)."""
    index = np.arange(whole_number("sensors", sensors, 2, MAX_SENSORS))
    return Array(positive_number("spacing", spacing) * index, unit)


def uca(
    sensors: int, radius: float, *, clockwise: bool = False, unit: Unit = "wavelength"
) -> Array:
    """A uniform circle in the x-y plane with its first sensor on +x, as seen from above."""
    index = np.arange(whole_number("sensors", sensors, 2, MAX_SENSORS))
    azimuth_deg = (-360 if clockwise else 360) * index / sensors
    return Array(positive_number("radius", radius) * unit_vector(azimuth_deg), unit)


def ura(columns: int, rows: int, spacing: float = 0.5, *, unit: Unit = "wavelength") -> Array:
    """A uniform panel in the y-z plane, numbered along +y and then row by row up +z."""
    columns = whole_number("columns", columns, 1, MAX_SENSORS)
    rows = whole_number("rows", rows, 1, MAX_SENSORS // columns)
    row, column = np.divmod(np.arange(rows * columns), columns)
    steps = np.column_stack([np.zeros_like(row), column, row])
    return Array(positive_number("spacing", spacing) * steps, unit)

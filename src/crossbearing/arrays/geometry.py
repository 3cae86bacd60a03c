"""An array: where its sensors are, and how they respond to a wave.

A sensor at p sees phase exp(+j 2π p·u / λ), with u pointing at the source. Azimuth runs
counter-clockwise from +x, and elevation up from the x-y plane.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.measured import Measured
from crossbearing.arrays.patterns import Pattern, pattern_of
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.manifold.plane_wave import PlaneWave
from crossbearing.manifold.region import unit_vector
from crossbearing.manifold.spherical_wave import SphericalWave

SPEED_OF_LIGHT = 299_792_458.0
SPEED_OF_SOUND = 343.0

Unit = Literal["wavelength", "m"]


__all__ = ["Array", "uca", "ula", "unit_vector", "ura"]


class Array:
    """An array's sensors, in channel order. Immutable.

    Parameters
    ----------
    positions : array_like
        ``(sensors, 3)`` for x, y, z; ``(sensors, 2)`` for x, y; or ``(sensors,)`` along y.
    unit : {"wavelength", "m"}
        With metres, estimators take ``frequency=`` and, if it is not light's, ``speed=``.
    pattern : str, sequence of str or callable, optional
        "cardioid", "figure-eight", "dipole" or "isotropic", for all sensors or for each. Or a
        function ``pattern(azimuth_deg, elevation_deg)`` of two 1-D arrays, which gives either one
        sensor's complex gain about the way that it faces, or all gains, ``(directions, sensors)``.
    facing_deg : float or sequence of float, optional
        The azimuth that each sensor faces. By default that is outwards on a ring, and else +x.
    coupling : array_like, optional
        ``(sensors, sensors)``. The response is this matrix times that of the sensors alone.

    Examples
    --------
    >>> import crossbearing as cb
    >>> cb.Array(cb.uca(5, 0.4).positions, pattern="cardioid").steering(0).shape
    (5, 1)
    """

    __slots__ = ("_hash", "_key", "_positions", "_unit", "coupling", "pattern", "table")

    def __init__(
        self,
        positions: ArrayLike,
        unit: Unit = "wavelength",
        *,
        pattern: Any = None,
        facing_deg: ArrayLike | None = None,
        coupling: ArrayLike | None = None,
    ) -> None:
        if unit not in ("wavelength", "m"):
            raise InputError(f'unit must be "wavelength" or "m", not {unit!r}')
        places = _three_columns(positions)
        if pattern is None and facing_deg is not None:
            raise InputError("`facing_deg=` turns a pattern, so give `pattern=` too")
        if pattern is None and not np.ptp(places, axis=0).any():
            raise InputError(
                "all sensors are at one position, which tells no direction from another"
            )
        gains = None if pattern is None else pattern_of(pattern, facing_deg, places)
        self._set(
            places,
            unit,
            gains,
            None if coupling is None else coupling_matrix(coupling, len(places)),
            None,
        )

    def _set(
        self,
        positions: Floats,
        unit: Unit,
        pattern: Pattern | None,
        coupling: Complexes | None,
        table: Measured | None,
    ) -> "Array":
        positions.flags.writeable = False
        self._positions, self._unit = positions, unit
        self.pattern, self.coupling, self.table = pattern, coupling, table
        leaks = None if coupling is None else coupling.tobytes()
        self._key = positions.tobytes(), unit, pattern, leaks, table and table.digest
        self._hash = hash(self._key)
        return self

    @classmethod
    def measured(
        cls,
        azimuth_deg: ArrayLike,
        response: ArrayLike,
        *,
        elevation_deg: ArrayLike = 0.0,
        frequency: ArrayLike | None = None,
    ) -> "Array":
        """An array that is known by its measured response, which is interpolated smoothly.

        Sources are sought only among the directions that the table covers. It needs no positions.

        Parameters
        ----------
        azimuth_deg, elevation_deg : array_like
            ``(directions,)``, in any order and on any grid; or the two axes of a grid.
        response : array_like
            Complex, ``(directions, sensors)`` or ``(azimuths, elevations, sensors)``, after a
            leading axis if there are several frequencies. Each row may have any common factor.
        frequency : float or sequence of float, optional
            In Hz. The table is then refused for signals more than 1% outside those frequencies.

        Raises
        ------
        InputError
            If the table holds NaN, has a gap, or is too coarse to interpolate.

        Examples
        --------
        >>> import crossbearing as cb
        >>> angles = range(0, 360, 10)
        >>> cb.Array.measured(angles, cb.uca(5, 0.4).steering(angles).T).sensors
        5
        """
        return _of_table(Measured(azimuth_deg, response, elevation_deg, frequency))

    @property
    def is_isotropic(self) -> bool:
        """Whether the positions are all that there is to the response."""
        return self.pattern is None and self.coupling is None and self.table is None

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
        if self.table is not None:
            table = self.table.at_frequency(frequency)
            return self if table is self.table else _of_table(table)
        return self if self.unit == "wavelength" else self.scaled(self._cycles(frequency, speed))

    def wavelength(self, frequency: float | None = None, speed: float | None = None) -> float:
        """One wavelength, in the array's unit."""
        return 1.0 if self.unit == "wavelength" else 1 / self._cycles(frequency, speed)

    @staticmethod
    def _cycles(frequency: float | None, speed: float | None) -> float:
        """In a metre."""
        if frequency is None:
            raise InputError("the array is in metres, so give the signal's frequency in Hz")
        speed = SPEED_OF_LIGHT if speed is None else positive_number("speed", speed)
        return positive_number("frequency", frequency) / speed

    def scaled(self, factor: float) -> "Array":
        """The same sensors, with their positions times `factor` and in wavelengths."""
        return _rebuilt(
            self.positions * factor, "wavelength", self.pattern, self.coupling, self.table
        )

    def with_response(
        self,
        pattern: Any = None,
        facing_deg: ArrayLike | None = None,
        coupling: ArrayLike | None = None,
    ) -> "Array":
        """This array with a `pattern`, and with its response multiplied by one more `coupling`."""
        gains, matrix = self.pattern, self.coupling
        if pattern is not None or facing_deg is not None:
            if self.table is not None:
                raise InputError("a measured response has its pattern in it; leave out `pattern=`")
            gains = Array(self.positions, pattern=pattern, facing_deg=facing_deg).pattern
        if coupling is not None:
            more = coupling_matrix(coupling, self.sensors)
            matrix = more if matrix is None else more @ matrix
        return _rebuilt(self.positions, self.unit, gains, matrix, self.table)

    def steering(
        self,
        azimuth_deg: ArrayLike,
        elevation_deg: ArrayLike = 0.0,
        *,
        range: ArrayLike | None = None,
        frequency: float | None = None,
        speed: float | None = None,
    ) -> Complexes:
        """The matrix A of (2), ``(..., sensors, sources)``, for angles ``(..., sources)``.

        Phases refer to the origin. For near sources they refer to the sensors' centroid, from which
        their direction and their `range`, in the array's unit, are measured too.
        """
        towards, array = (
            np.atleast_2d(unit_vector(azimuth_deg, elevation_deg)),
            self.in_wavelengths(frequency, speed),
        )
        if array.table is not None:
            array.table.refuse_outside(azimuth_deg, elevation_deg)
        if range is None:
            return array.respond(towards).mT
        nearness = 1 / checked_ranges(range, towards.shape[:-1])[..., None]
        centred = array.positions - array.positions.mean(axis=0)
        wave = array.spherical_wave(centred, self.wavelength(frequency, speed))
        return wave.at(np.concatenate([towards, nearness], -1)).mT

    def respond(self, towards: Floats) -> Complexes:
        """``(..., sensors)`` for far sources at unit vectors ``(..., 3)``, in wavelengths."""
        if self.table is None:
            response = PlaneWave(self.positions).at(towards)
            response = response if self.pattern is None else response * self.pattern.at(towards)
        else:
            response = self.table.interpolant.at(towards)
        return response if self.coupling is None else response @ self.coupling.T

    def spherical_wave(self, positions: Floats, wavelength: float) -> SphericalWave:
        """The response to near sources, for the `positions` that a search's coordinates see."""
        if not self.is_isotropic:
            raise InputError(
                "`range=` needs isotropic sensors at stated positions; "
                "a table, a pattern or coupling holds only for far sources"
            )
        centred = self.positions - self.positions.mean(axis=0)
        return SphericalWave(positions, np.vecdot(centred, centred), wavelength)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and self._key == other._key

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.positions, self.unit, self.pattern, self.coupling, self.table)

    def __repr__(self) -> str:
        if self.table is not None:
            directions = len(self.table.azimuth_deg)
            return f"Array({self.sensors} sensors measured in {directions} directions)"
        extent = " x ".join(f"{size:.4g}" for size in np.ptp(self.positions, axis=0))
        unit = "m" if self.unit == "m" else "wavelengths"
        return f"Array({self.sensors} sensors spanning {extent} {unit})"


def checked_ranges(given: ArrayLike, shape: int | tuple[int, ...]) -> Floats:
    """A distance for each source, from one for all or one for each."""
    try:
        ranges = np.broadcast_to(np.asarray(given).astype(float, casting="same_kind"), shape)
    except (TypeError, ValueError):
        ranges = np.zeros(1)
    if not np.all(ranges > 0):
        raise InputError(
            f"`range=` must be a number above zero, or one for each source, not {given!r}"
        )
    return ranges


def _rebuilt(*parts: Any) -> Array:
    return Array.__new__(Array)._set(*parts)


def _of_table(table: Measured) -> Array:
    if len(table.response) == 1:
        _ = table.interpolant  # a table that is too coarse is refused at once
    return _rebuilt(np.zeros((table.response.shape[-1], 3)), "wavelength", None, None, table)


def coupling_matrix(coupling: ArrayLike, sensors: int) -> Complexes:
    try:
        matrix = np.asarray(coupling).astype(complex, order="C", casting="same_kind")
    except (TypeError, ValueError):
        matrix = np.empty(0, complex)
    if matrix.shape != (sensors, sensors) or not np.isfinite(matrix).all():
        raise InputError(f"coupling must be a {sensors} by {sensors} matrix of finite numbers")
    if not matrix.diagonal().any():
        raise InputError(
            "coupling has only zeros on its diagonal; "
            "add the identity, which is each sensor's own response"
        )
    return matrix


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

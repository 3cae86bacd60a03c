"""A table of an array's measured responses, over directions and perhaps frequencies."""

import functools
import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.interpolation import Interpolant, interpolate, mismatch
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.limits import MAX_SENSORS, MAX_TABLE_ENTRIES
from crossbearing.manifold.region import unit_vector

RETUNED = 0.01  # of the frequency: it turns the phases of an array of 2 wavelengths by up to 4°
_TOO_COARSE = 0.25  # the largest error of a sound array, as in docs/model.md
_FEWEST = 5  # directions
_GAP = 3.0  # times the usual step between directions
_BEHIND_DEG = 120.0  # so wide a gap is the outside of a sector, however the angles are numbered


class Measured:
    """See `Array.measured`. `response` is ``(frequencies, directions, sensors)``."""

    def __init__(
        self, azimuth_deg: ArrayLike, response: ArrayLike, elevation_deg: ArrayLike, frequency: Any
    ) -> None:
        azimuth, elevation, self.response, self.frequency = _checked(
            azimuth_deg, elevation_deg, response, frequency
        )
        self.azimuth_span = _arc(azimuth[abs(elevation) < 90])
        self.elevation_span = float(elevation.min()), float(elevation.max())
        order = np.argsort((azimuth - self.azimuth_span[0] + 1e-9) % 360, kind="stable")
        self.azimuth_deg, self.elevation_deg = azimuth[order], elevation[order]
        self.response = np.ascontiguousarray(self.response[:, order])
        parts = self.azimuth_deg, self.elevation_deg, self.response, self.frequency
        self.digest = hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()
        self._refuse_gaps()

    def at_frequency(self, frequency: float | None) -> "Measured":
        """The table for that frequency in Hz, between the two nearest if it was not measured."""
        if len(self.response) == 1 and (frequency is None or not self.frequency.size):
            return self
        if frequency is None:
            raise InputError(
                "the response is measured at several frequencies, so give the signal's frequency "
                "in Hz"
            )
        low, high = self.frequency[[0, -1]]
        if (
            not low * (1 - RETUNED)
            <= positive_number("frequency", frequency)
            <= high * (1 + RETUNED)
        ):
            at = f"at {low:,.0f} Hz" if low == high else f"from {low:,.0f} to {high:,.0f} Hz"
            raise InputError(
                f"the response is measured {at}, and does not hold at {frequency:,.0f} Hz; "
                "measure it there"
            )
        return self if low == high else _between(self, float(np.clip(frequency, low, high)))

    @functools.cached_property
    def interpolant(self) -> Interpolant:
        (rows,), towards = self.response, unit_vector(self.azimuth_deg, self.elevation_deg)
        _, distinct = np.unique(towards.round(9) + 0.0, axis=0, return_index=True)
        fit = interpolate(towards[np.sort(distinct)], rows[np.sort(distinct)])
        if fit.error > _TOO_COARSE:
            raise InputError(
                "the table is too coarse or too noisy: its other rows predict one only to "
                f"{fit.error:.0%}; "
                "measure at smaller steps, and check that each row has its own direction"
            )
        return fit

    def refuse_outside(self, azimuth_deg: Any, elevation_deg: Any) -> None:
        (first, last), (lowest, highest), slack = self.azimuth_span, self.elevation_span, 1e-4
        around = (np.asarray(azimuth_deg) - first + slack) % 360 <= last - first + 2 * slack
        if not np.all(
            around & (abs(np.clip(elevation_deg, lowest, highest) - elevation_deg) < slack)
        ):
            raise InputError(
                f"the response is measured only at azimuths from {first:g}° to {last:g}° and "
                f"elevations from {lowest:g}° to {highest:g}°; keep to those"
            )

    def _refuse_gaps(self) -> None:
        from scipy.spatial import KDTree

        towards = np.unique(
            unit_vector(self.azimuth_deg, self.elevation_deg).round(9) + 0.0, axis=0
        )
        whole_number(
            "the number of directions in a table", len(towards), _FEWEST, MAX_TABLE_ENTRIES
        )
        tree, flat = KDTree(towards), self.elevation_span[0] == self.elevation_span[1]
        if flat:
            step = np.quantile(tree.query(towards, 2)[0][:, 1], 0.9)
        else:  # the side of the patch that each direction stands for, or the gap between rings
            area = np.radians(np.ptp(self.azimuth_span)) * np.ptp(towards[:, 2])
            rings = np.radians(np.diff(np.unique(self.elevation_deg)))
            step = max(np.sqrt(area / len(towards)), np.median(rings))
        azimuth, elevation = np.meshgrid(
            np.linspace(*self.azimuth_span, 721 if flat else 121),
            np.linspace(*self.elevation_span, 1 if flat else 61),
        )
        distances = 2 * np.arcsin(tree.query(unit_vector(azimuth, elevation))[0].ravel() / 2)
        worst = distances.argmax()
        if 2 * distances[worst] > _GAP * step and 2 * distances[worst] > np.radians(5):
            raise InputError(
                f"the table has a gap of about {np.degrees(2 * distances[worst]):.0f}° round "
                "azimuth "
                f"{azimuth.flat[worst]:.0f}° and elevation {elevation.flat[worst]:.0f}°; "
                "measure there, or give only the sector on one side of it"
            )


@functools.lru_cache(maxsize=32)
def _between(table: Measured, frequency: float) -> Measured:
    upper = max(int(np.searchsorted(table.frequency, frequency)), 1)
    (low, high), (below, above) = (
        table.frequency[upper - 1 : upper + 1],
        table.response[upper - 1 : upper + 1],
    )
    share, change = (frequency - low) / (high - low), np.sqrt(mismatch(below, above).mean())
    if 2 * min(share, 1 - share) * change > _TOO_COARSE:
        raise InputError(
            f"the response changes by {change:.0%} from {low:,.0f} to {high:,.0f} Hz, too much to "
            f"interpolate at {frequency:,.0f} Hz; measure it there"
        )
    turn = np.angle(np.vecdot(below, above))[:, None]
    rows = ((1 - share) * below + share * above * np.exp(-1j * turn)) * np.exp(1j * share * turn)
    return Measured(table.azimuth_deg, rows, table.elevation_deg, frequency)


def _checked(
    azimuth_deg: Any, elevation_deg: Any, response: Any, frequency: Any
) -> tuple[Floats, Floats, Complexes, Floats]:
    try:
        angles = [
            np.asarray(each).astype(float, casting="same_kind")
            for each in (azimuth_deg, elevation_deg)
        ]
        rows, hertz = (
            np.asarray(response).astype(complex, casting="same_kind"),
            np.array([] if frequency is None else frequency, float).ravel(),
        )
    except (TypeError, ValueError):
        raise InputError(
            "a table's angles, response and frequency must be numbers, in rows of equal length"
        ) from None
    rows = rows if len(hertz) > 1 or (len(hertz) == len(rows) == 1) else rows[None]
    if angles[0].ndim == angles[1].ndim == 1 and rows.ndim == 4:  # the axes of a grid
        angles[0] = angles[0][:, None]
    try:
        azimuth, elevation = np.broadcast_arrays(*angles)
    except ValueError:
        raise InputError("give one elevation_deg for each azimuth_deg, or one for all") from None
    if rows.shape[:-1] != (wanted := (max(len(hertz), 1), *azimuth.shape)):
        shape = ", ".join(map(str, wanted[len(hertz) < 2 :]))
        raise InputError(
            f"response must be shaped ({shape}, sensors), with a row for each direction, not "
            f"{np.shape(response)}"
        )
    whole_number("the number of sensors", rows.shape[-1], 2, MAX_SENSORS)
    whole_number("the number of entries in a table", rows.size, 1, MAX_TABLE_ENTRIES)
    azimuth, elevation, rows = (
        azimuth.ravel(),
        elevation.ravel(),
        rows.reshape(len(rows), -1, rows.shape[-1]),
    )
    if not (np.isfinite(azimuth).all() and np.all(abs(elevation) <= 90)):
        raise InputError("a table's azimuths must be finite, and its elevations within ±90°")
    if not np.all(np.isfinite(hertz) & (hertz > 0)) or len(set(hertz)) < len(hertz):
        raise InputError("a table's frequencies must differ, and be above zero")
    if (bad := ~(np.isfinite(rows).all(axis=-1) & rows.any(axis=-1)).all(axis=0)).any():
        raise InputError(
            f"the response at azimuth {azimuth[bad][0]:g}° holds NaN or infinity, or only zeros; "
            "leave that row out"
        )
    if len(azimuth) > 10 and 3 < np.ptp(azimuth) < 6.3 and not np.all(azimuth * 20 % 1 == 0):
        raise InputError(
            "the table's azimuths span only 6°, so they look like radians; give degrees"
        )
    return azimuth, elevation, rows[np.argsort(hertz)] if len(hertz) else rows, np.sort(hertz)


def _arc(azimuth_deg: Floats) -> tuple[float, float]:
    """The sector that the azimuths cover."""
    around = np.unique((azimuth_deg % 360).round(9) % 360)
    if len(around) < 2:
        raise InputError("a table needs several azimuths")
    gaps = np.diff(around, append=around[0] + 360)
    if gaps.max() <= min(_GAP * np.median(gaps), _BEHIND_DEG - 1) or gaps.max() < 5:
        return -180.0, 180.0
    first, width = around[(gaps.argmax() + 1) % len(gaps)], 360 - gaps.max()
    if gaps.max() < _BEHIND_DEG and np.ptp(azimuth_deg) > width + 1e-6:  # a hole, and no outside
        return -180.0, 180.0
    first = 180 - (180 - first) % 360
    return float(first), float(first + width)

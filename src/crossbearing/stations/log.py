"""A station's positions and headings against time, and their interpolation."""

from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray
from pymap3d import geodetic2enu

from crossbearing.errors import InputError

Floats = NDArray[np.float64]

_LONGEST_GAP = 10  # usual intervals; across a longer one, a station that moved may have turned
_STANDING_M = 10.0  # the scatter of a satellite receiver that stands still
WALKING_M_S = 0.5
"""Below this speed, a course over the ground is the receiver's noise."""


class Log:
    """`entries` has a row of time, latitude, longitude, heading and course, NaN where unknown.

    Times are Unix seconds or, if `relative`, seconds from the start of the recording.
    """

    def __init__(self, name: str, entries: Floats, *, relative: bool = False) -> None:
        self.name, self.relative = name, relative
        entries = entries[np.isfinite(entries[:, 0]) & np.isfinite(entries[:, 1:]).any(axis=1)]
        if not len(entries):
            raise InputError(f"{name} holds no position or heading with a time")
        if (np.abs(entries[:, 1:3]) > (90, 360)).any():
            raise InputError(
                f"{name}: latitude and longitude must be decimal degrees; are they swapped?"
            )
        entries = entries[np.argsort(entries[:, 0], kind="stable")]
        entries[np.isnan(entries[:, 1:3]).any(axis=1), 1:3] = np.nan
        self._series = [_known(entries[:, 0], column) for column in entries.T[1:]]
        (fixed_s, latitude), (_, longitude) = self._series[:2]
        self.time_s = fixed_s if len(fixed_s) else np.unique(entries[:, 0])
        intervals = np.diff(self.time_s)
        self._interval_s = float(np.median(intervals)) if len(intervals) else 1.0
        self._broken = intervals > _LONGEST_GAP * self._interval_s
        if len(fixed_s) > 1:
            ends = latitude[1:], longitude[1:], 0, latitude[:-1], longitude[:-1], 0
            east, north, _ = geodetic2enu(*ends)
            self._broken &= np.hypot(east, north) > _STANDING_M
            if not len(self._series[3][0]):
                self._series[3] = self._courses(east, north)

    def _courses(self, east: Floats, north: Floats) -> tuple[Floats, Floats]:
        """The direction of each step on which the station moves, at that step's middle."""
        moving = np.hypot(east, north) > WALKING_M_S * np.diff(self.time_s)
        moving &= (
            np.hypot(np.ptp(np.r_[0, east.cumsum()]), np.ptp(np.r_[0, north.cumsum()]))
            > _STANDING_M
        )
        middles = (self.time_s[1:] + self.time_s[:-1]) / 2
        return _known(middles[moving], np.degrees(np.arctan2(east, north))[moving])

    def covers(self, time_s: Floats) -> NDArray[np.bool_]:
        """Whether each time is within the log, or within half an interval of an entry."""
        after = np.searchsorted(self.time_s, time_s)
        padded = np.r_[-np.inf, self.time_s, np.inf]
        nearest_s = np.minimum(time_s - padded[after], padded[after + 1] - time_s)
        return ~np.r_[True, self._broken, True][after] | (nearest_s <= self._interval_s / 2)

    def at(self, time_s: Floats) -> Floats:
        """``(times, 4)``: latitude, longitude, heading and course."""
        values = np.column_stack(
            [
                np.interp(time_s, *series) if len(series[0]) else np.full(len(time_s), np.nan)
                for series in self._series
            ]
        )
        values[:, 1] = (values[:, 1] + 180) % 360 - 180
        return values.round(9)

    def show(self, time_s: float) -> str:
        if self.relative:
            return f"{time_s:g} s"
        return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"

    def span(self) -> str:
        gaps = ", with gaps," * bool(self._broken.any())
        first, last = map(self.show, self.time_s[[0, -1]])
        return f"{self.name} runs from {first} to {last}{gaps}"


def _known(time_s: Floats, angle_deg: Floats) -> tuple[Floats, Floats]:
    """One angle for each time that has one, unwrapped so that it interpolates the short way."""
    known = np.isfinite(angle_deg)
    time_s, first = np.unique(time_s[known], return_index=True)
    return time_s, np.unwrap(angle_deg[known][first], period=360)

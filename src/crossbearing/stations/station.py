"""A station's position and heading, given to each block."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crossbearing.arrays.compass import Attitude
from crossbearing.errors import InputError
from crossbearing.output_files import printable
from crossbearing.recordings.recording import Block
from crossbearing.recordings.segment import warn

if TYPE_CHECKING:
    from crossbearing.stations.log import Log


class Station:
    """Where an array is and which way it faces.

    A constant takes the place of what a log says, and a log of what the recording says. Only a
    course over the ground yields to the recording's own heading.

    Parameters
    ----------
    name : str, optional
    geolocation : (float, float), optional
        Latitude and longitude in degrees on WGS 84.
    xy : (float, float), optional
        Metres east and north on a plan of your own, in place of a position on the globe.
    heading_deg : float, optional
        The compass bearing of the array's +x axis, clockwise from true north.
    log : path, optional
        A GPX, NMEA or CSV file, which is interpolated to the middle of each block.
    mounting_deg : float, optional
        How far the array's +x axis is turned clockwise from the log's heading.
    start : datetime, optional
        The time of the recording's first sample, with its time zone.

    Examples
    --------
    >>> station = cb.Station(log="drive.gpx")  # doctest: +SKIP
    >>> for block in cb.open_recording("drive.sigmf-meta").blocks():  # doctest: +SKIP
    ...     (block,) = station.place([block])
    ...     print(block.geolocation, block.attitude)
    """

    def __init__(
        self,
        *,
        name: str | None = None,
        geolocation: tuple[float, float] | None = None,
        xy: tuple[float, float] | None = None,
        heading_deg: float | None = None,
        log: str | Path | None = None,
        mounting_deg: float | None = None,
        start: datetime | None = None,
    ) -> None:
        if geolocation and not (abs(geolocation[0]) <= 90 and abs(geolocation[1]) <= 360):
            raise InputError(
                f"`geolocation=` is latitude and then longitude in degrees, unlike {geolocation}; "
                "for metres give `xy=`"
            )
        if xy and not all(map(math.isfinite, xy)):
            raise InputError(f"`xy=` must be two finite numbers, not {xy}")
        if xy and (geolocation or log):
            raise InputError("`xy=` is a place on a plan, so leave out `geolocation=` and `log=`")
        if mounting_deg is not None and (log is None or heading_deg is not None):
            raise InputError(
                "`mounting_deg=` turns the heading of `log=`, and does not go with `heading_deg=`"
            )
        if start and start.tzinfo is None:
            raise InputError(
                f"`start=` has no time zone; write {start.isoformat()}Z if it is UTC, "
                "or add an offset such as +02:00"
            )
        self.name, self.geolocation, self.xy = name, geolocation, xy
        self.heading_deg, self.mounting_deg = heading_deg, mounting_deg or 0.0
        self.start = start and start.astimezone(UTC)
        self.log: Log | None = None
        if log is not None:
            from crossbearing.stations.log_files import read_log

            self.log = read_log(Path(log))
        self._covered = False
        self._first_missed: float | None = None
        self._timed_file: tuple[str, str | None] | None = None

    def fields(self) -> dict[str, Any]:
        """What every record states, apart from what its block holds."""
        named = {"station": printable(self.name)} if self.name else {}
        return named | (dict(zip("xy", self.xy, strict=True)) if self.xy else {})

    def place(self, blocks: Sequence[Block]) -> Sequence[Block]:
        """`blocks` with their `utc`, `attitude` and `geolocation` set to this station's."""
        if self.start:
            blocks = [replace(block, utc=self._utc(block, self.start)) for block in blocks]
        if self.log:
            blocks = self._logged(blocks, self.log)
        if self.heading_deg is not None:
            blocks = [_facing(block, self.heading_deg) for block in blocks]
        if self.geolocation or self.xy:
            blocks = [replace(block, geolocation=self.geolocation) for block in blocks]
        return blocks

    def check_covered(self) -> None:
        """Raise an `InputError` if the log has had nothing for any block so far."""
        if self.log and not self._covered and self._first_missed is not None:
            raise InputError(
                f"{self.log.span()} and does not cover the recording, which starts at "
                f"{self.log.show(self._first_missed)}; check both clocks and their time zones, "
                "or give `start=`"
            )

    def _utc(self, block: Block, start: datetime) -> datetime:
        self._timed_file = self._timed_file or (block.file, block.variable)
        if block.time_s is None:
            raise InputError(f"`start=` needs the sample rate of {block.file}: `sample_rate=`")
        if self._timed_file != (block.file, block.variable):
            raise InputError("`start=` is the time of one recording; give them in separate runs")
        return start + timedelta(seconds=block.time_s)

    def _logged(self, blocks: Sequence[Block], log: "Log") -> list[Block]:
        times = np.array([_middle(block, log) for block in blocks])
        covered = log.covers(times)
        self._covered |= bool(covered.any())
        if not covered.all():
            if self._first_missed is None:
                self._first_missed = float(times[~covered][0])
            if times[0] > log.time_s[-1]:  # no later block will fare better
                self.check_covered()
            warn(
                f"{log.span()} and does not cover some blocks, first at "
                f"{log.show(self._first_missed)}; those get no position or heading from it"
            )
        placed = []
        for block, known, place in zip(blocks, covered, log.at(times).tolist(), strict=True):
            latitude, longitude, heading_deg, course_deg = place
            if known and math.isfinite(latitude):
                block = replace(block, geolocation=(latitude, longitude))
            if math.isnan(heading_deg) and block.attitude is None:
                heading_deg = course_deg
                if math.isnan(course_deg) and self.heading_deg is None:
                    warn(f"{log.name} has no heading and does not move; give `heading_deg=`")
            if known and math.isfinite(heading_deg):
                block = _facing(block, (heading_deg + self.mounting_deg) % 360)
            placed.append(block)
        return placed


def _facing(block: Block, heading_deg: float) -> Block:
    return replace(
        block, attitude=(block.attitude or Attitude(0))._replace(heading_deg=heading_deg)
    )


def _middle(block: Block, log: "Log") -> float:
    """The time of the block's middle on the log's clock."""
    began = block.time_s if log.relative else block.utc.timestamp() if block.utc else None
    if began is None:
        mend = "`sample_rate=`" if log.relative else "`start=`, the time of its first sample"
        raise InputError(f"{block.file} has no times to look up in {log.name}; give {mend}")
    return began + (block.duration_s or 0.0) / 2

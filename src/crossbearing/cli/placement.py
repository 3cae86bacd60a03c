"""The options that say where the station is and which way it faces."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter

from crossbearing.cli.options import File, Real, Text, degrees, option

if TYPE_CHECKING:
    from crossbearing.stations.station import Station

_HEADING = "The compass bearing of the array's +x axis; adds bearings."
_POSITION = "The station's place in decimal degrees. Default: the recording's."
_XY = "Its place in metres, east and north, on a plan of your own."
_GPS = "A GPX, NMEA or CSV log of the station's position and heading."
_MOUNTING = "How far the array's +x axis is turned clockwise from the log's heading."
_START = "The time of the first sample, such as 2026-05-01T12:00:00Z. Default: the recording's."


def pair(text: str) -> tuple[float, float]:
    try:
        first, second = map(float, re.split(r" *[, ] *", text.strip()))
    except ValueError:
        raise BadParameter(f"give two numbers, such as 51.5,-0.12, not {text!r}") from None
    return first, second


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise BadParameter(f"give a time such as 2026-05-01T12:00:00Z, not {text!r}") from None


@dataclass(frozen=True)
class Placement:
    heading: Annotated[Real, option("DEG", _HEADING, parser=degrees)] = None
    position: Annotated[Any, option("LAT,LON", _POSITION, parser=pair)] = None
    xy: Annotated[Any, option("X,Y", _XY, "--xy", parser=pair)] = None
    gps: Annotated[File, option("FILE", _GPS)] = None
    mounting: Annotated[Real, option("DEG", _MOUNTING, parser=degrees)] = None
    start_time: Annotated[Any, option("TIME", _START, parser=moment)] = None
    station: Annotated[Text, option("NAME", "A name for the station in the results.")] = None

    def open(self) -> "Station":
        from crossbearing.stations.station import Station

        return Station(
            name=self.station,
            geolocation=self.position,
            xy=self.xy,
            heading_deg=self.heading,
            log=self.gps,
            mounting_deg=self.mounting,
            start=self.start_time,
        )

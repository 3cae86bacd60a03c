"""``DOA_value.html`` and ``doa.xml``, as krakensdr_doa writes them.

Its angle θ is our azimuth. The first page gives 360 − θ, which runs clockwise, but lists the
spectrum by θ. The second gives θ itself.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from crossbearing.live.sighting import Sighting, level_azimuth_deg, status_of

_LEAST_DB = -100.0
_NO_BEARING = {"noise", "no-source", "invalid"}
_GRID_DEG = 1.0


class _Bearing(NamedTuple):
    sighting: Sighting
    theta_deg: float
    confidence_db: float
    power_db: float


def has_bearing(sighting: Sighting) -> bool:
    return _bearing(sighting) is not None


def doa_value(sightings: Sequence[Sighting], station: str) -> str:
    """A line for each signal, the most trusted and strongest first."""
    lines = []
    for seen, theta_deg, confidence_db, power_db in _bearings(sightings):
        latitude, longitude, heading = _place(seen.record)
        fields = [
            *(round(seen.end_unix_s * 1000), f"{360 - theta_deg:.1f}", f"{confidence_db:.2f}"),
            *(f"{power_db:.1f}", round(seen.record["frequency_hz"] or 0), seen.shape),
            *(round(seen.duration_s * 1000), _one_line(station).replace(",", " ")),
            *(latitude, longitude, heading, heading, "GPS", "R", "R", "R", "R"),
            *map("{:.2f}".format, seen.spectrum_db - seen.spectrum_db.min()),
        ]
        lines.append(", ".join(map(str, fields)) + " \n")
    return "".join(lines)


def doa_xml(sightings: Sequence[Sighting], station: str) -> str:
    """The first of those signals.

    Before there is one, every number is zero: DF-Aggregator gives up on a station whose page it
    cannot parse, but only passes over one that has no confidence.
    """
    bearing = next(iter(_bearings(sightings)), None)
    record = bearing.sighting.record if bearing else {}
    root = Element("DATA")

    def add(parent: Element, **children: object) -> None:
        for name, value in children.items():
            SubElement(parent, name).text = str(value)

    add(root, STATION_ID=_one_line(station))
    add(root, TIME=round(bearing.sighting.end_unix_s * 1000) if bearing else 0)
    add(root, FREQUENCY=round(record.get("frequency_hz") or 0) / 1e6)
    latitude, longitude, heading = _place(record)
    add(SubElement(root, "LOCATION"), LATITUDE=latitude, LONGITUDE=longitude, HEADING=heading)
    _, theta_deg, confidence_db, power_db = bearing or (None, 0, 0, _LEAST_DB)
    add(root, DOA=f"{theta_deg:.1f}", PWR=f"{power_db + 100:.1f}", CONF=round(confidence_db * 100))
    return tostring(root, encoding="unicode")


def _bearings(sightings: Sequence[Sighting]) -> list[_Bearing]:
    return sorted(filter(None, map(_bearing, sightings)), key=_rank, reverse=True)


def _rank(bearing: _Bearing) -> tuple[bool, float]:
    return bearing.confidence_db > 0, bearing.power_db


def _bearing(sighting: Sighting) -> _Bearing | None:
    """These tools take one bearing for a signal: that of its strongest source that is ``ok``."""
    record = sighting.record
    found = [
        _Bearing(
            sighting,
            round(level_azimuth_deg(record, source), 1) % 360,
            _confidence_db(source["azimuth_std_deg"]) if status == "ok" else 0.0,
            10 * math.log10(max(source["power"] or 0, 10 ** (_LEAST_DB / 10))),
        )
        for source in record["sources"]
        if (status := status_of(record, source)) not in _NO_BEARING
        and source["azimuth_deg"] is not None
    ]
    return max(found, key=_rank, default=None)


def _confidence_db(std_deg: float | None) -> float:
    """Kraken's confidence is the ratio of a spectrum's peak to its mean, on a grid of 1°.

    This is that ratio for the bearing's normal distribution, whose peak is 1 / (σ √2π).
    """
    if std_deg is None:
        return 0.0
    return max(10 * math.log10(360 / max(std_deg * math.sqrt(2 * math.pi), _GRID_DEG)), 0.0)


def _place(record: dict[str, Any]) -> list[float]:
    """Kraken writes zero for what it does not know."""
    return [round(record.get(name) or 0.0, 7) for name in ("latitude", "longitude", "heading_deg")]


def _one_line(text: str) -> str:
    """Without what would end a line, or is not allowed in XML."""
    return re.sub("[\0-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]", " ", text)

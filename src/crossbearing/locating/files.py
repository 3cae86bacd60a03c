"""Bearings from this program's own results, and from tables that people type or export."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.cells import read_text
from crossbearing.errors import InputError
from crossbearing.locating.bearings import Floats
from crossbearing.recordings.segment import parsing, warn
from crossbearing.stations.columns import ANGLE, MAX_LOG_BYTES, PLACE, Table, read_columns

_LENGTH = r"( in)?( (?P<unit>[^ ]+))?"
_HERTZ = r"( in)?( (?P<unit>[kmg]? ?hz))?"
_COLUMNS = PLACE | {
    "x": rf"(station |pos |position )?(x|east|easting){_LENGTH}",
    "y": rf"(station |pos |position )?(y|north|northing){_LENGTH}",
    "azimuth_deg": rf"(azimuth|az){ANGLE}",
    "bearing_deg": rf"(true |compass )?(bearing|lob)( true)?{ANGLE}",
    "azimuth_std_deg": rf"((azimuth|bearing|az) )?(std|stdev|std dev|sd|sigma|error){ANGLE}",
    "heading_deg": rf"heading{ANGLE}",
    "frequency_hz": rf"freq(uency)?{_HERTZ}",
    "bandwidth_hz": rf"(bandwidth|bw){_HERTZ}",
    "station": r"(station|site|receiver|sensor)( name| id)?",
    **{name: name.replace("_", " ") for name in ("status", "source_status", "version")},
    **{name: name.replace("_", " ") for name in ("alias_azimuth_deg", "alias_bearing_deg")},
}
_EXPECTED = "x, y and azimuth_deg, or latitude, longitude and bearing_deg"
_NUMBERS = (
    *("latitude", "longitude", "x", "y", "azimuth_deg", "bearing_deg", "azimuth_std_deg"),
    *("heading_deg", "frequency_hz", "bandwidth_hz"),
)
_TEXTS = ("station", "status", "source_status")
_ALIASES = ("alias_azimuth_deg", "alias_bearing_deg")
_NO_BEARING = ("noise", "no-source", "invalid")
_MOST_ALIASES = 7


class Sightings(NamedTuple):
    """The arguments of `locate_emitters`, with a row for each bearing."""

    positions: Floats
    bearing_deg: Floats
    std_deg: Floats
    station: NDArray[np.str_]
    heading_deg: Floats
    frequency_hz: Floats
    bandwidth_hz: Floats
    alias_deg: Floats
    doubtful: NDArray[np.bool_]
    geographic: bool


def read_bearings(paths: Sequence[Path]) -> Sightings:
    parts = [_read(path) for path in paths]
    if len({part.geographic for part in parts}) > 1:
        raise InputError("some files have x and y, and others latitude and longitude; use one kind")
    width = max(part.alias_deg.shape[1] for part in parts)
    for at, part in enumerate(parts):
        padding = (0, 0), (0, width - part.alias_deg.shape[1])
        parts[at] = part._replace(alias_deg=np.pad(part.alias_deg, padding, constant_values=np.nan))
    columns: Any = zip(*(part[:-1] for part in parts), strict=True)
    return Sightings._make([*map(np.concatenate, columns), parts[0].geographic])


def _read(path: Path) -> Sightings:
    text = read_text(path, MAX_LOG_BYTES)
    if not text.lstrip().startswith("{"):
        table = read_columns(text, path, _COLUMNS, _complete, _EXPECTED)
        return _sightings(_fields(table), str(path), ours="version" in table and "status" in table)
    with parsing(path, "the JSON that estimate and scan write"):
        lines = [line for line in text.split("\n") if line.strip()]
        if not text.endswith("\n") and not lines[-1].rstrip().endswith("}"):
            warn(f"{path} ends inside a record, which was left out")
            lines.pop()
        return of_records([json.loads(line) for line in lines], str(path))


def of_records(records: Sequence[dict[str, Any]], name: str) -> Sightings:
    """From records as the JSON of ``estimate`` and ``scan`` has them."""
    rows = [record | source for record in records for source in record["sources"]]
    fields: dict[str, Any] = {
        field: np.array([row.get(field) for row in rows], float) for field in _NUMBERS
    }
    fields |= {field: [row.get(field) or "" for row in rows] for field in _TEXTS}
    fields |= {field: [row.get(field) or () for row in rows] for field in _ALIASES}
    return _sightings(fields, name, ours=True)


def _complete(fields: Collection[str]) -> bool:
    placed = {"x", "y"} <= {*fields} or {"latitude", "longitude"} <= {*fields}
    return (placed or "version" in fields) and ("azimuth_deg" in fields or "bearing_deg" in fields)


def _fields(table: Table) -> dict[str, Any]:
    fields: dict[str, Any] = {field: table.cells(field) for field in _TEXTS}
    for field in _NUMBERS:
        if field in ("x", "y") and field in table:
            fields[field] = table.metres(field)
        elif field.endswith("_hz") and field in table:
            prefix = (table.columns[field][2] or "h")[0]
            fields[field] = table.numbers(field) * {"k": 1e3, "m": 1e6, "g": 1e9}.get(prefix, 1)
        else:
            fields[field] = table.degrees(field)
    with parsing(table.path, "a table of bearings"):
        for field in _ALIASES:
            fields[field] = [[*map(float, cell.split())] for cell in table.cells(field)]
    return fields


def _sightings(fields: dict[str, Any], name: str, *, ours: bool) -> Sightings:
    """`ours` says that an azimuth is measured on the array, and not on the map."""
    geographic = bool(np.isfinite(fields["latitude"]).any())
    positions = np.column_stack([fields[axis] for axis in (PLACE if geographic else "xy")])
    by_compass = bool(np.isfinite(fields["bearing_deg"]).any())
    given = "bearing_deg" if by_compass else "azimuth_deg"
    statuses = np.array(fields["source_status"], str)
    statuses = np.where(statuses == "", np.array(fields["status"], str), statuses)
    statuses = statuses if ours else np.full(len(statuses), "ok")
    measured = np.isfinite(fields["azimuth_deg"]) | np.isfinite(fields["bearing_deg"])
    measured &= ~np.isin(statuses, _NO_BEARING)
    placed = np.isfinite(positions).all(axis=1) & np.isfinite(fields[given])
    if measured.any() and not np.isfinite(positions).any():
        raise InputError(
            f"{name} does not say where its station was; "
            "estimate or scan again with `geolocation=`, `xy=` or `log=`"
        )
    if measured.any() and geographic and not by_compass:
        mend = "if they run clockwise from north, name them bearing_deg"
        mend = "estimate or scan again with `heading_deg=`" if ours else mend
        raise InputError(
            f"{name} has latitudes but no bearing_deg, and an azimuth here runs counter-clockwise "
            f"from +x; {mend}"
        )
    if lost := int((measured & ~placed).sum() if ours else (~(measured & placed)).sum()):
        warn(f"{name}: left out {lost:,} rows that lack a position or a bearing")

    listed = fields[f"alias_{given}"]
    aliases = np.full((len(listed), min(max(map(len, listed), default=0), _MOST_ALIASES)), np.nan)
    for row, angles in zip(aliases, listed, strict=True) if aliases.size else ():
        row[: len(angles)] = angles[:_MOST_ALIASES]
    # A level array's mirror image below the horizon has the same bearing.
    aliases[np.abs((aliases - fields[given][:, None] + 180) % 360 - 180) < 1e-3] = np.nan
    station = np.array(fields["station"], str)
    if ours and geographic and len(np.unique(positions[placed], axis=0)) > 1:
        station = np.where(station == "", name, station)  # one run's array, wherever it went
    columns = (
        positions,
        fields[given] if by_compass else 90 - fields[given],
        fields["azimuth_std_deg"],
        station,
        fields["heading_deg"] if by_compass or not ours else np.full(len(station), 90.0),
        fields["frequency_hz"],
        fields["bandwidth_hz"],
        aliases if by_compass else 90 - aliases,
        ~np.isin(statuses, ("ok", "ambiguous")),
    )
    return Sightings._make([*(column[measured & placed] for column in columns), geographic])

"""Logs of a station's position and heading, as GPX, NMEA 0183 or a table."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import reduce
from math import nan
from operator import xor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from crossbearing.arrays.cells import read_text, real_number
from crossbearing.errors import InputError
from crossbearing.recordings.segment import parsing, warn
from crossbearing.stations.columns import ANGLE, MAX_LOG_BYTES, PLACE, Floats, Table, read_columns
from crossbearing.stations.log import WALKING_M_S, Log

_SENTENCE = re.compile(r"\$([A-OQ-Z][A-Z](RMC|GGA|ZDA|HDT|THS),[^$*\r\n]*)(?:\*([0-9A-Fa-f]{2}))?")
_KNOT_M_S = 1852 / 3600
_DAY_S = 86_400
_YEAR_1990_S, _YEAR_2100_S = 631_152_000, 4_102_444_800
_COLUMNS = PLACE | {
    "elapsed": r"(time|t|elapsed|elapsed time) (s|sec|secs|seconds)|t|elapsed|seconds",
    "time": r"((utc|gps|unix|local|iso) )?(date ?time|time ?stamp|time|utc|epoch)( utc| gmt| ms)?",
    "date": r"(utc )?date( utc)?",
    "heading": rf"(true )?(heading|hdg)( true)?{ANGLE}",
    "course": rf"(course|cog|track|bearing){ANGLE}",
    "speed": r"speed( \w+)*",
}


def read_log(path: Path) -> Log:
    """The kind of log is told by its content."""
    text = read_text(path, MAX_LOG_BYTES)
    if text.lstrip().startswith("<"):
        return Log(str(path), _gpx(path))
    if _SENTENCE.search(text):
        return Log(str(path), _nmea(text, path))
    return _table(text, path)


def _unix_time(text: str, where: str, *, in_utc: bool = False) -> float:
    """`in_utc` says that a time without a zone is known to be UTC."""
    plain = re.sub(r" *(UTC|GMT)$", "Z", text.strip().upper())
    plain = re.sub(r"^(\d{4})[/.](\d\d)[/.]", r"\1-\2-", re.sub(r" +(?=[-+Z])", "", plain))
    try:
        moment = datetime.fromisoformat(plain)
    except ValueError:
        raise InputError(
            f"{where}: write the time {text[:40]!r} as year, month and day, "
            "like 2026-05-01T12:00:00Z, or as Unix seconds"
        ) from None
    if moment.tzinfo is None and not in_utc:
        raise InputError(
            f"{where}: the time {text!r} has no time zone; end each time in Z if it is UTC, "
            "or in an offset such as +02:00"
        )
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _gpx(path: Path) -> Floats:
    entries = []
    with parsing(path, "GPX"):
        for _, point in ElementTree.iterparse(path):
            if point.tag.rpartition("}")[2] != "trkpt":
                continue
            fields = {child.tag.rpartition("}")[2]: child.text for child in point.iter()}
            if time := fields.get("time"):
                course = fields.get("course") or fields.get("bearing") or nan
                standing = float(fields.get("speed") or nan) < WALKING_M_S
                place = point.attrib["lat"], point.attrib["lon"]
                angles = *place, fields.get("heading") or nan, nan if standing else course
                entries.append([_unix_time(time, str(path)), *map(float, angles)])
            point.clear()
    return np.reshape(entries, (-1, 5))


def _nmea(text: str, path: Path) -> Floats:
    """A heading has no time of its own, and takes that of the sentence before it."""
    entries: list[list[float]] = []
    clock, midnight, damaged = nan, None, 0
    for body, kind, checksum in _SENTENCE.findall(text):
        fields = body.split(",")
        damaged += 1
        if checksum and int(checksum, 16) != reduce(xor, body.encode()):
            continue
        with suppress(ValueError, IndexError):
            if kind in ("HDT", "THS"):
                if fields[1] and fields[2] != "V":
                    entries.append([clock, nan, nan, float(fields[1]), nan])
            elif fields[1]:
                of_day = int(fields[1][:2]) * 3600 + int(fields[1][2:4]) * 60 + float(fields[1][4:])
                # The clock counts from the log's first midnight, and runs on through later ones.
                days = round((clock - of_day) / _DAY_S) if clock == clock else 0
                if date := _date(kind, fields):
                    midnight = midnight or date - timedelta(days)
                    days = (date - midnight).days
                clock = days * _DAY_S + of_day
                entries.append([clock, *_fix(kind, fields)])
            damaged -= 1
    if damaged:
        warn(f"{path}: skipped {damaged:,} damaged sentences")
    if midnight is None:
        raise InputError(f"{path} has no date; log the RMC or ZDA sentences too")
    return np.reshape(entries, (-1, 5)) + np.array([midnight.timestamp(), 0, 0, 0, 0])


def _date(kind: str, fields: list[str]) -> datetime | None:
    if kind == "RMC" and fields[2] == "A":
        return datetime.strptime(fields[9], "%d%m%y").replace(tzinfo=UTC)
    if kind == "ZDA" and fields[4]:
        return datetime(int(fields[4]), int(fields[3]), int(fields[2]), tzinfo=UTC)
    return None


def _fix(kind: str, fields: list[str]) -> list[float]:
    """Latitude, longitude, heading and course."""

    def degrees(minutes: str, side: str) -> float:
        whole, rest = divmod(float(minutes), 100)
        return (whole + rest / 60) * (-1 if side in ("S", "W") else 1)

    if kind == "RMC" and fields[2] == "A":
        moving = fields[8] and float(fields[7] or 0) * _KNOT_M_S >= WALKING_M_S
        return [
            degrees(*fields[3:5]),
            degrees(*fields[5:7]),
            nan,
            float(fields[8]) if moving else nan,
        ]
    if kind == "GGA" and int(fields[6] or 0):
        return [degrees(*fields[2:4]), degrees(*fields[4:6]), nan, nan]
    return [nan] * 4


def _table(text: str, path: Path) -> Log:
    def complete(fields: Collection[str]) -> bool:
        timed = not {"time", "elapsed", "date"}.isdisjoint(fields)
        return timed and ({"latitude", "longitude"} <= {*fields} or "heading" in fields)

    expected = "time, latitude and longitude, and perhaps heading_deg"
    table = read_columns(text, path, _COLUMNS, complete, expected)
    relative = "time" not in table and "date" not in table
    time_s = table.numbers("elapsed") if relative else _times(table)
    relative = relative and not (time_s > _YEAR_1990_S).any()
    angles = [table.degrees(name) for name in ("latitude", "longitude", "heading", "course")]
    angles[3][table.numbers("speed") < WALKING_M_S] = nan
    return Log(str(path), np.column_stack([time_s, *angles]), relative=relative)


def _times(table: Table) -> Floats:
    """Unix seconds, from those, from Unix milliseconds, or from dates and times."""
    headings = [table.columns[name][1] for name in ("date", "time") if name in table]
    in_utc = bool(re.search("utc|gmt", " ".join(headings), re.IGNORECASE))
    times = []
    for (line, _), date, time in zip(
        table.rows, table.cells("date"), table.cells("time"), strict=True
    ):
        where, written = f"{table.path}, line {line}", f"{date} {time}" if len(time) < 19 else time
        if (number := real_number(time)) is None:
            times.append(_unix_time(written, where, in_utc=in_utc) if written.strip() else nan)
            continue
        times.append(number / 1000 if number > _YEAR_2100_S else number)
        if not _YEAR_1990_S < times[-1] < _YEAR_2100_S:
            raise InputError(
                f"{where}: {time} is no Unix time; for seconds from the start of the recording, "
                "name the column time_s"
            )
    return np.array(times)

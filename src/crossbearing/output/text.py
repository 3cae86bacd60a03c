"""Results as a table to read, as CSV, and as JSON lines. Each is written as it comes."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from crossbearing.output.records import Results

_ALIASES_SHOWN = 3


class Format:
    def text(self, results: Results) -> str:
        """The next results, after any heading that they need."""
        raise NotImplementedError

    def ending(self) -> str:
        return ""


def _lines(lines: Iterable[str]) -> str:
    return "\n".join([*lines, ""])


class JsonLines(Format):
    def text(self, results: Results) -> str:
        return _lines(map(json.JSONEncoder(check_circular=False).encode, results.records()))


class Csv(Format):
    """Every column is always there, empty where it does not apply."""

    COLUMNS = (
        *("block", "time_s", "source", "azimuth_deg", "elevation_deg"),
        *("azimuth_std_deg", "elevation_std_deg", "bearing_deg", "power", "status", "count"),
        *("explained", "noise_power", "iterations", "method"),
        *("alias_azimuth_deg", "alias_elevation_deg", "alias_bearing_deg"),
        *("spread_deg", "spread_std_deg", "gain", "carrier_offset"),
        *("frequency_hz", "utc", "file", "start", "length", "version", "variable"),
        *("source_status", "array_error"),
        *("bandwidth_hz", "duration_s", "offset_hz", "snr_db"),
        *("station", "latitude", "longitude", "x", "y", "heading_deg"),
        *("track", "track_azimuth_deg", "track_bearing_deg", "track_std_deg", "track_rate_deg_s"),
        *("range", "range_std"),
    )

    def __init__(self) -> None:
        self._heading = ",".join(self.COLUMNS) + "\n"

    def text(self, results: Results) -> str:
        columns = [results.by_row(name, self._shower(name)) for name in self.COLUMNS]
        heading, self._heading = self._heading, ""
        return heading + _lines(map(",".join, zip(*columns, strict=True)))

    @staticmethod
    def _shower(field: str) -> Callable[[Any], str]:
        if field.startswith("alias_"):
            return lambda angles: " ".join(map(str, angles))
        if field == "gain":
            return lambda parts: "" if None in parts else "{}{:+}j".format(*parts)
        return {"file": _file_cell, "variable": _variable_cell, "station": name_cell}.get(
            field, str
        )


@lru_cache(maxsize=1)
def _file_cell(name: str) -> str:
    return _text_cell(name, "./")  # the same file


@lru_cache(maxsize=1)
def _variable_cell(name: str) -> str:
    return _text_cell(name, "/")  # the same variable


@lru_cache(maxsize=1)
def name_cell(name: str) -> str:
    """A name as a cell of CSV. A leading apostrophe is a spreadsheet's own mark for text."""
    return _text_cell(name, "'")


def _text_cell(text: str, guard: str) -> str:
    """`guard` goes in front of what a spreadsheet would run as a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = guard + text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text


class Table(Format):
    def __init__(self, *, name_files: bool) -> None:
        self._name_files = name_files
        self._file = self._heading = ""

    def text(self, results: Results) -> str:
        if not results.of_block["block"]:
            return ""
        titles, widths, columns = zip(*_table_columns(results), strict=True)
        layout = "  ".join(f"%{width}s" for width in widths)
        heading = layout % titles
        lines = [] if heading == self._heading else [heading]
        self._heading = heading
        files = results.by_row("file", str)
        if self._name_files:
            files = list(map(str.__add__, files, results.by_row("variable", ", {}".format)))
        for file, row in zip(files, zip(*columns, strict=True), strict=True):
            if self._name_files and file != self._file:
                self._file = file
                lines.append(f"{file}:")
            lines.append((layout % row).rstrip())
        return _lines(lines)


def _table_columns(results: Results) -> Iterator[tuple[str, int, list[str]]]:
    """Each column's title, width (negative to align left) and cells."""

    def cells(field: str, show: Callable[[Any], str], blank: str = "-") -> list[str]:
        return results.by_row(field, show, blank)

    fields = results.of_source.keys()
    yield "block", 5, cells("block", str)
    if results.of_block["time_s"][0] is not None:
        yield "time_s", 9, cells("time_s", "{:.4f}".format)
    if "bandwidth_hz" in results.of_block:
        yield "duration_s", 10, cells("duration_s", "{:.4f}".format)
        yield "frequency_hz", 13, cells("frequency_hz", "{:z,.0f}".format)
        yield "bandwidth_hz", 12, cells("bandwidth_hz", "{:,.0f}".format)
        yield "snr_db", 6, cells("snr_db", "{:z.1f}".format)
    for angle in ("azimuth", "elevation", "spread"):
        if f"{angle}_deg" in fields and (angle != "elevation" or results.elevation_matters):
            yield f"{angle}_deg", len(angle) + 4, cells(f"{angle}_deg", "{:z.2f}".format)
            yield "std", 6, cells(f"{angle}_std_deg", _error)
    if "range" in fields:
        yield "range", 8, cells("range", "{:.4g}".format)
        yield "std", 6, cells("range_std", _error)
    if "bearing_deg" in fields:
        yield "bearing_deg", 11, cells("bearing_deg", _bearing)
    if "track" in fields:
        yield "track", 5, cells("track", str)
        if "track_bearing_deg" in fields:
            yield "smoothed", 8, cells("track_bearing_deg", _bearing)
        else:
            yield "smoothed", 8, cells("track_azimuth_deg", "{:z.2f}".format)
        yield "std", 6, cells("track_std_deg", _error)
    for name, width, digits in (
        ("latitude", 10, 6),
        ("longitude", 11, 6),
        ("x", 9, 2),
        ("y", 9, 2),
    ):
        if name in results.of_block:
            yield name, width, cells(name, f"{{:z.{digits}f}}".format)
    if "station" in results.of_block:
        yield "station", -8, cells("station", one_line)
    yield "power_db", 8, cells("power", _decibels)
    if "gain" in fields:
        yield "gain", 18, cells("gain", lambda z: "-" if None in z else f"{complex(*z):.3g}")
    if "carrier_offset" in fields:
        yield "carrier_offset", 14, cells("carrier_offset", "{:z.3g}".format)
    yield "explained", 9, cells("explained", "{:z.0%}".format)
    statuses, own = cells("status", str), cells("source_status", str)
    yield "status", -13, statuses
    if any(cell not in (status, "-") for status, cell in zip(statuses, own, strict=True)):
        yield "source_status", -13, own
    aliases = cells("alias_azimuth_deg", _angles, "")
    if results.elevation_matters:
        aliases = list(map(_paired, aliases, cells("alias_elevation_deg", _angles, "")))
    yield "fits equally", -1, aliases


def one_line(name: str) -> str:
    """A name with no character that a terminal would act on."""
    return "".join(
        letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in name
    )


def _bearing(angle: float) -> str:
    return f"{round(angle, 2) % 360:.2f}"


def _error(error: float) -> str:
    return format(
        error, ".0e" if 0 < error < 1e-3 or error >= 100 else ".3f" if error < 1 else ".2f"
    )


def _decibels(power: float) -> str:
    return f"{10 * math.log10(power):z.1f}" if power > 0 else "-"


def _angles(angles: list[float]) -> str:
    shown = " ".join(map("{:z.2f}".format, angles[:_ALIASES_SHOWN]))
    return shown + " ..." * (len(angles) > _ALIASES_SHOWN)


def _paired(azimuths: str, elevations: str) -> str:
    pairs = zip(azimuths.split(), elevations.split(), strict=True)
    return " ".join(az if az == "..." else f"({az}, {el})" for az, el in pairs)

"""Results as a table to read, as CSV, and as JSON lines. Each is written as it comes."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any, Protocol

from crossbearing.output.records import Record, Results, decibels

_ALIASES_SHOWN = 3


class Format(Protocol):
    def text(self, results: Results) -> str:
        """The next results, after any heading that they need."""

    def ending(self) -> str: ...


class JsonLines:
    def text(self, results: Results) -> str:
        return "".join(json.dumps(record) + "\n" for record in results.records)

    def ending(self) -> str:
        return ""


def _rows(results: Results) -> Iterator[Record]:
    """One row a source. A block without one still has a row, to show its status."""
    for record in results.records:
        for number, source in enumerate(record["sources"]):
            yield record | source | {"source": number}
        if not record["sources"]:
            yield record


class Csv:
    """Every column is always there, empty where it does not apply."""

    COLUMNS = (
        *("block", "time_s", "source", "azimuth_deg", "elevation_deg"),
        *("azimuth_std_deg", "elevation_std_deg", "bearing_deg", "power", "status", "count"),
        *("explained", "noise_power", "iterations", "method"),
        *("alias_azimuth_deg", "alias_elevation_deg", "alias_bearing_deg"),
        *("spread_deg", "spread_std_deg", "gain", "carrier_offset"),
        *("frequency_hz", "utc", "file", "start", "length", "version"),
    )

    def __init__(self) -> None:
        self._heading = ",".join(self.COLUMNS) + "\n"

    def text(self, results: Results) -> str:
        text = io.StringIO()
        text.write(self._heading)
        self._heading = ""
        csv.writer(text, lineterminator="\n").writerows(
            [self._cell(name, row.get(name)) for name in self.COLUMNS] for row in _rows(results)
        )
        return text.getvalue()

    def ending(self) -> str:
        return ""

    @staticmethod
    def _cell(name: str, value: Any) -> Any:
        if name == "file" and value.lstrip().startswith(("=", "+", "-", "@")):
            return "./" + value  # the same file, and no formula to a spreadsheet
        if name == "gain" and value:
            return None if None in value else f"{value[0]!r}{value[1]:+}j"
        return " ".join(map(repr, value)) if isinstance(value, list) else value


class Table:
    def __init__(self, *, name_files: bool) -> None:
        self._name_files = name_files
        self._file = self._heading = ""

    def text(self, results: Results) -> str:
        lines = []
        for row in _rows(results):
            cells = list(self._cells(row, results))
            heading = "  ".join(f"{title:{form}}" for title, form, _ in cells).rstrip()
            if self._name_files and row["file"] != self._file:
                self._file = row["file"]
                lines.append(f"{self._file}:")
            if heading != self._heading:
                self._heading = heading
                lines.append(heading)
            lines.append("  ".join(f"{value:{form}}" for _, form, value in cells).rstrip())
        return "".join(line + "\n" for line in lines)

    def ending(self) -> str:
        return ""

    @staticmethod
    def _cells(row: Record, results: Results) -> Iterator[tuple[str, str, str]]:
        """Each column's title, alignment and text."""
        fields = results.source_fields
        yield "block", ">5", str(row["block"])
        if row["time_s"] is not None:
            yield "time_s", ">9", f"{row['time_s']:.4f}"
        for angle in ("azimuth", "elevation", "spread"):
            if f"{angle}_deg" in fields and (angle != "elevation" or results.elevation_matters):
                yield f"{angle}_deg", f">{len(angle) + 4}", _number(row.get(f"{angle}_deg"), "z.2f")
                yield "std", ">6", _error(row, angle)
        if "bearing_deg" in fields:
            bearing = row.get("bearing_deg")
            yield "bearing_deg", ">11", _number(bearing and round(bearing, 2) % 360, ".2f")
        yield "power_db", ">8", _number(decibels(row.get("power")), "z.1f")
        if "gain" in fields:
            parts = row.get("gain", [None])
            yield "gain", ">18", "-" if None in parts else f"{complex(*parts):.3g}"
        if "carrier_offset" in fields:
            yield "carrier_offset", ">14", _number(row.get("carrier_offset"), "z.3g")
        yield "explained", ">9", _number(row["explained"], "z.0%")
        yield "status", "<13", row["status"]
        yield "fits equally", "", _aliases(row, results.elevation_matters)


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _error(row: Record, angle: str) -> str:
    error = row.get(f"{angle}_std_deg")
    if error is None:
        return "?" if "source" in row else "-"
    return format(error, ".3f" if error < 1 else ".2f" if error < 100 else ".2g")


def _aliases(row: Record, with_elevation: bool) -> str:
    pairs = zip(row.get("alias_azimuth_deg", ()), row.get("alias_elevation_deg", ()), strict=True)
    shown = [f"({az:z.2f}, {el:z.2f})" if with_elevation else f"{az:z.2f}" for az, el in pairs]
    more = len(shown) - _ALIASES_SHOWN
    return " ".join(shown[:_ALIASES_SHOWN]) + (f" and {more} more" if more > 0 else "")

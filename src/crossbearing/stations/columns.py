"""Tables whose header names their columns, such as logs of positions and lists of bearings."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.cells import COMMENT, TOTAL, Row, check_commas, real_number, split_rows
from crossbearing.arrays.headings import words
from crossbearing.arrays.units import METRES, checked_unit
from crossbearing.errors import InputError

Floats = NDArray[np.float64]

MAX_LOG_BYTES = 2**29

ANGLE = r"( in)?( (?P<unit>deg|degs|degrees?|rad|radians?|dd|decimal degrees))?"
"""What may follow the name of an angle. Patterns match a heading's words, in lower case."""
PLACE = {
    "latitude": rf"(station |gps |sensor )?lat(itude)?{ANGLE}( n| north)?( wgs)?",
    "longitude": rf"(station |gps |sensor )?(lon|long|lng|longitude){ANGLE}( e| east)?( wgs)?",
}
_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_HEMISPHERE = re.compile(r"([NSEW]?) ?([-+\d.,eE ]*\d) ?°? ?([NSEW]?)")
_MOST_TITLES = 100


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, tuple[int, str, str | None]]
    """For each field that the header names: its column, its heading, and any unit in that."""
    rows: list[Row]

    def __contains__(self, field: str) -> bool:
        return field in self.columns

    def cells(self, field: str) -> list[str]:
        """Empty if the table lacks the field."""
        if field not in self.columns:
            return [""] * len(self.rows)
        at = self.columns[field][0]
        return [cells[at] if at < len(cells) else "" for _, cells in self.rows]

    def numbers(self, field: str) -> Floats:
        """NaN where a cell is blank, or the table lacks the field."""
        cells = self.cells(field)
        try:
            values = np.array([cell or "nan" for cell in cells], float)
        except ValueError:
            lines = [line for line, _ in self.rows]
            values = np.array(
                [self._number(field, *cell) for cell in zip(lines, cells, strict=True)]
            )
            written = [cell for cell in zip(lines, cells, strict=True) if real_number(cell[1])]
            check_commas(written, self.path)
        return values

    def degrees(self, field: str) -> Floats:
        unit = self.columns[field][2] if field in self else None
        values = self.numbers(field)
        return np.degrees(values) if unit and unit.startswith("rad") else values

    def metres(self, field: str) -> Floats:
        _, heading, unit = self.columns[field]
        where = f"{self.path}, column {heading!r}"
        if (unit := checked_unit(unit or "m", where)) not in METRES:
            raise InputError(f"{where}: give metres or another length, not wavelengths")
        return self.numbers(field) * METRES[unit]

    def _number(self, field: str, line: int, cell: str) -> float:
        if cell.lower() in _BLANKS:
            return np.nan
        value = real_number(cell.removesuffix("°").strip())
        if value is None and field in PLACE and (found := _HEMISPHERE.fullmatch(cell)):
            side, size = found[1] + found[3], real_number(found[2])
            if (
                size is not None
                and size >= 0
                and side in (("N", "S") if field == "latitude" else ("E", "W"))
            ):
                value = -size if side in "SW" else size
        if value is None:
            raise InputError(
                f"{self.path}, line {line}: {cell[:40]!r} in the column "
                f"{self.columns[field][1]!r} is not a decimal number"
            )
        return value


def read_columns(
    text: str,
    path: Path,
    patterns: Mapping[str, str],
    complete: Callable[[Collection[str]], bool],
    expected: str,
) -> Table:
    """The table below the first row whose headings name a `complete` set of fields."""
    rows = split_rows(text, path, real_number)
    for at, (_, header) in enumerate(rows[:_MOST_TITLES]):
        if any(re.fullmatch(r"[(\[].*[)\]]", name) for name in header):  # split at spaces
            header = re.findall(r"\S+(?: [(\[]\S*[)\]])?", " ".join(header))
        below = rows[at + 1 :]
        if header[0] in ("#", "%") and below and len(below[0][1]) < len(header):
            header = header[1:]
        if complete({field for field, _ in _named(header, patterns)}) and below:
            break
    else:
        raise InputError(f"{path} needs a header that names {expected}, and rows below it")
    if len(units := below[0][1]) > 1 and not re.search(r"\d", "".join(units)):
        header = [" ".join([name, *units[i : i + 1]]) for i, name in enumerate(header)]
        below = below[1:]
    columns: dict[str, tuple[int, str, str | None]] = {}
    for field, column in _named(header, patterns):
        if columns.setdefault(field, column) != column:
            raise InputError(
                f"{path}: the columns {columns[field][1]!r} and {column[1]!r} "
                "mean the same; keep one"
            )
    if not complete(columns):
        raise InputError(f"{path}: the units below the header are not known; expected {expected}")
    body = [row for row in below if row[1] != rows[at][1] and _holds_data(row[1])]
    for line, cells in body:
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line} has more cells than the header; with decimal commas, "
                "separate the columns by semicolons, or write decimal points"
            )
    return Table(path, columns, body)


def _named(
    header: list[str], patterns: Mapping[str, str]
) -> list[tuple[str, tuple[int, str, str | None]]]:
    return [
        (field, (at, heading, found.groupdict().get("unit")))
        for at, heading in enumerate(header)
        for field, pattern in patterns.items()
        if (found := re.fullmatch(pattern, " ".join(words(heading))))
    ]


def _holds_data(cells: list[str]) -> bool:
    """Not a note, a comment or a total. A row that starts with #1 is a station's."""
    comment = COMMENT.match(cells[0]) and not cells[0][1:].isdigit()
    return len(cells) > 1 and not comment and not TOTAL.fullmatch(cells[0])

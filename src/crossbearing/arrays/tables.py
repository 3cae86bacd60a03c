"""Sensor positions from a table as people type or export it. What is ambiguous is refused."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays import headings
from crossbearing.arrays.cells import (
    COMMENT,
    TOTAL,
    Row,
    check_commas,
    padded,
    read_text,
    real_number,
    split_rows,
)
from crossbearing.arrays.headings import LATITUDE, LONGITUDE, Heading, coordinate, words
from crossbearing.arrays.units import METRES, WAVELENGTH, checked_unit, unit_named, unit_of_remarks
from crossbearing.errors import InputError

MAX_TABLE_BYTES = 2**22

Floats = NDArray[np.float64]

_EXPECTED = "expected a header such as x,y,z and then a row of numbers for each sensor"
_WITH_UNIT = re.compile(r"(.*\d) *([^\W\d]+)")
_DEGREES = re.compile(r"(°|deg|degrees?|dd|decimal|wgs|8|4|n|e|north|east| )*")


def read_table(path: Path, unit: str | None) -> tuple[Floats, str]:
    """``(sensors, 3)`` positions in channel order, and their unit: metres or wavelengths."""
    text = read_text(path, MAX_TABLE_BYTES)
    every = split_rows(text, path, lambda cell: real_number(_split_unit(cell)[0]))
    at = next((at for at in range(len(every)) if _is_header(every[at : at + 3])), None)
    while at is not None and every[at + 2 :] and _is_header(every[at + 1 : at + 4]):
        at += 1  # that one was a title about the axes
    rows = every if at is None else every[at + 1 :]
    rows = [row for row in rows if not TOTAL.fullmatch(row[1][0])]
    rows = [row for row in rows if not COMMENT.match(row[1][0])] or rows  # #1, #2... may be names
    if at is None:
        header, body = _unheaded(path, text.split("\n"), rows)
    else:
        header, body = _headed(path, every[at], rows)
    columns = _coordinates(path, header, body)

    units = {axis: _unit(path, header, body, *column, unit) for axis, column in columns.items()}
    stated = set(units.values()) - {None}
    if len(stated) > 1 and (WAVELENGTH in stated or None in units.values()):
        raise InputError(f"{path}: give every coordinate the same unit")
    if columns.keys() == {LATITUDE, LONGITUDE}:
        stated = {"m"}
    common = next(iter(stated), None) or unit_of_remarks(text, path)
    cells = [(line, _split_unit(row[at])[0]) for line, row in body for at, _ in columns.values()]
    table = np.zeros((len(body), 5))
    table[:, list(columns)] = _values(path, cells).reshape(len(body), -1)
    for axis, (_, heading) in columns.items():
        table[:, axis] *= heading.sign * (METRES.get(units[axis] or common, 1) if axis < 3 else 1)
    if LATITUDE in columns:
        table[:, :2] = _east_and_north(path, table[:, LATITUDE], table[:, LONGITUDE], table[:, 2])
    in_wavelengths = common == WAVELENGTH and LATITUDE not in columns
    return table[_channel_order(path, header, body), :3], WAVELENGTH if in_wavelengths else "m"


def _split_unit(cell: str) -> tuple[str, str | None]:
    found = _WITH_UNIT.fullmatch(cell)
    return (found[1], unit) if found and (unit := unit_named(found[2])) else (cell, None)


def _numbers(cells: list[str]) -> int:
    return sum(real_number(_split_unit(cell)[0]) is not None for cell in cells)


def _is_header(rows: list[Row]) -> bool:
    """Whether the first of `rows` names two axes, or names one just above the numbers."""
    (_, cells), *below = rows
    named = [heading for cell in cells if (heading := coordinate(cell))]
    if not named or _numbers(cells):
        return False
    below = [row for row in below if not all(map(unit_named, filter(None, row[1])))]
    if len(named) > 1 or not below:
        return True
    plain = not named[0].rest or unit_named(named[0].rest)
    return _numbers(below[0][1]) > 0 and bool(plain or len(cells) == len(below[0][1]))


def _headed(path: Path, header: Row, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The headings, with any row of units below them joined on, and the sensors' rows."""
    names = header[1]
    if any(re.fullmatch(r"[(\[].*[)\]]", name) for name in names):  # split at spaces
        names = re.findall(r"\S+(?: [(\[]\S*[)\]])?", " ".join(names))
    if names[0] in ("#", "%") and rows and all(len(cells) < len(names) for _, cells in rows):
        names = names[1:]
    rows = [row for row in rows if row[1] != header[1]]
    if rows and not _numbers(rows[0][1]) and (len(rows[0][1]) > 1 or len(names) == 1):
        (_, units), rows = padded(rows[:1], len(names))[0], rows[1:]
        names = [
            f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=False)
        ]
    # A line of text alone is a note, unless the table has one column and it may be a bad value.
    body = [row for row in rows if _numbers(row[1]) or sum(map(bool, row[1])) > (len(names) > 1)]
    if not body:
        raise InputError(f"{path} has a header but no positions; {_EXPECTED}")
    for line, cells in body:
        if len(cells) > len(names):
            raise InputError(
                f"{path}, line {line} has more cells than the header; with decimal commas, "
                "separate the columns by semicolons, or write decimal points"
            )
    return names, padded(body, len(names))


def _unheaded(path: Path, lines: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Headings for a table without any, which must be nothing but numbers below its titles."""
    numeric = [at for at, (_, cells) in enumerate(rows) if _numbers(cells) == len(cells)]
    if not numeric:
        raise InputError(f"{path} is not a table of positions: {_EXPECTED}")
    body, width = rows[numeric[0] :], len(rows[numeric[0]][1])
    for line, cells in rows[: numeric[0]]:
        if len(cells) == width > 1 and not (_numbers(cells) or unit_named(cells[-1])):
            raise InputError(f"{path}, line {line}: a header must name its columns x, y and z")
    damaged = [row for row in rows[: numeric[0]] if len(row[1]) == width and _numbers(row[1])]
    for line, cells in damaged + body:
        if not _numbers(cells) == len(cells) == width:
            raise InputError(f"{path}, line {line} is not a row of {width} numbers; {_EXPECTED}")
    _refuse_decimal_commas(path, [lines[line - 1].strip() for line, _ in body])
    first = [real_number(cells[0]) for _, cells in body]
    numbered = len(body) > 1 and first in (list(range(len(body))), list(range(1, len(body) + 1)))
    if len(body) == 1 or (
        len(body) <= 3 < width and not numbered
    ):  # MATLAB's column for each sensor
        columns = zip(*(cells for _, cells in body), strict=True)
        body, width = [(body[0][0], list(cells)) for cells in columns], len(body)
    elif width > 3 or (numbered and len({tuple(cells[1:]) for _, cells in body}) > 1):
        raise InputError(
            f"{path}: it is not clear which of its {width} columns are coordinates; "
            "add a header that names them x, y and z"
        )
    return ["y"] if width == 1 else ["x", "y", "z"][:width], body


def _refuse_decimal_commas(path: Path, lines: list[str]) -> None:
    """Pairs such as 0,16 are taken for x and y only if they are no likely line of sensors."""
    if not all(re.fullmatch(r"[-+]?\d+,\d+(,[-+]?\d+,\d+)*", line) for line in lines):
        return
    signs = set(np.sign(np.diff([real_number(line) or 0.0 for line in lines])))
    level = len({line.partition(",")[0] for line in lines}) == 1
    lined = all(line.count(",") == 1 for line in lines) and (level or signs in ({1}, {-1}))
    if lined or any(re.search(r",0\d|-0,", line) for line in lines):
        raise InputError(
            f"{path}: the comma in {lines[-1]!r} may be a decimal comma or may separate columns; "
            "write decimal points, or add a header that names the columns"
        )


def _coordinates(path: Path, header: list[str], body: list[Row]) -> dict[int, tuple[int, Heading]]:
    """For each axis that the table has, its column's number and heading."""
    named = [(at, found) for at, name in enumerate(header) if (found := coordinate(name))]
    columns: dict[int, tuple[int, Heading]] = {}

    def rank(heading: Heading) -> tuple[bool, int]:  # "x" is read before "x error"
        return bool(heading.rest and not unit_named(heading.rest)), heading.rank

    for at, heading in sorted(named, key=lambda column: rank(column[1])):
        if heading.axis in columns and rank(columns[heading.axis][1]) == rank(heading):
            raise InputError(f"{path}: two columns name the axis of {header[at]!r}; keep one")
        columns.setdefault(heading.axis, (at, heading))
    if 2 in columns and not any(cells[columns[2][0]] for _, cells in body):  # a level array
        del columns[2]
    if {0, 1} <= columns.keys():
        columns = {axis: column for axis, column in columns.items() if axis < 3}
    elif columns.keys() & {LATITUDE, LONGITUDE} and columns.keys() - {2} != {LATITUDE, LONGITUDE}:
        raise InputError(f"{path}: the header must name both latitude and longitude, or x and y")
    for at, name in enumerate(header if len(columns) < 3 else ()):
        values = [cells[at] for _, cells in body]
        counts = not words(name) and all(value.isdigit() for value in values)
        known = counts or coordinate(name) or headings.NO_COORDINATE.intersection(words(name))
        if _numbers(values) and not known:
            raise InputError(
                f"{path}: the column {name!r} holds numbers and an axis is missing; rename it "
                "x, y or z if it is that axis, and otherwise add the axis as a column of zeros"
            )
    if not columns:
        raise InputError(f"{path} holds no positions; {_EXPECTED}")
    return columns


def _unit(
    path: Path, header: list[str], body: list[Row], at: int, heading: Heading, given: str | None
) -> str | None:
    """A column's unit, from the places that can mean nothing else. They must all agree."""
    where = f"{path}, column {header[at]!r}"
    if heading.axis in (LATITUDE, LONGITUDE):
        if not _DEGREES.fullmatch(heading.rest):
            raise InputError(f"{where}: give decimal degrees, positive to the north and east")
        return None
    units = {given, unit_named(heading.rest)}
    if heading.rest and not given:
        units.add(checked_unit(heading.rest, where))
    for column, name in enumerate(header):
        if words(name) in (["unit"], ["units"], ["uom"]):
            units |= {checked_unit(cells[column], where) for _, cells in body if cells[column]}
    written = {_split_unit(cells[at])[1] for _, cells in body if real_number(cells[at]) != 0}
    if None in written and written != {None} and units == {None}:
        raise InputError(f"{where}: only some cells have a unit; put it in the heading")
    if len(units := (units | written) - {None}) > 1:
        raise InputError(
            f"{where} is given in {' and in '.join(sorted(map(str, units)))}; keep one"
        )
    return units.pop() if units else None


def _values(path: Path, cells: list[tuple[int, str]]) -> Floats:
    for line, cell in cells:
        if real_number(cell) is None:
            problem = f"{cell[:40]!r} is not a number" if cell else "a coordinate is missing"
            raise InputError(f"{path}, line {line}: {problem}")
    check_commas(cells, path)
    return np.array([real_number(cell) for _, cell in cells], float)


def _east_and_north(path: Path, latitude: Floats, longitude: Floats, height: Floats) -> Floats:
    """Metres from the array's middle, in the plane that is level there on the WGS 84 ellipsoid."""
    from pymap3d import geodetic2enu

    if np.abs(latitude).max() > 90 or np.abs(longitude).max() > 360:
        raise InputError(
            f"{path}: latitude and longitude must be decimal degrees; are they swapped?"
        )
    middle = latitude.mean(), np.angle(np.exp(1j * np.radians(longitude)).sum(), deg=True)
    return np.column_stack(geodetic2enu(latitude, longitude, height, *middle, height.mean())[:2])


def _channel_order(path: Path, header: list[str], body: list[Row]) -> NDArray[np.intp]:
    """Rows are in channel order unless a column called channel says otherwise."""
    doubt = None
    for at, name in enumerate(header):
        said = set(words(name))
        found = [re.fullmatch(r"\D*(\d{1,9})(?:[.,]0+)?", cells[at]) for _, cells in body]
        numbers = [int(match[1]) if match else -1 for match in found]
        if coordinate(name) or said & headings.MEASURED or not any(found):
            continue
        if said & headings.CHANNEL:
            for row, (line, cells) in enumerate(body):
                if numbers[row] < 0 or numbers[row] in numbers[:row]:
                    cause = "is repeated" if found[row] else "is blank or is no whole number"
                    raise InputError(f"{path}, line {line}: the channel {cells[at]!r} {cause}")
            return np.argsort(numbers)
        shuffled = all(found) and numbers != sorted(numbers) and np.ptp(numbers) < len(body)
        if said and said <= headings.NUMBERING and shuffled:
            doubt = name
    if doubt:
        raise InputError(
            f"{path}: the rows are not in the order of the column {doubt!r}; "
            "rename it 'channel' to follow it, or remove it to follow the rows"
        )
    return np.arange(len(body))

"""Sensor positions from a table as people type or export it, or from Acoular's XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.cells import COMMENT, Row, check_commas, read_text, split_rows, with_point
from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError

MAX_TABLE_BYTES = 2**22
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "in": 0.0254, "ft": 0.3048}

_UNITS = {
    "m": "m|meters?|metres?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "km": "km|kilomet(er|re)s?",
    "in": "in|inch|inches",
    "ft": "ft|feet|foot",
    "wavelength": "wavelengths?|lambdas?|λ|wl",
}
_AXES = {"x": 0, "east": 0, "easting": 0, "y": 1, "north": 1, "northing": 1}
_AXES |= {"z": 2, "up": 2, "height": 2}
_FILLERS = {"pos", "position", "coord", "coordinate", "offset", "axis", "location", "loc"}
_SENSOR_WORDS = {"sensor", "element", "mic", "microphone", "antenna", "id", "index", "no", "number"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_positions(path: str | Path) -> Array:
    """The array in a table of x, y, z (metres unless it says otherwise) or an Acoular file."""
    if Path(path).suffix.lower() == ".xml":
        return _acoular(Path(path))
    rows = split_rows(read_text(path, MAX_TABLE_BYTES), path, _measure)
    rows = _without_asides(rows)
    axes = [row for row in rows if _numbers_in(row[1][1:]) and row[1][0]]
    labels = {_axis(cells[0]) for _, cells in axes}
    if None not in labels and len(labels) == len(axes) > 1:  # one row an axis
        columns = zip(*(cells for _, cells in axes), strict=False)
        rows = rows[: rows.index(axes[0])] + [(axes[0][0], list(cells)) for cells in columns]
    for at, (_, cells) in enumerate(rows):
        if any(_axis(cell) is not None for cell in cells) and not _numbers_in(cells):
            below = rows[at + 1 :]
            named = sum(_axis(cell) is not None for cell in cells)
            if named > 1 or (below and _numbers_in(below[0][1])):
                return _with_header(path, rows[:at], rows[at], below)
    return _without_header(path, rows)


def _without_asides(rows: list[Row]) -> list[Row]:
    """Without a spreadsheet's totals, and rows of numbers that are commented out."""
    numeric = [row for row in rows if _numbers_in(row[1])]
    commented = {line for line, cells in numeric if COMMENT.match(cells[0])}
    asides = {line for line, cells in numeric if cells[0].lower().rstrip(":") in _SUMMARIES}
    asides |= commented if len(commented) < len(numeric) else set()  # else #1, #2... are names
    return [row for row in rows if row[0] not in asides]


def _number(cell: str) -> float | None:
    cell = with_point(cell)
    return float(cell) if _NUMBER.fullmatch(cell) else None


def _measure(cell: str) -> float | None:
    return _number(re.sub(" *[cm]?m$", "", cell))


def _numbers_in(cells: list[str]) -> int:
    return sum(_number(cell) is not None for cell in cells)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _axis(heading: str) -> int | None:
    """The axis that a heading such as ``X (mm)`` or ``pos_y`` names."""
    words = [word for word in _words(heading) if word not in _FILLERS | _SENSOR_WORDS]
    if not words or len(words) > 3:
        return None
    return _AXES.get(re.sub(r"^pos|pos$", "", words[0]))


def _unit(word: str) -> str | None:
    return next((unit for unit, names in _UNITS.items() if re.fullmatch(names, word)), None)


def _unit_of_heading(path: object, heading: str) -> str | None:
    words = [word for word in _words(heading) if word not in _FILLERS | _SENSOR_WORDS][1:]
    words = [word for word in words if word not in _AXES]
    if words and _unit(words[-1]) is None:
        raise InputError(
            f"{path}: the unit in the heading {heading!r} is not one of {', '.join(_UNITS)}"
        )
    return _unit(words[-1]) if words else None


def _unit_of_title(path: object, rows: list[Row]) -> str:
    """The unit in remarks such as ``Positions in mm``, ``Unit: cm`` or ``Array (mm)``."""
    text = "\n".join(" ".join(cells) for _, cells in rows).lower()
    words = re.findall(
        r"(?:\bin +|\bunits?\W+|[(\[] *|^\W*)(?=([^\W\d]+)\b *(?:[^\w ]|$))", text, re.M
    )
    words += re.findall(r"(?:\bin +|\bunits?\W+)(?=([^\W\d]+))", text)
    words += re.findall(r"[^\W\d] +(mm|cm)\b", text)
    units = {_unit(word) for word in words} - {None}
    if len(units) > 1:
        raise InputError(f"{path} mentions several units; put one in its header, as in 'x (mm)'")
    return units.pop() or "m" if units else "m"


def _with_header(path: object, titles: list[Row], header: Row, rows: list[Row]) -> Array:
    line, headings = header
    if headings[0] == "#" and rows and len(rows[-1][1]) == len(headings) - 1:
        headings = headings[1:]
    if any(re.fullmatch(r"[(\[]\w+[)\]]", heading) for heading in headings):  # split at spaces
        headings = re.findall(r"\S+(?: [(\[]\w+[)\]])?", " ".join(headings))
    named = [(axis, at) for at, name in enumerate(headings) if (axis := _axis(name)) is not None]
    columns = dict(named)
    if len(columns) < len(named):
        raise InputError(f"{path}, line {line}: two columns name the same axis; keep one")
    if columns.keys() == {2} and len(headings) > 1:
        raise InputError(f"{path}, line {line}: the header must name columns x, y and z")
    units = {axis: _unit_of_heading(path, headings[at]) for axis, at in columns.items()}
    body: list[Row] = []
    for number, cells in rows:
        cells = cells + [""] * (len(headings) - len(cells))
        own = {axis: cells[at] for axis, at in columns.items()}
        if (cells[0].startswith("#") and not _numbers_in(cells)) or cells == header[1]:
            continue
        words = {axis: "".join(_words(cell)) for axis, cell in own.items()}
        if not body and not re.search(r"\d", "".join(own.values())) and not _numbers_in(cells):
            if unknown := [word for word in words.values() if word and not _unit(word)]:
                raise InputError(
                    f"{path}, line {number}: {unknown[0]!r} is no number or known unit"
                )
            units = {axis: _unit(word) or units[axis] for axis, word in words.items()}
        elif _numbers_in(cells) or sum(map(bool, cells)) > 1:
            if any(cells[len(headings) :]):
                raise InputError(
                    f"{path}, line {number} has more cells than the header; "
                    "with decimal commas, separate the columns by semicolons"
                )
            body.append((number, cells))
    if 2 in columns and not any(cells[columns[2]] for _, cells in body):  # a level array
        del columns[2], units[2]
    for axis, at in columns.items():
        units[axis] = _strip_unit(body, at, units[axis])
    stated = set(units.values()) - {None}
    if len(stated) > 1 and ("wavelength" in stated or None in units.values()):
        raise InputError(f"{path}, line {line}: give every coordinate the same unit")
    common = next(iter(stated), None) or _unit_of_title(path, titles)
    if not body:
        raise InputError(f"{path} has a header but no positions")
    positions = np.zeros((len(body), 3))
    scales = [METRES.get(units[axis] or common, 1.0) for axis in columns]
    positions[:, list(columns)] = _values(path, body, list(columns.values())) * scales
    return _array(path, positions[_channel_order(path, headings, body)], common)


def _strip_unit(body: list[Row], at: int, unit: str | None) -> str | None:
    """A column's unit. If its cells all end in the same one, that is taken off them."""
    parts = [re.fullmatch(r"(.*\d) *([^\W\d]+)", cells[at]) for _, cells in body]
    written = {_unit(part[2].lower()) for part in parts if part}
    if len(written) != 1 or None in written or (unit not in written and (unit or not all(parts))):
        return unit
    for (_, cells), part in zip(body, parts, strict=True):
        cells[at] = part[1] if part else cells[at]
    return written.pop()


def _channel_order(path: object, headings: list[str], body: list[Row]) -> NDArray[np.intp]:
    """Rows are in channel order unless a column called channel says otherwise."""
    doubt = None
    for at, heading in enumerate(headings):
        words = set(_words(heading))
        found = [re.fullmatch(r"\D*(\d{1,9})(?:[.,]0+)?", cells[at]) for _, cells in body]
        numbers = [int(match[1]) for match in found if match]
        if _axis(heading) is not None or len(set(numbers)) < len(body):
            continue
        if words & {"channel", "chan", "ch"}:
            return np.argsort(numbers)
        if words and words <= _SENSOR_WORDS and numbers != sorted(numbers):
            doubt = heading if max(numbers) - min(numbers) < len(body) else doubt
    if doubt:
        raise InputError(
            f"{path}: the rows are not in the order of the column {doubt!r}; "
            "rename it 'channel' to follow it, or remove it to follow the rows"
        )
    return np.arange(len(body))


def _without_header(path: object, rows: list[Row]) -> Array:
    remarks = [row for row in rows if not _numbers_in(row[1])]
    body = [row for row in rows if _numbers_in(row[1])]
    if not body:
        raise InputError(f"{path} holds no positions; it needs a row of x, y, z for each sensor")
    width = max(len(cells) for _, cells in body)
    body = [(line, cells + [""] * (width - len(cells))) for line, cells in body]
    columns = [at for at in range(width) if any(_number(row[1][at]) is not None for row in body)]
    for line, cells in remarks:
        if len(cells) == width > 1 and all(cells[at] for at in columns) and len(columns) > 1:
            raise InputError(f"{path}, line {line}: a header must name its columns x, y and z")
    table = _values(path, body, columns)
    numbered = table[0, 0] in (0, 1) and (np.diff(table[:, 0]) == 1).all() and len(table) > 1
    if numbered and len(columns) == 4:
        table = table[:, 1:]
    elif len(table) <= 3 < len(columns) or len(table) == 1:  # MATLAB's one column a sensor
        table = table.T
    elif len(columns) > 3 or (numbered and np.ptp(table[:, 1:], axis=0).any()):
        raise InputError(
            f"{path}: it is not clear which of its {len(columns)} columns are coordinates; "
            "add a header that names them x, y and z"
        )
    unit = _unit_of_title(path, remarks)
    table = table * METRES.get(unit, 1.0)
    return _array(path, table[:, 0] if table.shape[1] == 1 else table, unit)


def _values(path: object, body: list[Row], columns: list[int]) -> NDArray[np.float64]:
    cells = [(line, row[at]) for line, row in body for at in columns]
    for line, cell in cells:
        if _number(cell) is None:
            problem = f"{cell[:40]!r} is not a number" if cell else "a coordinate is missing"
            raise InputError(f"{path}, line {line}: {problem}")
    check_commas(cells, path)
    return np.array([_number(cell) for _, cell in cells], float).reshape(len(body), len(columns))


def _array(path: object, positions: NDArray[np.float64], unit: str) -> Array:
    try:
        return Array(positions, "wavelength" if unit == "wavelength" else "m")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _acoular(path: Path) -> Array:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MiB for an array")
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}") from None
    if root.tag.rpartition("}")[2] != "MicArray":
        raise InputError(f"{path} holds <{root.tag}>, not the <MicArray> of an Acoular geometry")
    positions = []
    for number, sensor in enumerate(root.iterfind(".//{*}pos"), 1):
        point = [_number(sensor.get(axis, "").strip()) for axis in "xyz"]
        if None in point:
            raise InputError(f"{path}: <pos> number {number} needs numbers for x, y and z")
        positions.append(point)
    return _array(path, np.array(positions, float), "m")

"""Tables of complex numbers, as MATLAB, NumPy and pandas write them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays import cells as tables
from crossbearing.arrays.cells import COMMENT, TOTAL, Row
from crossbearing.arrays.headings import words
from crossbearing.errors import InputError
from crossbearing.recordings.names import by_number
from crossbearing.recordings.variables import Variable, in_memory

MAX_TEXT_BYTES = 2**26

_REAL, _IMAGINARY = {"i", "re", "real"}, {"q", "im", "imag"}
_NOT_SAMPLES = {"t", "time", "timestamp", "seconds", "index", "sample", "snapshot", "n"}


def text_variables(path: Path) -> dict[str, Variable]:
    text = re.sub(r" (?<=\d ) *([-+]) +", r"\1", tables.read_text(path, MAX_TEXT_BYTES))  # 1 + 2i
    headings, body = _header_and_body(path, tables.split_rows(text, path, _complex))
    columns = {at: [cells[at] for _, cells in body] for at in range(len(headings))}
    written_complex = any(_is_complex(cells) for cells in columns.values())
    columns = {
        at: cells
        for at, cells in columns.items()
        if not _is_label(headings[at], cells, written_complex)
    }
    lines = [line for line, _ in body]
    tables.check_commas(
        (x for cells in columns.values() for x in zip(lines, cells, strict=True)), path
    )
    table = np.empty((len(body), len(columns)), complex)
    for column, cells in enumerate(columns.values()):
        values = list(map(_complex, cells))
        if None in values:
            line, cell = lines[values.index(None)], cells[values.index(None)]
            problem = f"{cell[:40]!r} is not a complex number" if cell else "a value is missing"
            raise InputError(f"{path}, line {line}: {problem}; mend or remove that line")
        table[:, column] = values
    numbers = table if written_complex else table.real
    return {path.stem: in_memory(_by_channel(path, numbers, [headings[at] for at in columns]))}


def _complex(cell: str) -> complex | None:
    cell = cell.replace("+-", "-")
    cell = tables.with_point(cell) if "," in cell or " " in cell else cell
    if cell.startswith("("):  # NumPy's (1+2j), but not an accountant's (1)
        cell = cell.strip("( )") if _imaginary(cell) else ""
    try:
        return complex(cell[:-1] + "j" if cell.endswith(("i", "I")) else cell)
    except ValueError:
        return None


def _imaginary(cell: str) -> bool:
    return cell.rstrip(" )").endswith(("i", "j", "I", "J"))


def _is_complex(cells: list[str]) -> bool:
    return any(_imaginary(cell) and _complex(cell) is not None for cell in cells)


def _header_and_body(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The body is the rows from the first of numbers to the last, all of which must be read."""

    def numbers(cells: list[str]) -> int:
        return sum(cell != "I" and _complex(cell) is not None for cell in cells)

    aside = {line for line, cells in rows if COMMENT.match(cells[0]) or TOTAL.fullmatch(cells[0])}
    kept = [row for row in rows if row[0] not in aside]
    full = next((cells for _, cells in kept if 2 * numbers(cells) > sum(map(bool, cells))), None)
    if full is None:
        raise InputError(f"{path} holds no rows of numbers such as 1+2i or (1+2j)")

    def in_body(row: Row) -> bool:
        """A row of numbers, or a damaged one: as wide, and with a number where no title has one."""
        cells = row[1]
        damaged = len(cells) == len(full) and (numbers(cells[:1]) > 0 or _is_complex(cells))
        return damaged or 2 * numbers(cells) > sum(map(bool, cells))

    first, last = next(filter(in_body, kept))[0], next(filter(in_body, reversed(kept)))[0]
    body = [row for row in kept if first <= row[0] <= last]
    width = max(len(cells) for _, cells in body)
    above = [
        cells[cells[0] in ("#", "%") and len(cells) > width :] for at, cells in rows if at < first
    ]
    above = [cells for cells in above if len(cells) == width or sum(map(_numbered, cells)) >= width]
    headings = max(above, key=lambda cells: sum(map(_numbered, cells)), default=[""] * width)
    body = tables.padded([row for row in body if row[1] != headings], len(headings))
    labels = [cell for cell in body[0][1] if cell]
    counts = [[str(start + at) for at in range(len(labels))] for start in (0, 1)]
    if len(body) > 1 and len(labels) > 1 and labels in counts:  # pandas labels columns by number
        return body[0][1], body[1:]
    return headings, body


def _numbered(heading: str) -> bool:
    return len(re.findall(r"\d+", heading)) == 1


def _is_label(heading: str, cells: list[str], beside_complex: bool) -> bool:
    """Whether a column is empty, or holds names, row numbers or times."""
    if _is_complex(cells):
        return False
    if _NOT_SAMPLES.intersection(words(heading)[:1]) and not _numbered(heading):
        return True
    values = list(map(_complex, cells))
    if None in values:
        return set(values) == {None}
    steps = np.diff(np.real(np.array(values)))
    if _numbered(heading) or len(steps) < 2 or not (steps > 0).all():
        return False
    return beside_complex or len(steps) > 15  # real samples may rise for a while, but not for long


def _by_channel(path: Path, table: NDArray[Any], headings: list[str]) -> NDArray[Any]:
    """Columns in the order of the numbers in their headings, with I and Q columns joined."""
    order = list(range(len(headings)))
    if all(map(_numbered, headings)):
        order.sort(key=lambda at: by_number(re.findall(r"\d+", headings[at])[0]))
    real, imaginary = (
        [at for at in order if names.intersection(words(headings[at]))]
        for names in (_REAL, _IMAGINARY)
    )
    if np.iscomplexobj(table) or not imaginary:
        return table[:, order]
    if len(real) != len(imaginary):
        raise InputError(
            f"{path} has {len(real)} columns of real parts but {len(imaginary)} of imaginary parts"
        )
    return table[:, real] + 1j * table[:, imaginary]

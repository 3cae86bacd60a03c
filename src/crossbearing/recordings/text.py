"""Tables of complex numbers, as MATLAB, NumPy and pandas write them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.cells import COMMENT, Row, check_commas, read_text, split_rows, with_point
from crossbearing.errors import InputError
from crossbearing.recordings.variables import Variable, in_memory

MAX_TEXT_BYTES = 2**26

_REAL, _IMAGINARY = {"i", "re", "real"}, {"q", "im", "imag"}
_NOT_SAMPLES = {"t", "time", "index", "sample", "snapshot", "n"}


def text_variables(path: Path) -> dict[str, Variable]:
    text = re.sub(r" (?<=\d ) *([-+]) +", r"\1", read_text(path, MAX_TEXT_BYTES))  # 1 + 2i
    headings, body = _header_and_body(path, split_rows(text, path, _complex))
    width = max(len(cells) for _, cells in body)
    headings = headings + [""] * (width - len(headings))
    body = [(line, cells + [""] * (width - len(cells))) for line, cells in body]
    columns = [at for at in range(width) if _holds_samples(headings[at], body, at)]
    check_commas(((line, cells[at]) for line, cells in body for at in columns), path)
    table = np.empty((len(body), len(columns)), complex)
    for row, (line, cells) in enumerate(body):
        values = [_complex(cells[at]) for at in columns]
        if None in values:
            cell = cells[columns[values.index(None)]]
            problem = f"{cell[:40]!r} is not a complex number" if cell else "a value is missing"
            raise InputError(f"{path}, line {line}: {problem}; mend or remove that line")
        table[row] = values
    written_complex = any(_imaginary([cells[at] for at in columns]) for _, cells in body)
    numbers = table if written_complex else table.real
    return {path.stem: in_memory(_by_channel(path, numbers, [headings[at] for at in columns]))}


def _complex(cell: str) -> complex | None:
    cell = cell.replace("+-", "-")
    cell = with_point(cell) if "," in cell or " " in cell else cell
    if cell.startswith("("):  # NumPy's (1+2j), but not an accountant's (1)
        cell = cell.strip("( )") if _imaginary([cell]) else ""
    try:
        return complex(cell[:-1] + "j" if cell.endswith(("i", "I")) else cell)
    except ValueError:
        return None


def _imaginary(cells: list[str]) -> bool:
    return any(cell.rstrip(" )").endswith(("i", "j", "I", "J")) for cell in cells)


def _header_and_body(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    def holds_numbers(cells: list[str]) -> bool:
        first = [cell for cell in cells[:12] if cell]
        found = sum(cell != "I" and _complex(cell) is not None for cell in first)
        return 2 * found > len(first) and not COMMENT.match(cells[0])

    numeric = [at for at, (_, cells) in enumerate(rows) if holds_numbers(cells)]
    if not numeric:
        raise InputError(f"{path} holds no rows of numbers such as 1+2i or (1+2j)")
    above = [cells for _, cells in rows[: numeric[0]] if len(cells) == len(rows[numeric[0]][1])]
    headings = max(above, key=lambda cells: sum(map(_numbered, cells)), default=[])
    body = rows[numeric[0] : numeric[-1] + 1]
    body = [row for row in body if row[1] != headings and not COMMENT.match(row[1][0])]
    labels = [cell for cell in body[0][1] if cell]
    counts = [[str(first + at) for at in range(len(labels))] for first in (0, 1)]
    if len(body) > 1 and len(labels) > 1 and labels in counts and _imaginary(body[1][1]):
        return body[0][1], body[1:]  # pandas labels columns by their numbers
    return headings, body


def _numbered(heading: str) -> bool:
    return len(re.findall(r"\d+", heading)) == 1


def _words(heading: str) -> list[str]:
    return re.findall("[a-z]+", heading.lower())


def _holds_samples(heading: str, body: list[Row], at: int) -> bool:
    """False for a column that is empty, of names, or of row numbers or times beside samples."""
    if any(_imaginary([cells[at]]) and _complex(cells[at]) is not None for _, cells in body):
        return True
    if _NOT_SAMPLES.intersection(_words(heading)[:1]) and not _numbered(heading):
        return False
    values = [_complex(cells[at]) for _, cells in body]
    if set(values) == {None}:
        return False
    rising = (np.diff(np.array(values, complex).real) > 0).all()
    return not (rising and len(body) > 2 and _imaginary(body[0][1]))


def _by_channel(path: Path, table: NDArray[Any], headings: list[str]) -> NDArray[Any]:
    """Columns in the order of the numbers in their headings, with I and Q columns joined."""
    order = list(range(len(headings)))
    if all(map(_numbered, headings)):
        order.sort(key=lambda at: re.findall(r"\d+", headings[at])[0].zfill(20))
    real, imaginary = (
        [at for at in order if names.intersection(_words(headings[at]))]
        for names in (_REAL, _IMAGINARY)
    )
    if np.iscomplexobj(table) or not imaginary:
        return table[:, order]
    if len(real) != len(imaginary):
        raise InputError(
            f"{path} has {len(real)} columns of real parts but {len(imaginary)} of imaginary parts"
        )
    return table[:, real] + 1j * table[:, imaginary]

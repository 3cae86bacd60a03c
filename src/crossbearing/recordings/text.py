"""Tables of complex numbers, as MATLAB, NumPy and pandas write them."""

import re
from pathlib import Path

import numpy as np

from crossbearing.arrays.cells import Row, read_text, refuse_mixed_decimals, split_rows
from crossbearing.errors import InputError
from crossbearing.recordings.variables import Variable, in_memory

MAX_TEXT_BYTES = 2**27


def text_variables(path: Path) -> dict[str, Variable]:
    text = re.sub(r" +([-+]) +", r"\1", read_text(path, MAX_TEXT_BYTES))  # 1 + 2i
    rows = [row for row in split_rows(text, path, _complex) if not row[1][0].startswith(("#", "%"))]
    numeric = [at for at, (_, cells) in enumerate(rows) if _mostly_numbers(cells)]
    if not numeric:
        raise InputError(f"{path} holds no rows of numbers such as 1+2i or (1+2j)")
    headings = rows[numeric[0] - 1][1] if numeric[0] else []
    body = [row for row in rows[numeric[0] : numeric[-1] + 1] if row[1] != headings]
    if len(body) > 1 and _counts(body[0][1]) and _imaginary(body[1][1]):  # pandas' column labels
        body = body[1:]
    width = max(len(cells) for _, cells in body)
    body = [(line, cells + [""] * (width - len(cells))) for line, cells in body]
    columns = [at for at in range(width) if _holds_samples(body, at)]
    refuse_mixed_decimals(((line, cells[at]) for line, cells in body for at in columns), path)
    table = np.empty((len(body), len(columns)), complex)
    for row, (line, cells) in enumerate(body):
        values = [_complex(cells[at]) for at in columns]
        if None in values:
            cell = cells[columns[values.index(None)]]
            problem = f"{cell[:40]!r} is not a complex number" if cell else "a value is missing"
            raise InputError(f"{path}, line {line}: {problem}; mend or remove that line")
        table[row] = values
    if table.imag.any():
        return {path.stem: in_memory(table)}
    names = [headings[at] for at in columns if at < len(headings)]
    if len(names) == len(columns) and _paired(names):
        return {path.stem: in_memory(table[:, ::2] + 1j * table[:, 1::2])}
    return {path.stem: in_memory(table.real)}


def _complex(cell: str) -> complex | None:
    cell = cell.replace(" ", "").replace("+-", "-").replace(",", ".").strip("()")
    try:
        return complex(cell[:-1] + "j" if cell.endswith(("i", "I")) else cell)
    except ValueError:
        return None


def _mostly_numbers(cells: list[str]) -> bool:
    first = [cell for cell in cells[:12] if cell]
    return 2 * sum(cell != "I" and _complex(cell) is not None for cell in first) > len(first)


def _imaginary(cells: list[str]) -> bool:
    return any(cell.rstrip(")").endswith(("i", "j", "I", "J")) for cell in cells)


def _counts(cells: list[str]) -> bool:
    labels = [cell for cell in cells if cell]
    return len(labels) > 1 and any(
        labels == [str(first + at) for at in range(len(labels))] for first in (0, 1)
    )


def _holds_samples(body: list[Row], at: int) -> bool:
    """False for a column that is empty, of names, or of row numbers or times beside samples."""
    if all(_complex(cells[at]) is None for _, cells in body):
        return False
    if len(body) < 3 or any(_imaginary([cells[at]]) for _, cells in body):
        return True
    values = np.array([_complex(cells[at]) for _, cells in body], complex).real
    return not ((np.diff(values) > 0).all() and _imaginary(body[0][1]))


def _paired(headings: list[str]) -> bool:
    """Whether the headings alternate between real and imaginary parts, as in I0, Q0, I1, Q1."""
    words = [set(re.findall("[a-z]+", heading.lower())) for heading in headings]
    return (
        len(words) % 2 == 0
        and all(names & {"i", "re", "real"} for names in words[::2])
        and all(names & {"q", "im", "imag"} for names in words[1::2])
    )

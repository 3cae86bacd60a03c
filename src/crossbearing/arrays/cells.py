"""The cells of a typed or exported table of numbers, whichever separator it uses."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from crossbearing.errors import InputError

Row = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""

COMMENT = re.compile("%|#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
_SEPARATORS = ",;\t| "


def read_text(path: str | Path, limit: int) -> str:
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        if Path(path).stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit >> 20} MiB for a table")
        text = file.read(limit)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; export it as CSV UTF-8")
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def split_rows(text: str, name: object, parse: Callable[[str], object]) -> list[Row]:
    """The rows that are not empty, split at the separator that `parse` finds most numbers with."""
    lines = text.split("\n")
    sample = [line[:2000] for line in lines if line.strip()][-50:]

    def merit(separator: str) -> int:
        marks = (
            sum(-1 if parse(cell) is None else 2 for cell in cells if cell)
            for _, cells in _split(sample, separator)
        )
        return sum(max(mark, -1) for mark in marks)

    try:
        return list(_split(lines, max(_SEPARATORS, key=merit)))
    except csv.Error as error:
        raise InputError(f"{name} is not a table of numbers: {error}") from None


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield reader.line_num, cells


def refuse_mixed_decimals(cells: Iterable[tuple[int, str]], name: object) -> None:
    """Beside decimal points, a comma in a number could be either kind of separator."""
    comma, point = None, False
    for line, cell in cells:
        if "." in cell and "," in cell:  # the last mark is the decimal one
            cell = cell[max(cell.rfind("."), cell.rfind(",")) :]
        point |= "." in cell
        comma = comma or ((line, cell) if "," in cell else None)
        if comma and point:
            raise InputError(
                f"{name}, line {comma[0]}: {comma[1]!r} has a comma though the table has decimal "
                "points; write every number with a point and no thousands separator"
            )

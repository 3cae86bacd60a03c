"""The cells of a typed or exported table of numbers."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from crossbearing.errors import InputError

Row = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""

COMMENT = re.compile(r"%|#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


def read_text(path: str | Path, limit: int) -> str:
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        if Path(path).stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit >> 20} MiB for a table")
        text = file.read(limit)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; export it as CSV UTF-8")
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def split_rows(text: str, name: object, parse: Callable[[str], object]) -> list[Row]:
    """The rows that are not empty, all as wide as their last filled cell.

    The separator is the one that leaves the most cells which `parse` takes for numbers.
    """
    lines = text.split("\n")
    sample = [line[:2000] for line in lines if line.strip() and not COMMENT.match(line)][-50:]

    def merit(separator: str) -> int:
        marks = (
            sum(-1 if parse(cell) is None else 2 for cell in cells if cell)
            for _, cells in _split(sample, separator)
        )
        return sum(max(mark, -1) for mark in marks)

    try:
        return list(_split(lines, max(",;\t| ", key=merit)))
    except csv.Error as error:
        raise InputError(f"{name} is not a table of numbers: {error}") from None


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if any(cell.strip("-=:") for cell in cells):  # not a rule drawn across the table
            yield reader.line_num, cells


def padded(rows: list[Row], width: int) -> list[Row]:
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def with_point(cell: str) -> str:
    """A number's text with a decimal point, and without the marks that clearly group thousands."""
    if re.fullmatch(r"[-+]?\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|( \d{3})+([.,]\d+)?)", cell):
        cell = re.sub(r" |[.,](?=.*[.,])", "", cell)
    return cell.replace(",", ".")


def real_number(cell: str) -> float | None:
    cell = with_point(cell)
    return float(cell) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell) else None


def check_commas(cells: Iterable[tuple[int, str]], name: object) -> None:
    """Beside 0.5, or beside 750 alone, the comma of 1,250 could be either kind of separator."""
    commas, point, whole = [], False, False
    for line, cell in cells:
        if cell.rfind(",") > cell.rfind("."):  # the last mark is the decimal one
            commas.append((line, cell))
        else:
            point |= "." in cell
            whole |= cell != "0"
    grouped = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas)
    if commas and (point or (whole and grouped)):
        line, cell = commas[0]
        raise InputError(
            f"{name}, line {line}: {cell!r} leaves in doubt which mark is the decimal one; "
            "write every number with a point and no thousands separator"
        )

"""The order of numbered files and variables."""

import re
from pathlib import Path

from crossbearing.recordings.segment import warn


def by_number(name: object) -> str:
    """A key that sorts ch2 before ch10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(name))


def in_order(paths: list[Path]) -> list[Path]:
    """`paths` as given, unless a shell's wildcard has put ch10 before ch2."""
    ordered = sorted(paths, key=by_number)
    # A shell sorts by bytes, or in most locales without regard to case and punctuation.
    wildcards = [sorted(paths, key=key) for key in (str, _letters_and_digits)]
    numbered = len({re.sub(r"\d+", "0", str(path)) for path in paths}) == 1
    if len(paths) < 3 or paths == ordered or paths not in wildcards[: 1 + numbered]:
        return paths
    warn(f"took the files in the order of their numbers, from {ordered[0]} to {ordered[-1]}")
    return ordered


def _letters_and_digits(path: Path) -> str:
    return re.sub(r"[\W_]", "", str(path)).lower()

"""Where results go as they come, such that stopping early loses neither them nor older ones."""

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from crossbearing.output.records import Results
from crossbearing.output.text import Format
from crossbearing.output_files import take_place


@contextmanager
def writing(
    form: Format, path: Path | None, tell: Callable[[str], None]
) -> Iterator[Callable[[Results], None]]:
    """Yield the function that writes results to `path`, or else to standard output.

    Nothing is created before the first result. If `path` holds an earlier output, results go to
    NAME.partial.SUFFIX, which replaces it only when the run is complete.
    """
    file: TextIO | None = None
    draft = _free_name(path) if path and path.is_file() else path

    def write(results: Results) -> None:
        nonlocal file
        text = form.text(results)
        if file is None:
            file = stack.enter_context(draft.open("w", encoding="utf-8")) if draft else sys.stdout
        file.write(text)
        file.flush()

    try:
        with ExitStack() as stack:
            try:
                yield write
            finally:
                if file is not None:
                    file.write(form.ending())
                    file.flush()
    except BaseException:
        if file is not None and draft != path:
            tell(f"{path} is unchanged; the results so far are in {draft}")
        raise
    if path and draft and draft != path and file is not None:
        take_place(draft, path)


def _free_name(path: Path) -> Path:
    path = path.resolve() if path.is_symlink() else path
    marks = (f"partial{number or ''}" for number in itertools.count())
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not name.exists())

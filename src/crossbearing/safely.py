"""Writing files without losing an input or an earlier result."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crossbearing.errors import InputError


def check_target(path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse a `path` that cannot be written or is one of `inputs`. Call it before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_file() and any(Path(read).exists() and path.samefile(read) for read in inputs):
        raise InputError(f"{path} is an input of this run; choose another name for the output")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")


@contextmanager
def replacing(path: str | Path, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """Yield a path to write, with `path`'s suffix, that takes its place only if all goes well."""
    check_target(path, inputs)
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe holds nothing to lose
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.stem}.{os.urandom(4).hex()}{Path(path).suffix}")
    try:
        yield draft
        take_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def take_place(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, keeping the permissions of, and any link to, what was there."""
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path.resolve())

"""Finding the files of a SigMF recording, in a folder or in an archive that is never unpacked."""

import copy
import json
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from crossbearing.errors import InputError
from crossbearing.recordings.segment import parsing

MAX_METADATA_BYTES = 2**28
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")


@dataclass(frozen=True)
class Member:
    name: str
    on_disk: Path
    size: int
    open: Callable[[], AbstractContextManager[Any]]

    def content(self) -> bytes:
        if self.size > MAX_METADATA_BYTES:
            raise InputError(f"{self.name} is over the limit of {MAX_METADATA_BYTES >> 20} MiB")
        with parsing(self.name, "SigMF"), self.open() as file:
            return file.read()

    def json(self) -> Any:
        with parsing(self.name, "SigMF's JSON"):
            return json.loads(self.content())


Find = Callable[[str], Member]


def in_folder(folder: Path) -> Find:
    def find(name: str) -> Member:
        path = folder / name
        return Member(str(path), path, path.stat().st_size, partial(path.open, "rb"))

    return find


def in_archive(path: Path) -> tuple[list[str], Find]:
    """The names in an archive, and the way to each, wherever in it that name's folder is."""
    with parsing(path, "a SigMF archive"):
        members = dict(_zipped(path) if path.suffix.lower() == ".zip" else _tarred(path))

    def find(name: str) -> Member:
        wanted = PurePosixPath(name)
        matches = [full for full in members if PurePosixPath(full) == wanted] or [
            full for full in members if PurePosixPath(full).name == wanted.name
        ]
        if len(matches) != 1:
            raise InputError(f"{path} should hold one {wanted.name}, but holds {len(matches)}")
        return members[matches[0]]

    # macOS adds a ._NAME beside each file that it archives
    return [name for name in members if not PurePosixPath(name).name.startswith("._")], find


def _tarred(path: Path) -> Iterator[tuple[str, Member]]:
    @contextmanager
    def opened(entry: tarfile.TarInfo) -> Iterator[Any]:
        with tarfile.open(path) as archive:
            yield archive.extractfile(entry)

    # A truncated archive still has the entries that came before the cut.
    with tarfile.open(path) as archive, suppress(tarfile.ReadError):
        for entry in archive:
            if entry.isfile():
                kept = entry
                if path.suffix.lower() == ".sigmf":
                    kept = copy.copy(entry)
                    kept.size = min(entry.size, path.stat().st_size - entry.offset_data)
                yield (
                    entry.name,
                    Member(f"{path}:{entry.name}", path, kept.size, partial(opened, kept)),
                )


def _zipped(path: Path) -> Iterator[tuple[str, Member]]:
    @contextmanager
    def opened(name: str) -> Iterator[Any]:
        with zipfile.ZipFile(path) as archive, archive.open(name) as file:
            yield file

    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            name = entry.filename
            yield name, Member(f"{path}:{name}", path, entry.file_size, partial(opened, name))

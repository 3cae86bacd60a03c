"""Writing files without losing an input, a recording or an earlier result.

Every command passes the files that it will write to `check_outputs`, which holds the one rule: a
command may replace an earlier result of its own kind, and anything else only when forced. A
result is known by its content, since a name says nothing about who made the file.
"""

import os
import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path

from crossbearing.errors import InputError


class Kind(Enum):
    """What a command writes. The value is how messages, and the files themselves, name it."""

    ESTIMATES = "crossbearing estimates"
    FIXES = "crossbearing fixes"
    CALIBRATION = "crossbearing calibration"
    SIMULATION = "crossbearing simulation"
    TRUTH = "crossbearing simulation truth"
    STUDY = "crossbearing study results"
    PLOT = "crossbearing plot"


# Each pattern is matched from the first byte, against a file's first and last bytes together.
_SIGNATURES = {
    Kind.ESTIMATES: (
        rb"block,time_s,source,azimuth_deg,|block +(time_s +)?azimuth_deg +std ",
        rb"block +time_s +duration_s +frequency_hz +bandwidth_hz ",
        rb'\{"version": \d+, "file": "[^\n]*", "block": ',
        rb'\{\s*"global": .*"(name|core:generator)": "crossbearing"',
    ),
    Kind.FIXES: (
        rb"emitter,status,latitude,longitude,|emitter +(latitude +longitude|x +y) +major_m ",
        rb'\{("type": "FeatureCollection", )?"format": "crossbearing fixes"',
        rb"<\?xml[^>]*>\s*<kml[^>]*>\s*<Document>\s*<name>crossbearing fixes</name>",
    ),
    Kind.CALIBRATION: (rb'\{\s*"format": "crossbearing calibration"',),
    Kind.SIMULATION: (
        rb"(\x93NUMPY|PK).*crossbearing simulation\Z|MATLAB 5.0 MAT-file, crossbearing simulation;",
        rb'\{\s*"global": .*"core:description": "Simulated(\. Source azimuths:| by crossbearing)',
        rb'<\?xml[^>]*>\s*<gpx [^>]*creator="crossbearing simulation"',
    ),
    Kind.TRUTH: (
        rb"PK.*crossbearing simulation truth\Z|MATLAB 5.0 MAT-file, crossbearing simulation truth;",
    ),
    Kind.STUDY: (
        rb'\{"format": "crossbearing study results"|([^\n]*,)?method,trials,unit,rmse,rmse_low,',
    ),
    # The openings are Matplotlib's own, so that a report which holds a plot is not taken for one.
    Kind.PLOT: (
        rb"(\x89PNG|\xff\xd8|%!PS|%PDF-1.4\n%\xac\xdc|<\?xml[^>]*>\s*<!DOCTYPE svg)"
        rb".*crossbearing plot",
    ),
}
_END_BYTES = 2**17


def check_outputs(
    outputs: Iterable[tuple[Path | None, Kind]], inputs: Iterable[str | Path], force: bool
) -> None:
    """Refuse a run that would replace an input or, unless forced, a file of another kind."""
    inputs, seen = list(inputs), set()
    for path, kind in outputs:
        if path is None:
            continue
        check_target(path, inputs)
        if path.resolve() in seen:
            raise InputError(f"{path} is named for two outputs; give each its own name")
        seen.add(path.resolve())
        if not force and path.is_file() and path.stat().st_size and kind_of(path) != kind:
            raise InputError(
                f"{path} exists and is not an earlier result of this kind ({kind.value}); "
                "choose another name, or give --force to replace it"
            )


def kind_of(path: Path) -> Kind | None:
    """The kind of result that `path` holds, or None if no command wrote it."""
    if path.suffix == ".sigmf-data":  # only its metadata can tell
        described = kind_of(path.with_suffix(".sigmf-meta"))
        return described if described == Kind.SIMULATION else None
    ends = _ends(path)
    for kind, patterns in _SIGNATURES.items():
        if any(re.match(pattern, ends, re.DOTALL) for pattern in patterns):
            # Estimates that have a dataset of their own are by now a recording's only metadata.
            annotated = kind == Kind.ESTIMATES and path.suffix.lower().startswith(".sigmf")
            if annotated and (path.suffix == ".sigmf" or path.with_suffix(".sigmf-data").exists()):
                return None
            return kind
    # A folder of results from release 0.1.0 has a plot that only Matplotlib has signed.
    if path.suffix == ".png" and b"Matplotlib" in ends:
        of_demo = (
            path.stem == "demo" and kind_of(path.with_suffix(".sigmf-meta")) == Kind.SIMULATION
        )
        if of_demo or kind_of(path.with_suffix(".csv")) == Kind.STUDY:
            return Kind.PLOT
    return None


def _ends(path: Path) -> bytes:
    """A file's first and last bytes. An archive of one SigMF recording gives its metadata's."""
    with suppress(OSError, tarfile.TarError), path.open("rb") as file:
        if path.suffix == ".sigmf":
            with tarfile.open(fileobj=file, mode="r:") as archive:
                described = [entry for entry in archive if entry.name.endswith(".sigmf-meta")]
            if len(described) == 1:
                file.seek(described[0].offset_data)
                return file.read(min(described[0].size, _END_BYTES))
        else:
            head = file.read(_END_BYTES)
            file.seek(max(len(head), path.stat().st_size - _END_BYTES))
            return head + file.read()
    return b""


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


def printable(name: str) -> str:
    """A file's name as text that can be written anywhere: a byte that is not UTF-8 is escaped."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def take_place(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, keeping the permissions of, and any link to, what was there."""
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path.resolve())

"""The named arrays in NumPy, MATLAB and HDF5 files, described before any is loaded."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError, positive_number
from crossbearing.recordings.segment import parsing, warn

MAX_LOADED_BYTES = 2**32
"""The largest variable of a format that must be loaded whole (.npz, MATLAB v5)."""

_VERSION_73 = b"\0\2IM"  # the end of a MATLAB header

Index = tuple[slice, ...]
Slicer = Callable[[Index], NDArray[Any]]


@dataclass(frozen=True)
class Variable:
    shape: tuple[int, ...]
    open: Callable[[], AbstractContextManager[Slicer]]
    present: tuple[int, ...] | None = None
    """The shape of what is left, if the file is truncated."""
    sample_rate: float | None = None


def in_memory(values: NDArray[Any]) -> Variable:
    return Variable(values.shape, lambda: nullcontext(values.__getitem__))


def _loaded_whole(path: Path, shape: tuple[int, ...], load: Callable[[], Any]) -> Variable:
    def opened() -> AbstractContextManager[Slicer]:
        if 16 * math.prod(shape) > MAX_LOADED_BYTES:
            raise InputError(
                f"{path} declares shape {shape}, over this format's limit of "
                f"{MAX_LOADED_BYTES // 16:,} values; use .npy, HDF5 or MATLAB's -v7.3"
            )
        with parsing(path, f"a {path.suffix} file"):
            return nullcontext(load().__getitem__)

    return Variable(shape, opened)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def npy_variables(path: Path) -> dict[str, Variable]:
    with parsing(path, "a .npy file"), path.open("rb") as file:
        shape, fortran, dtype = _npy_header(file)
        offset = file.tell()
        file.seek(min(offset + math.prod(shape) * dtype.itemsize, path.stat().st_size))
        if re.match(rb"\x93NUMPY.*'descr': '.[iufc]", file.read(64), re.DOTALL):
            warn(f"{path} holds several arrays, and only the first was read; stack them into one")
    if dtype.kind not in "iufc":
        raise InputError(f"{path} holds {dtype} values; save numbers (pickles are never loaded)")
    present = list(shape)
    stored = (path.stat().st_size - offset) // dtype.itemsize
    if stored < math.prod(shape):
        if not shape:
            return {}
        slowest = -1 if fortran else 0
        present[slowest] = stored * shape[slowest] // math.prod(shape)

    def read(index: Index) -> NDArray[Any]:
        # Mapped anew each time, since pages of a lasting map would count as memory in use.
        whole = np.memmap(path, dtype, "r", offset, tuple(present), "F" if fortran else "C")
        return np.array(whole[index])

    cut = None if tuple(present) == shape else tuple(present)
    return {path.stem: Variable(shape, lambda: nullcontext(read), cut)}


def npz_variables(path: Path) -> dict[str, Variable]:
    def load(name: str) -> NDArray[Any]:
        with np.load(path, allow_pickle=False) as archive:
            return archive[name]

    found = {}
    with parsing(path, "a .npz file"), zipfile.ZipFile(path) as archive:
        for entry in archive.namelist():
            with archive.open(entry) as file:
                shape, _, dtype = _npy_header(file)
            if dtype.kind in "iufc":
                found[entry.removesuffix(".npy")] = _loaded_whole(path, shape, partial(load, entry))
    return found


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(128)


def _refuse_octaves_own(path: Path) -> None:
    if _head(path).startswith((b"# Created by Octave", b"# name: ", b"Octave-1-", b"\x1f\x8b")):
        raise InputError(
            f"{path} is in one of Octave's own formats, or is gzipped; write it with save -v7"
        )


def matlab_variables(path: Path) -> dict[str, Variable]:
    head = _head(path)
    if head.endswith(_VERSION_73) or head.startswith(b"\x89HDF"):
        return hdf5_variables(path)
    _refuse_octaves_own(path)
    from scipy.io import loadmat, whosmat

    def load(name: str) -> Any:
        return loadmat(path, variable_names=[name])[name]

    found = {}
    with parsing(path, "a MATLAB file"):
        for name, shape, kind in whosmat(path):
            if kind in ("double", "single") or "int" in kind:
                found[name] = _loaded_whole(path, shape, partial(load, name))
            elif kind == "struct" and shape == (1, 1):
                found.update(_fields(name, load(name)))
    return found


def _fields(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.kind in "iufc":
        yield name, in_memory(value)
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())


def hdf5_variables(path: Path) -> dict[str, Variable]:
    """MATLAB's and Octave's variables keep their order of axes, the reverse of HDF5's."""
    import h5py

    _refuse_octaves_own(path)
    matlab = _head(path).endswith(_VERSION_73)

    @contextmanager
    def opened(name: str, order: int) -> Iterator[Slicer]:
        with h5py.File(path, "r") as file:
            dataset = file[name]
            # No compression reaches this ratio; the rest would be read as zeros for days.
            if dataset.nbytes > max(2**30, 10_000 * dataset.id.get_storage_size()):
                raise InputError(f"{path} declares {name} as {dataset.shape} but does not hold it")

            def read(index: Index) -> NDArray[Any]:
                with parsing(path, "HDF5"):
                    values = dataset[index[::order]]
                if parts := _real_and_imaginary(values.dtype):
                    values = values[parts[0]] + np.complex64(1j) * values[parts[1]]
                return values.T if order < 0 else values

            yield read

    found = {}

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or not item.shape:
            return
        if item.attrs.get("MATLAB_class") in (b"char", b"logical"):
            return
        octave = name.endswith("/value") and "type" in item.parent
        if octave and re.search("string|bool", str(item.parent["type"][()])):
            return
        if item.dtype.kind in "iufc" or _real_and_imaginary(item.dtype):
            shown = name.replace("/", ".") if matlab else name
            order = -1 if matlab or octave or "MATLAB_class" in item.attrs else 1
            rate = item.attrs.get("sample_freq")  # Acoular's name for it
            rate = None if rate is None else positive_number("sample_freq", np.asarray(rate).item())
            found[shown] = Variable(item.shape[::order], partial(opened, name, order), None, rate)

    with parsing(path, "HDF5"), h5py.File(path, "r") as file:
        file.visititems(visit)
    return found


def _real_and_imaginary(dtype: np.dtype[Any]) -> tuple[str, str] | None:
    names = {name.lower(): name for name in dtype.names or ()}
    for real, imaginary in (("real", "imag"), ("re", "im"), ("r", "i"), ("i", "q")):
        if names.keys() == {real, imaginary}:
            return names[real], names[imaginary]
    return None

"""A stored array as a recording: each matrix along its leading axes is one segment."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings.layout import Layout
from crossbearing.recordings.segment import Segment, Source, warn
from crossbearing.recordings.variables import Slicer, Variable

_SLAB_VALUES = 2**20


def open_matrices(
    path: Path, variables: dict[str, Variable], name: str | None, layout: Layout, *, alone: bool
) -> Source:
    """A vector is one snapshot if its file is `alone`, and otherwise one channel."""
    variable = _choose(path, variables, name, layout)
    shape = variable.shape
    if not shape or 0 in shape:
        raise InputError(f"{path} holds no samples: its shape is {shape}")
    if len(shape) == 1:
        shape = (*shape, 1)
    if not alone and len(shape) == 2 and 1 in shape:
        sensor, snapshot = shape.index(1), 1 - shape.index(1)
    else:
        sensor, snapshot = layout.axes(shape, str(path))
    channels = whole_number(f"the number of channels in {path}", shape[sensor], 1, MAX_SENSORS)
    if variable.present:
        shape = variable.present + shape[len(variable.present) :]
        if (
            0 in shape
            or shape[sensor] < channels
            or (layout.covariance and shape[snapshot] < channels)
        ):
            raise InputError(f"{path} is truncated before its first whole block")
    leading = [axis for axis in range(len(shape)) if axis not in (sensor, snapshot)]
    length = shape[snapshot]

    def fetch(slicer: Slicer, cuts: dict[int, slice]) -> NDArray[Any]:
        """``(matrices, channels, samples)`` within `cuts`."""
        values = slicer(tuple(cuts.get(axis, slice(None)) for axis in range(len(variable.shape))))
        values = values.reshape(values.shape + (1,) * (len(shape) - values.ndim))
        values = np.moveaxis(values, (sensor, snapshot), (-2, -1))
        values = values.reshape(math.prod(values.shape[:-2]), *values.shape[-2:])
        return values.astype(np.result_type(values, np.float32), copy=False)

    def read_part(slicer: Slicer, cuts: dict[int, slice], offset: int, count: int) -> NDArray[Any]:
        return fetch(slicer, cuts | {snapshot: slice(offset, offset + count)})[0]

    def readers(slicer: Slicer) -> Iterator[Any]:
        """Small matrices are fetched many at a time, and large ones in the parts asked for."""
        step = max(_SLAB_VALUES // (channels * length), 1)
        for index in np.ndindex(*(shape[axis] for axis in leading[:-1])):
            cuts = {axis: slice(at, at + 1) for axis, at in zip(leading, index, strict=False)}
            for first in range(0, shape[leading[-1]] if leading else 1, step):
                slab = cuts | {axis: slice(first, first + step) for axis in leading[-1:]}
                if step == 1:
                    yield partial(read_part, slicer, slab)
                else:
                    yield from (partial(_columns, matrix) for matrix in fetch(slicer, slab))

    def segments() -> Iterator[Segment]:
        file = str(path)
        with variable.open() as slicer:
            for number, read in enumerate(readers(slicer)):
                yield Segment(read=read, file=file, start=number * length, length=length)
        if variable.present:
            warn(f"{path} is truncated: of its shape {variable.shape}, only {shape} is there")

    return Source(
        segments=segments, files=(path,), channels=channels, length=math.prod(shape) // channels
    )


def _columns(matrix: NDArray[Any], offset: int, count: int) -> NDArray[Any]:
    return matrix[:, offset : offset + count]


def _choose(
    path: Path, variables: dict[str, Variable], name: str | None, layout: Layout
) -> Variable:
    """The named variable, or the only one that can be the array's samples."""
    if not variables:
        raise InputError(f"{path} holds no array of numbers")
    if name is not None:
        if name.lstrip("/") not in variables:
            raise InputError(f"{path} has no array {name!r}; it holds {_listed(variables)}")
        return variables[name.lstrip("/")]
    if len(variables) == 1:
        return next(iter(variables.values()))
    fitting = {
        name: variable
        for name, variable in variables.items()
        if 0 not in variable.shape and layout.possible_axes(variable.shape)
    }
    if len(fitting) > 1:
        fitting = {name: found for name, found in fitting.items() if _is_complex(found)} or fitting
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    problem = "several arrays that could be" if fitting else "no array with an axis for"
    raise InputError(
        f"{path} holds {problem} the sensors' data: {_listed(fitting or variables)}; "
        + ("choose one with --variable" if fitting else "check --array and --channels")
    )


def _is_complex(variable: Variable) -> bool:
    with variable.open() as slicer:
        return np.iscomplexobj(slicer((slice(1),) * len(variable.shape)))


def _listed(variables: dict[str, Variable]) -> str:
    shown = [f"{name} {variable.shape}" for name, variable in list(variables.items())[:4]]
    more = len(variables) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")

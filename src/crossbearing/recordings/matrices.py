"""A stored array as a recording: each matrix along its leading axes is one segment."""

import math
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings.layout import Layout
from crossbearing.recordings.names import by_number
from crossbearing.recordings.segment import Segment, Source, warn
from crossbearing.recordings.variables import Slicer, Variable

_SLAB_VALUES = 2**20


def open_matrices(
    path: Path, variables: dict[str, Variable], names: Sequence[str], layout: Layout, *, alone: bool
) -> list[Source]:
    """A source for each variable that `names` or, without any, the `layout` picks."""
    if not variables:
        raise InputError(f"{path} holds no array of numbers")
    # Twice as many channels as sensors may be I and Q. The caller decides whether they are.
    if not (_fitting(variables, layout) or layout.covariance or layout.channels):
        layout = layout.of_pairs() if _fitting(variables, layout.of_pairs()) else layout
    chosen = _named(path, variables, names) if names else _only(path, variables, layout)
    alone &= len(chosen) == 1
    return [
        _source(path, variables[name], name if len(variables) > 1 else None, layout, alone)
        for name in chosen
    ]


def _source(
    path: Path, variable: Variable, name: str | None, layout: Layout, alone: bool
) -> Source:
    """A vector is one snapshot if it is `alone`, and otherwise one channel."""
    shape = variable.shape
    if not shape or 0 in shape:
        raise InputError(f"{path} holds no samples: its shape is {shape}")
    if len(shape) == 1:
        shape = (*shape, 1)
    # One of several files may be one channel, or one channel's I and Q.
    part = len(shape) == 2 and (1 in shape or (2 in shape and not layout.possible_axes(shape)))
    if part and not alone:
        sensor = shape.index(min(shape))
        snapshot = 1 - sensor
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
        file, rate = str(path), variable.sample_rate
        with variable.open() as slicer:
            for number, read in enumerate(readers(slicer)):
                yield Segment(read, file, name, number * length, length, sample_rate=rate)
        if variable.present:
            warn(f"{path} is truncated: of its shape {variable.shape}, only {shape} is there")

    return Source(
        segments=segments,
        files=(path,),
        channels=channels,
        length=math.prod(shape) // channels,
        sample_rate=variable.sample_rate,
    )


def _columns(matrix: NDArray[Any], offset: int, count: int) -> NDArray[Any]:
    return matrix[:, offset : offset + count]


def _named(path: Path, variables: dict[str, Variable], names: Sequence[str]) -> list[str]:
    """Each name is a variable's, a group's that holds some, or a pattern with * and ?."""
    chosen = []
    listed = (part for name in names for part in ([name] if name in variables else name.split(",")))
    for name in (part.strip().lstrip("/") for part in listed):
        matches = [full for full in variables if fnmatchcase(full, name)]
        matches = matches or [full for full in variables if full.startswith(f"{name}/")]
        if not matches and name not in variables:
            raise InputError(f"{path} has no array {name!r}; it holds {_listed(variables)}")
        chosen += [name] if name in variables else sorted(matches, key=by_number)
    return chosen


def _fitting(variables: dict[str, Variable], layout: Layout) -> dict[str, Variable]:
    return {
        name: variable
        for name, variable in variables.items()
        if 0 not in variable.shape and layout.possible_axes(variable.shape)
    }


def _only(path: Path, variables: dict[str, Variable], layout: Layout) -> list[str]:
    """The one variable that can be the array's samples, or the one numbered series of them."""
    if len(variables) == 1:
        return list(variables)
    fitting = _fitting(variables, layout)
    if len(fitting) > 1:
        fitting = {name: found for name, found in fitting.items() if _is_complex(found)} or fitting
    series = {(re.sub(r"\d+", "0", name), found.shape) for name, found in fitting.items()}
    if len(series) == 1:
        return sorted(fitting, key=by_number)
    problem = "several arrays that could be" if fitting else "no array with an axis for"
    raise InputError(
        f"{path} holds {problem} the sensors' data: {_listed(fitting or variables)}; "
        + ("choose with `variable=`" if fitting else "check `array=`, `channels=` and `variable=`")
    )


def _is_complex(variable: Variable) -> bool:
    with variable.open() as slicer:
        return np.iscomplexobj(slicer((slice(1),) * len(variable.shape)))


def _listed(variables: dict[str, Variable]) -> str:
    shown = [f"{name} {variable.shape}" for name, variable in list(variables.items())[:4]]
    more = len(variables) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")

"""The results for a batch of blocks, as kernels fill them in, before they become an `Estimate`."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crossbearing.dtypes import Floats
from crossbearing.inference.status import ABSENT, INVALID, NO_SOURCE

Records = NDArray[np.void]
Record: TypeAlias = Any  # one of them, whose fields a kernel reads and sets as attributes

SOURCE = np.dtype(
    [
        ("azimuth_deg", float),
        ("elevation_deg", float),
        ("azimuth_std_deg", float),
        ("elevation_std_deg", float),
        ("power", float),
        ("range", float),
        ("range_std", float),
        ("status", np.int64),
        ("origin", np.int64),  # its place before the sources were sorted by azimuth
    ],
    align=True,
)
BLOCK = np.dtype(
    [
        ("count", np.int64),
        ("iterations", np.int64),
        ("status", np.int64),
        ("noise_power", float),
        ("explained", float),
        ("array_error", float),
        ("phase_variance", float),  # of a sensor's response, as error bars should take it
        ("rank", np.int64),  # of the signal that the sources explain
    ],
    align=True,
)
_NO_SOURCE = np.array((*[np.nan] * 7, ABSENT, 0), SOURCE)
_NO_BLOCK = np.array((0, 0, INVALID, *[np.nan] * 4, 0), BLOCK)
_OF_BLOCKS = "sensor_noise", "history", "whitener"  # the extras that have no axis of sources


class Fit(NamedTuple):
    """Every array has a row for each block. NaN pads a block that has fewer sources than others."""

    points: Floats  # (blocks, sources, coordinates)
    sources: Records  # (blocks, sources) of SOURCE
    blocks: Records  # of BLOCK
    extras: dict[str, NDArray[Any]]  # further fields of the Estimate


def without_sources(power: Floats, places: int) -> Fit:
    """Blocks that hold noise of that `power`, or no usable data where it is NaN."""
    blocks = np.full(len(power), _NO_BLOCK)
    blocks["noise_power"], blocks["explained"] = power, 0 * power
    blocks["status"] = np.where(np.isnan(power), INVALID, NO_SOURCE)
    shape = len(power), places
    return Fit(np.full((*shape, 3), np.nan), np.full(shape, _NO_SOURCE), blocks, {})


def select(fit: Fit, rows: Any) -> Fit:
    extras = {name: values[rows] for name, values in fit.extras.items()}
    return Fit(fit.points[rows], fit.sources[rows], fit.blocks[rows], extras)


def trimmed(fit: Fit, places: int) -> Fit:
    """With only that many places for sources."""
    extras = {
        name: values if name in _OF_BLOCKS else values[:, :places]
        for name, values in fit.extras.items()
    }
    return Fit(fit.points[:, :places], fit.sources[:, :places], fit.blocks, extras)


def merge(parts: Iterable[tuple[Any, Fit]], blocks: int) -> Fit:
    """One fit from (rows, fit) pairs that cover every block. Later pairs overrule earlier ones."""
    rows, fits = zip(*parts, strict=True)
    if len(fits) == 1:
        return fits[0]
    places = max(fit.sources.shape[1] for fit in fits)

    def gather(pieces: list[NDArray[Any] | None], of_sources: bool) -> NDArray[Any]:
        present = [piece for piece in pieces if piece is not None]
        shape = np.max([piece.shape[1:] for piece in present], axis=0).astype(int)
        shape[:1] = places if of_sources else shape[:1]
        whole = np.empty((blocks, *shape), np.result_type(*present))
        for where, piece in zip(rows, pieces, strict=True):
            if piece is None or piece.shape[1:] != whole.shape[1:]:
                whole[where] = _NO_SOURCE if whole.dtype == SOURCE else np.nan
            if piece is not None:
                whole[(where, *map(slice, piece.shape[1:]))] = piece
        return whole

    names = {name: None for fit in fits for name in fit.extras}
    return Fit(
        gather([fit.points for fit in fits], True),
        gather([fit.sources for fit in fits], True),
        gather([fit.blocks for fit in fits], False),
        {
            name: gather([fit.extras.get(name) for fit in fits], name not in _OF_BLOCKS)
            for name in names
        },
    )

"""Checks of what callers pass, each failing with the cause and the mend."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.chart import chart, span_of
from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.estimation.devices import in_place, is_on_gpu
from crossbearing.estimation.methods import TABLE
from crossbearing.estimation.problem import NOMINAL_SNAPSHOTS, Problem
from crossbearing.limits import MAX_SOURCES
from crossbearing.search.cross_entropy import CrossEntropy

_MOST_SAMPLES, _MOST_ITERATIONS = 1_000_000, 100_000


def blocks_of(
    values: ArrayLike, array: Array, name: str, columns: str, device: str = "cpu"
) -> NDArray[Any]:
    """`values` as numbers shaped ``(..., sensors, columns)``."""
    if not isinstance(array, Array):
        raise InputError("array must come from ula, uca, ura or Array(positions)")
    blocks = in_place(values, device) if is_on_gpu(values) else _rectangular(values, name)
    if blocks.dtype.kind not in "cfiu":
        raise InputError(f"{name} must hold numbers, not {blocks.dtype}")
    shape, sensors = tuple(blocks.shape), array.sensors
    if len(shape) < 2 or shape[-2] != sensors or (columns == "sensors" and shape[-1] != sensors):
        mend = "check the array against the channels"
        if shape[-1:] == (sensors,) and columns != "sensors":
            mend = "swap the last two axes with .mT, without conjugating"
            mend = mend if len(shape) > 1 else "for one snapshot pass data[:, None]"
        raise InputError(
            f"{name} must be shaped (..., sensors, {columns}) with {sensors} sensors, "
            f"not {shape}; {mend}"
        )
    if blocks.size == 0:
        raise InputError(f"{name} is empty: its shape is {shape}")
    return blocks


def _rectangular(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be rectangular, but its rows differ in length") from None


def refuse_real(data: NDArray[Any]) -> None:
    """Real samples fit a direction and its opposite alike. Only at broadside are those the same."""
    if data.dtype.kind != "c" and (data.max(axis=-2) > data.min(axis=-2)).any():
        raise InputError(
            "data are real, so a direction cannot be told from its opposite; pass complex (IQ) "
            "samples, as scipy.signal.hilbert makes, or for sound use estimate_wideband"
        )


def refuse_block(block: NDArray[Any], name: str) -> InputError:
    """Why a block that came alone cannot be used."""
    if not np.isfinite(block).all():
        sensor = np.argwhere(~np.isfinite(block))[0][0]
        return InputError(
            f"{name} holds NaN or infinity, first at sensor {sensor}; drop or mend it"
        )
    if not block.any():
        return InputError(f"{name} is all zeros; check that the receiver was recording")
    if name == "covariance":
        return InputError(
            "covariance must be Hermitian with no negative eigenvalue, like Y @ Y.conj().T; "
            "if these are snapshots, estimate from them as data"
        )
    return InputError(f"{name} is too large or too small to square; scale it towards 1")


def gains_of(calibration: Any, sensors: int) -> NDArray[np.complex128]:
    gains = np.asarray(getattr(calibration, "gains", calibration))
    if (
        gains.shape != (sensors,)
        or gains.dtype.kind not in "cfiu"
        or not np.all(np.isfinite(gains) & (gains != 0))
    ):
        raise InputError(
            f"calibration must hold a finite, nonzero gain for each of {sensors} sensors"
        )
    return gains.astype(np.complex128)


@functools.lru_cache(maxsize=64, typed=True)
def pose(
    array: Array,
    sources: int | None,
    snapshots: float | None,
    method: str = "sml",
    azimuth_deg: Any = None,
    elevation_deg: Any = None,
    frequency: float | None = None,
    speed: float | None = None,
    seed: int = 0,
    forward_backward: bool = False,
    subarray: int | None = None,
    search: CrossEntropy | None = None,
    history: bool = False,
) -> Problem:
    """The checked problem."""
    if not isinstance(method, str) or method not in TABLE:
        raise InputError(f"method must be one of {', '.join(TABLE)}, not {method!r}")
    given = {
        "forward_backward": forward_backward,
        "subarray": subarray is not None,
        "search": search is not None,
        "history": history,
    }
    for name in filter(given.get, given.keys() - TABLE[method].options):
        takers = ", ".join(other for other, row in TABLE.items() if name in row.options)
        raise InputError(f"{name} does not apply to the method {method}; it is for {takers}")
    if sources is not None:
        most = min(array.sensors - 1, MAX_SOURCES)
        sources = whole_number(f"with {array.sensors} sensors, sources", sources, 1, most)
    elif snapshots is None:
        raise InputError(
            "counting sources needs the number of snapshots in the covariance; "
            "give snapshots, or give sources"
        )
    sector = span_of("azimuth_deg", azimuth_deg), span_of("elevation_deg", elevation_deg)
    return Problem(
        chart=chart(array.in_wavelengths(frequency, speed), *sector),
        method=method,
        sources=sources,
        snapshots=NOMINAL_SNAPSHOTS
        if snapshots is None
        else max(positive_number("snapshots", snapshots), 1.0),
        snapshots_known=snapshots is not None,
        forward_backward=bool(forward_backward),
        subarray=subarray,
        search=_checked(CrossEntropy() if search is None else search),
        history=bool(history),
        seed=whole_number("seed", seed, 0, 2**63 - 1),
        equal_weights=np.ones((1, array.sensors)),
    )


def _checked(search: CrossEntropy) -> CrossEntropy:
    if not isinstance(search, CrossEntropy):
        raise InputError(f"search must be a CrossEntropy, not {search!r}")
    quantile, smoothing = (
        positive_number("quantile", search.quantile),
        positive_number("smoothing", search.smoothing),
    )
    if quantile >= 1 or smoothing > 1:
        raise InputError(
            f"quantile must be below 1 and smoothing at most 1, not {quantile} and {smoothing}"
        )
    return CrossEntropy(
        whole_number("samples", search.samples, 2, _MOST_SAMPLES),
        quantile,
        smoothing,
        0.0 if search.tolerance == 0 else positive_number("tolerance", search.tolerance),
        whole_number("max_iterations", search.max_iterations, 1, _MOST_ITERATIONS),
    )

"""Checks of what callers pass, each failing with the cause and the mend."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.any_space import ranges_of, space_of
from crossbearing.arrays.geometry import Array
from crossbearing.arrays.search_space import span_of
from crossbearing.dtypes import Complexes
from crossbearing.errors import InputError, positive_number, relative_error, whole_number
from crossbearing.estimation.devices import in_place, is_on_gpu
from crossbearing.estimation.methods import TABLE
from crossbearing.inference.priors import priors_for
from crossbearing.inference.problem import NOMINAL_SNAPSHOTS, Problem
from crossbearing.inference.significance import FALSE_ALARM
from crossbearing.inference.statistics import of_covariance
from crossbearing.inference.whitening import LOADING
from crossbearing.limits import MAX_SOURCES
from crossbearing.search.cross_entropy import CrossEntropy

_MOST_SAMPLES, _MOST_ITERATIONS = 1_000_000, 100_000
_MOST_FALSE_ALARMS = 0.2  # the thresholds come from the far tails of their distributions


def blocks_of(
    values: ArrayLike, array: Array, name: str, columns: str, device: str = "cpu"
) -> NDArray[Any]:
    """`values` as numbers shaped ``(..., sensors, columns)``."""
    if not isinstance(array, Array):
        raise InputError("array must come from ula, uca, ura or Array(positions)")
    if hasattr(values, "resolve_conj"):  # PyTorch conjugates by a flag that it does not export
        values = values.resolve_conj()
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
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InputError(
            f"{name} has masked values, which would be used as they are; leave those snapshots "
            "out, as numpy.ma.compress_cols does, or fill them with NaN to skip their blocks"
        )
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be rectangular, but its rows differ in length") from None


def refuse_real(data: NDArray[Any]) -> None:
    """Real samples, of any type, fit a direction and its opposite alike.

    The two have one response only where that is ±1 at every sensor, as at broadside.
    """
    if not isinstance(data, np.ndarray) or data.item(-1).imag or data.imag.any():
        return
    if (abs(data.real).max(axis=-2) > abs(data.real).min(axis=-2)).any():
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


def gains_of(calibration: Any, sensors: int) -> Complexes:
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


def noise_key(power: Any, covariance: Any, calibration: Any, sensors: int) -> float | bytes | None:
    """What is known of the noise, in a form that a cache can hold: its power, or its covariance."""
    if covariance is None and power is None:
        return None
    if covariance is None and np.ndim(power) == 0:
        return positive_number("noise_power", np.asarray(power).item())
    if covariance is not None and power is not None:
        raise InputError("`noise_covariance=` holds the noise power too; give only one of them")
    name = "noise_power" if covariance is None else "noise_covariance"
    values = _rectangular(power if covariance is None else covariance, name)
    shape = (sensors,) if covariance is None else (sensors, sensors)
    if values.shape != shape or values.dtype.kind not in "cfiu":
        raise InputError(f"{name} must be numbers shaped {shape}, not {values.shape}")
    gains = np.ones(sensors, complex) if calibration is None else gains_of(calibration, sensors)
    matrix = np.diag(values) if covariance is None else values
    return (matrix / np.outer(gains, gains.conj())).astype(np.complex128).tobytes()


def _known_noise(
    key: float | bytes | None, sensors: int
) -> tuple[float | None, NDArray[Any] | None]:
    """The noise power, and any covariance scaled to a mean power of 1."""
    if not isinstance(key, bytes):
        return key, None
    found = of_covariance(np.frombuffer(key, np.complex128).reshape(1, sensors, sensors).copy())
    if found.scale[0] == 0 or np.linalg.eigvalsh(found.covariance[0])[0] < LOADING:
        raise InputError(
            "the noise must have a positive power at each sensor, and a covariance that is "
            "Hermitian and invertible; measure it from at least ten times a block's snapshots"
        )
    return float(found.scale[0]), found.covariance[0]


@functools.lru_cache(maxsize=64, typed=True)
def pose(
    array: Array,
    sources: int | None,
    snapshots: float | None,
    method: str = "robust",
    azimuth_deg: Any = None,
    elevation_deg: Any = None,
    frequency: float | None = None,
    speed: float | None = None,
    seed: int = 0,
    forward_backward: bool = False,
    subarray: int | None = None,
    search: CrossEntropy | None = None,
    history: bool = False,
    array_error: float | None = None,
    noise: float | bytes | None = None,
    false_alarm: float = FALSE_ALARM,
    ranges: Any = None,
    uncorrelated: bool = False,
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
        most = MAX_SOURCES if uncorrelated else min(array.sensors - 1, MAX_SOURCES)
        sources = whole_number(f"with {array.sensors} sensors, sources", sources, 1, most)
    elif snapshots is None:
        raise InputError(
            "counting sources needs the number of snapshots in the covariance; "
            "give snapshots, or give sources"
        )
    sector = span_of("azimuth_deg", azimuth_deg), span_of("elevation_deg", elevation_deg)
    if (false_alarm := positive_number("false_alarm", false_alarm)) > _MOST_FALSE_ALARMS:
        raise InputError(f"false_alarm must be at most {_MOST_FALSE_ALARMS}, not {false_alarm:g}")
    if ranges is not None and not TABLE[method].counts:
        raise InputError(
            f"`range=` does not apply to the method {method}; it is for robust, sml, dml"
        )
    near = ranges_of(ranges), 1.0 if ranges is None else array.wavelength(frequency, speed)
    laid_out = space_of(array.in_wavelengths(frequency, speed), *sector, *near)
    length = (
        NOMINAL_SNAPSHOTS
        if snapshots is None
        else max(positive_number("snapshots", snapshots), 1.0)
    )
    error = None if array_error is None else relative_error("array_error", array_error)
    return Problem(
        space=laid_out,
        method=method,
        sources=sources,
        snapshots=length,
        snapshots_known=snapshots is not None,
        forward_backward=bool(forward_backward),
        subarray=subarray,
        search=_checked(CrossEntropy() if search is None else search),
        history=bool(history),
        seed=whole_number("seed", seed, 0, 2**63 - 1),
        priors=priors_for(
            laid_out, length, sources, false_alarm, error, *_known_noise(noise, array.sensors)
        ),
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

"""`estimate_wideband`: check the input, and share out the blocks."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.geometry import Array, unit_vector
from crossbearing.arrays.search_space import Sector
from crossbearing.dtypes import Floats
from crossbearing.errors import InputError, whole_number
from crossbearing.estimation.batching import in_parallel, report
from crossbearing.estimation.result import Estimate
from crossbearing.estimation.validation import blocks_of, refuse_block
from crossbearing.inference.fit import Fit, merge
from crossbearing.models.wideband.block import MOST_SOURCES, fit_block, weigh
from crossbearing.models.wideband.fitting import gains_towards
from crossbearing.sound.plan import Plan, plan
from crossbearing.sound.transform import Sound, survey
from crossbearing.sound.wiring import check_wiring

_LEAST_FRAMES = 2  # an onset needs a frame before it


def estimate_wideband(
    samples: ArrayLike,
    array: Array,
    *,
    sample_rate: float,
    speed: float | None = None,
    sources: int | None = None,
    azimuth_deg: Sector = None,
    elevation_deg: Sector = None,
    band_hz: tuple[float, float] | None = None,
    frame: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Estimate:
    """Find the directions of sounds, by maximum likelihood over a band of frequencies.

    Each block gets the model that suits it. In sound that comes in bursts, such as speech, each
    time-frequency cell at an onset belongs to one source or to the room. Steady sound, such as
    machinery, is a sum of uncorrelated Gaussian sources in each sub-band, after linear prediction
    has removed what it can of the echoes. Sources are far away, and still within a block.

    Parameters
    ----------
    samples : array_like
        Real, ``(..., sensors, time)``; leading axes are independent blocks. A long block is read a
        piece at a time, so it may be a memory map.
    array : Array
        In metres.
    sample_rate : float
        In Hz.
    speed : float, optional
        In m/s; 343, that of sound in air, by default.
    sources : int, optional
        Up to 16, and possibly more than the sensors. They are counted by default.
    azimuth_deg, elevation_deg : float or (float, float), optional
        A number fixes the angle and a pair bounds it. Azimuth runs counter-clockwise from +x and
        elevation up from the x-y plane.
    band_hz : (float, float), optional
        By default 300 to 7000, changed to suit the sample rate and the array's size.
    frame : int, optional
        Samples in a frame of the transform; by default 32 ms, or longer for a large array or a
        narrow band.
    seed : int
        Of the search.
    threads : int, optional
        The most that share a batch; by default one a processor. The result does not depend on it.

    Returns
    -------
    Estimate
        Powers are those within the band. Silence has count 0 and the status "no-source". A dead
        microphone is left out, and has an infinite ``sensor_noise``.

    Raises
    ------
    InputError
        For bad arguments, or a single block with NaN or only one live channel. In a batch such a
        block has the status "invalid".
    """
    values, chosen = _prepare(
        samples, array, sample_rate, speed, azimuth_deg, elevation_deg, band_hz, frame
    )
    if sources is not None:
        sources = whole_number("sources", sources, 1, MOST_SOURCES)
    seed, batch = whole_number("seed", seed, 0, 2**63 - 1), values.shape[:-2]
    indices, prepare = list(np.ndindex(batch)), survey if batch else _usable

    def work(span: slice) -> Fit:
        fits = [fit_block(prepare(values[at]), chosen, sources, seed) for at in indices[span]]
        return merge(((slice(i, i + 1), fit) for i, fit in enumerate(fits)), len(fits))

    fit = in_parallel(work, len(indices), 1e-3 + 1e-8 * values[indices[0]].size, threads)
    return report(fit, batch, "wideband", chosen.space)


def wideband_spectrum(
    samples: ArrayLike,
    array: Array,
    azimuth_deg: ArrayLike,
    elevation_deg: ArrayLike = 0.0,
    *,
    sample_rate: float,
    speed: float | None = None,
    band_hz: tuple[float, float] | None = None,
    frame: int | None = None,
) -> Floats:
    """The evidence in one block, ``(sensors, time)``, for a single source in each direction.

    The angles broadcast together. The values are gains in log-likelihood, scaled so that the
    largest is 1; silence gives zeros. The other arguments are those of `estimate_wideband`.
    """
    values, chosen = _prepare(samples, array, sample_rate, speed, None, None, band_hz, frame)
    if values.ndim != 2:
        raise InputError(f"samples must be one block, (sensors, time), not {values.shape}")
    sound, towards = _usable(values), unit_vector(azimuth_deg, elevation_deg)
    if sound.swing == 0:
        return np.zeros(towards.shape[:-1])
    model = weigh(check_wiring(sound, chosen), chosen, chosen.positions).model
    gains = np.maximum(gains_towards(model, towards.reshape(-1, 3)), 0).reshape(towards.shape[:-1])
    return gains / (gains.max(initial=0) or 1)


def _prepare(samples: ArrayLike, array: Array, *options: Any) -> tuple[NDArray[Any], Plan]:
    values = blocks_of(samples, array, "samples", "time")
    if values.dtype.kind == "c":
        raise InputError("samples must be real; for complex baseband data use estimate")
    try:
        chosen = plan(array, *options)
    except TypeError:  # a list or an array among them cannot be a key of the cache
        chosen = plan.__wrapped__(array, *options)
    if values.shape[-1] < _LEAST_FRAMES * chosen.frame:
        raise InputError(
            f"a block needs {_LEAST_FRAMES * chosen.frame:,} samples, which is {_LEAST_FRAMES} "
            f"frames, but has {values.shape[-1]:,}; lengthen it, or shorten the frame"
        )
    return values, chosen


def _usable(block: NDArray[Any]) -> Sound:
    sound = survey(block)
    if not math.isfinite(sound.swing):
        raise refuse_block(block, "samples")
    if len(sound.live) == 1:
        raise InputError(f"only sensor {sound.live[0]} carries sound; check the channels")
    return sound

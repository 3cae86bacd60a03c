"""Seeded snapshots of the model (4), Y = AX + W, with the truth that made them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from crossbearing.arrays import constellations
from crossbearing.arrays.geometry import Array, checked_ranges
from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError, relative_error, whole_number
from crossbearing.studies.flaws import Flaws, complex_gaussian

MAX_SAMPLES = 2**27  # 2 GiB of complex numbers
MAX_DECIBELS = 300
SPREADS = ("gaussian", "uniform")


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated snapshots and the truth behind them. Sources are in the order given.

    Attributes
    ----------
    data : ndarray
        ``(..., sensors, snapshots)``. ``numpy.asarray(simulation)`` gives it too.
    symbols : ndarray
        ``(..., sources, snapshots)``: what each source sent, at unit power, before its gain and
        carrier offset. For a spread source it is the sum of the rays' amplitudes.
    gain : ndarray
        ``(..., sources)``: each source's complex amplitude at the origin and the first snapshot.
    source_covariance : ndarray
        ``(..., sources, sources)``: the expected covariance of the sources at the first snapshot.
    azimuth_deg, elevation_deg : ndarray
        ``(sources,)``.
    noise_power : float
        At each sensor.
    """

    data: Complexes
    symbols: Complexes
    gain: Complexes
    source_covariance: Complexes
    azimuth_deg: Floats
    elevation_deg: Floats
    noise_power: float

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.data, dtype=dtype, copy=copy)


def simulate(
    array: Array,
    azimuth_deg: ArrayLike,
    elevation_deg: ArrayLike = 0.0,
    *,
    snr_db: float = 10.0,
    snapshots: int = 100,
    trials: int | None = None,
    range: ArrayLike | None = None,
    power_db: ArrayLike = 0.0,
    correlation: float = 0.0,
    constellation: str | ArrayLike | None = None,
    gain: ArrayLike = 1.0,
    random_phase: bool = False,
    carrier_offset: ArrayLike = 0.0,
    spread_deg: ArrayLike = 0.0,
    spread: str = "gaussian",
    rays: int = 100,
    array_error: float = 0.0,
    phase_error_deg: float = 0.0,
    gain_error_db: float = 0.0,
    coupling_error: float = 0.0,
    position_error: float = 0.0,
    noise_error_db: float = 0.0,
    frequency: float | None = None,
    speed: float | None = None,
    seed: int | Sequence[int] = 0,
) -> Simulation:
    """Simulate narrowband waves in Gaussian noise, on a perfect array or a flawed one.

    Options that describe a source take one value for all sources, or one for each.

    Parameters
    ----------
    array : Array
        If it is in metres, give `frequency` in Hz and, unless it is light's, `speed` in m/s.
    azimuth_deg, elevation_deg : float or sequence of float
        Counter-clockwise from +x, and up from the x-y plane. No azimuths give noise alone.
    snr_db : float
        At each sensor, for a source of unit power. ``math.inf`` leaves the noise out.
    snapshots : int
        In each trial.
    trials : int, optional
        The length of a leading axis of independent blocks. By default there is no such axis.
    range : float or sequence of float, optional
        From the sensors' centroid, in the array's unit. By default sources are far away.
    power_db : float or sequence of float
        Each source's power above that unit.
    correlation : float
        Between each pair of sources, from 0 to 1 (coherent).
    constellation : str or sequence of complex, optional
        ``"bpsk"``, ``"qpsk"``, ``"8psk"``, ``"16qam"`` or points. By default signals are Gaussian.
    gain : complex or sequence of complex
        Multiplies each source, on top of `power_db`.
    random_phase : bool
        Turn each source by a new uniform phase in each trial.
    carrier_offset : float or sequence of float
        In cycles a snapshot.
    spread_deg : float or sequence of float
        The standard deviation in azimuth of an incoherently scattered source.
    spread : {"gaussian", "uniform"}
        How its rays are distributed. Uniform rays reach √3 `spread_deg` either side.
    rays : int
        For each scattered source. Every snapshot draws their directions and amplitudes anew.
    array_error : float
        The relative error of each sensor's response, spread evenly over its gain, its phase and
        leaks from all other sensors, as the default estimator and `crb` model it. This and the
        next five are standard deviations, and each trial draws a new array.
    phase_error_deg, gain_error_db : float
        Of each channel.
    coupling_error : float
        The leak between nearest neighbours, which falls with the square of the distance.
    position_error : float
        In wavelengths, along each axis.
    noise_error_db : float
        Of each channel's noise power.
    seed : int or sequence of int
        The same arguments and seed give the same data.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> import crossbearing as cb
    >>> cb.simulate(cb.ula(10), [-20, 35], snr_db=0, snapshots=50, trials=8).data.shape
    (8, 10, 50)
    """
    if not isinstance(array, Array):
        raise InputError(f"array must be an Array, such as ula(10), not {array!r}")
    wavelength, array = array.wavelength(frequency, speed), array.in_wavelengths(frequency, speed)
    azimuth = _numbers("azimuth_deg", azimuth_deg, -360, 360)
    sources = len(azimuth)
    elevation = _numbers("elevation_deg", elevation_deg, -90, 90, sources)
    ranges = None if range is None else checked_ranges(range, sources) / wavelength
    power = _numbers("power_db", power_db, -MAX_DECIBELS, MAX_DECIBELS, sources)
    offset = _numbers("carrier_offset", carrier_offset, -0.5, 0.5, sources)
    width = _numbers("spread_deg", spread_deg, 0, 180, sources)
    amplitude = _numbers("gain", gain, -1e15, 1e15, sources, np.complex128) * 10 ** (power / 20)
    correlation = _number("correlation", correlation, 0, 1)
    noise_power = 10 ** (-_number("snr_db", snr_db, -MAX_DECIBELS, math.inf) / 10)
    spread = str(spread).lower()
    if spread not in SPREADS:
        raise InputError(f"spread must be {' or '.join(SPREADS)}, not {spread!r}")
    if width.any() and (correlation or constellation is not None or range is not None):
        raise InputError(
            "the rays of a spread source are far, independent and Gaussian, "
            "so leave out range, correlation and constellation, or spread_deg"
        )
    batch, snapshots = _size(trials, max(array.sensors, sources), snapshots)
    rays = whole_number("rays", rays, 1, 10_000)

    rng = _generator(seed)
    flaws = Flaws(
        relative_error("array_error", array_error),
        _number("phase_error_deg", phase_error_deg, 0, 360),
        _number("gain_error_db", gain_error_db, 0, 30),
        relative_error("coupling_error", coupling_error),
        _number("position_error", position_error, 0, 10),
        _number("noise_error_db", noise_error_db, 0, 30),
    )
    if flaws.array_error or flaws.coupling:
        _size(trials, array.sensors, array.sensors)
    built = flaws.draw(array, batch, rng.spawn(1)[0])  # a seed's signals are the same on any array
    data = (
        math.sqrt(noise_power)
        * built.noise_amplitudes
        * complex_gaussian(rng, (*batch, array.sensors, snapshots))
    )
    symbols = _symbols(rng, (*batch, sources, snapshots), correlation, constellation)
    turn = rng.random((*batch, sources))
    gains = amplitude * np.exp(2j * np.pi * (turn if random_phase else 0 * turn))
    carrier = gains[..., None] * np.exp(2j * np.pi * offset[:, None] * np.arange(snapshots))

    point = width == 0
    data += (
        built.response(azimuth[point], elevation[point], ranges if point.all() else None)
        @ (carrier * symbols)[..., point, :]
    )
    for source in np.flatnonzero(~point):
        symbols[..., source, :] = 0
        for _ in itertools.repeat(None, rays):
            ray = complex_gaussian(rng, (*batch, snapshots)) / math.sqrt(rays)
            arrival = azimuth[source] + width[source] * _deviates(rng, spread, ray.shape)
            signal = carrier[..., source, :] * ray
            data += built.response(arrival, elevation[source]) * signal[..., None, :]
            symbols[..., source, :] += ray

    coherence = correlation + (1 - correlation) * np.eye(sources)
    covariance = gains[..., :, None] * coherence * gains[..., None, :].conj()
    return Simulation(data, symbols, gains, covariance, azimuth, elevation, noise_power)


def complex_numbers(name: str, given: ArrayLike) -> Complexes:
    """Numbers that may be text such as ``"0.6+0.8j"``, as files and command lines hold them."""
    try:
        return np.array(given, dtype=np.complex128)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers such as 0.6+0.8j, not {given!r}") from None


def _deviates(rng: np.random.Generator, spread: str, shape: tuple[int, ...]) -> Floats:
    """Real values of mean 0 and variance 1."""
    if spread == "uniform":
        return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)
    return rng.standard_normal(shape)


def _symbols(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    correlation: float,
    constellation: str | ArrayLike | None,
) -> Complexes:
    """Signals of unit power, each pair of which has the given correlation."""
    one_row = (*shape[:-2], 1, shape[-1])
    if constellation is None:
        own, shared = complex_gaussian(rng, shape), complex_gaussian(rng, one_row)
        return math.sqrt(1 - correlation) * own + math.sqrt(correlation) * shared
    # A weighted sum would leave the constellation, so each source now and then sends the shared
    # symbol in place of its own.
    points = constellations.points(constellation)
    own, shared = rng.choice(points, shape), rng.choice(points, one_row)
    return np.where(rng.random(shape) < math.sqrt(correlation), shared, own)


def _generator(seed: int | Sequence[int]) -> np.random.Generator:
    parts = seed if isinstance(seed, list | tuple) else [seed]
    return np.random.default_rng([whole_number("seed", part, 0, 2**64 - 1) for part in parts])


def _size(trials: int | None, rows: int, snapshots: int) -> tuple[tuple[int, ...], int]:
    batch = () if trials is None else (whole_number("trials", trials, 1, MAX_SAMPLES),)
    snapshots = whole_number("snapshots", snapshots, 1, MAX_SAMPLES)
    samples = math.prod(batch) * rows * snapshots
    if samples > MAX_SAMPLES:
        raise InputError(
            f"that is {samples:,} samples, and one call makes at most {MAX_SAMPLES:,}: "
            "ask for fewer trials or snapshots"
        )
    return batch, snapshots


def _number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def _numbers(
    name: str,
    given: ArrayLike,
    low: float,
    high: float,
    sources: int | None = None,
    dtype: DTypeLike = np.float64,
) -> NDArray[Any]:
    """One value for each source, from one for all or one for each."""
    try:
        values = np.atleast_1d(given).astype(dtype, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or a list of numbers, not {given!r}") from None
    sources = values.size if sources is None else sources
    if values.ndim != 1 or values.size not in (1, sources):
        raise InputError(
            f"{name} must be one number, or a flat list of one for each of the {sources} sources"
        )
    for value in values:
        _number(name, float(abs(value) if np.iscomplexobj(value) else value), low, high)
    return np.broadcast_to(values, sources).copy()

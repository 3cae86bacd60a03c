"""The entry points for narrowband data."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from crossbearing.arrays.calibration import Calibration
from crossbearing.arrays.geometry import Array
from crossbearing.arrays.search_space import Sector
from crossbearing.errors import InputError
from crossbearing.estimation.batching import in_parallel, report
from crossbearing.estimation.devices import in_chunks, on_host
from crossbearing.estimation.methods import WITH_SIGNAL_MODELS, fit_blocks
from crossbearing.estimation.result import Estimate
from crossbearing.estimation.signals import with_constellation, with_scattering, with_uncorrelated
from crossbearing.estimation.validation import (
    blocks_of,
    gains_of,
    noise_key,
    pose,
    refuse_block,
    refuse_real,
)
from crossbearing.inference import statistics
from crossbearing.inference.fit import Fit
from crossbearing.inference.problem import Problem
from crossbearing.inference.significance import FALSE_ALARM
from crossbearing.models.spectral import list_hidden_aliases
from crossbearing.search.cross_entropy import CrossEntropy


def estimate(
    data: ArrayLike,
    array: Array,
    sources: int | None = None,
    *,
    method: str = "robust",
    azimuth_deg: Sector = None,
    elevation_deg: Sector = None,
    frequency: float | None = None,
    speed: float | None = None,
    calibration: Any = None,
    array_error: float | None = None,
    noise_power: ArrayLike | None = None,
    noise_covariance: ArrayLike | None = None,
    false_alarm: float = FALSE_ALARM,
    forward_backward: bool = False,
    subarray: int | None = None,
    search: CrossEntropy | None = None,
    history: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    constellation: str | ArrayLike | None = None,
    gain: ArrayLike | None = None,
    carrier_offset: bool = False,
    spread: str | None = None,
    range: float | tuple[float, float] | None = None,
    uncorrelated: bool = False,
) -> Estimate:
    """Find the directions of narrowband plane waves: y(n) = A x(n) + w(n), equation (1).

    A sensor at p sees phase exp(+j 2π p·u / λ), with u pointing at the source. Azimuth runs
    counter-clockwise from +x, and elevation up from the x-y plane.

    Parameters
    ----------
    data : array_like
        Complex samples ``(..., sensors, snapshots)``. Leading axes are independent blocks.
    array : Array
    sources : int, optional
        Fewer than the sensors. Counted when omitted.
    method : str
        "robust" allows for errors in the array's response and for noise that is not white. "sml"
        and "dml" are the global maxima of the exact Gaussian-signal likelihood and of (9).
        "ce-ml", "ce-ppml" and "iqml" are the paper's. "music", "root-music", "esprit", "bartlett"
        and "capon" are baselines. All take their count, errors and status from the first's model.
    azimuth_deg, elevation_deg : float or (float, float), optional
        A number fixes the angle and a pair bounds it. By default every direction that the
        geometry can tell apart is searched.
    frequency, speed : float, optional
        Hz and m/s, for an array in metres. The speed defaults to light's.
    calibration : Calibration or array_like, optional
        Each channel is divided by its complex gain. Any coupling, table and `array_error` in a
        calibration are used too.
    array_error : float, optional
        The relative error of a sensor's response, root mean square, if it is known: 1° of phase is
        0.017, and 0.1 dB of gain is 0.012. By default it is learnt from each block.
    noise_power : float or array_like, optional
        At one sensor, to within about 0.5 dB; or one for each sensor.
    noise_covariance : array_like, optional
        ``(sensors, sensors)``, if the noise is known to be correlated. It gives the power too.
    false_alarm : float
        The chance that noise is counted as one more source.
    forward_backward : bool
        Baselines: average the covariance with its mirror image.
    subarray : int, optional
        Baselines on a uniform line: smooth over subarrays of this many sensors.
    search : CrossEntropy, optional
        The paper's methods: U, ρ, α, η and the iteration limit.
    history : bool
        "ce-ml" and "ce-ppml": keep the course of the search.
    seed : int
        A block's result depends on its data and this alone.
    threads : int, optional
        For a batch. By default, one a processor.
    device : {"cpu", "cuda"}
        "cuda" runs "robust", "sml", "dml", "ce-ppml" or "ce-ml" on an NVIDIA GPU, and takes data
        that are already there without a copy.
    constellation : str or array_like, optional
        "bpsk", "qpsk", "8psk", "16qam" or the points themselves, which every source sends, one
        symbol a snapshot. The result then has each source's `gain` and `symbols`.
    gain : complex or array_like, optional
        With a constellation: the sources' gains at the origin and the first snapshot, if they are
        known. One for all, or one for each in any order.
    carrier_offset : bool
        With a constellation: also estimate each source's offset, in cycles a snapshot.
    spread : {"gaussian", "uniform"}, optional
        Each source is a cloud of independent rays with this distribution in azimuth. The result
        then has their standard deviation, `spread_deg`.
    range : float or (float, float), optional
        Sources are near: a pair bounds their distance from the sensors' centroid, in the array's
        unit, and a number fixes it. The result then has `range` and `range_std`.
    uncorrelated : bool
        The sources are independent of one another, so there are no echoes. A sparse array can
        then hold more sources than sensors.

    Returns
    -------
    Estimate

    Raises
    ------
    InputError
        For input that cannot be used. In a batch, a bad block gets NaN and a status instead.
    """
    blocks = blocks_of(data, array, "data", "snapshots", device)
    refuse_real(blocks)
    *_, snapshots = blocks.shape
    if isinstance(calibration, Calibration):
        array = calibration.apply(array, frequency)
        array_error = calibration.array_error if array_error is None else array_error
    problem = _posed(
        (array, sources, snapshots, method, azimuth_deg, elevation_deg, frequency, speed),
        (seed, forward_backward, subarray, search, history),
        (
            array_error,
            noise_key(noise_power, noise_covariance, calibration, array.sensors),
            false_alarm,
            range,
            uncorrelated,
        ),
        (constellation, gain, carrier_offset),
        spread,
    )
    return _run(problem, blocks, "data", calibration, threads, device)


def estimate_covariance(
    covariance: ArrayLike,
    array: Array,
    sources: int | None = None,
    *,
    snapshots: float | None = None,
    method: str = "robust",
    azimuth_deg: Sector = None,
    elevation_deg: Sector = None,
    frequency: float | None = None,
    speed: float | None = None,
    calibration: Any = None,
    array_error: float | None = None,
    noise_power: ArrayLike | None = None,
    noise_covariance: ArrayLike | None = None,
    false_alarm: float = FALSE_ALARM,
    forward_backward: bool = False,
    subarray: int | None = None,
    search: CrossEntropy | None = None,
    history: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    constellation: str | ArrayLike | None = None,
    gain: ArrayLike | None = None,
    carrier_offset: bool = False,
    spread: str | None = None,
    range: float | tuple[float, float] | None = None,
    uncorrelated: bool = False,
) -> Estimate:
    """As `estimate`, from a covariance Y Yᴴ / N shaped ``(..., sensors, sensors)``.

    `snapshots` is N, the number of independent samples behind it. Without that, `sources` must be
    given and the standard errors are NaN.
    """
    blocks = blocks_of(covariance, array, "covariance", "sensors", device)
    if isinstance(calibration, Calibration):
        array = calibration.apply(array, frequency)
        array_error = calibration.array_error if array_error is None else array_error
    problem = _posed(
        (array, sources, snapshots, method, azimuth_deg, elevation_deg, frequency, speed),
        (seed, forward_backward, subarray, search, history),
        (
            array_error,
            noise_key(noise_power, noise_covariance, calibration, array.sensors),
            false_alarm,
            range,
            uncorrelated,
        ),
        (constellation, gain, carrier_offset),
        spread,
    )
    if WITH_SIGNAL_MODELS[problem.method].needs_snapshots:
        raise InputError(
            f"{problem.method} detects symbols, so it needs snapshots, not a covariance"
        )
    return _run(problem, blocks, "covariance", calibration, threads, device)


def _posed(
    scene: tuple[Any, ...],
    tuning: tuple[Any, ...],
    known: tuple[Any, ...],
    symbols: tuple[Any, ...],
    spread: str | None,
) -> Problem:
    """The first three are the arguments of `pose`, and the rest choose a signal model."""
    try:
        problem = pose(*scene, *tuning, *known)
    except TypeError:  # a list or an array among them cannot be a key of the cache
        problem = pose.__wrapped__(*scene, *tuning, *known)
    array, *_, azimuth_deg, elevation_deg, frequency, speed = scene
    constellation, gain, carrier_offset = symbols
    if constellation is not None or gain is not None or carrier_offset is not False:
        problem = with_constellation(problem, array, constellation, gain, carrier_offset)
    if known[-1] is not False:
        problem = with_uncorrelated(problem, known[-1], spread)
    if spread is not None:
        sector = azimuth_deg, elevation_deg
        problem = with_scattering(problem, array.in_wavelengths(frequency, speed), sector, spread)
    return problem


def _run(
    problem: Problem,
    values: NDArray[Any],
    name: str,
    calibration: Any,
    threads: int | None,
    device: str,
) -> Estimate:
    shape = tuple(values.shape)
    batch, (sensors, columns) = shape[:-2], shape[-2:]
    blocks = values.reshape(-1, sensors, columns)
    method = WITH_SIGNAL_MODELS[problem.method]
    gains = None if calibration is None else gains_of(calibration, sensors)

    def work(span: slice) -> Fit:
        data = blocks[span]
        found = statistics.of_snapshots(data) if name == "data" else statistics.of_covariance(data)
        if not batch and found.scale[0] == 0:
            raise refuse_block(on_host(values), name)
        if gains is not None:
            found = statistics.calibrated(found, gains)
            data = on_host(data) / gains[:, None] if method.needs_snapshots else data
        return fit_blocks(problem, found, data if method.needs_snapshots else None)

    if device != "cpu":
        fit = in_chunks(work, blocks, problem, device)
    else:
        scan = (
            len(problem.space.grid.neighbours)
            * sensors
            * (sensors + 8 * (problem.sources or 4) ** 2)
        )
        seconds = method.effort * (1e-5 + 2e-10 * scan) + 1e-10 * sensors**2 * columns
        fit = in_parallel(work, len(blocks), seconds, threads)
    if problem.space.hidden_aliases and fit.sources.size:
        list_hidden_aliases(problem.space, fit)
    return report(fit, batch, problem.method, problem.space)

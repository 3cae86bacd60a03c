"""The entry point for scanning, and the estimate of each signal at its own frequency."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.geometry import Array
from crossbearing.compiled.threads import available
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.estimation.narrowband import estimate_covariance
from crossbearing.estimation.result import Estimate
from crossbearing.estimation.status import MEANING
from crossbearing.recordings.recording import Block, Recorded, Recording
from crossbearing.scanning.chunks import chunks, part_of, rate_of
from crossbearing.scanning.detection import Detection
from crossbearing.scanning.dwells import ahead, detections, dwells
from crossbearing.scanning.patches import Patch
from crossbearing.scanning.pieces import spill

Estimator = Callable[[Block, float], Estimate]
"""Takes a block that holds a covariance, and its snapshots. Returns a batch of that one block."""

DWELL_S = 1.0
# The estimator prepares a search for each frequency and number of snapshots, and keeps the latest.
# Rounding both lets it reuse them. A frequency then errs by 0.005% at most, which moves a bearing
# 60° off broadside by 0.005°. Snapshots are rounded down, so error bars grow by 9% at most.
_FREQUENCY_STEP, _SNAPSHOT_STEP = 1e-4, math.log(2) / 4
# More snapshots than this would show sources 20 dB under the noise, which is where the remains of
# images, sidelobes and rounding lie.
_MOST_SNAPSHOTS, _FAINTEST_LEAK = 2**12, 0.01


@dataclass(frozen=True, eq=False)
class Signal:
    """One signal that `scan` found, during one dwell.

    Attributes
    ----------
    frequency_hz, offset_hz : float
        The centre of its power, and how far that is from the tuner's frequency. If the tuner's is
        not known, both are the offset.
    bandwidth_hz : float
        The band that holds 99% of its power.
    time_s, duration_s : float
        Its start, from the start of the recording, and its length.
    snr_db : float
        At one sensor, within that band and time.
    fit : Estimate
        Its sources: the transmitter, and any echo or other transmitter in the same band and time.
    block : Block
        Its place in the recording. `samples` is its covariance.
    """

    frequency_hz: float
    offset_hz: float
    bandwidth_hz: float
    time_s: float
    duration_s: float
    snr_db: float
    fit: Estimate
    block: Block = dataclasses.field(repr=False)


def scan(
    data: ArrayLike | Recording,
    array: Array | None = None,
    *,
    sample_rate: float | None = None,
    frequency: float | None = None,
    dwell_s: float | None = None,
    threads: int | None = None,
    **options: Any,
) -> Iterator[Signal]:
    """Find the signals in a wide band, in time and frequency, and the directions of each.

    A signal is power that the channels share, at least half as strong as the noise in its own band.
    The noise floor may have any shape. A receiver's DC spike and I/Q images are removed first.

    Parameters
    ----------
    data : array_like or Recording
        Complex samples ``(sensors, samples)``, or what `open_recording` returns, which is read in
        constant memory.
    array : Array, optional
        Needed unless the recording has one. If it is in wavelengths, they are those of `frequency`.
    sample_rate, frequency : float, optional
        In Hz, for samples: their rate, and the frequency that the receiver was tuned to.
    dwell_s : float, optional
        A signal that lasts longer is reported once in each such time. By default one second, or
        on a live stream each block as it comes.
    threads : int, optional
        By default, one a processor.
    **options
        For `estimate_covariance`, such as ``elevation_deg=0`` or ``calibration=``.

    Yields
    ------
    Signal
        In the order of their starts.

    Examples
    --------
    >>> array = cb.uca(5, 0.35)
    >>> noise = cb.simulate(array, [], snr_db=0, snapshots=100_000).data
    >>> tone = array.steering([40]) * np.exp(2j * np.pi * 0.125 * np.arange(100_000))
    >>> (signal,) = cb.scan(noise + tone, array, sample_rate=1e6, elevation_deg=0)
    >>> round(signal.offset_hz, -3), signal.fit.azimuth_deg.round()
    (125000.0, array([40.]))
    """
    live = isinstance(data, Recording) and data.source.live
    if isinstance(data, Recording):
        given: dict[str, Any] = {"array": array, "sample_rate": sample_rate, "frequency": frequency}
        blocks = replace(data, **{k: v for k, v in given.items() if v is not None}).blocks()
    else:
        blocks = iter([_as_block(np.asarray(data), array, sample_rate, frequency)])

    def estimator(block: Block, snapshots: float) -> Estimate:
        if block.array is None:
            raise InputError(f"{block.file} does not describe its array; give `array=`")
        return estimate_covariance(
            block.samples[None],
            block.array,
            snapshots=snapshots,
            frequency=block.frequency,
            **options,
        )

    found = scan_blocks(blocks, estimator, live=live, dwell_s=dwell_s, threads=threads)
    return (replace(signal, fit=signal.fit[0]) for _, signals in found for signal in signals)


def scan_blocks(
    blocks: Iterable[Block],
    estimator: Estimator,
    *,
    live: bool,
    dwell_s: float | None = None,
    threads: int | None = None,
    offsets_hz: tuple[float, float] = (-math.inf, math.inf),
) -> Iterator[tuple[list[Detection], list[Signal]]]:
    """For each dwell, its chunks and the signals that are centred within `offsets_hz`."""
    if dwell_s is not None or not live:
        dwell_s = DWELL_S if dwell_s is None else positive_number("`dwell_s=`", dwell_s)
    threads = available() if threads is None else whole_number("threads", threads, 1, 4096)
    threads = 1 if live else threads
    found = dwells(detections(chunks(blocks, dwell_s or math.inf), threads), dwell_s)
    usable = False
    for seen, patches in ahead(found) if threads > 1 else found:
        usable |= any(detection.power is not None for detection in seen)
        signals = {patch: _estimated(patch, estimator) for patch in patches}
        signals = {patch: signal for patch, signal in signals.items() if signal.fit.count[0]}
        wanted = [p for p in signals if offsets_hz[0] <= signals[p].offset_hz <= offsets_hz[1]]
        yield seen, [_without_leaks(patch, signals) for patch in wanted]
    if not usable:
        raise InputError("no stretch of the recording is usable; a scan needs 512 finite samples")


def _as_block(
    samples: np.ndarray, array: Array | None, rate: float | None, frequency: float | None
) -> Block:
    if not isinstance(array, Array) or samples.ndim != 2 or len(samples) != array.sensors:
        raise InputError(
            f"data must be shaped (sensors, samples) to match `array=`, not {samples.shape}"
        )
    rate = positive_number("`sample_rate=`", rate)
    frequency = None if frequency is None else positive_number("`frequency=`", frequency)
    return Block(
        samples=samples,
        file="data",
        start=0,
        length=samples.shape[1],
        time_s=0.0,
        utc=None,
        sample_rate=rate,
        frequency=frequency,
        array=array,
        attitude=None,
        reference=None,
        recorded=Recorded(rate, frequency),
    )


def _estimated(patch: Patch, estimator: Estimator) -> Signal:
    rate, tuned = rate_of(patch.block), patch.block.frequency
    offset_hz = (patch.centre - 0.5) * rate / patch.bins - rate / 2
    block = replace(
        part_of(patch.block, patch.start, patch.end),
        samples=patch.covariance * patch.bins / (patch.end - patch.start),
    )
    steered = block
    if tuned:
        ratio = 1 + round(offset_hz / tuned / _FREQUENCY_STEP) * _FREQUENCY_STEP
        array = block.array
        if array and array.unit == "wavelength":
            array = array.scaled(ratio)
        steered = replace(block, frequency=tuned * ratio, array=array)
    steps = math.log(min(max(patch.snapshots, 1), _MOST_SNAPSHOTS)) // _SNAPSHOT_STEP
    fit = estimator(steered, round(math.exp(steps * _SNAPSHOT_STEP)))
    frequency_hz = round((tuned or 0.0) + offset_hz, 1)
    return Signal(
        frequency_hz,
        round(offset_hz, 1),
        round(patch.width * rate / patch.bins, 1),
        block.time_s or 0.0,
        block.length / rate,
        10 * math.log10(patch.snr),
        fit,
        replace(block, frequency=frequency_hz),
    )


def _without_leaks(patch: Patch, signals: dict[Patch, Signal]) -> Signal:
    """The patch's signal, less any source that is another signal's own and only spills into it."""
    signal = signals[patch]
    fit = signal.fit
    if (count := fit.count[0]) < 2:
        return signal
    own = np.ones(count, bool)
    azimuth, std, power = (values[0, :count] for values in _compared(fit))
    for other, neighbour in signals.items():
        during = min(patch.end, other.end) + patch.bins > max(patch.start, other.start)
        if other is patch or not during:
            continue
        at = np.nanargmax(neighbour.fit.power[0])
        its_azimuth, its_std, its_power = (values[0, at] for values in _compared(neighbour.fit))
        apart = np.abs((azimuth - its_azimuth + 180) % 360 - 180)
        most = 2 * its_power * spill(other.band, patch.band, patch.bins)
        if most > _FAINTEST_LEAK * fit.noise_power[0]:  # the array's errors add to its fitted power
            most += 4 * np.nan_to_num(fit.array_error[0]) ** 2 * power.max()
        covered = other.band[0] < patch.centre < other.band[2] and other.width > 2 * patch.width
        spilt = (apart < 3 * np.hypot(std, its_std)) & (power < most)
        # The strongest source is the patch's own, unless the other signal lies right over it.
        own &= ~(spilt & ((power < power.max()) | covered))
    return replace(signal, fit=_only(fit, np.flatnonzero(own))) if 0 < own.sum() < count else signal


def _compared(fit: Estimate) -> tuple[np.ndarray, ...]:
    return fit.azimuth_deg, fit.azimuth_std_deg, fit.power


def _only(fit: Estimate, kept: np.ndarray) -> Estimate:
    """A batch of one block, with only some of its sources."""
    changes: dict[str, Any] = {
        name: values[:, kept]
        for name, values in vars(fit).items()
        if getattr(values, "ndim", 0) > 1 and name not in ("sensor_noise", "history", "_aliases")
    }
    if fit.status[0] in ("ambiguous", "weak", "unresolved"):  # these are its sources' statuses
        changes["status"] = np.array([max(changes["source_status"][0], key=list(MEANING).index)])
    return replace(fit, count=np.array([len(kept)]), **changes)

"""Sub-band covariances of steady sound, with as much of the room taken out as can be.

Steady sound has no onsets, but echoes still come after what they repeat. So what a sub-band's
recent past at all the sensors predicts is mostly echo, and what is new is mostly direct sound. The
covariance of that *innovation* follows from the lagged covariances, and those from the
cross-spectra of long frames.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.intrinsics import conj, lane, load, maximum, splat, sqrt
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.lanes import WIDTH
from crossbearing.compiled.linalg import energy, inner
from crossbearing.compiled.scratch import Scratch, complex_lanes
from crossbearing.dtypes import Complexes, Floats, Singles
from crossbearing.likelihoods.subbands import Subbands
from crossbearing.likelihoods.wideband import SCALE, Evidence
from crossbearing.manifold.response import Response
from crossbearing.sound.plan import Plan
from crossbearing.sound.transform import Sound, spectra

_BINS_A_BAND = 4  # so a band is 125 Hz wide, and has a sample every 4 ms, with the usual frame
_LONGEST = 8  # frames in a long frame
_MOST_LAGS, _MOST_TAPS = 10, 80  # 40 ms of echoes; the time grows as the cube of the taps
_SNAPSHOTS_A_TAP = 1.5
_RIDGE = 1e-3  # keeps the prediction's equations well conditioned
_KEPT = 0.03  # of what is predicted; all of it in a band that holds only a tone
_TONAL = 0.05  # a band with less than this share of new power holds a tone
_MODEL_ERROR = 0.01  # as noise power: a band has more than one wavelength
_RANGE = 1e-5  # of the strongest band: anything fainter may be its leakage, and is drowned
_WHITE = 0.3  # the least noise at the sensors, over the room's diffuse sound
_CLOSE_ENOUGH = 0.1  # nats
_LEAST_GAIN, _CAUTION, _ECHO, _FORESIGHT = 0.003 * SCALE, 6.0, 0.1, 0.25  # see `Evidence`


class _Bands(NamedTuple):
    """Sub-bands of the long transform, whose bins are numbered from `first`."""

    first: int
    members: NDArray[np.intp]  # (offsets, bands filled out to whole vectors); -1 past either end
    kernels: Singles  # (2 (lags + 1), offsets): a band's response times cos, then sin
    frequency: Floats  # (bands,)
    diffuse: Floats  # (bands, sensors²): a diffuse field's coherence, without its diagonal
    modes: Floats  # (bands, sensors, sensors): that coherence's eigenvectors
    strengths: Floats  # (bands, sensors): its eigenvalues


@functools.lru_cache(maxsize=8)
def _bands(plan: Plan, live: tuple[int, ...], stretch: int, lags: int) -> _Bands:
    width = _BINS_A_BAND * stretch
    centres = np.arange(plan.bins.start + _BINS_A_BAND // 2, plan.bins.stop, _BINS_A_BAND)
    steps = np.arange(1 - 3 * width // 2, 3 * width // 2)
    response = (np.sinc(steps / width - 0.5) + np.sinc(steps / width + 0.5)) ** 2  # a sine window's
    angles = np.pi * np.arange(lags + 1)[:, None] * steps / width
    kernels = np.concatenate([np.cos(angles), np.sin(angles)]) * response * width / response.sum()
    kernels[lags + 1] = kernels[0] * steps / stretch  # in place of sin 0: the centroid's moment
    bins = steps[:, None] + stretch * np.pad(centres, (0, -len(centres) % WIDTH), mode="edge")
    first, end = stretch * plan.bins.start, stretch * (plan.bins.stop - 1)
    members = np.where((bins >= first) & (bins <= end), bins - first, -1)
    frequency = centres * plan.spacing
    coherence = plan.diffuse(live, frequency)
    strengths, modes = np.linalg.eigh(coherence)
    diffuse = (coherence - np.eye(len(live))).reshape(len(frequency), -1)
    return _Bands(first, members, kernels.astype(np.float32), frequency, diffuse, modes, strengths)


def find_subbands(sound: Sound, plan: Plan, response: Response) -> Evidence:
    """The likelihood of `sound` as steady sources that overlap."""
    sensors, time = len(sound.live), sound.samples.shape[1]
    stretch = min(max(time // (4 * plan.frame), 1), _LONGEST)
    length = stretch * plan.frame
    frames = (time - length) // (length // 2) + 1
    snapshots = 0.75 * _BINS_A_BAND * stretch * frames
    lags = min(
        _MOST_LAGS, 2 * stretch, int(min(_MOST_TAPS, snapshots / _SNAPSHOTS_A_TAP) / sensors)
    )
    bands = _bands(plan, tuple(sound.live.tolist()), stretch, lags)
    count = len(bands.frequency)

    cross = np.zeros((sensors * (sensors + 1) // 2, bands.members.max() + 2), np.complex64)
    for piece in spectra(sound, length, length // 2):
        _accumulate(1, piece.view(np.float32), bands.first, cross.view(np.float32))
    sums = (bands.kernels @ cross.take(bands.members, 1).view(np.float32)).view(np.complex64)
    own = np.cumsum(np.arange(1, sensors + 1)) - 1
    power, moment = sums[own, :: lags + 1, :count].real.sum(0, dtype=np.float64) + 1e-60
    sums[:, lags + 1] = 0
    covariance = np.empty((sums.shape[2], sensors, sensors), np.complex128)
    _innovate(len(covariance) // WIDTH, sums, _RANGE * power.max() / sensors, covariance)
    level = np.einsum("bmm->bm", covariance[:count]).real ** -0.5  # sensors differ in gain
    coherence = covariance[:count] * (level[:, :, None] * level[:, None, :])
    spare = snapshots - lags * sensors / 2
    loaded = coherence + _MODEL_ERROR * np.eye(sensors)
    # The least eigenvalue is the sensors' own noise, were it not for the scatter of few snapshots.
    floor = np.linalg.eigvalsh(loaded)[:, 0] / (1 - min(sensors / spare, 0.25) ** 0.5) ** 2
    floor = floor.clip(_MODEL_ERROR, 0.99)
    whitener, covariance = _whiten(loaded, floor, bands)
    frequency = bands.frequency + plan.spacing * moment / power
    nats, total = snapshots * count / SCALE, float(power.sum())
    model = Subbands(
        response,
        covariance,
        whitener,
        frequency,
        1 / floor - 1,
        power / total,
        SCALE / count,
        _CLOSE_ENOUGH / nats,
    )
    chance = _LEAST_GAIN + (count + 10) / nats
    if _is_background(coherence, bands, spare):
        chance = math.inf
    in_band = total / (frames * sensors)
    return Evidence(model, in_band, nats, chance, _CAUTION, _ECHO, _FORESIGHT, count)


def _is_background(coherence: Complexes, bands: _Bands, snapshots: float) -> bool:
    """Whether some blend of diffuse sound and sensor noise fits each band, within chance."""
    count, sensors, _ = coherence.shape
    seen = (coherence - np.eye(sensors)).reshape(count, -1)
    blend = np.vecdot(bands.diffuse, seen.real) / (np.vecdot(bands.diffuse, bands.diffuse) + 1e-9)
    left = seen - blend.clip(0, 1)[:, None] * bands.diffuse
    misfits, terms = np.vecdot(left, left).real * snapshots, sensors * (sensors - 1)
    worst, mean = misfits.max() / terms, misfits.mean() / terms
    return bool(worst < 1.3 + 16 / math.sqrt(terms) and mean < 1.3 + 8 / math.sqrt(count * terms))


def _whiten(coherence: Complexes, floor: Floats, bands: _Bands) -> tuple[Floats, Complexes]:
    """Each band's whitener against diffuse sound and sensor noise, and its covariance after it."""
    white = _WHITE + 2 * floor[:, None] / (1 - floor[:, None])
    gains = ((bands.strengths + white) / (1 + white)) ** -0.5
    whitener = bands.modes * gains[:, None, :] @ bands.modes.mT
    whitened = whitener @ coherence @ whitener
    return whitener, whitened / np.einsum("bmm->b", whitened).real[:, None, None]


@PerBlock
def _accumulate(_: int, scratch: Scratch, parts: Singles, first: int, cross: Singles) -> None:
    """Add each frame's cross-spectra to the rows of `cross`, one a pair m ≥ n, but its last bin.

    Both hold real and imaginary parts in turn, which vectorises.
    """
    for t in range(parts.shape[1]):
        for m in range(len(parts)):
            for n in range(m + 1):
                x, y = parts[m, t, 2 * first :], parts[n, t, 2 * first :]
                total = cross[m * (m + 1) // 2 + n]
                for i in range(len(total) // 2 - 1):
                    total[2 * i] += x[2 * i] * y[2 * i] + x[2 * i + 1] * y[2 * i + 1]
                    total[2 * i + 1] += x[2 * i + 1] * y[2 * i] - x[2 * i] * y[2 * i + 1]


@PerBlock
def _innovate(
    group: int, scratch: Scratch, sums: NDArray[np.complex64], floor: float, innovation: Complexes
) -> None:
    """Eight bands' innovation covariances, by Cholesky's method on past and present."""
    sensors, times, first = innovation.shape[1], sums.shape[1] // 2, group * WIDTH
    lagged, scratch = complex_lanes(scratch, (times, sensors, sensors))  # E y(t) y(t - lag)ᴴ
    factor, scratch = complex_lanes(scratch, (times * sensors, times * sensors))
    for lag in range(times):
        for m in range(sensors):
            for n in range(m + 1):
                pair = sums[m * (m + 1) // 2 + n]
                even, odd = load(pair[lag], first), load(pair[times + lag], first)
                lagged[lag, m, n], lagged[lag, n, m] = even + 1j * odd, conj(even) + 1j * conj(odd)
    for m in range(sensors):
        lagged[0, m, m] += floor
    past = (times - 1) * sensors
    for j in range(past):  # the diagonal of `factor` is never read
        pivot = lagged[0, j % sensors, j % sensors].real
        left = (1.0 + _RIDGE) * pivot - inner(factor[j, :j], factor[j, :j]).real
        scale = 1.0 / sqrt(maximum(left, _RIDGE * pivot))
        for i in range(j + 1, len(factor)):
            entry = lagged[i // sensors - j // sensors, i % sensors, j % sensors]
            factor[i, j] = scale * (entry - inner(factor[j, :j], factor[i, :j]))
    whole = foreseen = splat(0.0)
    for m in range(sensors):
        whole += lagged[0, m, m].real
        foreseen += energy(factor[past + m, :past])
    tonal = maximum(1.0 - (1.0 - foreseen / whole) / _TONAL, 0.0)
    removed = (1.0 - _KEPT) * (1.0 - tonal)
    for m in range(sensors):
        for n in range(sensors):
            predicted = inner(factor[past + n, :past], factor[past + m, :past])
            entry = lagged[0, m, n] - removed * predicted
            for i in range(WIDTH):
                innovation[first + i, m, n] = lane(entry, i)

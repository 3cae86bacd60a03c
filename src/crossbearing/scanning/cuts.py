"""Where a row of bins, or of frames, passes from noise to a signal or from one signal to another.

Levels are powers over the noise floor, so noise alone is 1. A signature is a whitened covariance
less the noise's, which is the identity: it says where a signal comes from, whatever the array.
"""

from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.scanning.spectrogram import MAIN_LOBE, Complexes

Floats = NDArray[np.floating]
Span = tuple[int, int]

FAINTEST = 0.5
"""The least signal-to-noise ratio, in its own band, at which a signal is looked for."""
_SWITCH_NATS = 7.0  # each start and end; noise passes both about once in a million places
_VALLEY = 4.0  # the peaks on both sides stand this many times over it
_JUMP = 0.25  # the `distance` of signatures about a third of a beam apart


def runs(level: Floats, samples: float, certain: NDArray[np.bool_] | None = None) -> list[Span]:
    """The likeliest spans that hold a signal, by Viterbi's algorithm.

    Each level is a mean of `samples` independent powers. The signal that it is tested for is the
    faintest that so many can show, or a fainter one if that is present throughout.
    """
    snr = min(max(8 / np.sqrt(samples), FAINTEST), 3.0)
    if (typical := np.sort(level)[len(level) // 2] - 1) > FAINTEST / 2:
        snr = min(snr, max(typical, FAINTEST))
    evidence = samples * (level * (snr / (1 + snr)) - np.log1p(snr))
    if certain is not None:
        evidence[certain] = 3 * _SWITCH_NATS
    if evidence.min() > 0:
        return [(0, len(level))]
    odds = np.array([*accumulate(evidence.tolist(), _carried)])
    # Where the odds are within the cost of a switch, the state is that of the next place.
    settled = np.abs(odds) > _SWITCH_NATS
    settled[-1] = True
    following = np.where(settled, np.arange(len(odds)), len(odds))[::-1]
    on = np.zeros(len(odds) + 2, bool)
    on[1:-1] = odds[np.minimum.accumulate(following)[::-1]] > 0
    edges = np.flatnonzero(on[1:] != on[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _carried(odds: float, evidence: float) -> float:
    if odds > _SWITCH_NATS:
        return evidence + _SWITCH_NATS
    return evidence + (odds if odds > -_SWITCH_NATS else -_SWITCH_NATS)


def valleys(level: Floats, samples: float) -> list[Span]:
    """`level`, divided at each dip that is deeper than a signal's own fluctuation."""
    least = _VALLEY * np.exp(6 / np.sqrt(samples))
    spans, pending = [], [(0, len(level))]
    while pending:
        low, high = pending.pop()
        part = level[low:high]
        peaks = np.minimum(np.maximum.accumulate(part), np.maximum.accumulate(part[::-1])[::-1])
        depth = peaks / np.maximum(part, 1)
        if depth[at := int(depth.argmax())] > least:
            pending += [(low + at, high), (low, low + at)]
        else:
            spans.append((low, high))
    return spans


def jumps(signatures: Complexes, snapshots: float, *, blurred: bool) -> list[Span]:
    """``(places, channels, channels)``, divided where the direction changes abruptly.

    Each place has `snapshots`. Bins are `blurred` by the window, so their sides stand apart.
    """
    count = len(signatures)
    skip, width = (MAIN_LOBE // 4, MAIN_LOBE) if blurred else (0, 3)
    if count < 2 * (skip + 2):
        return [(0, count)]
    # A place that is far stronger than its neighbours must not speak for them.
    flat = signatures.reshape(count, -1)
    weights = 1 / (np.sqrt(np.vecdot(flat, flat).real) + signatures.shape[-1])
    sums = np.zeros((count + 1, flat.shape[1] + 1), complex)
    sums[1:, :-1], sums[1:, -1] = flat * weights[:, None], weights
    sums = sums.cumsum(axis=0)
    at = np.arange(skip + 2, count - skip - 1)
    first, last = np.maximum(at - skip - width, 0), np.minimum(at + skip + width, count)
    sides = [
        (total[:, :-1] / total[:, -1:], snapshots * places)
        for total, places in (
            (sums[at - skip] - sums[first], at - skip - first),
            (sums[last] - sums[at + skip], last - at - skip),
        )
    ]
    apart = distance(*sides[0], *sides[1])
    cuts = []
    while apart[best := int(apart.argmax())] > _JUMP:
        cuts.append(int(at[best]))
        apart[max(best - skip - width + 1, 0) : best + skip + width] = 0
    return list(pairwise([0, *sorted(cuts), count]))


def distance(
    first: Complexes, of_first: ArrayLike, second: Complexes, of_second: ArrayLike
) -> Floats:
    """One less the cosine of two flattened signatures, beyond what their snapshots explain."""
    sizes = [np.sqrt(np.vecdot(each, each).real) + 1e-9 for each in (first, second)]
    cosine = np.vecdot(first, second).real / (sizes[0] * sizes[1])
    channels = np.sqrt(first.shape[-1])
    return (
        1 - cosine - scatter(sizes[0], of_first, channels) - scatter(sizes[1], of_second, channels)
    )


def scatter(size: ArrayLike, snapshots: ArrayLike, channels: float) -> Floats:
    """Three times the mean by which noise lowers the cosine of a signature whose norm is `size`."""
    size = np.asarray(size)
    return 3 * ((channels - 1) / size + channels**2 / (2 * size**2)) / np.asarray(snapshots)

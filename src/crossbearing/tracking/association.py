"""Which source belongs to which track, and when a track begins and ends."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from crossbearing.tracking import filters
from crossbearing.tracking.filters import Floats, wrapped

Records = NDArray[np.void]

TRACK = np.dtype(
    [
        ("number", np.int64),
        ("hits", float),
        ("misses", float),  # looks in its band since it was last seen
        ("corrected", float),  # the time of its filters' state
        ("step", float),  # their unit of time, or 0 until the second look
        ("variance", float),  # of its last source, like the next four
        ("elevation", float),
        ("elevation_variance", float),
        ("frequency", float),
        ("bandwidth", float),
    ]
)
ANGLE, VARIANCE, ELEVATION, ELEVATION_VARIANCE = range(4)
"""The columns of a look's sources."""

_BIRTH = 0.01 / 360  # the density of new sources: one in a hundred looks, anywhere
_CLIMB_DEG = 5.0  # how far an elevation may move from one sighting to the next
_MERGING_DEG = 15.0  # sources further apart than this are not taken for one by a usable array
_ESTABLISHED = 4  # sightings, before a track can be said to hide behind another


@njit(cache=True)
def _presence(track: np.void) -> float:
    """The chance that a track is seen now. Pauses have a heavy tail, and young tracks are frail."""
    return (track["hits"] / (track["hits"] + 3)) ** 2 / (1 + track["misses"]) ** 1.5


@njit(cache=True)
def _steps(track: np.void, time: float) -> float:
    return max(time - track["corrected"], 0.0) / track["step"] if track["step"] else 0.0


@njit(cache=True)
def _in_band(track: np.void, frequency: float, bandwidth: float) -> bool:
    """Whether each band holds the other's centre, if the narrower one is doubled."""
    narrower, wider = min(bandwidth, track["bandwidth"]), max(bandwidth, track["bandwidth"])
    return abs(frequency - track["frequency"]) <= min(narrower, wider / 2)


@njit(cache=True)
def gains(
    tracks: Records,
    banks: Records,
    sources: Floats,
    time: float,
    frequency: float,
    bandwidth: float,
) -> Floats:
    """``(tracks, sources)``: the log odds that a source is a track's and not new, or else zero."""
    odds = np.zeros((len(tracks), len(sources)))
    for t in range(len(tracks)):
        track = tracks[t]
        if not _in_band(track, frequency, bandwidth):
            continue
        track["step"] = track["step"] or max(time - track["corrected"], 0.0)
        for s in range(len(sources)):
            source = sources[s]
            fit = filters.likelihood(banks[t], _steps(track, time), source[ANGLE], source[VARIANCE])
            spread = source[ELEVATION_VARIANCE] + track["elevation_variance"] + _CLIMB_DEG**2
            fit /= (1 + (source[ELEVATION] - track["elevation"]) ** 2 / (4 * spread)) ** 2.5
            odds[t, s] = math.log(max(fit * _presence(track) / _BIRTH, 1.0))
    return odds


@njit(cache=True)
def _merged(
    tracks: Records,
    banks: Records,
    owner: NDArray[np.int64],
    source: Floats,
    t: int,
    u: int,
    time: float,
) -> bool:
    """Whether one source is likelier the blend of two tracks than the first of them alone."""
    first = filters.summary(banks[t], _steps(tracks[t], time), 0.0)[0]
    second = filters.summary(banks[u], _steps(tracks[u], time), 0.0)[0]
    apart = abs(wrapped(second - first))
    if apart > _MERGING_DEG:
        return False
    # A blend lies anywhere between the two, by their powers.
    outside = max(abs(wrapped(source[ANGLE] - first - wrapped(second - first) / 2)) - apart / 2, 0)
    width = apart + math.sqrt(math.tau * source[VARIANCE])
    blend = math.exp(-(outside**2) / (2 * source[VARIANCE])) / width
    alone = filters.likelihood(banks[t], _steps(tracks[t], time), source[ANGLE], source[VARIANCE])
    return blend * _presence(tracks[u]) > alone * 0.2


@njit(cache=True)
def advance(
    tracks: Records,
    banks: Records,
    count: int,
    sources: Floats,
    owner: NDArray[np.int64],
    look: tuple[float, float, float],
    next_number: int,
    found: Floats,
) -> tuple[int, int]:
    """Give each source to its `owner`, or to a new track if that is -1, and end the lost tracks.

    Fills `found` with each source's number, angle, standard error and rate. Returns how many
    tracks there are, and the next free number.
    """
    time, frequency, bandwidth = look
    seen, blended = np.zeros(len(tracks), np.bool_), np.zeros(len(sources), np.bool_)
    for t in owner:
        if t >= 0:
            seen[t] = True
    # Two sources that cross are one for a while. Both tracks coast through that on their own rates.
    for s in range(len(sources)):
        for t in range(count):
            for u in range(count):
                if (
                    not seen[u]
                    and not blended[s]
                    and t != u
                    and (t == owner[s] or (owner[s] < 0 and not seen[t]))
                    and min(tracks[t]["hits"], tracks[u]["hits"]) >= _ESTABLISHED
                    and _in_band(tracks[t], frequency, bandwidth)
                    and _in_band(tracks[u], frequency, bandwidth)
                    and _merged(tracks, banks, owner, sources[s], t, u, time)
                ):
                    blended[s], owner[s], seen[t], seen[u] = True, t, True, True
                    tracks[u]["misses"] += 0.1
    for s in range(len(sources)):
        source, t = sources[s], owner[s]
        if t < 0:
            t, count = count, count + 1
            tracks[t]["number"], tracks[t]["hits"], tracks[t]["step"] = next_number, 0, 0
            next_number += 1
            filters.start(banks[t], source[ANGLE], source[VARIANCE])
        elif not blended[s]:
            filters.correct(banks[t], _steps(tracks[t], time), source[ANGLE], source[VARIANCE])
        track, seen[t] = tracks[t], True
        if not blended[s]:
            track["corrected"] = max(time, track["corrected"]) if track["hits"] else time
            track["hits"], track["misses"] = track["hits"] + 1, 0
            track["variance"], track["elevation"] = source[VARIANCE], source[ELEVATION]
            track["elevation_variance"] = source[ELEVATION_VARIANCE]
            track["frequency"], track["bandwidth"] = frequency, bandwidth
        angle, rate, variance = filters.summary(banks[t], _steps(track, time), source[VARIANCE])
        found[s, 0], found[s, 1], found[s, 2] = track["number"], wrapped(angle), math.sqrt(variance)
        found[s, 3] = rate / track["step"] if track["step"] else 0.0
    return _prune(tracks, banks, count, seen, look), next_number


@njit(cache=True)
def _prune(
    tracks: Records,
    banks: Records,
    count: int,
    seen: NDArray[np.bool_],
    look: tuple[float, float, float],
) -> int:
    """A track ends when not even a source at its best place would be its own rather than new."""
    time, frequency, bandwidth = look
    kept = 0
    for t in range(count):
        track = tracks[t]
        if not seen[t] and _in_band(track, frequency, bandwidth):
            track["misses"] += 1
            if (
                filters.peak(banks[t], _steps(track, time), track["variance"]) * _presence(track)
                < _BIRTH
            ):
                continue
        if kept < t:
            tracks[kept] = tracks[t]
            for m in range(filters.MODELS):
                banks[kept, m] = banks[t, m]
        kept += 1
    return kept

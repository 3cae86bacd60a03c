"""Which source belongs to which track, and when a track begins and ends."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from crossbearing.tracking import filters
from crossbearing.tracking.filters import Error, Floats, wrapped

Records = NDArray[np.void]
Look = tuple[float, float, float]
"""A block's time, frequency and bandwidth."""

TRACK = np.dtype(
    [
        ("number", np.int64),
        ("hits", float),
        ("misses", float),  # looks in its band since it was last seen
        ("corrected", float),  # the time of its filters' state
        ("step", float),  # their unit of time, or 0 until the second look
        ("variance", float),  # that its sources usually have
        ("elevation", float),  # of its last source, like the next three
        ("elevation_variance", float),
        ("frequency", float),
        ("bandwidth", float),
        ("steps", float),  # from its filters' state to the present look, like the next three
        ("expected", float),
        ("in_band", bool),
        ("crowded", bool),
        ("disturbed", bool),  # whether a neighbour had widened its last source's error bar
    ],
    align=True,
)
ANGLE, VARIANCE, ELEVATION, ELEVATION_VARIANCE = range(4)
"""The columns of a look's sources."""

_BIRTH = 0.01 / 360  # the density of new sources: one in a hundred looks, anywhere
_CLIMB_DEG = 5.0  # how far an elevation may move from one sighting to the next
_ESTABLISHED = 4  # sightings, before a track counts as another's neighbour
# Within this angle, two sources may disturb each other's estimates on a small array. The variance
# that this adds is a bias that lasts about so many blocks, which are then worth one.
_NEIGHBOUR_DEG, _BIAS_BLOCKS = 60.0, 100.0
_DISTURBED = 1.3  # times the usual variance; an estimate of it scatters by less
_MERGING_DEG = 25.0  # sources further apart are not taken for one by a usable array
_PULL = 0.5  # of the way to their blend, in each block until two tracks have crossed
_SILENCE = 0.2  # the odds that a track's neighbour has fallen silent, against its being hidden
_MEMORY = 0.25, 0.01  # how fast the usual variance follows a source's: alone, and in a crowd


@njit(cache=True)
def _presence(track: np.void) -> float:
    """The chance that a track is seen now. Pauses have a heavy tail, and young tracks are frail."""
    return (track["hits"] / (track["hits"] + 3)) ** 2 / (1 + track["misses"]) ** 1.5


@njit(cache=True)
def _error(track: np.void, variance: float) -> Error:
    usual = min(variance, track["variance"]) if track["crowded"] else variance
    return usual, _BIAS_BLOCKS * max(variance - _DISTURBED * usual, 0.0)


@njit(cache=True)
def _neighbours(first: np.void, second: np.void, within_deg: float) -> bool:
    return (
        first["number"] != second["number"]
        and first["in_band"]
        and second["in_band"]
        and min(first["hits"], second["hits"]) >= _ESTABLISHED
        and abs(wrapped(first["expected"] - second["expected"])) < within_deg
    )


@njit(cache=True)
def gains(tracks: Records, banks: Records, sources: Floats, look: Look) -> Floats:
    """Bring the tracks up to the look, and give the log odds that a source is a track's, not new.

    The odds are ``(tracks, sources)``, and zero where they would be less.
    """
    time, frequency, bandwidth = look
    for t in range(len(tracks)):
        track = tracks[t]
        narrower, wider = min(bandwidth, track["bandwidth"]), max(bandwidth, track["bandwidth"])
        track["in_band"] = abs(frequency - track["frequency"]) <= min(narrower, wider / 2)
        if track["in_band"]:
            elapsed = max(time - track["corrected"], 0.0)
            track["step"] = track["step"] or elapsed
            track["steps"] = elapsed / track["step"] if elapsed else 0.0
            track["expected"] = filters.summary(banks[t], track["steps"], 0.0)[0]
    odds = np.zeros((len(tracks), len(sources)))
    for t in range(len(tracks)):
        track = tracks[t]
        if not track["in_band"]:
            continue
        track["crowded"] = False
        for other in tracks:
            track["crowded"] |= _neighbours(track, other, _NEIGHBOUR_DEG) and other["misses"] < 3
        for s in range(len(sources)):
            source = sources[s]
            error = _error(track, source[VARIANCE])
            error = error[0], error[1] / _BIAS_BLOCKS
            fit = filters.likelihood(banks[t], track["steps"], source[ANGLE], error)
            spread = source[ELEVATION_VARIANCE] + track["elevation_variance"] + _CLIMB_DEG**2
            fit /= (1 + (source[ELEVATION] - track["elevation"]) ** 2 / (4 * spread)) ** 2.5
            odds[t, s] = math.log(max(fit * _presence(track) / _BIRTH, 1.0))
    return odds


@njit(cache=True)
def _blends(first: np.void, bank: Records, second: np.void, source: Floats) -> bool:
    """Whether one source is likelier the blend of two tracks than the first of them alone."""
    if not _neighbours(first, second, _MERGING_DEG):
        return False
    # A blend lies anywhere between the two, by their powers.
    half = wrapped(second["expected"] - first["expected"]) / 2
    outside = max(abs(wrapped(source[ANGLE] - first["expected"] - half)) - abs(half), 0)
    variance = source[VARIANCE] + filters.summary(bank, first["steps"], 0.0)[2]
    blend = math.exp(-(outside**2) / (2 * variance)) / (
        2 * abs(half) + math.sqrt(math.tau * variance)
    )
    alone = filters.likelihood(bank, first["steps"], source[ANGLE], (source[VARIANCE], 0.0))
    return blend * _presence(second) > alone * _SILENCE


@njit(cache=True)
def advance(
    tracks: Records,
    banks: Records,
    count: int,
    sources: Floats,
    owner: NDArray[np.int64],
    look: Look,
    next_number: int,
    found: Floats,
) -> tuple[int, int]:
    """Give each source to its `owner`, or to a new track if that is -1, and end the lost tracks.

    Fills `found` with each source's number, angle, standard error and rate. Returns how many
    tracks there are, and the next free number.
    """
    seen, blended = np.zeros(len(tracks), np.bool_), np.zeros(len(sources), np.bool_)
    for t in owner:
        if t >= 0:
            seen[t] = True
    # Two sources that cross are one for a while. Both tracks coast through that on their own rates.
    for s in range(len(sources)):
        for t in range(count):
            if not (t == owner[s] or (owner[s] < 0 and tracks[t]["in_band"] and not seen[t])):
                continue
            for u in range(count):
                if not (seen[u] or blended[s]) and _blends(
                    tracks[t], banks[t], tracks[u], sources[s]
                ):
                    blended[s], owner[s], seen[t], seen[u] = True, t, True, True
                    tracks[u]["misses"] += 1 / _BIAS_BLOCKS
                    _draw_together(tracks, banks, t, u, sources[s, ANGLE])
    for s in range(len(sources)):
        source, t = sources[s], owner[s]
        if t < 0:
            t, count = count, count + 1
            _begin(tracks[t], banks[t], source, look, next_number)
            next_number += 1
        elif not blended[s]:
            _correct(tracks[t], banks[t], source, look)
        track, seen[t] = tracks[t], True
        usual, further = _error(track, source[VARIANCE])
        angle, rate, variance = filters.summary(banks[t], track["steps"], usual)
        if further or blended[s]:  # the filters have not taken the source in, but its record may
            miss = wrapped(source[ANGLE] - angle)
            # A track that coasts may have turned, and a large miss is likelier that than noise.
            own = variance + (0 if blended[s] else miss**2 / 3)
            angle += miss * own / (own + further / _BIAS_BLOCKS + usual * filters.LEAST_SHARED)
        found[s, 0], found[s, 1], found[s, 2] = track["number"], wrapped(angle), math.sqrt(variance)
        found[s, 3] = rate / track["step"] if track["step"] else 0.0
    return _prune(tracks, banks, count, seen), next_number


@njit(cache=True)
def _draw_together(tracks: Records, banks: Records, t: int, u: int, angle: float) -> None:
    """Estimates of two sources that close in repel each other, which leaves their tracks behind."""
    if not (tracks[t]["disturbed"] and tracks[u]["disturbed"]):
        return
    rates = [filters.summary(banks[at], 0.0, 0.0)[1] / tracks[at]["step"] for at in (t, u)]
    apart = wrapped(tracks[u]["expected"] - tracks[t]["expected"])
    if (rates[0] - rates[1]) * tracks[t]["step"] * _BIAS_BLOCKS * apart > apart**2:
        for at in (t, u):
            for m in range(filters.MODELS):
                banks[at, m]["angle"] += _PULL * wrapped(angle - tracks[at]["expected"])


@njit(cache=True)
def _begin(track: np.void, bank: Records, source: Floats, look: Look, number: int) -> None:
    filters.start(bank, source[ANGLE], source[VARIANCE])
    track["number"], track["hits"], track["step"], track["crowded"] = number, 0, 0, False
    track["corrected"], track["variance"], track["disturbed"] = look[0], source[VARIANCE], False
    _note(track, source, look)


@njit(cache=True)
def _correct(track: np.void, bank: Records, source: Floats, look: Look) -> None:
    filters.correct(bank, track["steps"], source[ANGLE], _error(track, source[VARIANCE]))
    track["corrected"] = max(look[0], track["corrected"])
    growth = source[VARIANCE] / track["variance"]
    track["disturbed"] = track["crowded"] and growth > _DISTURBED
    track["variance"] *= growth ** (_MEMORY[1] if track["crowded"] and growth > 1 else _MEMORY[0])
    _note(track, source, look)


@njit(cache=True)
def _note(track: np.void, source: Floats, look: Look) -> None:
    track["hits"], track["misses"], track["steps"] = track["hits"] + 1, 0, 0
    track["elevation"], track["elevation_variance"] = source[ELEVATION], source[ELEVATION_VARIANCE]
    track["frequency"], track["bandwidth"] = look[1], look[2]


@njit(cache=True)
def _prune(tracks: Records, banks: Records, count: int, seen: NDArray[np.bool_]) -> int:
    """A track ends when not even a source at its best place would be its own rather than new."""
    kept = 0
    for t in range(count):
        track = tracks[t]
        if track["in_band"] and not seen[t]:
            track["misses"] += 1
            if (
                filters.peak(banks[t], track["steps"], track["variance"]) * _presence(track)
                < _BIRTH
            ):
                continue
        if kept < t:
            tracks[kept] = tracks[t]
            for m in range(filters.MODELS):
                banks[kept, m] = banks[t, m]
        kept += 1
    return kept

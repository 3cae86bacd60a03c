"""The emitters of one channel, taken in turn, and how far to trust each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crossbearing.locating.bearings import FEW_SITES, NEAREST, Bearings, Floats, numbered
from crossbearing.locating.fitting import RADIUS, Knowledge, Solution, solve
from crossbearing.locating.search import best_crossing

MEANING = {
    "ok": "the bearings cross, and agree as well as their errors say",
    "weak": "the position rests on little: few of the places see it, its bearings were "
    "doubtful, or they cross at so small an angle that the ellipse is only a rough guide",
    "poor-fit": "the bearings miss one another by far more than their errors; "
    "check each station's heading and position",
    "ambiguous": "another position explains the same bearings about as well",
    "no-crossing": "the bearings come from one place, are parallel, part, or agree on no point",
}

_MOST_EMITTERS = 32  # in one channel
# The ellipse's half-length over the emitter's distance. At 1 the bearings may as well be parallel.
# Above a half, the true region is a wedge that reaches well past the ellipse's far end.
_ROUGH, _PARALLEL = 0.5, 1.0
_POOR = 5.0  # times the stated errors
_FALSE_EMITTER = 0.01
_TURNS, _TURN_WIDTHS, _LEAST_TURN = 360, 8, np.radians(20)
_FEW = 0.25  # of the sites; a reflector is seldom seen from more


class Found(NamedTuple):
    status: str
    solution: Solution | None
    rows: np.ndarray
    """The lines that point at it."""


def emitters(lines: Bearings, doubtful: np.ndarray, known: Knowledge) -> Iterator[Found]:
    """The best supported first. If there is none, one that has only a status."""
    left = np.arange(len(lines.angle))
    all_sites = len(np.unique(lines.site))
    found, in_doubt = 0, False
    for _ in range(_MOST_EMITTERS):
        rest = lines.take(left)
        start = best_crossing(rest, known.stated) if len(np.unique(rest.site)) > 1 else None
        if start is None:
            break
        width = float(np.median(rest.std)) * start.scale
        if found and all_sites > FEW_SITES and not _stands_out(rest, start.point, width):
            break
        solution = solve(rest, start, known)
        own = solution.belongs > 0.5
        sites = len(np.unique(rest.site[own]))
        if sites < 2 or not _is_emitter(rest, solution, own, sites, all_sites, first=not found):
            break
        distances = np.hypot(*(rest.origin[own] - solution.point).T)
        length = RADIUS * np.sqrt(np.linalg.eigvalsh(solution.covariance)[-1])
        roughness = length / np.quantile(distances, 0.75)
        if not roughness < _PARALLEL or np.quantile(distances, 0.25) < 3 * NEAREST:
            break
        # Of the crossings of two stations' lines, the choice of the first decides the others.
        in_doubt = start.rival or (in_doubt and sites == 2)
        few = sites == 2 < all_sites or (found and sites < _FEW * all_sites)
        if in_doubt:
            status = "ambiguous"
        elif known.stated and solution.excess > _POOR:
            status = "poor-fit"
        elif roughness > _ROUGH or few or doubtful[left[own]].mean() > 0.5:
            status = "weak"
        else:
            status = "ok"
        found += 1
        yield Found(status, solution, left[own])
        left = left[~np.isin(rest.source, rest.source[solution.belongs > 0.2])]
    if not found:
        yield Found("no-crossing", None, np.arange(0))


def _is_emitter(
    lines: Bearings, solution: Solution, own: np.ndarray, sites: int, all_sites: int, *, first: bool
) -> bool:
    """Whether more lines meet at the point than would by chance, or through a few sites' echoes."""
    most = own.sum() > len(np.unique(lines.source)) / 2
    width = float(np.median(lines.std)) * max(solution.excess, 1)
    if most and (first or 2 < sites <= all_sites <= FEW_SITES):
        return True
    if all_sites <= FEW_SITES:
        return solution.log_odds > _significant(width)
    return _stands_out(lines, solution.point, width)


def _significant(width: float) -> float:
    """The log odds that a point needs, among all the crossings that such lines can tell apart."""
    return float(np.log((np.pi / (2 * width)) ** 2 / _FALSE_EMITTER))


def _stands_out(lines: Bearings, point: Floats, width: float) -> bool:
    """Whether so many would hardly agree if each site's lines were turned, by Chernoff's bound.

    The turns are small ones, since echoes crowd around the direction of what they reflect.
    """
    site = numbered(lines.site)
    turn = np.rint(lines.misses(point)[0] * _TURNS / (2 * np.pi)).astype(int) % _TURNS
    counts = np.bincount(site * _TURNS + turn, minlength=(site.max() + 1) * _TURNS)
    angles = np.fft.fftfreq(_TURNS) * 2 * np.pi
    kernel = np.exp(-0.25 * (angles / max(width, np.pi / _TURNS)) ** 2)
    votes = np.fft.irfft(np.fft.rfft(counts.reshape(-1, _TURNS)) * np.fft.rfft(kernel))
    votes /= np.maximum(votes.max(axis=1, keepdims=True), 1)
    votes = votes[:, np.abs(angles) < max(_TURN_WIDTHS * width, _LEAST_TURN)]
    tilts = np.array([1, 2, 4, 8])[:, None, None]
    log_chance = np.log(np.exp(tilts * (votes - votes[:, :1])).mean(axis=2)).sum(axis=1).min()
    return bool(-log_chance > _significant(width))

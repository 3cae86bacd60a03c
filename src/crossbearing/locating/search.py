"""The point that most bearings agree on, found among the crossings of pairs of them."""

from typing import Any, NamedTuple

import numpy as np

from crossbearing.locating.bearings import Bearings, Floats, Integers

_MOST_LINES, _MOST_PAIRS, _REFINED = 1000, 600, 24
# Bearings from one site share their errors and their echoes, so each site has about one vote,
# however long a station stayed there.
_MOST_VOTES = 1.5
_WILD = 0.2  # the share of bearings that is taken to point anywhere, before it is measured
# Errors may have been understated. Each wider scale is less likely by the same odds.
_SCALES, _SCALE_NATS, _WIDEST = (1, 3, 9, 27), 2.0, np.radians(15)
_ALIAS_NATS = 1.0  # breaks a tie in favour of the directions that the estimator reported
_RIVAL_NATS = np.log(20)
_FAR = 1e4  # extents


class Crossing(NamedTuple):
    point: Floats
    scale: float
    """The factor on the stated errors at which the bearings agree best."""
    rival: bool
    """Whether another point explains the same measurements about as well."""


def best_crossing(lines: Bearings, stated: bool) -> Crossing | None:
    """None if no two lines from different sites meet. `stated` says that the errors were given."""
    rng = np.random.default_rng(0)
    counts = np.bincount(lines.site, ~lines.alias)[lines.site]
    if len(counts) > _MOST_LINES:  # as many from each site
        order = np.argsort(rng.random(len(counts)) * counts)
        lines = lines.take(order[:_MOST_LINES])
    points = _crossings(lines, rng)
    if not len(points):
        return None

    widest = _WIDEST / np.median(lines.std)
    scales = [float(scale) for scale in _SCALES if scale == 1 or scale <= widest]
    scales = scales if stated else [1 / 3, *scales]
    penalties = _SCALE_NATS * np.log(scales) / np.log(3) * stated
    misses: Any = lines.misses(points)[0].astype(np.float32)
    scores = np.array([_score(lines, _odds(lines, misses, scale)) for scale in scales])
    scores -= penalties[:, None]
    best = _distinct(lines, misses, scores, scales)
    points, chosen = points[best], scores.argmax(axis=0)[best]
    scale = np.array(scales)[chosen, None]
    for _ in range(8):
        misses, slopes = lines.misses(points)
        odds = _odds(lines, misses, scale)
        weights = odds / (1 + odds) / (scale * lines.std) ** 2
        weights /= np.bincount(lines.site)[lines.site]
        weighted = (slopes * weights[..., None]).mT
        step = np.linalg.pinv(weighted @ slopes) @ (weighted @ misses[..., None])
        points = points + bounded(step[..., 0], points, lines)
    odds = _odds(lines, lines.misses(points)[0], scale)
    scores = _score(lines, odds) - penalties[chosen]
    scores -= _ALIAS_NATS * (odds > 1) @ lines.alias / np.maximum((odds > 1).sum(axis=1), 1)
    first = int(scores.argmax())
    rivals = (odds[at] > 1 for at in np.flatnonzero(scores > scores[first] - _RIVAL_NATS))
    rival = any(_is_rival(lines, odds[first] > 1, other) for other in rivals)
    return Crossing(points[first], float(scale[first, 0]), rival)


def bounded(step: Floats, point: Floats, lines: Bearings) -> Floats:
    """A step of at most half the distance to the origins, past which angles are not linear."""
    reach = np.median(np.linalg.norm(point[..., None, :] - lines.origin[:_MOST_LINES], axis=-1), -1)
    length = np.linalg.norm(step, axis=-1) + 1e-300
    return step * np.minimum(np.minimum(reach, _FAR) / 2 / length, 1)[..., None]


def _crossings(lines: Bearings, rng: np.random.Generator) -> Floats:
    first, second = np.triu_indices(len(lines.angle), 1)
    if len(first) > 20 * _MOST_PAIRS:
        first, second = rng.integers(len(lines.angle), size=(2, 20 * _MOST_PAIRS))
    apart = lines.origin[second] - lines.origin[first]
    cos, sin = np.cos(lines.angle), np.sin(lines.angle)
    turn = cos[first] * sin[second] - sin[first] * cos[second]
    with np.errstate(all="ignore"):
        along = [(apart[:, 0] * sin[i] - apart[:, 1] * cos[i]) / turn for i in (second, first)]
    ahead = (along[0] > 0) & (along[1] > 0) & (along[0] < _FAR)
    met = rng.permutation(np.flatnonzero(ahead & (lines.site[first] != lines.site[second])))
    met = met[:_MOST_PAIRS]
    return lines.origin[first[met]] + along[0][met, None] * np.column_stack([cos, sin])[first[met]]


def _odds(lines: Bearings, misses: Floats, scale: float | Floats) -> Floats:
    """That each line points at the point, and not anywhere."""
    std = (scale * lines.std).astype(misses.dtype)
    prior = (1 - _WILD) / _WILD * np.sqrt(2 * np.pi)
    return (prior / std).astype(misses.dtype) * np.exp(-0.5 * np.minimum((misses / std) ** 2, 100))


def _score(lines: Bearings, odds: Floats) -> Floats:
    """The log-likelihood over that of wild bearings alone, with each site's votes limited."""
    member = (lines.site[:, None] == np.unique(lines.site)).astype(odds.dtype)
    agreeing = (odds / (1 + odds)) @ member
    return np.sum(
        np.log1p(odds) @ member / np.maximum(agreeing / _MOST_VOTES, 1) * _share(agreeing, member),
        axis=-1,
    )


def _share(agreeing: Floats, member: Floats) -> Floats:
    """A site at which few of many lines agree shows little: some would wherever the point was."""
    return np.sqrt(np.minimum(2 * agreeing / member.sum(axis=0), 1))


def _distinct(lines: Bearings, misses: Floats, scores: Floats, scales: list[float]) -> Integers:
    """The best points, passing over those that hardly differ from a better one."""
    order = np.argsort(-scores.max(axis=0))
    probes = misses[:, :: max(len(lines.std) // 50, 1)]
    near = 2 * np.median(lines.std) * np.array(scales)[scores.argmax(axis=0)]
    kept: list[int] = []
    while len(order) and len(kept) < _REFINED:
        kept.append(order[0])
        order = order[np.abs(probes[order] - probes[order[0]]).mean(axis=1) > near[order[0]] / 2]
    return np.array(kept)


def _is_rival(lines: Bearings, best: np.ndarray, other: np.ndarray) -> bool:
    """Whether another point takes half of the best one's measurements, and yet has other lines.

    A point that needs none of those measurements is a second emitter, and no rival.
    """
    weights = 1 / np.maximum(np.bincount(lines.site, other)[lines.site], 1)
    total = weights[other].sum()
    shared = weights[other & np.isin(lines.source, lines.source[best])].sum()
    return bool(shared > 0.45 * total and weights[other & ~best].sum() > 0.45 * total)

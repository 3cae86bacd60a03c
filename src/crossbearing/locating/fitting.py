"""One emitter's position and its covariance, with the stations' errors as nuisance parameters.

A line misses the emitter by its station's shared errors and by an error of its own.
Expectation-maximisation learns the scatter of the latter and the share of wild lines, and each of
its steps solves the linearised problem for every size of the shared errors.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from crossbearing.locating import own_errors, shared_errors
from crossbearing.locating.bearings import Bearings, Floats, numbered
from crossbearing.locating.search import Crossing, bounded

CONFIDENCE = 0.95
RADIUS = float(np.sqrt(-2 * np.log(1 - CONFIDENCE)))
"""Of the ellipse, in standard errors."""

_WILD = 0.1  # the share of wild bearings, before it is measured
_WILD_WORTH, _SCATTER_WORTH, _POOLED_WORTH = 10, 2, 10  # each prior's weight, in bearings
_PRUNED_AFTER, _NEGLIGIBLE = 4, 1e-7  # from that round on, sizes this unlikely are passed over
_LEAST_SCATTER = 0.02  # of a stated error; bearings that repeat exactly were rounded
_MOST_ROUNDS, _SETTLED = 25, 0.03  # a step under this many standard errors ends the rounds
_VAGUE = 1e-12  # the precision of the position's prior, which only keeps the equations regular


class Knowledge(NamedTuple):
    """What the caller has said of the errors."""

    stated: bool
    """Whether the standard errors were given, and are not stand-ins."""
    of_array: bool
    """Whether the angles on the array are known."""
    shared_std: float | None
    """In radians."""


class Solution(NamedTuple):
    point: Floats
    covariance: Floats
    belongs: Floats
    """The probability that each line points at the emitter."""
    log_odds: float
    """Of the lines, against their all being wild."""
    excess: float
    """The errors that the lines show, over those that were stated."""


class _Step(NamedTuple):
    move: Floats
    covariance: Floats
    shared: Floats
    """Each line's shared error."""
    parameters: float
    """How many the fit has in effect used up."""
    size: float
    """The likeliest size of the largest shared error."""
    standardised: Floats
    """Each term's root mean square, over its standard deviation."""
    chance: Floats
    """Of each point of the grid."""


def solve(lines: Bearings, start: Crossing, known: Knowledge) -> Solution:
    station, point = numbered(lines.station), start.point
    misses, slopes = lines.misses(point)
    # The array's error depends on the true angle. The measured one holds the error itself.
    design = shared_errors.design_of(lines._replace(on_array=lines.on_array - misses))
    wild, scatter, scale = _WILD, start.scale, np.full(len(misses), start.scale)
    own, freedom, tails = misses, 0.0, np.ones(len(design.kind))
    as_stated = design.alone & known.stated  # a lone bearing shows nothing of its error's shape
    likely: Any = slice(None)
    for round_ in range(_MOST_ROUNDS):
        std = lines.std * scale
        found = own_errors.weights(own, std, wild, as_stated)
        weights = np.where(as_stated, 1, own_errors.efficiency(found, own / std))
        weights *= found.precision / std**2
        grid, prior = _grid(design, lines, known, scatter if round_ else None, freedom)
        step = _step(design, slopes, misses, weights, grid[likely] * tails, prior[likely])
        if round_ == _PRUNED_AFTER:
            likely = np.flatnonzero(step.chance > _NEGLIGIBLE)
        move = bounded(step.move, point, lines)
        point = point + move
        misses, slopes = lines.misses(point)
        own = misses - step.shared
        # Sites' errors come from reflections too, and have the same tails.
        of_sites = design.kind == shared_errors.SITE
        sites = own_errors.weights((step.standardised * tails)[of_sites], 1.0, 0.0)
        tails[of_sites] = sites.precision**-0.5

        tame = found.belongs.sum()
        wild = (len(own) - tame + _WILD_WORTH * _WILD) / (len(own) + _WILD_WORTH)
        squares = np.bincount(station, found.precision * (own / lines.std) ** 2)
        freedom, before = max(tame - step.parameters, 0), scatter
        scatter = float(np.sqrt((squares.sum() + _SCATTER_WORTH) / (freedom + _SCATTER_WORTH)))
        freedoms = np.bincount(station, found.belongs) * freedom / (tame + 1e-9)
        scale = np.sqrt((squares + _POOLED_WORTH * scatter**2) / (freedoms + _POOLED_WORTH))
        scale = np.maximum(scale, _LEAST_SCATTER)[station]
        scale[as_stated] = max(scatter, 1)
        still = move @ np.linalg.pinv(step.covariance) @ move < _SETTLED**2
        if round_ > 1 and still and abs(scatter / before - 1) < _SETTLED:
            break

    covariance = step.covariance
    if not known.stated:  # the errors' size came from the lines, so the ellipse is Student's
        freedom += _SCATTER_WORTH
        covariance = covariance * freedom * np.expm1(RADIUS**2 / freedom) / RADIUS**2
    log_odds = float(np.log(found.density).sum())
    return Solution(point, covariance, found.belongs, log_odds, max(scatter, step.size))


def _grid(
    design: shared_errors.Design,
    lines: Bearings,
    known: Knowledge,
    scatter: float | None,
    freedom: float,
) -> tuple[Floats, Floats]:
    """What a stated variance has beyond the lines' scatter, if that is beyond chance, is shared."""
    if known.shared_std is not None:
        expected: float | None = known.shared_std / float(np.median(lines.std))
    elif scatter is None:
        expected = 1.0
    else:
        room = 1 - scatter**2
        shown = room > 3 * np.sqrt(2 / (freedom + 1)) * scatter**2 + 0.03
        expected = np.sqrt(room) if shown and known.stated else None
    exact = known.shared_std is not None
    grid, prior = shared_errors.sizes(design, expected, of_array=known.of_array, exact=exact)
    if expected is None and scatter is not None:
        grid = grid * (max(scatter, 1) if known.stated else max(scatter, 2))
    return grid, prior


def _step(
    design: shared_errors.Design,
    slopes: Floats,
    misses: Floats,
    weights: Floats,
    grid: Floats,
    log_prior: Floats,
) -> _Step:
    """The posterior of the linearised problem, summed over the grid of the shared errors' sizes."""
    terms = design.matrix
    weighted = slopes * weights[:, None]
    across = terms.T @ weighted
    among = (terms.T @ (sparse.diags_array(weights) @ terms)).toarray()
    normal = np.block([[slopes.T @ weighted, across.T], [across, among]])
    pull = np.concatenate([weighted.T @ misses, terms.T @ (weights * misses)])
    ridge = np.r_[[_VAGUE * normal[:2, :2].trace() + 1e-300] * 2, np.ones(len(among))]

    evidence, means, covariances = [], [], []
    units = np.column_stack([np.ones((len(grid), 2)), grid])
    for unit in np.array_split(units, -(-units.size * len(pull) // 2**21)):
        precision = normal * unit[:, :, None] * unit[:, None, :] + np.diag(ridge)
        sides = np.zeros((*unit.shape, 3))
        sides[:, [0, 1], [0, 1]], sides[..., 2] = 1, pull * unit
        solved = np.linalg.solve(precision, sides)
        means.append(solved[..., 2] * unit)
        covariances.append(solved[:, :2, :2])
        evidence.append((means[-1] @ pull - np.linalg.slogdet(precision)[1]) / 2)
    chance = np.concatenate(evidence) + log_prior
    chance = np.exp(chance - chance.max())
    chance /= chance.sum()
    mean = chance @ np.concatenate(means)
    apart = np.concatenate(means)[:, :2] - mean[:2]
    spreads = np.concatenate(covariances) + apart[:, :, None] * apart[:, None, :]

    unit = units[chance.argmax()]
    inverse = np.linalg.inv(normal * np.outer(unit, unit) + np.diag(ridge))
    parameters = len(ridge) - inverse.diagonal() @ ridge
    size = float(np.max(unit[2:][design.kind != shared_errors.SITE], initial=0))
    standardised = np.sqrt((inverse @ (pull * unit)) ** 2 + inverse.diagonal())[2:]
    covariance = _covering(spreads, chance)
    return _Step(mean[:2], covariance, terms @ mean[2:], parameters, size, standardised, chance)


def _covering(covariances: Floats, chance: Floats) -> Floats:
    """The covariance whose Gaussian ellipse holds as much of this mixture as it should."""
    shape = np.tensordot(chance / np.einsum("gii->g", covariances), covariances, 1)
    variances = np.einsum("ij,gji->g", np.linalg.pinv(shape), covariances) / 2

    def outside(log_scale: float) -> float:
        return chance @ np.exp(-(RADIUS**2) / 2 * np.exp(log_scale) / variances) - 1 + CONFIDENCE

    return shape * np.exp(brentq(outside, np.log(variances.min()) - 1, np.log(variances.max()) + 1))

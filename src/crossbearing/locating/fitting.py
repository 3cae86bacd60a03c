"""One emitter's position and its covariance, with the stations' errors as nuisance parameters.

A line misses the emitter by its station's shared errors and by an error of its own. That is
Gaussian, or comes from a wider Gaussian, or is wild and points anywhere. Expectation-maximisation
learns the shares of the three and the first's width, and each of its steps solves the linearised
problem for every size of the shared errors.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from crossbearing.locating import shared_errors
from crossbearing.locating.bearings import Bearings, Floats, numbered
from crossbearing.locating.search import Crossing, bounded

CONFIDENCE = 0.95
RADIUS = float(np.sqrt(-2 * np.log(1 - CONFIDENCE)))
"""Of the ellipse, in standard errors."""

_WIDER = 4.0  # the second Gaussian, against the first
_SHARES = np.array([0.85, 0.05, 0.1])  # of the three kinds of error, before they are measured
_SHARES_WORTH, _SCATTER_WORTH, _POOLED_WORTH = 10, 2, 10  # each prior's weight, in bearings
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


def solve(lines: Bearings, start: Crossing, known: Knowledge) -> Solution:
    station, point = numbered(lines.station), start.point
    misses, slopes = lines.misses(point)
    # The array's error depends on the true angle. The measured one holds the error itself.
    design = shared_errors.design_of(lines._replace(on_array=lines.on_array - misses))
    shares, scatter, scale = _SHARES, start.scale, np.full(len(misses), start.scale)
    own, freedom = misses, 0.0
    for round_ in range(_MOST_ROUNDS):
        std = lines.std * scale
        kinds, log_odds = _kinds(own, std, shares)
        precision = kinds[0] + kinds[1] / _WIDER**2
        # Doubt about a line's kind costs information (Louis, 1982).
        doubt = (kinds[0] + kinds[1] / _WIDER**4 - precision**2) * (own / std) ** 2
        kept = float(np.clip(1 - doubt.sum() / (precision.sum() + _SHARES_WORTH), 0.3, 1))
        grid = _grid(design, lines, known, scatter if round_ else None, freedom)
        step = _step(design, slopes, misses, kept * precision / std**2, *grid)
        move = bounded(step.move, point, lines)
        point = point + move
        misses, slopes = lines.misses(point)
        own = misses - step.shared

        counts = kinds.sum(axis=1)
        shares = (counts + _SHARES_WORTH * _SHARES) / (len(own) + _SHARES_WORTH)
        squares = np.bincount(station, precision * (own / lines.std) ** 2)
        freedom = max(counts[:2].sum() - step.parameters, 0)
        before = scatter
        scatter = float(np.sqrt((squares.sum() + _SCATTER_WORTH) / (freedom + _SCATTER_WORTH)))
        freedoms = np.bincount(station, 1 - kinds[2]) * freedom / (counts[:2].sum() + 1e-9)
        scale = np.sqrt((squares + _POOLED_WORTH * scatter**2) / (freedoms + _POOLED_WORTH))
        scale = np.maximum(scale, _LEAST_SCATTER)[station]
        if known.stated:
            scale[design.alone] = max(scatter, 1)
        still = move @ np.linalg.pinv(step.covariance) @ move < _SETTLED**2
        if round_ > 1 and still and abs(scatter / before - 1) < _SETTLED:
            break

    covariance = step.covariance
    if not known.stated:  # the errors' size came from the lines, so the ellipse is Student's
        freedom += _SCATTER_WORTH
        covariance = covariance * freedom * np.expm1(RADIUS**2 / freedom) / RADIUS**2
    return Solution(point, covariance, 1 - kinds[2], log_odds, max(scatter, step.size))


def _kinds(own: Floats, std: Floats, shares: Floats) -> tuple[Floats, float]:
    """``(3, lines)``: the probability of each kind of error."""
    densities = np.ones((3, len(own)))
    for kind, width in enumerate((std, _WIDER * std)):
        densities[kind] = np.sqrt(2 * np.pi) / width * np.exp(-0.5 * (own / width) ** 2)
    densities *= shares[:, None]
    total = densities.sum(axis=0)
    return densities / total, float(np.log(total).sum())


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
    size = float(np.max(unit[2:], initial=0))
    return _Step(mean[:2], _covering(spreads, chance), terms @ mean[2:], parameters, size)


def _covering(covariances: Floats, chance: Floats) -> Floats:
    """The covariance whose Gaussian ellipse holds as much of this mixture as it should."""
    shape = np.tensordot(chance / np.einsum("gii->g", covariances), covariances, 1)
    variances = np.einsum("ij,gji->g", np.linalg.pinv(shape), covariances) / 2

    def outside(log_scale: float) -> float:
        return chance @ np.exp(-(RADIUS**2) / 2 * np.exp(log_scale) / variances) - 1 + CONFIDENCE

    return shape * np.exp(brentq(outside, np.log(variances.min()) - 1, np.log(variances.max()) + 1))

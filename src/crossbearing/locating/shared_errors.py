"""The errors that bearings share, which no number of them averages away.

A station's heading is off by a constant. Its array's error is a smooth function of the angle on
the array: errors of phase give the first harmonic, and coupling the higher ones. A station that
moves also has an error at each site, from the ground and buildings there. All are Gaussian, and
their sizes are summed over a grid. Sizes are in units of the station's stated standard error.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crossbearing.locating.bearings import Bearings, Floats, Integers, numbered

CONSTANT, FIRST_HARMONIC, HIGHER_HARMONIC, SITE = range(4)
_HARMONICS = 3
_MOST_MOVING = 16  # stations; any more have only their constants

_RATIOS = 2.0 ** np.array([-3, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5])  # to the expected size
# If the bearings' scatter uses up all of their stated error, half as much variance is taken to be
# shared on top of it.
_UNSTATED = 0.5**0.5
# The spread of the size's logarithm, as Student's t with 3 degrees of freedom: narrow if the stated
# errors show the size, and otherwise a factor of about two.
_SPREAD_IF_SHOWN, _SPREAD_IF_NOT = 0.1, 0.5
# An estimator measures its array's error from about six residuals, the same ones in every block.
_SPREAD_OF_ARRAY = (2 * 6) ** -0.5
# How the variance divides among the constant, the first harmonic and the higher ones.
_SHAPES = np.array([[1, 0, 0], [0.1, 0.85, 0.05], [0.4, 0.3, 0.3]])
_SHAPES_OF_ARRAY, _SHAPES_OF_ANY = (0.05, 0.65, 0.3), (0.96, 0.02, 0.02)
_SITE_SIZES, _SITE_CHANCES = (0, 0.3, 1, 3), (0.7, 0.1, 0.1, 0.1)


class Design(NamedTuple):
    """The shared errors of the lines are `matrix` times independent terms."""

    matrix: sparse.csr_array
    kind: Integers
    """Of each term."""
    moves: np.ndarray
    """Whether each term's station moves."""
    alone: np.ndarray
    """Whether each line is its station's only one, so that its whole error is its own."""


def design_of(lines: Bearings) -> Design:
    station, site = numbered(lines.station), numbered(lines.site)
    counts = np.bincount(station, ~lines.alias)
    sites = np.bincount(station[np.unique(site, return_index=True)[1]])
    moves = (sites > 1) & (np.cumsum(sites > 1) <= _MOST_MOVING)
    typical = np.exp(np.bincount(station, np.log(lines.std)) / np.bincount(station))[station]
    # The root mean square, which a few very doubtful lines must not decide.
    squares = np.minimum(lines.std, 3 * typical) ** 2
    typical = np.sqrt(np.bincount(station, squares) / np.bincount(station))[station]
    terms = [(CONSTANT, counts[station] > 1, station, typical)]
    for order, wave in product(range(1, _HARMONICS + 1), (np.cos, np.sin)):
        kind, share = (FIRST_HARMONIC, 1) if order == 1 else (HIGHER_HARMONIC, _HARMONICS - 1)
        values = typical * wave(order * lines.on_array) / np.sqrt(share)
        terms.append((kind, moves[station], station, values))
    terms.append((SITE, moves[station], site, typical))

    blocks, kinds, moving = [], [], []
    for kind, rows, owner, values in terms:
        _, first, column = np.unique(owner[rows], return_index=True, return_inverse=True)
        entries = values[rows], (np.flatnonzero(rows), column)
        blocks.append(sparse.coo_array(entries, shape=(len(rows), len(first))))
        kinds += [kind] * len(first)
        moving += moves[station[rows][first]].tolist()
    matrix = sparse.hstack(blocks, format="csr")
    return Design(matrix, np.array(kinds, np.intp), np.array(moving, bool), counts[station] <= 1)


def sizes(
    design: Design, expected: float | None, *, of_array: bool, exact: bool
) -> tuple[Floats, Floats]:
    """A grid of the terms' standard deviations, ``(points, terms)``, and its log prior.

    `expected` is the size that the stated errors leave room for, or None if they leave none. It is
    `exact` if the user gave it. `of_array` says that the stated errors are mostly the array's.
    """
    ratios = np.ones(1) if exact or not len(design.kind) else _RATIOS
    spread = _SPREAD_OF_ARRAY if of_array else _SPREAD_IF_SHOWN
    spread = _SPREAD_IF_NOT if expected is None else spread
    logs = np.log(ratios)
    prior = (1 + (logs / spread) ** 2 / 3) ** -2 * (np.gradient(logs) if len(logs) > 1 else 1)
    totals = ratios * (_UNSTATED if expected is None else expected)
    if not design.moves.any():
        return np.outer(totals, np.ones(len(design.kind))), np.log(prior)
    shapes = zip(_SHAPES, _SHAPES_OF_ARRAY if of_array else _SHAPES_OF_ANY, strict=True)
    sites = zip(_SITE_SIZES, _SITE_CHANCES, strict=True)
    grid, chances = [], []
    for (total, p), (shape, q), (site, r) in product(
        zip(totals, prior, strict=True), shapes, sites
    ):
        of_moving = np.append(total * np.sqrt(shape), site)[design.kind]
        grid.append(np.where(design.moves, of_moving, total))
        chances.append(p * q * r)
    return np.array(grid), np.log(chances)

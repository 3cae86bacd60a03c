"""Lines of bearing on a plane, and the sites and stations that they were taken from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

FEW_SITES = 8
"""Bearings from more places than this, with no station named, come from one station that moves."""
_SITE_RADIUS = 0.02  # of the extent of all positions
_MOST_SITES = 128


class Bearings(NamedTuple):
    """Each field has a row for each line. Angles are radians, counter-clockwise from +x."""

    origin: Floats
    """``(lines, 2)``, scaled so that the origins span about 1."""
    angle: Floats
    std: Floats
    on_array: Floats
    """The angle in the array's own frame, on which the array's error depends."""
    station: Integers
    site: Integers
    """Lines that one station took from about the same place share a site."""
    source: Integers
    """Lines that are aliases of one measurement share this, and at most one of them is true."""
    alias: NDArray[np.bool_]

    def take(self, rows: Any) -> "Bearings":
        return Bearings(*(values[rows] for values in self))

    def misses(self, point: Floats) -> tuple[Floats, Floats]:
        """Each angle less that to `point`, and the derivative of the latter, ``(..., lines, 2)``.

        `point` is ``(..., 2)``.
        """
        x, y = point[..., :1] - self.origin[:, 0], point[..., 1:] - self.origin[:, 1]
        squared = x * x + y * y + NEAREST**2
        return wrapped(self.angle - np.arctan2(y, x)), np.stack([-y / squared, x / squared], -1)


NEAREST = 1e-3
"""A bearing says nothing of an emitter this close to its origin, as a share of all the origins'
extent, since no position is known more exactly."""


def wrapped(angle: Floats) -> Floats:
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


def numbered(*labels: NDArray[Any]) -> Integers:
    """A number from 0 for each distinct combination of the labels."""
    number = np.zeros(len(labels[0]), np.intp)
    for label in labels:
        own = np.unique(label, return_inverse=True)[1]
        number = np.unique(number * (own.max() + 1) + own, return_inverse=True)[1]
    return number


def sites_and_stations(origin: Floats, name: NDArray[np.str_]) -> tuple[Integers, Integers]:
    """A station is a name, and among unnamed lines either each site or, if they are many, all."""
    place = _places(origin)
    unnamed = name == ""
    moving = len(np.unique(place[unnamed])) > FEW_SITES
    station = numbered(name, np.where(unnamed & (not moving), place, -1))
    return numbered(station, place), station


def _places(origin: Floats) -> Integers:
    """Each place is a point that no earlier place holds, and all that are left near it."""
    cell = numbered(*np.floor(origin.T * (4 / _SITE_RADIUS)))
    points = origin[np.unique(cell, return_index=True)[1]]
    radius = _SITE_RADIUS
    while True:
        place, free = np.zeros(len(points), np.intp), np.arange(len(points))
        for number in range(_MOST_SITES):
            near = np.hypot(*(points[free] - points[free[0]]).T) < radius
            place[free[near]], free = number, free[~near]
            if not len(free):
                return place[cell]
        radius *= 1.5

"""The globe on a plane, by the projection from its centre, in which lines of bearing are straight.

A plane through the Earth's centre cuts WGS 84 in a curve that leaves a geodesic's bearing by under
0.01° in 500 km.
"""

import numpy as np
import pymap3d

from crossbearing.errors import InputError
from crossbearing.locating.bearings import Floats

_FURTHEST_DEG = 75  # from the stations' middle; the projection ends at 90°
_ELLIPSOID = pymap3d.Ellipsoid.from_name("wgs84")


class Gnomonic:
    """About the middle of `places`, ``(count, 2)`` latitudes and longitudes. Lengths are metres."""

    def __init__(self, places: Floats) -> None:
        points = _in_space(places)
        up = points.mean(axis=0)
        up /= np.linalg.norm(up)
        if not (points @ up > np.cos(np.radians(_FURTHEST_DEG)) * _ELLIPSOID.semiminor_axis).all():
            raise InputError(
                f"the stations are over {_FURTHEST_DEG}° from their middle; check the positions"
            )
        longitude = np.arctan2(up[1], up[0])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        self._axes = np.array([east, np.cross(up, east), up])

    def project(self, places: Floats) -> Floats:
        local = _in_space(places) @ self._axes.T
        return _ELLIPSOID.semimajor_axis * local[:, :2] / local[:, 2:]

    def jacobian(self, places: Floats) -> Floats:
        """``(count, 2, 2)``: the step on the plane for a metre east, and for a metre north."""
        local = _in_space(places) @ self._axes.T
        steps = [pymap3d.enu2uvw(*step, *places.T) for step in ((1, 0, 0), (0, 1, 0))]
        steps_local = self._axes @ np.array(steps).T
        depth = local[:, 2, None, None]
        across = steps_local[:, :2] - local[:, :2, None] * steps_local[:, 2:] / depth
        return _ELLIPSOID.semimajor_axis * across / depth

    def unproject(self, point: Floats) -> Floats:
        x, y, z = np.append(point, _ELLIPSOID.semimajor_axis) @ self._axes
        latitude = np.arctan2(z, (1 - _ELLIPSOID.eccentricity**2) * np.hypot(x, y))
        return np.degrees([latitude, np.arctan2(y, x)])


def _in_space(places: Floats) -> Floats:
    return np.column_stack(pymap3d.geodetic2ecef(*places.T, 0.0))


def displaced(place: Floats, east_m: Floats, north_m: Floats) -> Floats:
    """``(..., 2)`` latitudes and longitudes at those distances along the ground from `place`."""
    distance = np.hypot(east_m, north_m)
    stretch = (
        np.tan(np.minimum(distance / _ELLIPSOID.semimajor_axis, 1.5)) * _ELLIPSOID.semimajor_axis
    )
    stretch /= np.maximum(distance, 1e-9)
    moved = pymap3d.enu2geodetic(
        east_m * stretch, north_m * stretch, 0, place[..., 0], place[..., 1], 0
    )
    return np.stack(moved[:2], axis=-1)

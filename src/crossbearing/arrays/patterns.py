"""The gain of each sensor against direction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crossbearing.dtypes import Complexes, Floats
from crossbearing.errors import InputError
from crossbearing.manifold.region import unit_vector

# Each is a function of the cosine of the angle from where the sensor faces, and of the height.
NAMED: dict[str, Callable[[Floats, Floats], Floats]] = {
    "isotropic": lambda ahead, _: np.ones_like(ahead),
    "cardioid": lambda ahead, _: (1 + ahead) / 2,
    "figure-eight": lambda ahead, _: ahead,  # a loop, or a velocity microphone
    "dipole": lambda ahead, up: np.sqrt(np.maximum(1 - up**2, 0)) + 0 * ahead,  # short and upright
}


class Pattern(NamedTuple):
    """A name for each sensor, or a function; and the azimuth that each sensor faces."""

    shape: Any
    facing_deg: tuple[float, ...]

    def at(self, towards: Floats) -> Complexes:
        """``(..., sensors)`` for unit vectors ``(..., 3)``."""
        flat, sensors = towards.reshape(-1, 3), len(self.facing_deg)
        if callable(self.shape):
            gains = self._of_function(flat)
        else:
            ahead = flat @ unit_vector(self.facing_deg).T
            gains = np.array(
                [NAMED[name](ahead[:, m], flat[:, 2]) for m, name in enumerate(self.shape)]
            ).T
        return gains.reshape(*towards.shape[:-1], sensors).astype(complex)

    def _of_function(self, towards: Floats) -> Any:
        count, sensors = len(towards), len(self.facing_deg)
        x, y, z = np.pad(
            towards, ((0, int(count == sensors)), (0, 0)), "edge"
        ).T  # to tell the axes apart
        azimuth, elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        gains = np.asarray(self.shape(azimuth, elevation))
        if gains.shape == x.shape:  # one sensor's pattern, about the way that it faces
            turned = (azimuth - np.array(self.facing_deg)[:, None] + 180) % 360 - 180
            gains = np.array([self.shape(each, elevation) for each in turned])
        gains = gains.T if gains.shape == (sensors, len(x)) else gains
        if gains.shape != (len(x), sensors) or not np.isfinite(gains).all():
            raise InputError(
                "pattern(azimuth_deg, elevation_deg) must give a finite gain for each direction, "
                f"or (directions, {sensors}) of them"
            )
        return gains[:count]


def pattern_of(given: Any, facing_deg: Any, positions: Floats) -> Pattern:
    """By default, sensors that stand round their centre face outwards, and others face +x."""
    sensors, level = len(positions), (positions - positions.mean(axis=0))[:, :2]
    if facing_deg is None:
        radii = np.hypot(*level.T)
        ring = np.linalg.matrix_rank(level, rtol=0.01) == 2 and radii.min() > 0.8 * radii.max()
        facing_deg = np.degrees(np.arctan2(level[:, 1], level[:, 0])) * ring
    try:
        facing = np.broadcast_to(np.asarray(facing_deg, float), sensors)
        shape = (
            given
            if callable(given)
            else tuple(name.strip().lower() for name in np.broadcast_to(given, sensors).tolist())
        )
    except (TypeError, ValueError, AttributeError):
        facing, shape = np.zeros(1), ("",)
    if not np.isfinite(facing).all() or not (callable(shape) or set(shape) <= NAMED.keys()):
        raise InputError(
            f"`pattern=` must be a function or one of {', '.join(NAMED)}, and `facing_deg=` an "
            f"azimuth; give one for all sensors, or one for each of the {sensors}"
        )
    return Pattern(shape, tuple(facing.tolist()))

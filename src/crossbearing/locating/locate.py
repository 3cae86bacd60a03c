"""The entry points for locating emitters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crossbearing.errors import InputError, positive_number
from crossbearing.locating.bearings import Bearings, Floats, sites_and_stations
from crossbearing.locating.emitters import emitters
from crossbearing.locating.fitting import Knowledge
from crossbearing.locating.fix import Fix
from crossbearing.locating.globe import Gnomonic

MAX_STATIONS = 1000
_UNSTATED_STD_DEG = 3.0  # only where the learning of the errors starts
_STD_LIMITS_DEG = 1e-4, 100.0
# Without bandwidths, frequencies are one channel's if they are nearer than the narrowest spacing
# of radio channels, 6.25 kHz, and than a hundredth of themselves, for sound.
_SAME_HZ, _SAME_SHARE = 5e3, 0.01


def locate(
    positions: ArrayLike,
    azimuth_deg: ArrayLike | None = None,
    std_deg: ArrayLike | None = None,
    **options: Any,
) -> Fix:
    """The position of the emitter that most of the bearings point at.

    Each bearing's error is the sum of one that its station shares among all its bearings, and one
    of its own. The scatter of the bearings shows the second, and the rest of the stated variance is
    the first. Echoes and wild bearings are recognised and left out.

    Parameters
    ----------
    positions : array_like
        ``(bearings, 2)``: the x and y from which each bearing was taken.
    azimuth_deg : array_like
        ``(bearings,)``, counter-clockwise from +x. NaN is left out.
    std_deg : float or array_like, optional
        Each bearing's whole standard error. By default it is learnt from how well they agree.
    **options
        Those of `locate_emitters`, which also finds any further emitters.

    Returns
    -------
    Fix

    Examples
    --------
    >>> fix = cb.locate([[0, 0], [1000, 0], [0, 1000]], [45, 135, -45], 1.0)
    >>> fix.position.round(), fix.status
    (array([500., 500.]), 'ok')
    """
    if "frequency_hz" in options:
        raise InputError("to tell emitters apart by `frequency_hz=`, call locate_emitters")
    return next(locate_emitters(positions, azimuth_deg, std_deg, **options))


def locate_emitters(
    positions: ArrayLike,
    azimuth_deg: ArrayLike | None = None,
    std_deg: ArrayLike | None = None,
    *,
    bearing_deg: ArrayLike | None = None,
    geographic: bool = False,
    station: ArrayLike | None = None,
    heading_deg: ArrayLike | None = None,
    shared_std_deg: float | None = None,
    frequency_hz: ArrayLike | None = None,
    bandwidth_hz: ArrayLike | None = None,
    alias_deg: ArrayLike | None = None,
    doubtful: ArrayLike = False,
) -> Iterator[Fix]:
    """Every emitter that the bearings show, told apart by frequency and by geometry.

    Parameters
    ----------
    positions, azimuth_deg, std_deg
        As for `locate`. Each option below takes one value for all bearings, or one for each.
    bearing_deg : array_like, optional
        In place of `azimuth_deg`: clockwise from north, which is +y.
    geographic : bool
        The positions are latitudes and longitudes, in degrees on WGS 84.
    station : array_like, optional
        Names. By default each place is a station, or all are one if there are more than eight.
    heading_deg : array_like, optional
        The compass bearing of the array's +x axis. The array's errors turn with it.
    shared_std_deg : float, optional
        The standard error that a station's bearings share, if it is known; 0 if they share none.
    frequency_hz, bandwidth_hz : array_like, optional
        Bearings within half a bandwidth of one another are one channel's.
    alias_deg : array_like, optional
        ``(bearings, aliases)``: other angles that each may be, padded with NaN.
    doubtful : array_like of bool
        A fix that rests mostly on such bearings is "weak".

    Yields
    ------
    Fix
        By rising frequency, and within a channel the best supported first. A channel whose
        bearings do not cross has one with the status "no-crossing".

    Examples
    --------
    >>> places = [[52.0, 4.0], [52.0, 4.2], [52.1, 4.1]]
    >>> (fix,) = cb.locate_emitters(places, bearing_deg=[51, 309, 180], std_deg=1, geographic=True)
    >>> fix.position.round(2)
    array([52.05,  4.1 ])
    """
    places = _numbers("positions", positions, None)
    if places.ndim != 2 or places.shape[1] != 2 or not len(places):
        raise InputError(f"positions must be shaped (bearings, 2), not {places.shape}")
    if (azimuth_deg is None) == (bearing_deg is None):
        raise InputError("give either `azimuth_deg=` or `bearing_deg=`")
    count = len(places)
    angles = _numbers("the angles", bearing_deg if azimuth_deg is None else azimuth_deg, count)
    aliases = np.empty((count, 0)) if alias_deg is None else _numbers("alias_deg", alias_deg, None)
    if aliases.ndim != 2 or len(aliases) != count:
        raise InputError(f"alias_deg must be shaped ({count}, aliases), not {aliases.shape}")
    angles = np.column_stack([angles, aliases])
    angles = np.radians(90 - angles if azimuth_deg is None else angles)
    std = _numbers("std_deg", std_deg, count)
    if (std < 0).any():
        raise InputError("`std_deg=` cannot be negative")
    usable = np.isfinite(places).all(axis=1) & np.isfinite(angles[:, 0]) & ~np.isinf(std)
    if not usable.any():
        raise InputError("no bearing has both a position and an angle")
    if geographic and (np.abs(places[usable]) > (90, 360)).any():
        raise InputError("latitude and longitude must be decimal degrees; are they swapped?")
    if shared_std_deg:
        shared_std_deg = positive_number("`shared_std_deg=`", shared_std_deg)
    names = _each("station", np.asarray("" if station is None else station, str), count)
    if len(np.unique(names)) > MAX_STATIONS:
        raise InputError(f"there are over {MAX_STATIONS:,} stations; name only those that differ")
    headings = np.radians(_numbers("heading_deg", heading_deg, count))
    in_doubt = _numbers("doubtful", doubtful, count) > 0
    frequency = _numbers("frequency_hz", frequency_hz, count)
    channels = _channels(frequency, _numbers("bandwidth_hz", bandwidth_hz, count), usable)

    def fixes() -> Iterator[Fix]:
        for rows in channels:
            stated = std[rows][std[rows] > 0]
            typical = np.median(stated) if len(stated) else _UNSTATED_STD_DEG
            errors = np.radians(
                np.clip(np.where(std[rows] > 0, std[rows], typical), *_STD_LIMITS_DEG)
            )
            shared = None if shared_std_deg is None else np.radians(shared_std_deg)
            known = Knowledge(len(stated) > 0, bool(np.isfinite(headings[rows]).all()), shared)
            plane = _Plane(places[rows], geographic)
            lines = plane.lines(angles[rows], errors, np.nan_to_num(headings[rows]), names[rows])
            for status, solution, own in emitters(lines, in_doubt[rows][lines.source], known):
                used = rows[np.unique(lines.source[own])]
                heard = frequency[used if len(used) else rows]
                heard = heard[np.isfinite(heard)]
                where = np.full(2, np.nan), np.full((2, 2), np.nan)
                if solution:
                    where = plane.restore(solution.point, solution.covariance)
                median = float(np.median(heard)) if len(heard) else None
                yield Fix(*where, status, used, len(rows), median, geographic)

    return fixes()


class _Plane:
    """The plane in which a channel's positions span about 1, and the way back from it."""

    def __init__(self, places: Floats, geographic: bool) -> None:
        self._places, self._globe = places, Gnomonic(places) if geographic else None
        self._points = self._globe.project(places) if self._globe else places
        self._centre = np.median(self._points, axis=0)
        # A receiver that has just started may report a few positions that are far off.
        ends = np.quantile(self._points, [0.001, 0.999], axis=0, method="nearest")
        self._extent = float(np.hypot(*(ends[1] - ends[0]))) or 1.0

    def lines(self, angles: Floats, std: Floats, heading: Floats, names: NDArray[Any]) -> Bearings:
        """`angles` is ``(bearings, 1 + aliases)``."""
        origin = (self._points - self._centre) / self._extent
        site, station = sites_and_stations(origin, names)
        source, column = np.nonzero(np.isfinite(angles))
        angle, std = angles[source, column], std[source]
        on_array = angle + heading[source]
        if self._globe:
            jacobian = self._globe.jacobian(self._places)[source]
            x, y = np.einsum("lij,jl->il", jacobian, [np.cos(angle), np.sin(angle)])
            angle, std = np.arctan2(y, x), std * np.linalg.det(jacobian) / (x * x + y * y)
        return Bearings(
            origin[source], angle, std, on_array, station[source], site[source], source, column > 0
        )

    def restore(self, point: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        point, covariance = self._centre + self._extent * point, self._extent**2 * covariance
        if self._globe:
            point = self._globe.unproject(point)
            inverse = np.linalg.inv(self._globe.jacobian(point[None])[0])
            covariance = inverse @ covariance @ inverse.T
        return point, (covariance + covariance.T) / 2


def _channels(frequency: Floats, bandwidth: Floats, usable: NDArray[np.bool_]) -> list[np.ndarray]:
    """The rows of each. Bearings of unknown frequency join the others if those are one channel."""
    rows = np.flatnonzero(usable & np.isfinite(frequency))
    unknown = np.flatnonzero(usable & ~np.isfinite(frequency))
    rows = rows[np.argsort(frequency[rows], kind="stable")]
    reach = np.minimum(_SAME_HZ, _SAME_SHARE * np.abs(frequency[rows]))
    reach = np.where(bandwidth[rows] > 0, bandwidth[rows] / 2, reach)
    apart = np.diff(frequency[rows]) > np.minimum(reach[1:], reach[:-1])
    if not apart.any():
        return [np.flatnonzero(usable)]
    parts = [*np.split(rows, np.flatnonzero(apart) + 1), unknown]
    return [np.sort(part) for part in parts if len(part)]


def _numbers(name: str, values: ArrayLike | None, count: int | None) -> Floats:
    """None becomes NaN. With a `count`, there is one for each bearing."""
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be real numbers") from None
    return numbers if count is None else _each(name, numbers, count)


def _each(name: str, values: NDArray[Any], count: int) -> NDArray[Any]:
    if values.shape not in ((), (count,)):
        raise InputError(
            f"{name} must be one value, or one for each of the {count:,} positions, "
            f"not shaped {values.shape}"
        )
    return np.broadcast_to(values, count)

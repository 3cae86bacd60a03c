"""The entry points for tracking."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment

from crossbearing.errors import InputError
from crossbearing.limits import MAX_SOURCES
from crossbearing.tracking import association, filters

if TYPE_CHECKING:
    from crossbearing.estimation.result import Estimate

MOST_TRACKS = 512
"""Past this many at once, those that were seen longest ago end."""
UNSTATED_STD_DEG = 2.0
"""Stands in for a standard error that is not known."""
_STD_LIMITS_DEG = 1e-4, 104.0  # the second is that of an angle that may be anywhere


class Tracks(NamedTuple):
    """For each source, in the order and shape given. Where NaN pads, `number` is -1."""

    number: NDArray[np.int64]
    """Of its track, from 0. A number is never used again."""
    azimuth_deg: NDArray[np.float64]
    """Smoothed over the blocks so far, within (-180°, 180°]."""
    std_deg: NDArray[np.float64]
    """Its standard error, including the array's error, which smoothing does not remove."""
    rate_deg_s: NDArray[np.float64]
    """How fast it grows; in degrees a block if no times were given."""


class Tracker:
    """Joins the sources of successive blocks into tracks, in constant memory.

    Each track is a bank of Kalman filters on the circle, which learns how fast its source turns.
    Sources go to tracks by the assignment of greatest likelihood, and one that fits no track starts
    another. A track coasts through a gap, and through the blocks in which it shares one peak with
    a track that it crosses.

    References
    ----------
    H. Blom and Y. Bar-Shalom, "The interacting multiple model algorithm for systems with Markovian
    switching coefficients", IEEE Transactions on Automatic Control 33(8), 1988.

    Examples
    --------
    >>> tracker = cb.Tracker()
    >>> tracker.update([10.0, 179.0], 1.0).number
    array([0, 1])
    >>> tracker.update([-179.5, 10.5], 1.0).number
    array([1, 0])
    """

    def __init__(self) -> None:
        self._tracks = np.zeros(MOST_TRACKS + MAX_SOURCES, association.TRACK)
        self._banks = np.zeros((len(self._tracks), filters.MODELS), filters.FILTER)
        self._count = self._next_number = self._looks = 0

    def update(
        self,
        azimuth_deg: ArrayLike,
        std_deg: ArrayLike,
        time_s: float | None = None,
        *,
        elevation_deg: ArrayLike = 0.0,
        elevation_std_deg: ArrayLike = 0.0,
        frequency_hz: float = 0.0,
        bandwidth_hz: float = 0.0,
    ) -> Tracks:
        """Take in one block's sources. Call it for a block that has none, too.

        Parameters
        ----------
        azimuth_deg, std_deg : array_like
            ``(sources,)``, which NaN may pad. On a station that turns, give compass bearings.
        time_s : float, optional
            By default blocks are evenly spaced.
        elevation_deg, elevation_std_deg : array_like, optional
            They help to tell sources apart, and are not smoothed.
        frequency_hz, bandwidth_hz : float, optional
            The block's band. Only tracks in that band can take its sources.

        Returns
        -------
        Tracks
        """
        given = np.empty((4, np.size(azimuth_deg)))
        try:
            given[0], given[1], given[2], given[3] = (
                azimuth_deg,
                std_deg,
                elevation_deg,
                elevation_std_deg,
            )
        except (TypeError, ValueError):
            raise InputError("give one azimuth and one standard error for each source") from None
        time = float(self._looks if time_s is None else time_s)
        present = np.isfinite(given[0])
        sources = _measurements(given[:, present])
        if len(sources) > MAX_SOURCES or not np.isfinite(time):
            raise InputError(f"a block needs a finite time and at most {MAX_SOURCES} sources")
        self._looks += 1
        if self._count > MOST_TRACKS:
            latest = np.sort(np.argsort(self._tracks["corrected"][: self._count])[-MOST_TRACKS:])
            self._count = MOST_TRACKS
            self._tracks[:MOST_TRACKS], self._banks[:MOST_TRACKS] = (
                self._tracks[latest],
                self._banks[latest],
            )

        look = time, float(frequency_hz), float(bandwidth_hz)
        odds = association.gains(self._tracks[: self._count], self._banks, sources, look)
        rows, columns = linear_sum_assignment(odds, maximize=True)
        owner = np.full(len(sources), -1)
        owner[columns] = np.where(odds[rows, columns] > 0, rows, -1)
        found = np.empty((len(sources), 4))
        self._count, self._next_number = association.advance(
            self._tracks, self._banks, self._count, sources, owner, look, self._next_number, found
        )
        given[0], given[1:] = -1, np.nan
        given[:, present] = found.T
        return Tracks(given[0].astype(np.int64), given[1], given[2], given[3])

    def end_all(self) -> None:
        """End every track. Later ones still get new numbers."""
        self._count = 0


def _measurements(given: NDArray[np.float64]) -> NDArray[np.float64]:
    """``(sources, 4)``, with variances in place of standard errors."""
    given[2, np.isnan(given[2])] = 0
    errors = given[1::2]
    errors[np.isnan(errors)] = UNSTATED_STD_DEG
    given[1::2] = np.minimum(np.maximum(errors, _STD_LIMITS_DEG[0]), _STD_LIMITS_DEG[1]) ** 2
    return given.T.copy()


def track(fit: "Estimate", time_s: ArrayLike | None = None) -> Tracks:
    """Join the sources of a batch of successive blocks into tracks, as `Tracker` does.

    Parameters
    ----------
    fit : Estimate
        With one leading axis, which is time.
    time_s : array_like, optional
        ``(blocks,)``. By default they are evenly spaced.

    Returns
    -------
    Tracks
        Each field is ``(blocks, sources)``, like ``fit.azimuth_deg``.

    Examples
    --------
    >>> array = cb.ula(8)
    >>> data = [cb.simulate(array, [angle, 30], seed=angle).data for angle in range(5)]
    >>> cb.track(cb.estimate(data, array)).number[-1]
    array([0, 1])
    """
    if np.ndim(fit.count) != 1:
        raise InputError("tracks need an estimate from data shaped (blocks, sensors, snapshots)")
    times = np.arange(len(fit.count)) if time_s is None else np.asarray(time_s, float)
    if times.shape != fit.count.shape:
        raise InputError(f"`time_s=` must hold one time for each of {len(fit.count):,} blocks")
    tracker = Tracker()
    looks = [
        tracker.update(
            fit.azimuth_deg[at],
            fit.azimuth_std_deg[at],
            time,
            elevation_deg=fit.elevation_deg[at],
            elevation_std_deg=fit.elevation_std_deg[at],
        )
        for at, time in enumerate(times.tolist())
    ]
    return Tracks(*map(np.array, zip(*looks, strict=True)))

"""The result of locating an emitter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crossbearing.locating.bearings import Floats
from crossbearing.locating.fitting import RADIUS
from crossbearing.locating.globe import displaced


@dataclass(frozen=True, eq=False, repr=False)
class Fix:
    """Where an emitter is, and how far to trust that.

    Attributes
    ----------
    position : ndarray
        ``(2,)``: x and y, or latitude and longitude. NaN if the status is "no-crossing".
    covariance : ndarray
        ``(2, 2)``, of x and y, or of metres east and north.
    status : str
        "ok", or the reason for doubt: a key of `crossbearing.locating.emitters.MEANING`.
    used : ndarray
        The indices of the bearings that point at it.
    considered : int
        How many bearings there were in its channel.
    frequency_hz : float or None
        The median of its bearings' frequencies.
    geographic : bool
        Whether the position is on the globe.
    """

    position: Floats
    covariance: Floats
    status: str
    used: NDArray[np.intp]
    considered: int
    frequency_hz: float | None
    geographic: bool

    @property
    def ellipse(self) -> tuple[float, float, float]:
        """The 95% ellipse: its two half-axes, and the longer one's compass bearing, below 180°."""
        if not np.isfinite(self.covariance).all():
            return np.nan, np.nan, np.nan
        variances, axes = np.linalg.eigh(self.covariance)
        minor, major = (RADIUS * np.sqrt(np.maximum(variances, 0))).tolist()
        return major, minor, float(np.degrees(np.arctan2(*axes[:, 1])) % 180)

    def outline(self, points: int = 72) -> Floats:
        """``(points + 1, 2)``: that ellipse as a closed ring of positions, counter-clockwise."""
        major, minor, bearing_deg = self.ellipse
        turn = np.arange(points + 1) % points * 2 * np.pi / points
        ring = major * np.cos(turn) + 1j * minor * np.sin(turn)
        ring *= np.exp(1j * np.radians(90 - bearing_deg))
        if self.geographic:
            return displaced(self.position, ring.real, ring.imag)
        return self.position + np.column_stack([ring.real, ring.imag])

    def __repr__(self) -> str:
        if np.isnan(self.position).any():
            return f"Fix({self.status}, from {self.considered:,} bearings)"
        place = ", ".join(
            format(value, ".6f" if self.geographic else ".6g") for value in self.position
        )
        return (
            f"Fix({place}; 95% within {self.ellipse[0]:.3g} by {self.ellipse[1]:.3g}; "
            f"{len(self.used):,} of {self.considered:,} bearings; {self.status})"
        )

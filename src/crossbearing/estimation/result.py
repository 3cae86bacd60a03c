"""The result that every estimator returns."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry, others
from crossbearing.dtypes import Complexes, Floats
from crossbearing.estimation.status import MEANING

_BLOCKS_PRINTED = 8


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """Where the sources are, and how far to trust that. ``fit[i]`` picks blocks from a batch.

    Attributes
    ----------
    azimuth_deg, elevation_deg : ndarray
        ``(..., sources)`` by rising azimuth. NaN pads a block that has fewer sources.
    azimuth_std_deg, elevation_std_deg : ndarray
        Standard errors: 0 for an angle that was fixed, NaN if the snapshot count is unknown.
    power : ndarray
        Of each source at one sensor, in the data's units squared.
    source_status : ndarray
        The status of each source by itself, so that a doubtful one leaves the others "ok". It is
        empty where NaN pads.
    count, iterations : int or ndarray
        One a block, like the next four.
    noise_power : float or ndarray
        At one sensor.
    explained : float or ndarray
        The share of the power that lies in the fitted directions.
    array_error : float or ndarray
        The relative error of a sensor's response, root mean square, as it was given or as the block
        shows it. NaN where no source stands clear enough of the noise to show it.
    status : str or ndarray
        "ok", or the reason for doubt: a key of `crossbearing.estimation.status.MEANING`.
    method : str
    sensor_noise : ndarray or None
        ``(..., sensors)`` noise powers, infinite for a faulty sensor, where they were found to
        differ; NaN for the other blocks of such a batch.
    history : ndarray or None
        ``(..., iterations, 1 + 2 sources)``: the elite score γ, then the means and then the
        variances of sin θ. NaN after a block's last iteration.
    symbols : ndarray or None
        ``(..., sources, snapshots)``, from "ce-ml" or a constellation: its unit-power points.
    gain, carrier_offset : ndarray or None
        ``(..., sources)``, with a constellation: the complex gain at the origin and the first
        snapshot, and cycles a snapshot. Where a rotation maps the constellation onto itself, the
        data cannot tell it, and the gain of least phase is given with the symbols to match.
    range, range_std : ndarray or None
        ``(..., sources)``, for near sources: from the sensors' centroid, in the array's unit.
    spread_deg, spread_std_deg : ndarray or None
        ``(..., sources)``: the standard deviation of a spread source's rays, and its error.
    """

    azimuth_deg: Floats
    elevation_deg: Floats
    azimuth_std_deg: Floats
    elevation_std_deg: Floats
    power: Floats
    source_status: NDArray[np.str_]
    count: Any
    iterations: Any
    noise_power: Any
    explained: Any
    array_error: Any
    status: Any
    method: str
    symmetry: Symmetry | None = None
    sensor_noise: Floats | None = None
    history: Floats | None = None
    symbols: NDArray[Any] | None = None
    gain: Complexes | None = None
    carrier_offset: Floats | None = None
    spread_deg: Floats | None = None
    spread_std_deg: Floats | None = None
    range: Floats | None = None
    range_std: Floats | None = None
    ambiguities_deg: Floats | None = None  # (..., sources, ambiguities, 2), which join the aliases

    @functools.cached_property
    def _aliases(self) -> Floats:
        if self.symmetry is None:
            return np.empty((2, *self.azimuth_deg.shape, 0))
        exact = others(self.symmetry, self.azimuth_deg, self.elevation_deg)
        if self.ambiguities_deg is None:
            return exact
        ambiguities = np.moveaxis(self.ambiguities_deg, -1, 0)
        images = others(self.symmetry, ambiguities[0], ambiguities[1])
        images = images.reshape(*ambiguities.shape[:-1], images.shape[-2] * images.shape[-1])
        listed = np.concatenate([exact, ambiguities, images], axis=-1)
        order = np.argsort(np.isnan(listed), axis=-1, kind="stable")
        longest = np.isfinite(listed).sum(axis=-1).max(initial=0)
        return np.take_along_axis(listed, order, axis=-1)[..., :longest]

    @property
    def alias_azimuth_deg(self) -> Floats:
        """``(..., sources, aliases)``: other directions in the sector that the data allow."""
        return self._aliases[0]

    @property
    def alias_elevation_deg(self) -> Floats:
        return self._aliases[1]

    def __getitem__(self, index: Any) -> "Estimate":
        chosen = np.arange(np.size(self.count)).reshape(np.shape(self.count))[index]
        changes = {}
        for field in dataclasses.fields(self):
            values = getattr(self, field.name)
            if isinstance(values, np.ndarray):
                values = values.reshape(self.count.size, *values.shape[self.count.ndim :])[chosen]
                changes[field.name] = values if values.ndim else values.item()
        return dataclasses.replace(self, **changes)

    def __repr__(self) -> str:
        shape = np.shape(self.count)
        if not shape:
            return f"{self.method}: {self._describe_block()}"
        lines = [f"{self.method}: {' x '.join(map(str, shape))} blocks"]
        for index, _ in zip(np.ndindex(shape), range(_BLOCKS_PRINTED), strict=False):
            lines.append(f"block {', '.join(map(str, index))}: {self[index]._describe_block()}")
        if self.count.size > _BLOCKS_PRINTED:
            lines.append(f"and {self.count.size - _BLOCKS_PRINTED} more")
        return "\n".join(lines)

    def _describe_block(self) -> str:
        verdict = self.status if self.status == "ok" else f"{self.status} ({MEANING[self.status]})"
        if self.count == 0:
            return verdict
        plural = "s" * (self.count > 1)
        error = f"array error {self.array_error:.2g}, " if self.array_error >= 0 else ""
        explained = f"{self.explained:.0%} of the power explained"
        lines = [f"{self.count} source{plural}, {explained}, {error}{verdict}"]
        for k in range(self.count):
            cells = [
                _angle("azimuth", self.azimuth_deg[k], self.azimuth_std_deg[k]),
                _angle("elevation", self.elevation_deg[k], self.elevation_std_deg[k]),
                f"power {self.power[k]:.3g}",
            ]
            if self.spread_deg is not None and self.spread_std_deg is not None:
                cells.insert(2, _angle("spread", self.spread_deg[k], self.spread_std_deg[k]))
            if self.range is not None and self.range_std is not None:
                cells.insert(2, f"range {self.range[k]:.4g} ± {self.range_std[k]:.2g}")
            if self.gain is not None:
                cells.append(f"phase {np.angle(self.gain[k], deg=True):.1f}°")
            if self.carrier_offset is not None:
                cells.append(f"offset {self.carrier_offset[k]:.3g}")
            if self.source_status[k] != self.status:
                cells.append(str(self.source_status[k]))
            images = [f"({az:.2f}°, {el:.2f}°)" for az, el in self._aliases[:, k].T if az == az]
            if images:
                cells.append(f"fits equally: {' '.join(images[:3])}{' ...' * (len(images) > 3)}")
            lines.append("  " + "  ".join(cells))
        return "\n".join(lines)


def _angle(name: str, value: float, error: float) -> str:
    return f"{name} {value:7.2f}°" + (f" ± {error:.2g}°" if error > 0 else "")

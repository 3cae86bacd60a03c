"""A batch's results as plain values, one record a block. Every output is written from these."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.compass import Attitude, bearing_deg

if TYPE_CHECKING:
    from crossbearing.estimation.result import Estimate
    from crossbearing.recordings.recording import Block

VERSION = 1
"""Of the JSON and CSV formats. Fields may be added within a version, but none changes meaning."""

_OF_BLOCK = ("status", "count", "iterations", "noise_power", "explained", "sensor_noise")
_OF_SOURCE = ("azimuth_deg", "elevation_deg", "azimuth_std_deg", "elevation_std_deg", "power")
_OPTIONAL = ("spread_deg", "spread_std_deg", "gain", "carrier_offset", "symbols")
_ALIASES = ("alias_azimuth_deg", "alias_elevation_deg", "alias_bearing_deg")

Record = dict[str, Any]


@dataclass(frozen=True)
class Results:
    records: list[Record]
    source_fields: tuple[str, ...]
    """The keys that a source has."""
    elevation_matters: bool


def results(
    blocks: Sequence["Block"], fit: "Estimate", first: int, attitude: Attitude | None
) -> Results:
    """`fit` has one leading axis, and its blocks are numbered from `first`."""
    of_source = {name: getattr(fit, name) for name in _OF_SOURCE + _OPTIONAL + _ALIASES[:2]}
    if attitude is not None:
        for prefix in ("", "alias_"):
            azimuth, elevation = (of_source[prefix + name] for name in _OF_SOURCE[:2])
            of_source[prefix + "bearing_deg"] = bearing_deg(azimuth, elevation, attitude)
    of_source = {name: _plain(values) for name, values in of_source.items() if values is not None}
    of_block = {name: getattr(fit, name) for name in _OF_BLOCK}
    of_block = {name: _plain(values) for name, values in of_block.items() if values is not None}
    records = []
    for at, block in enumerate(blocks):
        sources = [
            {name: values[at][k] for name, values in of_source.items()}
            for k in range(of_block["count"][at])
        ]
        for source in sources:
            for name in source.keys() & _ALIASES:
                source[name] = [angle for angle in source[name] if angle is not None]
        records.append(
            {
                "version": VERSION,
                "file": block.file,
                "block": first + at,
                "start": block.start,
                "length": block.length,
                "time_s": block.time_s,
                "utc": block.utc and block.utc.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                "frequency_hz": block.frequency,
                "method": fit.method,
                **{name: values[at] for name, values in of_block.items()},
                "sources": sources,
            }
        )
    level = fit.symmetry is not None and fit.symmetry.elevation_deg == (0, 0)
    return Results(records, tuple(of_source), not level)


def _plain(values: NDArray[Any]) -> list[Any]:
    """Nested lists for JSON: None for what is not finite, [real, imaginary] for complex."""
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], -1)
    if values.dtype.kind != "f":
        return values.tolist()
    plain = (values + 0.0).astype(object)  # adding zero turns -0.0 into 0.0
    plain[~np.isfinite(values)] = None
    return plain.tolist()


def decibels(power: float | None) -> float | None:
    return 10 * math.log10(power) if power and power > 0 else None

"""A batch's results as columns of plain values. Every output is written from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.compass import Attitude, bearing_deg
from crossbearing.output_files import printable

if TYPE_CHECKING:
    from crossbearing.arrays.aliases import Symmetry
    from crossbearing.estimation.result import Estimate
    from crossbearing.recordings.recording import Block

VERSION = 1
"""Of the JSON and CSV formats. Fields may be added within a version, but none changes meaning."""

_OF_BLOCK = (
    *("status", "count", "iterations", "noise_power", "explained"),
    *("array_error", "sensor_noise"),
)
_OF_SOURCE = (
    *("azimuth_deg", "elevation_deg", "azimuth_std_deg", "elevation_std_deg", "power"),
    *("source_status", "spread_deg", "spread_std_deg", "gain", "carrier_offset", "symbols"),
    *("alias_azimuth_deg", "alias_elevation_deg", "range", "range_std"),
)

Record = dict[str, Any]
Columns = dict[str, list[Any]]


class Findings(NamedTuple):
    """Blocks, and the estimate from them, which has one leading axis."""

    blocks: Sequence["Block"]
    fit: "Estimate"
    more: Columns | None = None
    """Further fields of the blocks."""


@dataclass(frozen=True)
class Results:
    """None stands for what is unknown or not finite, and [real, imaginary] for a complex number."""

    of_block: Columns
    of_source: Columns
    """The first block's sources, then the next one's."""
    elevation_matters: bool
    blocks: Sequence["Block"] = ()
    symmetry: "Symmetry | None" = None
    """The directions that were searched."""
    scanned: "Block | None" = None
    """For a scan, the first of the recording's blocks in which these signals were looked for."""

    def adding(self, of_block: Columns, of_source: Columns) -> "Results":
        """These results with further fields."""
        return replace(
            self, of_block=self.of_block | of_block, of_source=self.of_source | of_source
        )

    def records(self) -> list[Record]:
        """One a block, each with its list of ``sources``."""
        records, sources = _transposed(self.of_block), iter(_transposed(self.of_source))
        for record in records:
            record["sources"] = list(islice(sources, record["count"]))
        return records

    def by_row(self, field: str, show: Callable[[Any], str], blank: str = "") -> list[str]:
        """A field as text, with a row for each source and for each block that has none."""
        block_of_row, source_of_row = self._rows
        if field in self.of_block:
            values, rows = self.of_block[field], block_of_row
        elif field in self.of_source:
            values, rows = [*self.of_source[field], None], source_of_row
        else:
            return [blank] * len(block_of_row)
        cells = [blank if value is None else show(value) for value in values]
        return [cells[row] for row in rows]

    @cached_property
    def _rows(self) -> tuple[list[int], list[int]]:
        counts = np.array(self.of_block["count"], int)
        block = np.repeat(np.arange(len(counts)), np.maximum(counts, 1))
        filled = counts[block] > 0
        return block.tolist(), np.where(filled, filled.cumsum() - 1, -1).tolist()


def tabulate(findings: Findings, first: int) -> Results:
    """The blocks are numbered from `first`."""
    blocks, fit, more = findings
    names = {file: printable(file) for file in {block.file for block in blocks}}
    of_block: Columns = {
        "version": [VERSION] * len(blocks),
        "file": [names[block.file] for block in blocks],
        "block": list(range(first, first + len(blocks))),
        "start": [block.start for block in blocks],
        "length": [block.length for block in blocks],
        "time_s": [block.time_s for block in blocks],
        "utc": [block.utc and timestamp(block.utc) for block in blocks],
        "frequency_hz": [block.frequency for block in blocks],
        "method": [fit.method] * len(blocks),
        "variable": [block.variable for block in blocks],
    }
    of_block |= {name: _plain(values) for name, values in _fields(fit, _OF_BLOCK).items()}

    found = np.nonzero(np.arange(fit.azimuth_deg.shape[1]) < fit.count[:, None])
    arrays: dict[str, NDArray[Any]] = {"source": found[1]}
    arrays |= {name: values[found] for name, values in _fields(fit, _OF_SOURCE).items()}
    if attitude := next((block.attitude for block in blocks if block.attitude), None):
        # A log changes the heading within a batch, but only a recording states pitch and roll.
        headings: Any = np.array(
            [(block.attitude or Attitude(np.nan)).heading_deg for block in blocks]
        )
        of_block["heading_deg"] = _plain(headings % 360)
        for prefix, heading in (("", headings[found[0]]), ("alias_", headings[found[0], None])):
            angles = arrays[f"{prefix}azimuth_deg"], arrays[f"{prefix}elevation_deg"]
            arrays[f"{prefix}bearing_deg"] = bearing_deg(
                *angles, attitude._replace(heading_deg=heading)
            )
    if any(block.geolocation for block in blocks):
        places = zip(*(block.geolocation or (None, None) for block in blocks), strict=True)
        of_block["latitude"], of_block["longitude"] = map(list, places)
    of_source = {name: _plain(values) for name, values in arrays.items()}
    for name, values in arrays.items():
        if name.startswith("alias_") and np.isnan(values).any():  # NaN pads the shorter lists
            of_source[name] = [[v for v in row if v is not None] for row in of_source[name]]
    level = fit.symmetry is not None and fit.symmetry.elevation_deg == (0, 0)
    return Results(of_block | (more or {}), of_source, not level, blocks, fit.symmetry)


def joined(parts: Sequence[Results], scanned: "Block | None" = None) -> Results:
    """Several results, or none, as one. A field that only some have is unknown in the others."""
    if len(parts) == 1:
        return replace(parts[0], scanned=scanned)

    def end_to_end(tables: list[Columns], always: Sequence[str]) -> Columns:
        names = dict.fromkeys([*(name for table in tables for name in table), *always])
        blanks = [[None] * len(table[always[0]]) for table in tables]
        return {
            name: [
                v
                for table, blank in zip(tables, blanks, strict=True)
                for v in table.get(name, blank)
            ]
            for name in names
        }

    return Results(
        end_to_end([part.of_block for part in parts], ("block", "count", "status", "time_s")),
        end_to_end(
            [part.of_source for part in parts],
            ("source", "azimuth_deg", "azimuth_std_deg", "alias_azimuth_deg"),
        ),
        any(part.elevation_matters for part in parts),
        [block for part in parts for block in part.blocks],
        parts[0].symmetry if parts else None,
        scanned,
    )


def timestamp(utc: datetime) -> str:
    return f"{utc:%Y-%m-%dT%H:%M:%S.%fZ}"


def _fields(fit: "Estimate", names: Sequence[str]) -> dict[str, NDArray[Any]]:
    return {name: values for name in names if (values := getattr(fit, name)) is not None}


def _plain(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], -1)
    if values.dtype.kind != "f":
        return values.tolist()
    plain = (values + 0.0).astype(object)  # adding zero turns -0.0 into 0.0
    plain[~np.isfinite(values)] = None
    return plain.tolist()


def _transposed(columns: Columns) -> list[Record]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

"""The tidy table that a study gives."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.dtypes import Floats
from crossbearing.errors import InputError
from crossbearing.output_files import replacing
from crossbearing.studies import intervals
from crossbearing.studies.checkpoint import VERSION, Tally
from crossbearing.studies.reference import Reference
from crossbearing.studies.study import Study, describe
from crossbearing.studies.trials import MEASURES


@dataclass(frozen=True, repr=False)
class StudyResults:
    """One row for each point and method. ``pandas.DataFrame(results.rows)`` reads them.

    A row maps the varied keys and ``method`` to their values, and ``rmse``, ``bound``,
    ``resolved``, ``iterations``, ``seconds`` and the like to numbers. Columns that end in ``_low``
    and ``_high`` are 95% confidence limits. NaN marks what does not apply.
    """

    study: Study
    rows: tuple[dict[str, Any], ...]

    def where(self, method: str | None = None, **varied: Any) -> list[dict[str, Any]]:
        """The rows that have this `method` label and these varied values."""
        wanted = varied if method is None else {"method": method, **varied}
        rows = [row for row in self.rows if all(row.get(k) == v for k, v in wanted.items())]
        if not rows:
            raise InputError(f"no row of the results has {describe(wanted)}")
        return rows

    def column(self, name: str, method: str | None = None, **varied: Any) -> NDArray[Any]:
        """One column of the rows that `where` gives."""
        if name not in self.rows[0]:
            raise InputError(f"there is no column {name!r}; there are {', '.join(self.rows[0])}")
        return np.array([row[name] for row in self.where(method, **varied)])

    def threshold_snr_db(self, method: str, **varied: Any) -> float:
        """The lowest SNR tried from which RMSE stays within twice the root of the bound.

        It is infinite if the highest SNR fails that test. Name the values of any other varied keys.
        """
        snr_db, rmse, bound = (
            self.column(name, method, **varied) for name in ("snr_db", "rmse", "bound")
        )
        if len(set(snr_db)) < len(snr_db):
            raise InputError("the study varies more than snr_db; give values for its other keys")
        last_failure = np.max(snr_db.astype(float)[~(rmse <= 2 * bound)], initial=-math.inf)
        return float(min(snr_db[snr_db > last_failure], default=math.inf))

    def write_csv(self, path: str | Path) -> None:
        """Write the rows, with empty cells for NaN and the format's version in the last column."""
        with (
            replacing(path, self.study.inputs) as draft,
            draft.open("w", newline="", encoding="utf-8") as file,
        ):
            table = csv.writer(file, lineterminator="\n")
            table.writerow([*self.rows[0], "version"])
            table.writerows([*map(_cell, row.values()), VERSION] for row in self.rows)

    def __repr__(self) -> str:
        study = self.study
        return (
            f"StudyResults({study.title!r}: {len(study.points)} points, "
            f"{len(study.methods)} methods, {study.trials:,} trials each)"
        )


def tabulate(
    study: Study, tally: Tally, references: Sequence[Mapping[str, Reference]]
) -> StudyResults:
    """The results of a finished `tally`, beside each point's bounds by name."""
    rows = (
        {
            **point.varied,
            "method": method.label,
            "trials": study.trials,
            "unit": study.unit,
            **dict(_figures(sums, bounds[method.bound], point.has_elevation)),
        }
        for point, by_method, bounds in zip(study.points, tally.sums, references, strict=True)
        for method, sums in zip(study.methods, by_method, strict=True)
    )
    return StudyResults(study, tuple(rows))


def _figures(table: Floats, bound: Reference, has_elevation: bool) -> Iterator[tuple[str, float]]:
    sums = dict(zip(MEASURES, table.tolist(), strict=True))
    yield from _columns("rmse", intervals.root_mean(*sums["azimuth"]))
    yield "bound", bound.azimuth
    yield from _columns("resolved", intervals.share(*sums["resolved"]))
    yield from _columns("iterations", intervals.mean(*sums["iterations"]))
    yield from _columns("seconds", intervals.mean(*sums["seconds"]))
    yield "miscounted", intervals.share(*sums["miscounted"]).value
    yield "not_converged", intervals.share(*sums["not_converged"]).value
    elevation = intervals.root_mean(*sums["elevation"]) if has_elevation else intervals.Interval()
    yield from _columns("elevation_rmse", elevation)
    yield "elevation_bound", bound.elevation if has_elevation else math.nan
    yield from _columns("spread_rmse", intervals.root_mean(*sums["spread"]))
    yield "spread_bound", bound.spread


def _columns(name: str, interval: intervals.Interval) -> Iterator[tuple[str, float]]:
    return zip((name, f"{name}_low", f"{name}_high"), interval, strict=True)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value

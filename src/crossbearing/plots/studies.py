"""A study's curves, each with its 95% confidence band."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from crossbearing.output.safely import replacing
from crossbearing.studies.results import StudyResults
from crossbearing.studies.study import describe

MOST_ROWS = 12

_LABELS = {
    "snr_db": "SNR (dB)",
    "snapshots": "Snapshots",
    "separation_deg": "Separation (°)",
    "correlation": "Correlation",
    "array": "Array",
    "deg": "RMSE of azimuth (°)",
    "sine": "RMSE of sin θ",
    "resolved": "Probability of resolution",
    "iterations": "Mean iterations",
    "seconds": "Time for one estimate",
}
_BOUND_STYLES = {"stochastic": "--", "deterministic": "-.", "known-phase": ":"}
_MARKERS = "os^vD<>"
_COLOURS = [*range(0, 20, 2), *range(1, 20, 2)]  # of tab20: the dark ones first


def plot_study(
    results: StudyResults, path: str | Path | None = None, *, methods: Sequence[str] | None = None
) -> Figure:
    """Draw RMSE against the bound, resolution, iterations and time.

    The study's first varied key runs along each panel. Each combination of the others gets a row
    of panels, up to 12 rows.

    Parameters
    ----------
    results : StudyResults
    path : path, optional
        Where to save the figure, in the format of its suffix.
    methods : sequence of str, optional
        The labels of the methods to draw. By default, all.
    """
    study = results.study
    labels = methods or [method.label for method in study.methods]
    across, *others = list(study.points[0].varied) or ["trials"]
    groups = {
        describe(group): group
        for group in ({key: point.varied[key] for key in others} for point in study.points)
    }
    panels = [name for name in study.panels if np.isfinite(results.column(name)).any()] or ["rmse"]
    rows = min(len(groups), MOST_ROWS)
    omitted = f" (the first {rows} of {len(groups)} cases)" if len(groups) > rows else ""

    with mpl.rc_context({"text.parse_math": False}):
        size = (max(7.0, 3.8 * len(panels)), 3.6 * rows + 0.9 + 0.1 * len(labels))
        figure = Figure(figsize=size, dpi=110, layout="constrained")
        grid = figure.subplots(rows, len(panels), squeeze=False, sharey="col")
        for row, (title, group) in zip(grid, groups.items(), strict=False):
            row[0].set_title(title, loc="left", fontsize="medium")
            for axes, panel in zip(row, panels, strict=True):
                _panel(axes, results, panel, across, labels, group)
        figure.suptitle(study.title + omitted)
        curves = max((axes.lines for axes in grid[0]), key=len)
        names = [*labels, *(curve.get_label() for curve in curves[len(labels) :])]
        columns = max(1, int(size[0] * 12 / (max(map(len, names)) + 8)))
        figure.legend(curves, names, loc="outside lower center", ncols=columns, frameon=False)
        if path is not None:
            with replacing(path, study.inputs) as draft:
                figure.savefig(draft)
    return figure


def _panel(
    axes: Axes,
    results: StudyResults,
    panel: str,
    across: str,
    labels: Sequence[str],
    group: dict[str, Any],
) -> None:
    values = [row[across] for row in results.where(labels[0], **group)]
    numeric = all(isinstance(value, int | float) and np.isfinite(value) for value in values)
    order = np.argsort(values) if numeric else np.arange(len(values))
    x = np.array(values)[order] if numeric else order

    def curve(column: str, label: str) -> Any:
        return results.column(column, label, **group)[order]

    colours = itertools.cycle(mpl.colormaps["tab20"](_COLOURS))
    for label, marker, colour in zip(labels, itertools.cycle(_MARKERS), colours):
        axes.plot(x, curve(panel, label), color=colour, marker=marker, ms=3, lw=1.2)
        band = axes.fill_between if len(x) > 1 else axes.vlines
        low, high = curve(f"{panel}_low", label), curve(f"{panel}_high", label)
        band(x, low, high, color=colour, alpha=0.2)
    if panel == "rmse":
        holders = {m.bound: m.label for m in results.study.methods if m.label in labels}
        for bound, label in holders.items():
            style = "k" + _BOUND_STYLES[bound] + ("_" if len(x) == 1 else "")
            axes.plot(x, curve("bound", label), style, lw=1, label=f"{bound} bound")

    if not numeric:
        axes.set_xticks(x, map(str, values), rotation=20, ha="right")
    elif x[0] > 0 and x[-1] >= 30 * x[0] and not across.endswith("_db"):
        _logarithmic(axes, "x", "")
    if panel in ("rmse", "seconds") and (results.column(panel) > 0).any():
        _logarithmic(axes, "y", "s" if panel == "seconds" else "")
    axes.set_xlabel(_LABELS.get(across, across))
    axes.set_ylabel(_LABELS[results.study.unit if panel == "rmse" else panel])
    axes.grid(alpha=0.3)


def _logarithmic(axes: Axes, name: str, unit: str) -> None:
    """A log scale with plain labels, since mathematical text is turned off."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 3000 * low else (1,)))
    axis.set_major_formatter(EngFormatter(unit) if unit else "{x:g}")
    axis.set_minor_formatter(NullFormatter())

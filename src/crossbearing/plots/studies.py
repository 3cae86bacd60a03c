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
from numpy.typing import NDArray

from crossbearing.plots.saving import check_suffix, save, titled_figure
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
        figure = titled_figure(study.title + omitted, *size)
        grid = figure.subplots(rows, len(panels), squeeze=False, sharey="col")
        for row, (title, group) in zip(grid, groups.items(), strict=False):
            row[0].set_title(title, loc="left", fontsize="medium")
            for axes, panel in zip(row, panels, strict=True):
                _panel(axes, results, panel, across, labels, group)
        curves = max((axes.lines for axes in grid[0]), key=len)
        names = [*labels, *(curve.get_label() for curve in curves[len(labels) :])]
        columns = max(1, int(size[0] * 12 / (max(map(len, names)) + 8)))
        figure.legend(curves, names, loc="outside lower center", ncols=columns, frameon=False)
        if path is not None:
            check_suffix(Path(path))
            save(figure, Path(path))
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
    numeric = len(values) > 1 and all(
        isinstance(value, int | float) and np.isfinite(value) for value in values
    )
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
            root = curve("bound", label)
            root[root > 360] = np.nan  # says only that the angle cannot be measured
            axes.plot(x, root, style, lw=1, label=f"{bound} bound")

    if not numeric:
        axes.set_xticks(x, map(str, values), rotation=20, ha="right")
    elif x[-1] >= 30 * x[0] > 0 and not across.endswith("_db"):
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    _scale(axes, panel, results.column(panel))
    axes.set_xlabel(_LABELS.get(across, across))
    axes.set_ylabel(_LABELS[results.study.unit if panel == "rmse" else panel])
    axes.grid(alpha=0.3)


def _scale(axes: Axes, panel: str, values: NDArray[np.float64]) -> None:
    """Set the vertical axis, with plain labels since mathematical text is turned off."""
    positive = values[values > 0]
    span = positive.max() / positive.min() if positive.size else 1
    if panel == "resolved":
        axes.set_ylim(-0.03, 1.03)
    elif panel != "iterations" and span > 5:
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 3000 else (1,)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(EngFormatter("s") if panel == "seconds" else "{x:g}")

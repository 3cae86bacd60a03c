"""A map of the stations, their lines of bearing and the emitters. It needs no network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymap3d
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from crossbearing.locating.bearings import Floats
from crossbearing.locating.files import Sightings
from crossbearing.locating.fix import Fix
from crossbearing.locating.globe import displaced
from crossbearing.output.fixes import routes, title
from crossbearing.plots.saving import titled_figure

_MOST_LINES, _MOST_NAMED, _MOST_CLOSE_UPS = 120, 10, 3
_COLOURS = ("C0", "C3", "C2", "C4", "C1", "C5", "C6", "C8", "C9")


class _Map:
    """Metres east and north: on the globe, from the first emitter or station."""

    def __init__(self, sightings: Sightings, fixes: Sequence[Fix]) -> None:
        self.sightings = sightings
        self.centre = fixes[0].position if fixes else sightings.positions[0]

    def metres(self, positions: Floats) -> Floats:
        if not self.sightings.geographic:
            return positions
        return np.stack(pymap3d.geodetic2enu(*positions.T, 0, *self.centre, 0)[:2], axis=-1)

    def lines(self, rows: np.ndarray, length: Floats | float) -> Floats:
        """``(lines, 2, 2)``."""
        starts, angle = self.sightings.positions[rows], np.radians(self.sightings.bearing_deg[rows])
        east, north = length * np.sin(angle), length * np.cos(angle)
        if self.sightings.geographic:
            ends = displaced(starts, east, north)
        else:
            ends = starts + np.column_stack([east, north])
        return np.stack([self.metres(starts), self.metres(ends)], axis=1)


def plot_fixes(
    fixes: Sequence[Fix], sightings: Sightings, name: str, truth: Floats | None = None
) -> Figure:
    """The whole scene, and beside it a close view of the first few emitters."""
    placed = [(number, fix) for number, fix in enumerate(fixes) if len(fix.used)]
    close = placed[:_MOST_CLOSE_UPS]
    plane = _Map(sightings, [fix for _, fix in placed])
    figure = titled_figure(name, 11 if close else 8, 7)
    grid = figure.add_gridspec(
        max(len(close), 1), 1 + bool(close), width_ratios=[2.4, 1][: 1 + bool(close)]
    )
    axes = figure.add_subplot(grid[:, 0])

    points = np.vstack([sightings.positions, *(fix.outline() for _, fix in placed)])
    points = plane.metres(points)
    extent = float(np.ptp(points, axis=0).max()) or 1000.0
    unused = np.ones(len(sightings.positions), bool)
    for number, fix in placed:
        unused[fix.used] = False
        rows, colour = _thinned(fix.used), _COLOURS[number % len(_COLOURS)]
        lengths = np.hypot(
            *(plane.metres(sightings.positions[rows]) - plane.metres(fix.position)).T
        )
        alpha = min(0.8, 2 / np.sqrt(len(rows)))
        lines = LineCollection(
            list(plane.lines(rows, 1.1 * lengths)), colors=colour, lw=0.7, alpha=alpha
        )
        axes.add_collection(lines)
        _draw_fix(
            axes,
            plane,
            fix,
            colour,
            title(number, fix) if number < _MOST_NAMED else None,
            np.zeros(2),
        )
    if unused.any():
        stubs = plane.lines(_thinned(np.flatnonzero(unused)), extent * (0.08 if placed else 1))
        label = "Bearings left out" if placed else "Bearings, which do not cross"
        axes.add_collection(LineCollection(list(stubs), colors="0.55", lw=0.6, label=label))
    for at, (station, positions) in enumerate(routes(sightings)):
        x, y = plane.metres(positions).T
        axes.plot(x, y, "k-" if len(x) > 1 else "k^", lw=1.5, label=None if at else "Station")
        if at < _MOST_NAMED:
            offset: dict[str, Any] = {"xytext": (6, 6), "textcoords": "offset points"}
            axes.annotate(station[-30:], (x[0], y[0]), parse_math=False, usetex=False, **offset)
    if truth is not None:
        axes.plot(*plane.metres(truth).T, "kx", ms=7, label="Truth", zorder=5)
    _frame(axes, plane, extent)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)

    for row, (number, fix) in enumerate(close):
        view, centre = figure.add_subplot(grid[row, 1]), plane.metres(fix.position)
        _draw_fix(view, plane, fix, _COLOURS[number % len(_COLOURS)], None, centre)
        if truth is not None:
            view.plot(*(plane.metres(truth) - centre).T, "kx", ms=7, zorder=5)
        major, minor, _ = fix.ellipse
        where = "{:.5f}, {:.5f}" if fix.geographic else "{:.5g}, {:.5g}"
        axes_m = f"{major:.3g} m by {minor:.3g} m"
        size = axes_m if major < 999 else f"{major / 1e3:.3g} km by {minor / 1e3:.3g} km"
        view.set_title(
            f"Emitter {number}: {where.format(*fix.position)}\n95% within {size}", fontsize=9
        )
        view.set(xlim=(-1.3 * major, 1.3 * major), ylim=(-1.3 * major, 1.3 * major), aspect="equal")
        view.set_xlabel("Metres from the fix", fontsize=8)
        view.tick_params(labelsize=8)
        view.grid(alpha=0.25)
    return figure


def _thinned(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= _MOST_LINES:
        return rows
    return np.random.default_rng(0).choice(rows, _MOST_LINES, replace=False)


def _draw_fix(
    axes: Axes, plane: _Map, fix: Fix, colour: str, label: str | None, origin: Floats
) -> None:
    ring = plane.metres(fix.outline()) - origin
    axes.fill(*ring.T, facecolor=(colour, 0.2), edgecolor=colour, zorder=3)
    axes.plot(
        *plane.metres(fix.position) - origin, "o", color=colour, mec="white", label=label, zorder=4
    )


def _frame(axes: Axes, plane: _Map, extent: float) -> None:
    unit, size = ("km", 1000) if extent > 5000 else ("m", 1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value / size:.10g}"))
    if plane.sightings.geographic:
        latitude, longitude = plane.centre
        axes.set_xlabel(f"East of longitude {longitude:.5f}° ({unit})")
        axes.set_ylabel(f"North of latitude {latitude:.5f}° ({unit})")
    else:
        axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    axes.autoscale_view()
    axes.set_aspect("equal", adjustable="datalim")
    axes.grid(alpha=0.25)

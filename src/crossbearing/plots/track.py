"""Bearings against time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from crossbearing.output.records import Results
from crossbearing.plots.saving import AZIMUTH, BEARING, ELEVATION, run_title, titled_figure

_MOST_POINTS = 20_000
_MOST_LABELS = 20
_FIELDS = (
    *("azimuth_deg", "bearing_deg", "azimuth_std_deg", "elevation_deg", "elevation_std_deg"),
    *("track", "track_azimuth_deg", "track_bearing_deg"),
)


class Track:
    """Gathers results in bounded memory: a long run keeps every second block, then every fourth."""

    def __init__(self) -> None:
        self._points = np.empty((3 + len(_FIELDS), 0))
        self._stride = 1
        self._title, self._last_s = "", -np.inf
        self._timed, self._elevation = True, False

    def add(self, results: Results) -> None:
        blocks, counts = results.of_block, results.of_block["count"]
        self._title = self._title or run_title(blocks["file"][0], blocks["method"][0])
        self._elevation |= results.elevation_matters
        time_s = np.array(blocks["time_s"], float)
        self._timed &= bool((np.diff(time_s, prepend=self._last_s) > 0).all())
        self._last_s = time_s[-1]
        of_block = np.array([blocks["block"], time_s])
        ok = [status == "ok" for status in results.of_source["source_status"]]
        of_source = [results.of_source.get(name, [None] * sum(counts)) for name in _FIELDS]
        new = np.vstack([np.repeat(of_block, counts, axis=1), np.array([ok, *of_source], float)])
        self._points = np.hstack([self._points, new[:, new[0] % self._stride == 0]])
        while self._points.shape[1] > _MOST_POINTS:
            self._stride *= 2
            self._points = self._points[:, self._points[0] % self._stride == 0]

    def plot(self) -> Figure:
        block, time_s, ok, azimuth, bearing, azimuth_std, elevation, elevation_std = self._points[
            :8
        ]
        track, track_azimuth, track_bearing = self._points[8:]
        compass = np.isfinite(bearing).any()
        panels = [(BEARING, bearing, azimuth_std) if compass else (AZIMUTH, azimuth, azimuth_std)]
        panels += [(ELEVATION, elevation, elevation_std)] * self._elevation
        thinned = f" (one block in {self._stride})" * (self._stride > 1)
        figure = titled_figure(self._title + thinned, 8.5, 1.5 + 3.2 * len(panels))
        grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        when = time_s if self._timed else block
        for axes, (label, angle, error) in zip(grid, panels, strict=True):
            for chosen, colour, name in (
                (ok == 1, "C0", "Status ok, with the 95% interval"),
                (ok == 0, "C1", "Doubtful: see its status"),
            ):
                if chosen.any():
                    x, y, bar = when[chosen], angle[chosen], np.minimum(1.96 * error[chosen], 180)
                    axes.plot(x, y, ".", color=colour, ms=6 if len(when) < 500 else 2, label=name)
                    axes.vlines(x, y - bar, y + bar, color=colour, alpha=0.5, linewidth=0.8)
            axes.set_ylabel(label)
            axes.ticklabel_format(useOffset=False)
            axes.grid(alpha=0.25)
        draw_tracks(grid[0], when, track, track_bearing if compass else track_azimuth)
        grid[-1].set_xlabel("Time (s)" if self._timed else "Block")
        if not self._timed:
            grid[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(when):
            handles = grid[0].get_legend_handles_labels()
            figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
        else:
            grid[0].text(0.5, 0.5, "No source", ha="center", transform=grid[0].transAxes)
        return figure


def draw_tracks(
    axes: Axes, when: NDArray[np.float64], track: NDArray[np.float64], angle: NDArray[np.float64]
) -> None:
    """A numbered line through the smoothed angles of each of the longest tracks."""
    numbers, counts = np.unique(track[np.isfinite(track)], return_counts=True)
    for at in np.argsort(-counts, kind="stable")[: min(_MOST_LABELS, (counts > 1).sum())]:
        x, y = when[track == numbers[at]], angle[track == numbers[at]]
        wraps = np.flatnonzero(np.abs(np.diff(y)) > 180) + 1
        axes.plot(np.insert(x, wraps, np.nan), np.insert(y, wraps, np.nan), "k", linewidth=0.9)
        axes.annotate(f"{numbers[at]:.0f}", (x[-1], y[-1]), (4, -3), textcoords="offset points")

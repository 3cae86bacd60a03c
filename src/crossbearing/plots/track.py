"""Bearings against time."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crossbearing.output.records import Results
from crossbearing.plots.saving import AZIMUTH, BEARING, ELEVATION, titled_figure

_MOST_POINTS = 20_000
_FIELDS = ("azimuth_deg", "bearing_deg", "azimuth_std_deg", "elevation_deg", "elevation_std_deg")


class Track:
    """Gathers results in bounded memory: a long run keeps every second block, then every fourth."""

    def __init__(self) -> None:
        self._points: list[tuple[float | None, ...]] = []
        self._stride = 1
        self._title, self._last_s = "", -np.inf
        self._timed, self._elevation = True, False

    def add(self, results: Results) -> None:
        self._elevation |= results.elevation_matters
        for record in results.records:
            self._title = self._title or f"{record['file'][-60:]}: {record['method']}"
            time_s = record["time_s"]
            self._timed &= time_s is not None and time_s > self._last_s
            self._last_s = time_s or 0
            if record["block"] % self._stride == 0:
                head = record["block"], time_s, record["status"] == "ok"
                self._points += [(*head, *map(source.get, _FIELDS)) for source in record["sources"]]
            if len(self._points) > _MOST_POINTS:
                self._stride *= 2
                self._points = [p for p in self._points if (p[0] or 0) % self._stride == 0]

    def plot(self) -> Figure:
        columns = np.array(self._points, float).reshape(-1, 3 + len(_FIELDS)).T
        block, time_s, ok, azimuth, bearing, azimuth_std, elevation, elevation_std = columns
        compass = len(bearing) and np.isfinite(bearing).all()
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
        grid[-1].set_xlabel("Time (s)" if self._timed else "Block")
        if not self._timed:
            grid[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(when):
            handles = grid[0].get_legend_handles_labels()
            figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
        else:
            grid[0].text(0.5, 0.5, "No source", ha="center", transform=grid[0].transAxes)
        return figure

"""A scan's spectrogram, with a box and a bearing on each signal."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from crossbearing.output.records import Results
from crossbearing.plots.saving import run_title, save, titled_figure

if TYPE_CHECKING:
    from crossbearing.recordings.recording import Block

_MOST_ROWS, _MOST_TUNINGS, _MOST_SIGNALS, _MOST_LABELS = 2048, 64, 20_000, 40
_RANGE_DB, _PIXELS = 50, 500


class _Rows:
    """The frames at one tuning. Past a limit, neighbours are merged and keep their maximum."""

    def __init__(self, bins: int) -> None:
        self.spans, self.power = np.empty((0, 2)), np.empty((0, bins), np.float32)
        self._merged = 1

    def add(self, start_s: float, end_s: float, power: NDArray[np.float32]) -> None:
        firsts = np.arange(0, len(power), self._merged)
        edges = np.interp([*firsts, len(power)], [0, len(power)], [start_s, end_s])
        self.spans = np.vstack([self.spans, np.column_stack([edges[:-1], edges[1:]])])
        self.power = np.vstack([self.power, np.maximum.reduceat(power, firsts)])
        if len(self.power) > _MOST_ROWS:
            lengths = np.diff(self.spans)[:, 0].cumsum()
            row = (lengths / lengths[-1] * (_MOST_ROWS // 2 - 1)).astype(int)
            firsts = np.flatnonzero(np.diff(row, prepend=-1))
            ends = np.maximum.reduceat(self.spans[:, 1], firsts)
            self.spans = np.column_stack([self.spans[firsts, 0], ends])
            self.power = np.maximum.reduceat(self.power, firsts)
            self._merged *= 2

    def pixels(self, edges_s: NDArray[np.float64]) -> NDArray[np.float32]:
        """The most power between each two times, or NaN, so that no burst falls between pixels."""
        shown = np.full((len(edges_s) - 1, self.power.shape[1]), np.nan, np.float32)
        firsts = np.searchsorted(edges_s, self.spans[:, 0], "right") - 1
        ends = np.searchsorted(edges_s, self.spans[:, 1])
        for first, end, power in zip(firsts, ends, self.power, strict=True):
            shown[first:end] = np.fmax(shown[first:end], power)
        return shown


class Waterfall:
    """Gathers a scan in bounded memory: a long run keeps every second signal, then every fourth."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tunings: dict[tuple[float, float, int], _Rows] = {}
        self._began_s: dict[tuple[str, str | None], float] = {}
        self._ended_s = 0.0
        self._signals = np.empty((0, 9))
        self._stride, self._compass = 1, False

    def add_power(self, block: "Block", power: NDArray[np.float32]) -> None:
        """`power` is ``(frames, bins)``. Several files are drawn one after another."""
        start_s = self._began_s.setdefault((block.file, block.variable), self._ended_s)
        start_s += block.time_s or 0.0
        self._ended_s = start_s + (block.duration_s or 0.0)
        tuning = block.frequency or 0.0, block.sample_rate or 1.0, power.shape[1]
        if tuning in self._tunings or len(self._tunings) < _MOST_TUNINGS:
            self._tunings.setdefault(tuning, _Rows(power.shape[1])).add(
                start_s, self._ended_s, power
            )

    def add(self, results: Results) -> None:
        rows = []
        for record, block in zip(results.records(), results.blocks, strict=True):
            source = max(record["sources"], key=lambda source: source["power"] or 0.0)
            self._compass |= source.get("bearing_deg") is not None
            start_s = self._began_s[block.file, block.variable] + record["time_s"]
            rows.append(
                [
                    *(record["block"], start_s, record["duration_s"]),
                    *(record["frequency_hz"] / 1e6, record["bandwidth_hz"] / 1e6),
                    *(source["azimuth_deg"], source.get("bearing_deg"), source["azimuth_std_deg"]),
                    source["source_status"] == "ok",
                ]
            )
        self._signals = np.vstack([self._signals, np.array(rows, float).reshape(-1, 9)])
        self._stride *= 1 + (len(self._signals) > _MOST_SIGNALS)
        self._signals = self._signals[self._signals[:, 0] % self._stride == 0]

    def save(self) -> None:
        save(self.plot(), self.path)

    def plot(self) -> Figure:
        thinned = f" (one signal in {self._stride})" * (self._stride > 1)
        file = next(iter(self._began_s), ("",))[0]
        figure = titled_figure(run_title(file, "scan") + thinned, 10, 7.5)
        above, axes = figure.subplots(2, sharex=True, height_ratios=[1, 2.2])
        self._draw_power(figure, axes)
        _, start, duration, centre, width, azimuth, bearing, std, ok = self._signals.T
        angle = bearing if self._compass else azimuth
        low, high, end = centre - width / 2, centre + width / 2, start + duration
        corners = np.array([[low, start], [high, start], [high, end], [low, end]]).transpose(
            2, 0, 1
        )
        colours = np.where(ok == 1, "white", "orange").tolist()
        axes.add_collection(
            PolyCollection(list(corners), facecolors="none", edgecolors=colours, linewidths=0.7)
        )
        self._label(axes, high, start + duration / 2, angle)
        for chosen, colour, name in (
            (ok == 1, "C0", "Status ok, with its band and 95% interval"),
            (ok == 0, "C1", "Doubtful: see its status"),
        ):
            if chosen.any():
                bars = np.minimum(1.96 * std[chosen], 180), width[chosen] / 2
                above.errorbar(
                    centre[chosen], angle[chosen], *bars, ".", color=colour, lw=0.8, label=name
                )
        lowest = 0 if self._compass else -180
        above.set(ylim=(lowest - 10, lowest + 370), yticks=np.arange(lowest, lowest + 361, 90))
        above.set_ylabel("Bearing (°)" if self._compass else "Azimuth (°)")
        above.grid(alpha=0.25)
        if len(angle):
            figure.legend(loc="outside lower center", ncols=2, frameon=False)
        else:
            above.text(0.5, 0.5, "No signal", ha="center", transform=above.transAxes)
        return figure

    def _draw_power(self, figure: Figure, axes: Axes) -> None:
        first_s = min(rows.spans[0, 0] for rows in self._tunings.values())
        time_s = np.linspace(first_s, self._ended_s, _PIXELS + 1)
        decibels = {
            tuning: 10 * np.log10(rows.pixels(time_s) + np.finfo(np.float32).tiny)
            for tuning, rows in self._tunings.items()
        }
        floor = min(float(np.nanquantile(values, 0.2)) for values in decibels.values())
        for (centre, rate, _), values in decibels.items():
            extent = ((centre - rate / 2) / 1e6, (centre + rate / 2) / 1e6, self._ended_s, first_s)
            image = axes.imshow(
                values - floor, extent=extent, aspect="auto", vmin=0, vmax=_RANGE_DB
            )
        lows, highs = zip(*((c - r / 2, c + r / 2) for c, r, _ in self._tunings), strict=True)
        axes.set(xlim=(min(lows) / 1e6, max(highs) / 1e6), ylim=(self._ended_s, first_s))
        tuned = any(centre for centre, *_ in self._tunings)
        axes.set(xlabel="Frequency (MHz)" if tuned else "Offset (MHz)", ylabel="Time (s)")
        axes.ticklabel_format(useOffset=False)
        axes.set_facecolor("0.25")
        figure.colorbar(image, ax=axes, label="Power over the floor (dB)", pad=0.01)

    @staticmethod
    def _label(
        axes: Axes, x: NDArray[np.float64], y: NDArray[np.float64], angle: NDArray[np.float64]
    ) -> None:
        """One label in each cell of a coarse grid, and the emitters with fewest labels first."""
        places = (axes.transLimits.transform(np.column_stack([x, y])) * (16, 20)).astype(int)
        seen: Counter[tuple[float, float]] = Counter()
        repeats = []
        for emitter in zip(places[:, 0], angle // 10, strict=True):
            repeats.append(seen[emitter])
            seen[emitter] += 1
        labelled: dict[tuple[int, ...], int] = {}
        for at in np.argsort(repeats, kind="stable"):
            if np.isfinite(angle[at]) and len(labelled) < _MOST_LABELS and repeats[at] < 4:
                labelled.setdefault(tuple(places[at]), at)
        box = {"facecolor": "black", "alpha": 0.5, "pad": 1, "linewidth": 0}
        for at in labelled.values():
            axes.annotate(
                f"{angle[at]:z.0f}°",
                (x[at], y[at]),
                (3, -3),
                textcoords="offset points",
                color="white",
                fontsize=8,
                bbox=box,
            )

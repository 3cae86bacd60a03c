"""One block's estimates over a spatial spectrum: a curve for one angle, a sky map for two."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from crossbearing.output.records import Record
from crossbearing.plots.saving import AZIMUTH, ELEVATION, run_title, titled_figure

Floats = NDArray[np.float64]
Span = tuple[float, float]

_BAR = 1.96
_ESTIMATE = "Estimate, 95% interval"
_RINGED = "Estimate; its cross spans the 95% interval"
_ALIAS = "Fits equally"
_RANGE_DB = 50


class Spectrum(NamedTuple):
    label: str
    at: Callable[[Any, Any], Floats]
    """Values for azimuths and elevations that broadcast together."""
    in_decibels: bool = True

    def relative(self, azimuth_deg: Any, elevation_deg: Any) -> Floats:
        values = self.at(azimuth_deg, elevation_deg)
        values = values / (values.max() or 1)
        return (
            10 * np.log10(np.maximum(values, 10 ** (-_RANGE_DB / 10)))
            if self.in_decibels
            else values
        )

    @property
    def unit(self) -> str:
        return "dB from the peak" if self.in_decibels else "share of the peak"


class View(NamedTuple):
    """The directions that were searched. Equal ends fix an angle."""

    azimuth_deg: Span
    elevation_deg: Span
    normal: tuple[float, float, float]
    """The front of the array, if what lies behind it is a mirror image; otherwise zero."""


def plot_block(
    record: Record, spectra: Sequence[Spectrum], view: View, truth_deg: Sequence[float] = ()
) -> Figure:
    """`truth_deg` marks known values of the one angle that was searched."""
    title = f"{run_title(record['file'], record['method'])}, status {record['status']}"
    if np.ptp(view.azimuth_deg) == 0 or np.ptp(view.elevation_deg) == 0:
        figure = titled_figure(title, 8.5, 4.6)
        _curves(figure.add_subplot(), record["sources"], spectra, view, truth_deg)
    elif view.normal[2] > 0.99 and view.elevation_deg[1] > 0 and np.ptp(view.azimuth_deg) == 360:
        figure = titled_figure(title, 8, 7.2)
        _dome(figure.add_subplot(projection="polar"), record["sources"], spectra[0])
    else:
        figure = titled_figure(title, 8.5, 6)
        _rectangle(figure.add_subplot(), record["sources"], spectra[0], view)
    labelled = {
        label: handle
        for handle, label in zip(*figure.axes[0].get_legend_handles_labels(), strict=True)
    }
    if labelled:
        figure.legend(
            labelled.values(),
            labelled,
            loc="outside lower center",
            ncols=5,
            frameon=False,
            columnspacing=1.2,
        )
    return figure


def _in_front(view: View, sources: list[Record]) -> Span:
    """The azimuths worth drawing: behind a line or an upright panel, the front repeats."""
    x, y, z = view.normal
    if np.ptp(view.azimuth_deg) < 360 or abs(z) > 1e-6 or not (x or y):
        return view.azimuth_deg
    front = float(np.degrees(np.arctan2(y, x)))
    inside = all(np.cos(np.radians(source["azimuth_deg"] - front)) > -1e-9 for source in sources)
    return (front - 90, front + 90) if inside else view.azimuth_deg


def _within(angle_deg: Any, span: Span) -> Any:
    """The angle, plus whole turns, nearest the middle of `span`."""
    return (np.asarray(angle_deg, float) - np.mean(span) + 180) % 360 - 180 + np.mean(span)


def _half_width(source: Record, angle: str) -> float:
    return min(_BAR * (source[f"{angle}_std_deg"] or 0), 180)


def _label(source: Record, angle: str) -> str:
    width = _half_width(source, angle)
    return f"{source[f'{angle}_deg']:z.2f}°" + (f" ± {width:.2f}°" if width >= 0.005 else "")


def _curves(
    axes: Axes,
    sources: list[Record],
    spectra: Sequence[Spectrum],
    view: View,
    truth_deg: Sequence[float],
) -> None:
    angle = "azimuth" if np.ptp(view.azimuth_deg) else "elevation"
    span = _in_front(view, sources) if angle == "azimuth" else view.elevation_deg
    grid = np.linspace(*span, 3601)
    angles = (grid, view.elevation_deg[0]) if angle == "azimuth" else (view.azimuth_deg[0], grid)
    for spectrum, colour in zip(spectra, ("C0", "0.6"), strict=False):
        axes.plot(
            grid, spectrum.relative(*angles), color=colour, linewidth=1.2, label=spectrum.label
        )
    low, high = axes.get_ylim()
    rise = 0.07 * (high - low)
    for at, source in enumerate(sources):
        where, level = (
            _within(source[f"{angle}_deg"], span),
            high + rise * (0.5 + (len(sources) - 1 - at) % 3),
        )
        axes.vlines(where, low, level, color="C3", linewidth=0.9)
        if spread := source.get("spread_deg"):
            axes.axvspan(where - spread, where + spread, color="C3", alpha=0.12, label="Spread")
        bar = _half_width(source, angle)
        axes.errorbar(where, level, xerr=bar, fmt="o", ms=4, capsize=4, color="C3", label=_ESTIMATE)
        side = -1 if where > np.mean(span) + np.ptp(span) / 3 else 1
        axes.annotate(
            _label(source, angle),
            (where + side * min(bar, np.ptp(span) / 10), level),
            xytext=(6 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=9,
        )
        for alias in _within(source[f"alias_{angle}_deg"], span):
            if span[0] <= alias <= span[1]:
                axes.vlines(alias, low, high, color="C3", linestyle=":", linewidth=1, label=_ALIAS)
    if len(truth_deg):
        axes.plot(truth_deg, np.full(len(truth_deg), low + rise / 3), "k^", label="Truth")
    axes.set(xlim=span, ylim=(low, high + rise * (0.3 + min(len(sources), 3))))
    axes.set(xlabel=AZIMUTH if angle == "azimuth" else ELEVATION, ylabel=spectra[0].unit)
    axes.grid(alpha=0.25)


def _dome(axes: Any, sources: list[Record], spectrum: Spectrum) -> None:
    """The sky over a level array, seen from above like a map, with the zenith in the middle."""
    azimuth, elevation = np.meshgrid(np.linspace(-180, 180, 481), np.linspace(0, 90, 121))

    def place(azimuth_deg: Any, elevation_deg: Any) -> tuple[Any, Any]:
        return np.radians(azimuth_deg), 90 - np.asarray(elevation_deg, float)

    _map(axes, place, azimuth, elevation, spectrum, sources)
    axes.set_ylim(0, 90)
    axes.set_rgrids([30, 60], ["60°", "30°"], angle=247.5, color="white")
    turns = np.arange(0, 360, 45)
    axes.set_thetagrids(turns, [f"{180 - (180 - turn) % 360}°" for turn in turns])
    axes.set_xlabel(f"{AZIMUTH}; rings are elevation")


def _rectangle(axes: Axes, sources: list[Record], spectrum: Spectrum, view: View) -> None:
    span, heights = _in_front(view, sources), view.elevation_deg
    azimuth, elevation = np.meshgrid(np.linspace(*span, 321), np.linspace(*heights, 181))
    _map(
        axes,
        lambda az, el: (_within(az, span), el),
        azimuth[:, :-1],
        elevation[:, :-1],
        spectrum,
        sources,
    )
    axes.set(xlim=span, ylim=heights, xlabel=AZIMUTH, ylabel=ELEVATION)


def _map(
    axes: Axes,
    place: Callable[[Any, Any], tuple[Any, Any]],
    azimuth: Floats,
    elevation: Floats,
    spectrum: Spectrum,
    sources: list[Record],
) -> None:
    values = spectrum.relative(azimuth, elevation)
    floor = max(values.min(), -20)
    mesh = axes.pcolormesh(*place(azimuth, elevation), values, vmin=floor, rasterized=True)
    axes.figure.colorbar(mesh, label=f"{spectrum.label} ({spectrum.unit})", shrink=0.75, pad=0.06)
    axes.grid(color="white", alpha=0.25)
    along, span = np.linspace(-1, 1, 33), (azimuth.min(), azimuth.max())
    for source in sources:
        az, el = source["azimuth_deg"], source["elevation_deg"]
        axes.plot(*place(az, el), "ro", fillstyle="none", ms=13, clip_on=False, label=_RINGED)
        across = place(az + along * _half_width(source, "azimuth"), el + 0 * along)
        axes.plot(np.unwrap(across[0], period=360), across[1], color="red", linewidth=1.2)
        upward = np.clip(el + along * _half_width(source, "elevation"), -90, 90)
        axes.plot(*place(az + 0 * along, upward), color="red", linewidth=1.2)
        axes.annotate(
            f"az {_label(source, 'azimuth')}\nel {_label(source, 'elevation')}",
            place(az, el),
            xytext=(0, 11),
            textcoords="offset points",
            ha="center",
            fontsize=8,
            bbox={"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1},
        )
        for az, el in zip(source["alias_azimuth_deg"], source["alias_elevation_deg"], strict=True):
            if el >= elevation.min() and span[0] <= _within(az, span) <= span[1]:
                axes.plot(*place(az, el), "rx", label=_ALIAS)

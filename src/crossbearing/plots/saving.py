"""What the plots of estimates share: their canvas and their saving."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from crossbearing.errors import InputError
from crossbearing.output_files import Kind, printable, replacing

AZIMUTH = "Azimuth (°, counter-clockwise from +x)"
ELEVATION = "Elevation (°)"
BEARING = "Bearing (°, clockwise from north)"

# How each format is signed, so that a later run may replace the plot.
_SIGNED: dict[str, dict[str, Any]] = {
    suffix: {"metadata": {"Creator": Kind.PLOT.value}}
    for suffix in (".png", ".svg", ".pdf", ".eps")
} | {suffix: {"pil_kwargs": {"comment": Kind.PLOT.value}} for suffix in (".jpg", ".jpeg")}


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in _SIGNED:
        raise InputError(f"a plot's name must end in .png, .svg, .pdf, .eps or .jpg, unlike {path}")


def run_title(file: str, method: str) -> str:
    return f"{Path(file).name[-60:]}: {method}"


def titled_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(printable(title), parse_math=False, usetex=False)  # a name is only text
    return figure


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130, **_SIGNED[path.suffix.lower()])

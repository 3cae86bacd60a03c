"""What the plots of estimates share: their canvas and their saving."""

from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from crossbearing.errors import InputError
from crossbearing.safely import replacing

AZIMUTH = "Azimuth (°, counter-clockwise from +x)"
ELEVATION = "Elevation (°)"
BEARING = "Bearing (°, clockwise from north)"


def check_suffix(path: Path) -> None:
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:
        raise InputError(f"a plot's name must end in .png, .svg or .pdf, unlike {path}")


def run_title(file: str, method: str) -> str:
    return f"{Path(file).name[-60:]}: {method}"


def titled_figure(title: str, width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False, usetex=False)  # a file's name is only text
    return figure


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130)

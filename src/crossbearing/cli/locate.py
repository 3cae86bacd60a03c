"""``crossbearing locate``."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from crossbearing.cli.console import say
from crossbearing.cli.options import File, Force, Real, degrees, hertz, option
from crossbearing.errors import InputError, positive_number

_FILES = (
    "The CSV or JSON of estimate or scan; or a table of x, y and azimuth_deg, "
    "or of latitude, longitude and bearing_deg."
)
_STD = "The standard error of a bearing that states none. Default: learn it."
_SHARED = "The standard error that a station's bearings share. Default: learn it."
_BANDWIDTH = "Bearings within half of this are one channel's. Default: each signal's own, or 10k."
_BY_SUFFIX = {
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".geojson": "geojson",
    ".kml": "kml",
}


def locate(
    files: Annotated[list[Path], Argument(metavar="FILE", help=_FILES, readable=False)],
    std: Annotated[Real, option("DEG", _STD, "--std", parser=degrees)] = None,
    shared_std: Annotated[Real, option("DEG", _SHARED, parser=degrees)] = None,
    bandwidth: Annotated[Real, option("HZ", _BANDWIDTH, parser=hertz)] = None,
    form: Annotated[
        Literal["table", "csv", "json", "geojson", "kml"] | None,
        Option("--format", help="Default: by the suffix of --output, or else a table."),
    ] = None,
    output: Annotated[File, option("FILE", "Default: standard output.", "--output", "-o")] = None,
    plot: Annotated[File, option("FILE", "Draw a map as .png, .svg or .pdf.")] = None,
    force: Force = False,
) -> None:
    """Find where the emitters are, from the bearings of several stations or of one that moves.

    Each has a 95% ellipse, whose half-axes are major_m and minor_m.
    """
    from crossbearing.output_files import Kind, check_outputs

    files = [Path("/dev/stdin") if str(file) == "-" else file for file in dict.fromkeys(files)]
    if plot:
        from crossbearing.plots.saving import check_suffix

        check_suffix(plot)
    check_outputs([(output, Kind.FIXES), (plot, Kind.PLOT)], files, force)
    given = {"std_deg": std, "bandwidth_hz": bandwidth}
    given = {name: positive_number(f"`{name}=`", v) for name, v in given.items() if v is not None}
    report_fixes(files, form, output, plot, shared_std_deg=shared_std, **given)


def report_fixes(
    files: list[Path],
    form: str | None,
    output: Path | None,
    plot: Path | None,
    *,
    std_deg: float | None = None,
    bandwidth_hz: float | None = None,
    shared_std_deg: float | None = None,
    truth: Any = None,
) -> None:
    import numpy as np

    from crossbearing.locating.emitters import MEANING
    from crossbearing.locating.files import read_bearings
    from crossbearing.locating.locate import locate_emitters
    from crossbearing.output.fixes import WRITERS
    from crossbearing.output_files import replacing

    form = form or _BY_SUFFIX.get(output.suffix.lower() if output else "", "table")
    sightings = read_bearings(files)
    if not len(sightings.positions):
        raise InputError(f"there is no bearing in {files[0]}" + " or the others" * (len(files) > 1))
    if form in ("geojson", "kml") and not sightings.geographic:
        raise InputError(f"{form} needs latitudes and longitudes, but the bearings have x and y")
    arguments: dict[str, Any] = sightings._asdict()
    if std_deg:
        arguments["std_deg"] = np.where(np.isnan(sightings.std_deg), std_deg, sightings.std_deg)
    if bandwidth_hz:
        arguments["bandwidth_hz"] = bandwidth_hz
    fixes = list(locate_emitters(**arguments, shared_std_deg=shared_std_deg))

    text = WRITERS[form](fixes, sightings)
    if output:
        with replacing(output) as draft:
            draft.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
        sys.stdout.flush()
    for status in sorted({fix.status for fix in fixes} - {"ok"}):
        say(f"warning: status {status}: {MEANING[status]}")
    if plot:
        from crossbearing.plots.fixes import plot_fixes
        from crossbearing.plots.saving import save

        name = files[0].name[-60:] + f" and {len(files) - 1} more" * (len(files) > 1)
        save(plot_fixes(fixes, sightings, name, truth), plot)
        say(f"wrote {plot}")

"""``crossbearing calibrate``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from crossbearing.cli.console import say
from crossbearing.cli.groups import with_groups
from crossbearing.cli.options import File, Force, Real, block_size, degrees, degrees_list, option
from crossbearing.cli.reading import Reading
from crossbearing.errors import InputError

_AZIMUTH = (
    "Of the source, counter-clockwise from +x. "
    "Default: as a SigMF file's calibration captures state it."
)
_CAPTURES = "Which of a SigMF file's captures hold the source. Default: the marked ones, if any."
_AZIMUTHS = "A turntable run: one for each file or block, as 0,15,40 or FIRST:LAST:STEP."
_SPLITTER = "One signal came to all channels by cable, as in Heimdall's noise-source frames."
_UNKNOWN = "Fit the gains together with the directions of sources that are not known."
_USUAL = Path("calibration.json")
_OUTPUT = f"For `estimate --calibration`. Default: {_USUAL}, unless that holds other gains."


@with_groups
def calibrate(
    *,
    azimuth: Annotated[Real, option("DEG", _AZIMUTH, parser=degrees)] = None,
    azimuths: Annotated[Any, option("LIST", _AZIMUTHS, parser=degrees_list)] = None,
    splitter: Annotated[bool, Option("--splitter", help=_SPLITTER)] = False,
    unknown: Annotated[bool, Option("--unknown-directions", help=_UNKNOWN)] = False,
    block: Annotated[
        Any,
        option(
            "SIZE",
            "With --azimuths or --unknown-directions: 4096 (samples) or 0.5s.",
            parser=block_size,
        ),
    ] = None,
    elevation: Annotated[Real, option("DEG", "Of the source. Default: 0.", parser=degrees)] = None,
    captures: Annotated[Literal["marked", "ordinary"] | None, Option(help=_CAPTURES)] = None,
    output: Annotated[File, option("FILE", _OUTPUT, "--output", "-o")] = None,
    force: Force = False,
    reading: Reading,
) -> None:
    """Measure the channels' gains, or the array's coupling or whole response."""
    from crossbearing.arrays.calibration import Calibration
    from crossbearing.cli import beacons
    from crossbearing.output_files import Kind, check_outputs, kind_of

    ways = [azimuth is not None or bool(captures), azimuths is not None, splitter, unknown]
    if sum(ways) > 1:
        raise InputError(
            "give only one of --azimuth, --azimuths, --splitter and --unknown-directions"
        )
    if block and not (azimuths or unknown):
        raise InputError("--block goes with --azimuths or --unknown-directions; leave it out")
    if elevation is not None and azimuth is None and not (azimuths or unknown):
        raise InputError("--elevation needs --azimuth; leave out both to use the file's own")
    selection, path = reading.open(), output or _USUAL
    check_outputs([(path, Kind.CALIBRATION)], selection.inputs, force)
    if unknown:
        calibration = beacons.of_unknown(
            selection, block or {}, elevation or 0.0, reading.snapshots
        )
    else:
        if splitter:
            blocks = beacons.by_cable(selection)
        elif azimuths:
            blocks = beacons.in_turn(selection, block or {}, azimuths, elevation or 0.0)
        else:
            blocks = beacons.marked(selection, azimuth, elevation, captures)
        calibration = beacons.measure(selection, blocks, azimuth is not None, reading.snapshots)
    # The user did not choose this name, so what it holds may well be another receiver's gains.
    unnamed = output is None and not force and kind_of(path) == Kind.CALIBRATION
    if unnamed and str(Calibration.load(path)) != str(calibration):
        raise InputError(
            f"{path} exists and holds other gains; give --output with that name to replace it, "
            "or with another"
        )
    calibration.save(path)
    print(calibration)
    say(f"wrote {path}")

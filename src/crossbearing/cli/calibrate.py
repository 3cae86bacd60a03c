"""``crossbearing calibrate``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from crossbearing.cli.console import say
from crossbearing.cli.groups import with_groups
from crossbearing.cli.options import File, Force, Real, degrees, option
from crossbearing.cli.reading import Reading
from crossbearing.errors import InputError

_AZIMUTH = (
    "Of the source, counter-clockwise from +x. "
    "Default: as a SigMF file's calibration captures state it."
)
_CAPTURES = "Which of a SigMF file's captures hold the source. Default: the marked ones, if any."
_USUAL = Path("calibration.json")
_OUTPUT = f"For `estimate --calibration`. Default: {_USUAL}, unless that holds other gains."


@with_groups
def calibrate(
    *,
    azimuth: Annotated[Real, option("DEG", _AZIMUTH, parser=degrees)] = None,
    elevation: Annotated[Real, option("DEG", "With --azimuth. Default: 0.", parser=degrees)] = None,
    captures: Annotated[Literal["marked", "ordinary"] | None, Option(help=_CAPTURES)] = None,
    output: Annotated[File, option("FILE", _OUTPUT, "--output", "-o")] = None,
    force: Force = False,
    reading: Reading,
) -> None:
    """Measure each channel's gain and phase from a known source."""
    from crossbearing.arrays.calibration import Calibration
    from crossbearing.cli.beacons import measure
    from crossbearing.safely import Kind, check_outputs, kind_of

    if azimuth is None and elevation is not None:
        raise InputError("--elevation needs --azimuth; leave out both to use the file's own")
    selection, path = reading.open(), output or _USUAL
    check_outputs([(path, Kind.CALIBRATION)], selection.inputs, force)
    calibration = measure(selection, azimuth, elevation, captures, reading.snapshots)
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

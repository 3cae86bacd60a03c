"""The options of ``crossbearing estimate``."""

from dataclasses import fields
from typing import Annotated, Any

from crossbearing.cli.groups import with_groups
from crossbearing.cli.options import (
    File,
    block_size,
    option,
)
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.reading import Reading
from crossbearing.cli.settings import Search, Settings

_BLOCK = "Estimate from every 4096 (samples), 0.5s or 20ms."


@with_groups
def estimate(
    *,
    reading: Reading,
    block: Annotated[Any, option("SIZE", _BLOCK, parser=block_size)] = None,
    calibration: Annotated[File, option("FILE", "From `crossbearing calibrate`.")] = None,
    outputs: Outputs,
    settings: Settings,
    search: Search,
) -> None:
    """Find the directions of the sources in a recording.

    Azimuth runs counter-clockwise from +x, which is broadside for ula, and elevation up from the
    x-y plane. Results go to standard output, and remarks to standard error.
    """
    import crossbearing as cb
    from crossbearing.cli.fitting import Fitter
    from crossbearing.cli.reporting import check_files, report

    selection = reading.open()
    check_files(
        outputs, [*selection.inputs, *filter(None, [calibration, settings.noise_covariance])]
    )
    given = _changed(settings)
    if reading.snapshots is not None:
        given["snapshots"] = reading.snapshots
    if calibration:
        channels = selection.recording.channels
        given["calibration"] = cb.Calibration.load(calibration).of_channels(channels)
    if settings.noise_covariance:
        given["noise_covariance"] = selection.noise_covariance(settings.noise_covariance)
    if search != Search():
        given["search"] = cb.CrossEntropy(**_changed(search))
    report(selection.blocks(**block or {}), Fitter(selection, given), outputs)


def _changed(group: Settings | Search) -> dict[str, Any]:
    """Only these are passed on, since not every estimator takes every option."""
    values = vars(group)
    return {f.name: values[f.name] for f in fields(group) if values[f.name] != f.default}

"""The options of ``crossbearing estimate``."""

from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any

from crossbearing.cli.groups import with_groups
from crossbearing.cli.options import (
    File,
    block_size,
    option,
)
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.placement import Placement
from crossbearing.cli.reading import Reading
from crossbearing.cli.serving import Serving
from crossbearing.cli.settings import CalibrationFile, Search, Settings

if TYPE_CHECKING:
    from crossbearing.cli.selection import Selection

_BLOCK = "Estimate from every 4096 (samples), 0.5s or 20ms."


@with_groups
def estimate(
    *,
    reading: Reading,
    block: Annotated[Any, option("SIZE", _BLOCK, parser=block_size)] = None,
    calibration: CalibrationFile = None,
    outputs: Outputs,
    serving: Serving,
    placement: Placement,
    settings: Settings,
    search: Search,
) -> None:
    """Find the directions of the sources in a recording.

    Azimuth runs counter-clockwise from +x, which is broadside for ula, and elevation up from the
    x-y plane. Results go to standard output, and remarks to standard error.
    """
    from crossbearing.cli.fitting import Fitter
    from crossbearing.cli.reporting import check_files, report_estimates

    with serving.open(placement.station) as page:
        selection = reading.open(endless=True, replay=page is not None)
        others = calibration, settings.noise_covariance, placement.gps
        check_files(outputs, [*selection.inputs, *filter(None, others)])
        given = keywords(selection, calibration, settings, search)
        if reading.snapshots is not None:
            given["snapshots"] = reading.snapshots
        blocks = selection.blocks(**block or {})
        report_estimates(blocks, Fitter(selection, given), outputs, placement.open(), page)


def keywords(
    selection: "Selection", calibration: File, settings: Settings, search: Search
) -> dict[str, Any]:
    """The estimator's keyword arguments that the user gave."""
    import crossbearing as cb
    from crossbearing.cli.selection import one_matrix

    given = _changed(settings)
    channels = selection.recording.channels
    if calibration:
        given["calibration"] = cb.Calibration.load(calibration).of_channels(channels)
    if settings.noise_covariance:
        given["noise_covariance"] = one_matrix(
            settings.noise_covariance, "--noise-covariance", channels
        )
    if search != Search():
        given["search"] = cb.CrossEntropy(**_changed(search))
    return given


def _changed(group: Settings | Search) -> dict[str, Any]:
    """Only these are passed on, since not every estimator takes every option."""
    values = vars(group)
    return {f.name: values[f.name] for f in fields(group) if values[f.name] != f.default}

"""The options of ``crossbearing scan``, and its way into the reporting that ``estimate`` uses."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from crossbearing.cli.console import say
from crossbearing.cli.estimate import keywords
from crossbearing.cli.groups import with_groups
from crossbearing.cli.options import block_size, option
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.placement import Placement
from crossbearing.cli.reading import Reading
from crossbearing.cli.serving import Serving
from crossbearing.cli.settings import CalibrationFile, Search, Settings
from crossbearing.errors import InputError

if TYPE_CHECKING:
    from crossbearing.cli.reporting import Step
    from crossbearing.cli.selection import Selection
    from crossbearing.plots.waterfall import Waterfall

_BLOCK = (
    "Report a signal that lasts longer once in each 0.5s or 20ms. Default: 1s; "
    "0.1s with --track or --gps; on a live stream, each block as it comes."
)
_MOVING_DWELL_S = 0.1
_FIELDS = ("bandwidth_hz", "duration_s", "offset_hz", "snr_db")
_NOT_FOR_A_SCAN = ("noise_power", "noise_covariance", "constellation", "gain", "carrier_offset")


@with_groups
def scan(
    *,
    reading: Reading,
    block: Annotated[Any, option("TIME", _BLOCK, parser=block_size)] = None,
    calibration: CalibrationFile = None,
    outputs: Outputs,
    serving: Serving,
    placement: Placement,
    settings: Settings,
) -> None:
    """Find the signals in a wide recording, and the directions of each.

    Each record is one signal, with its frequency, bandwidth, start and duration. --offset and
    --bandwidth keep only the signals that are centred in that band.
    """
    from crossbearing.cli.reporting import check_files, report

    if reading.covariance:
        raise InputError("a covariance has no frequencies to scan; give the samples")
    for name in _NOT_FOR_A_SCAN:
        if getattr(settings, name) != getattr(Settings, name):
            raise InputError(f"`{name}=` does not apply to a scan, in which each signal differs")
    with serving.open(placement.station) as page:
        selection = reading.open(endless=True, replay=page is not None)
        check_files(outputs, [*selection.inputs, *filter(None, [calibration, placement.gps])])
        dwell_s = _seconds(block, selection) if block else None
        if not (block or selection.recording.source.live) and (outputs.track or placement.gps):
            dwell_s = _MOVING_DWELL_S
        picture = None
        if outputs.plot:
            from crossbearing.plots.waterfall import Waterfall

            picture = Waterfall(outputs.plot)
        given = keywords(selection, calibration, settings, Search())
        if not report(
            steps(selection, given, dwell_s, picture),
            selection,
            outputs,
            placement.open(),
            picture,
            page,
        ):
            say("note: no signal was found")
        if picture:
            say(f"wrote {picture.path}")


def _seconds(block: dict[str, Any], selection: "Selection") -> float:
    rate = selection.recording.sample_rate or selection.recording.source.sample_rate
    if "length" in block and not rate:
        raise InputError("give --block as a time, such as 0.5s")
    return block["seconds"] if "seconds" in block else block["length"] / rate


def steps(
    selection: "Selection",
    settings: dict[str, Any],
    dwell_s: float | None,
    picture: "Waterfall | None" = None,
) -> Iterator["Step"]:
    """The signals of each dwell, estimated as covariances are."""
    from crossbearing.cli.fitting import Fitter
    from crossbearing.cli.reporting import Step
    from crossbearing.output.records import Findings
    from crossbearing.scanning.scan import scan_blocks

    recording = selection.recording
    of_covariances = replace(
        selection, recording=replace(recording, covariance=True), offset_hz=None, bandwidth_hz=None
    )

    def estimator(block: Any, snapshots: float) -> Any:
        return Fitter(of_covariances, settings | {"snapshots": snapshots})(
            block, block.samples[None]
        )

    def checked(block: Any) -> Any:
        """A slip in the array must show even where there is no signal to estimate from."""
        if not selection.is_real(block):
            selection.in_wavelengths(block)
        return block

    centre, half = selection.offset_hz or 0.0, (selection.bandwidth_hz or math.inf) / 2
    for seen, signals in scan_blocks(
        map(checked, recording.blocks()),
        estimator,
        live=recording.source.live,
        dwell_s=dwell_s,
        threads=settings.get("threads"),
        offsets_hz=(centre - half, centre + half),
    ):
        blocks = [detection.chunk.block for detection in seen]
        for block, detection in zip(blocks, seen, strict=True):
            if picture and detection.power is not None:
                picture.add_power(block, detection.power)
        findings = [
            Findings(
                [signal.block], signal.fit, {name: [getattr(signal, name)] for name in _FIELDS}
            )
            for signal in signals
        ]
        length, first = sum(block.length for block in blocks), blocks[0] if blocks else None
        yield Step(findings, length, Fitter(of_covariances, settings), first)

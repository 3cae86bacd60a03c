"""``crossbearing calibrate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from crossbearing.cli import options
from crossbearing.cli.console import progress, say
from crossbearing.errors import InputError


def calibrate(
    files: options.Files,
    array: options.ArraySpec = None,
    azimuth: Annotated[
        float | None,
        Option(
            metavar="DEG",
            help="Of the source, counter-clockwise from +x. "
            "Default: use a SigMF file's calibration captures and their bearing.",
        ),
    ] = None,
    elevation: Annotated[float, Option(metavar="DEG", help="Of the source.")] = 0.0,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="For `estimate --calibration`.")
    ] = Path("calibration.json"),
    frequency: options.Frequency = None,
    speed: options.Speed = None,
    offset: options.Offset = None,
    bandwidth: options.Bandwidth = None,
    channels: options.Channels = None,
    variable: options.Variable = None,
    sensor_axis: options.SensorAxis = None,
    snapshot_axis: options.SnapshotAxis = None,
    covariance: options.Covariance = False,
    snapshots: options.Snapshots = None,
    datatype: options.Datatype = None,
    interleaved: options.Interleaved = None,
    sample_rate: options.SampleRate = None,
) -> None:
    """Measure each channel's gain and phase from one source at a known direction."""
    import numpy as np

    from crossbearing.arrays.calibration import Calibration
    from crossbearing.arrays.spec import parse_array
    from crossbearing.cli.fitting import covariance_of, in_wavelengths, selected
    from crossbearing.estimation.calibrate import fit_gains
    from crossbearing.output.safely import check_target
    from crossbearing.recordings.opening import open_recording
    from crossbearing.recordings.segment import warn

    recording = open_recording(
        files,
        None if array is None else parse_array(array),
        channels=options.channel_list(channels),
        frequency=frequency,
        sample_rate=sample_rate,
        variable=variable,
        sensor_axis=sensor_axis,
        snapshot_axis=snapshot_axis,
        covariance=covariance,
        datatype=datatype,
        interleaved=interleaved,
    )
    check_target(output, [*recording.files, *([array] if array else [])])
    blocks = selected(recording, recording.blocks(references=azimuth is None), offset, bandwidth)
    sensors = len(recording.channels)
    total, pooled, tuned = np.zeros((sensors, sensors), complex), 0, None
    with progress("Calibrating", recording.source.length) as advance:
        for block in blocks:
            if block.samples.dtype.kind != "c" and not covariance:
                raise InputError("real samples have no one phase; select a tone with --frequency")
            if pooled and block.frequency != tuned:
                raise InputError(f"{block.file} changes frequency; calibrate at one at a time")
            direction = block.reference or (azimuth or 0.0, elevation)
            steering = in_wavelengths(recording, block, speed).steering(*direction)
            matrix, count, tuned = (
                covariance_of(recording, block),
                block.samples.shape[1],
                block.frequency,
            )
            if np.isfinite(matrix).all():
                total += count * matrix * (steering.conj() * steering.T)  # as if from broadside
                pooled += (snapshots or 0) if covariance else count
            else:
                warn("left out the blocks that hold NaN or infinity")
            advance(block.length)
    gains = fit_gains(total, np.ones(sensors), pooled or None)
    calibration = Calibration(gains, tuned, recording.channels)
    calibration.save(output)
    print(calibration)
    say(f"wrote {output}")

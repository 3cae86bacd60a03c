"""The options of ``crossbearing estimate``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from crossbearing.cli import options
from crossbearing.estimation.names import METHODS

Whole = int | None


def estimate(
    files: options.Files,
    array: options.ArraySpec = None,
    sources: Annotated[Whole, Option(metavar="N", help="Default: count them.")] = None,
    method: Annotated[str, Option(metavar="NAME", help=", ".join(METHODS) + ".")] = "sml",
    azimuth: Annotated[
        str | None, Option(metavar="DEG", help="Search only LOW,HIGH, or fix it at one number.")
    ] = None,
    elevation: Annotated[str | None, Option(metavar="DEG", help="Like --azimuth.")] = None,
    frequency: options.Frequency = None,
    speed: options.Speed = None,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="From `crossbearing calibrate`.")
    ] = None,
    form: Annotated[
        Literal["table", "csv", "json", "sigmf"] | None,
        Option("--format", help="Default: by the suffix of --output, or else a table."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the result as .png, .svg or .pdf.")
    ] = None,
    heading: Annotated[
        float | None,
        Option(metavar="DEG", help="The compass bearing of the array's +x axis; adds bearings."),
    ] = None,
    block: Annotated[
        str | None, Option(metavar="SIZE", help="Estimate from every 4096 (samples), 0.5s or 20ms.")
    ] = None,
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
    band: Annotated[str | None, Option(metavar="LOW,HIGH", help="Sound: the band in Hz.")] = None,
    frame: Annotated[Whole, Option(metavar="N", help="Sound: samples in a transform.")] = None,
    constellation: Annotated[
        str | None,
        Option(metavar="NAME", help="Snapshots are symbols: bpsk, qpsk, 8psk, 16qam or points."),
    ] = None,
    gain: Annotated[
        str | None,
        Option(metavar="LIST", help="Symbols: the known gain, such as 0.6+0.8j, or one a source."),
    ] = None,
    carrier_offset: Annotated[
        bool, Option("--carrier-offset", help="Symbols: also estimate a small carrier offset.")
    ] = False,
    spread: Annotated[
        str | None, Option(metavar="SHAPE", help="Scattered sources: gaussian or uniform.")
    ] = None,
    forward_backward: Annotated[
        bool, Option("--forward-backward", help="Baselines: forward-backward averaging.")
    ] = False,
    subarray: Annotated[
        Whole, Option(metavar="N", help="Baselines: smooth over subarrays of N sensors.")
    ] = None,
    samples: Annotated[Whole, Option(metavar="U", help="ce-ml, ce-ppml: samples a round.")] = None,
    quantile: Annotated[float | None, Option(metavar="RHO", help="Their elite share.")] = None,
    smoothing: Annotated[float | None, Option(metavar="ALPHA", help="Their smoothing.")] = None,
    tolerance: Annotated[
        float | None, Option(metavar="ETA", help="ce-ml, ce-ppml, iqml: when to stop.")
    ] = None,
    max_iterations: Annotated[Whole, Option(metavar="N", help="Their iteration limit.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same result.")] = 0,
    threads: Annotated[Whole, Option(metavar="N", help="Default: one a processor.")] = None,
    device: Annotated[str, Option(metavar="NAME", help="cpu or cuda.")] = "cpu",
) -> None:
    """Find the directions of the sources in a recording.

    Azimuth runs counter-clockwise from +x, which is broadside for ula, and elevation up from the
    x-y plane. Results go to standard output, and remarks to standard error.
    """
    from crossbearing.arrays.spec import parse_array
    from crossbearing.cli.fitting import Fitter, load_calibration, selected
    from crossbearing.cli.reporting import Outputs, report
    from crossbearing.recordings.opening import open_recording
    from crossbearing.search.cross_entropy import CrossEntropy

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
    search = _given(
        samples=samples,
        quantile=quantile,
        smoothing=smoothing,
        tolerance=tolerance,
        max_iterations=max_iterations,
    )
    settings = _given(
        sources=sources,
        method=None if method.lower() == "sml" else method.lower(),
        azimuth_deg=options.number_or_pair("--azimuth", azimuth),
        elevation_deg=options.number_or_pair("--elevation", elevation),
        speed=speed,
        calibration=calibration and load_calibration(calibration, recording),
        snapshots=snapshots,
        band_hz=options.number_or_pair("--band", band),
        frame=frame,
        constellation=constellation,
        gain=options.complex_list("--gain", gain),
        carrier_offset=carrier_offset,
        spread=spread,
        forward_backward=forward_backward,
        subarray=subarray,
        search=CrossEntropy(**search) if search else None,
        seed=seed,
        threads=threads,
        device=None if device == "cpu" else device,
    )
    length, seconds = options.block_size(block)
    blocks = selected(recording, recording.blocks(length, seconds=seconds), offset, bandwidth)
    also_read = tuple(Path(name) for name in (array, calibration) if name)
    outputs = Outputs(form, output, plot, heading, bandwidth, also_read)
    report(recording, blocks, Fitter(recording, settings), outputs)


def _given(**values: Any) -> dict[str, Any]:
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }

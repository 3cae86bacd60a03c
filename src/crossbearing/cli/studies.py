"""The commands that work on simulated data: simulate, sweep and reproduce."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crossbearing.cli.antennas import Coupling, Facing, Pattern, described_array
from crossbearing.cli.console import progress, say
from crossbearing.cli.options import Force, Unit, hertz
from crossbearing.errors import InputError

if TYPE_CHECKING:
    from crossbearing.studies.results import StudyResults

EACH = " One value for all sources, or one each with commas between."
RMS = " A standard deviation, drawn anew for each block."

Folder = Annotated[Path, Option(help="The folder for the table, the plot and finished work.")]
Restart = Annotated[
    bool, Option("--restart", help="Start again, even over another study's results.")
]
Threads = Annotated[int | None, Option(help="Local threads. Default: one a processor.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]


def simulate(
    file: Annotated[Path, Argument(help="To write: .sigmf-meta, .sigmf, .npy, .npz or .mat.")],
    array: Annotated[str, Option(help="Such as ula:10, uca:5:0.4, ura:4x4 or POSITIONS.csv.")],
    azimuth: Annotated[str, Option(help="Degrees, one a source, such as -20,35.")],
    unit: Unit = None,
    pattern: Pattern = None,
    facing_deg: Facing = None,
    coupling: Coupling = None,
    range: Annotated[str | None, Option(help="Near sources, in the array's unit." + EACH)] = None,
    elevation: Annotated[str, Option(help="Degrees." + EACH)] = "0",
    snr: Annotated[float, Option(help="Decibels at each sensor, for a source of 0 dB.")] = 10.0,
    snapshots: Annotated[int, Option(help="In each block.")] = 100,
    trials: Annotated[int | None, Option(help="Write this many independent blocks.")] = None,
    power: Annotated[str, Option(help="Decibels." + EACH)] = "0",
    correlation: Annotated[float, Option(help="Between each pair of sources, 0 to 1.")] = 0.0,
    constellation: Annotated[
        str | None, Option(help="bpsk, qpsk, 8psk, 16qam or points. Default: Gaussian signals.")
    ] = None,
    gain: Annotated[str, Option(help="Complex, such as 0.6+0.8j." + EACH)] = "1",
    random_phase: Annotated[
        bool, Option("--random-phase", help="Give each source a new phase in each block.")
    ] = False,
    carrier_offset: Annotated[str, Option(help="Cycles a snapshot." + EACH)] = "0",
    spread_deg: Annotated[str, Option(help="Standard deviation of scattering." + EACH)] = "0",
    spread: Annotated[str, Option(help="Its shape: gaussian or uniform.")] = "gaussian",
    rays: Annotated[int, Option(help="In each scattered source.")] = 100,
    array_error: Annotated[
        float, Option(help="Relative error of each sensor's response." + RMS)
    ] = 0.0,
    phase_error_deg: Annotated[float, Option(help="Of each channel's phase." + RMS)] = 0.0,
    gain_error_db: Annotated[float, Option(help="Of each channel's gain." + RMS)] = 0.0,
    coupling_error: Annotated[float, Option(help="Leak between nearest neighbours." + RMS)] = 0.0,
    position_error: Annotated[float, Option(help="Wavelengths, along each axis." + RMS)] = 0.0,
    noise_error_db: Annotated[float, Option(help="Of each channel's noise power." + RMS)] = 0.0,
    frequency: Annotated[
        float | None, Option(parser=hertz, metavar="HZ", help="For an array in metres.")
    ] = None,
    speed: Annotated[float | None, Option(help="Metres a second. Default: light's.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same data.")] = 0,
    truth: Annotated[
        Path | None, Option(help="Also write the symbols, gains and angles to this .npz or .mat.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a simulated narrowband recording."""
    from crossbearing.output_files import Kind, check_outputs
    from crossbearing.studies import saving, simulation

    saving.check_suffix(file)
    if truth:
        saving.check_suffix(truth, (".npz", ".mat"))
    recording = [(path, Kind.SIMULATION) for path in saving.files_of(file)]
    check_outputs([*recording, (truth, Kind.TRUTH)], [array, *filter(None, [coupling])], force)
    sensors = described_array(array, unit, pattern, facing_deg, coupling)
    assert sensors is not None
    made = simulation.simulate(
        sensors,
        _numbers("--azimuth", azimuth),
        _numbers("--elevation", elevation),
        range=None if range is None else _numbers("--range", range),
        snr_db=snr,
        snapshots=snapshots,
        trials=trials,
        power_db=_numbers("--power", power),
        correlation=correlation,
        constellation=constellation,
        gain=simulation.complex_numbers("--gain", gain.replace(" ", "").split(",")),
        random_phase=random_phase,
        carrier_offset=_numbers("--carrier-offset", carrier_offset),
        spread_deg=_numbers("--spread-deg", spread_deg),
        spread=spread,
        rays=rays,
        array_error=array_error,
        phase_error_deg=phase_error_deg,
        gain_error_db=gain_error_db,
        coupling_error=coupling_error,
        position_error=position_error,
        noise_error_db=noise_error_db,
        frequency=frequency,
        speed=speed,
        seed=seed,
    )
    if speed is not None:  # a SigMF file's geometry is read at the speed of light
        sensors, frequency = sensors.in_wavelengths(frequency, speed), None
    saving.save_data(file, made, sensors, frequency)
    if truth:
        saving.save_truth(truth, made)
    blocks = f"{trials:,} blocks of " if trials else ""
    say(f"wrote {file}: {blocks}{sensors.sensors} sensors by {snapshots:,} snapshots")


def sweep(
    study: Annotated[Path, Argument(help="A TOML study file.")],
    output: Folder = Path("results"),
    restart: Restart = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Run a Monte-Carlo study, or resume it, and write its table and plot."""
    results = _run(study, output, restart, force, threads, scheduler)
    if list(results.study.points[0].varied) == ["snr_db"]:
        print("Threshold SNR, from which RMSE stays within twice the bound:")
        for method in results.study.methods:
            snr_db = results.threshold_snr_db(method.label)
            shown = f"{snr_db:g} dB" if snr_db < float("inf") else "not reached"
            print(f"{shown:>12}  {method.label}")


def reproduce(
    output: Folder = Path("figures"),
    restart: Restart = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Redraw Figures 1 to 3 of Chen and Su's paper, at its full trial counts."""
    from crossbearing.studies import PAPER_FIGURES

    for figure in PAPER_FIGURES:
        _run(figure, output, restart, force, threads, scheduler)


def _run(
    file: Path, folder: Path, restart: bool, force: bool, threads: int | None, scheduler: str | None
) -> "StudyResults":
    from crossbearing.output_files import Kind, check_outputs, kind_of
    from crossbearing.plots.studies import plot_study
    from crossbearing.studies import reading, running

    study = reading.read_study(file)
    folder.mkdir(parents=True, exist_ok=True)
    saved, table, picture = (folder / f"{file.stem}.{kind}" for kind in ("json", "csv", "png"))
    outputs = [(saved, Kind.STUDY), (table, Kind.STUDY), (picture, Kind.PLOT)]
    check_outputs(outputs, study.inputs, force)
    restart |= kind_of(saved) != Kind.STUDY
    with progress(study.title, study.trials * len(study.points)) as advance:
        results = running.sweep(
            study, saved, restart=restart, threads=threads, scheduler=scheduler, progress=advance
        )
    results.write_csv(table)
    plot_study(results, picture)
    say(f"wrote {table} and {picture}")
    return results


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} must be numbers with commas between, not {text!r}") from None

"""``crossbearing demo``."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crossbearing.cli.console import say
from crossbearing.cli.options import Force
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.reading import Reading
from crossbearing.cli.serving import Serving, endpoint
from crossbearing.errors import InputError

AZIMUTH_DEG = (-35.0, 10.0, 17.0)
DESCRIPTION = "Simulated by crossbearing demo"
_DRIVE = "Drive past two transmitters, and go from the raw samples to a map."
_SERVE = "Show a simulated receiver on a web page, until Ctrl-C. It writes no file."
_WHERE = "For --serve: a port, or HOST:PORT. Default: 8081, for this computer only."


def demo(
    where: Annotated[str | None, Argument(metavar="PORT", help=_WHERE)] = None,
    output: Annotated[Path, Option(metavar="FOLDER", help="Where to write.")] = Path("demo"),
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other signals.")] = 0,
    drive: Annotated[bool, Option("--drive", help=_DRIVE)] = False,
    serve: Annotated[bool, Option("--serve", help=_SERVE)] = False,
    force: Force = False,
) -> None:
    """Simulate a SigMF recording, estimate from it, and draw the result."""
    if where and not serve:
        raise InputError("a port goes with --serve")
    if serve:
        from crossbearing.cli.circuit import demo_circuit

        return demo_circuit(Serving(endpoint(where or "8081")), seed)
    if drive:
        from crossbearing.cli.drive import demo_drive

        return demo_drive(output, seed, force)
    import crossbearing as cb
    from crossbearing.cli.fitting import Fitter
    from crossbearing.cli.reporting import report_estimates
    from crossbearing.output_files import Kind, check_outputs
    from crossbearing.studies.saving import files_of

    file, picture = output / "demo.sigmf-meta", output / "demo.png"
    output.mkdir(parents=True, exist_ok=True)
    recording = [(path, Kind.SIMULATION) for path in files_of(file)]
    check_outputs([*recording, (picture, Kind.PLOT)], [], force)

    array, frequency = cb.ula(8, 0.16, unit="m"), 915e6
    scene = cb.simulate(
        array, AZIMUTH_DEG, snr_db=5, snapshots=200, correlation=0.9, frequency=frequency, seed=seed
    )
    cb.write_sigmf(
        file, scene.data, array=array, frequency=frequency, sample_rate=1e6, description=DESCRIPTION
    )
    truth = ", ".join(f"{angle:g}°" for angle in AZIMUTH_DEG)
    say(f"wrote {file}: 8 antennas at 915 MHz, and echoes of one signal from {truth} at 5 dB SNR")
    say("running: crossbearing " + shlex.join(["estimate", str(file), "--plot", str(picture)]))
    selection = Reading([file]).open()
    fitter = Fitter(selection, {})
    report_estimates(selection.blocks(), fitter, Outputs(plot=picture), truth_deg=AZIMUTH_DEG)

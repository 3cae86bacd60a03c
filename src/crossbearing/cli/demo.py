"""``crossbearing demo``."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from crossbearing.cli.console import say
from crossbearing.cli.estimate import Outputs
from crossbearing.cli.reading import Reading
from crossbearing.errors import InputError

AZIMUTH_DEG = (-35.0, 10.0, 17.0)
DESCRIPTION = "Simulated by crossbearing demo"


def demo(
    output: Annotated[Path, Option(metavar="FOLDER", help="Where to write.")] = Path("demo"),
    seed: Annotated[int, Option(metavar="N", help="Another seed gives other signals.")] = 0,
) -> None:
    """Simulate a SigMF recording, estimate from it, and draw the result."""
    import crossbearing as cb
    from crossbearing.cli.fitting import Fitter
    from crossbearing.cli.reporting import report

    file, picture = output / "demo.sigmf-meta", output / "demo.png"
    ours = file.exists() and DESCRIPTION.encode() in file.read_bytes()
    for path in (file, file.with_suffix(".sigmf-data"), picture):
        if path.exists() and not ours:
            raise InputError(f"{path} is not from an earlier demo; choose another --output")
    output.mkdir(parents=True, exist_ok=True)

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
    report(selection.blocks(), Fitter(selection, {}), Outputs(plot=picture), truth_deg=AZIMUTH_DEG)

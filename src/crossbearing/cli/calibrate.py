"""``crossbearing calibrate``."""

from pathlib import Path
from typing import Annotated

from crossbearing.cli.console import progress, say
from crossbearing.cli.groups import with_groups
from crossbearing.cli.options import File, Real, degrees, option
from crossbearing.cli.reading import Reading
from crossbearing.errors import InputError

_AZIMUTH = (
    "Of the source, counter-clockwise from +x. "
    "Default: use a SigMF file's calibration captures and their bearing."
)
_USUAL = Path("calibration.json")
_OUTPUT = f"For `estimate --calibration`. Default: {_USUAL}, unless that exists."


@with_groups
def calibrate(
    *,
    azimuth: Annotated[Real, option("DEG", _AZIMUTH, parser=degrees)] = None,
    elevation: Annotated[float, option("DEG", "Of the source.", parser=degrees)] = 0.0,
    output: Annotated[File, option("FILE", _OUTPUT, "--output", "-o")] = None,
    reading: Reading,
) -> None:
    """Measure each channel's gain and phase from a known source."""
    import numpy as np

    from crossbearing.arrays.calibration import Calibration
    from crossbearing.estimation.calibrate import fit_gains
    from crossbearing.recordings.segment import warn
    from crossbearing.safely import check_target

    if output is None and _USUAL.exists():
        raise InputError(f"{_USUAL} exists; give --output with that name to replace it, or another")
    selection, output = reading.open(), output or _USUAL
    check_target(output, selection.inputs)
    recording = selection.recording
    sensors = len(recording.channels)
    total, pooled, frequencies = np.zeros((sensors, sensors), complex), 0, set()
    with progress("Calibrating", recording.source.length) as advance:
        for block in selection.blocks(references=azimuth is None):
            if selection.is_real(block):
                raise InputError("real samples have no one phase; select a tone with --frequency")
            frequencies.add(block.frequency)
            if len(frequencies) > 1:
                raise InputError(f"{block.file} changes frequency; calibrate at one at a time")
            direction = block.reference or (azimuth or 0.0, elevation)
            steering = selection.in_wavelengths(block).steering(*direction)
            matrix, count = selection.covariance(block), block.samples.shape[1]
            if np.isfinite(matrix).all():
                total += count * matrix * (steering.conj() * steering.T)  # as if from broadside
                pooled += (reading.snapshots or 0) if recording.covariance else count
            else:
                warn("left out the blocks that hold NaN or infinity")
            advance(block.length)
    gains = fit_gains(total, np.ones(sensors), pooled or None)
    calibration = Calibration(gains, frequencies.pop(), recording.channels)
    calibration.save(output)
    print(calibration)
    say(f"wrote {output}")

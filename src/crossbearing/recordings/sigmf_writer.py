"""Writing samples as a SigMF recording that describes its own array."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crossbearing.arrays.geometry import SPEED_OF_LIGHT, Array
from crossbearing.errors import InputError, positive_number
from crossbearing.output_files import replacing

SPATIAL = {"name": "spatial", "version": "1.1.0", "optional": True}


def element_geometry(array: Array, frequency: float | None) -> list[dict[str, Any]]:
    """SigMF's points, in metres. An array in wavelengths needs the radio wave's `frequency`."""
    scale = SPEED_OF_LIGHT / frequency if frequency and array.unit == "wavelength" else 1.0
    return [{"point": point} for point in (array.positions * scale).tolist()]


def write_sigmf(
    path: str | Path,
    samples: ArrayLike,
    *,
    array: Array | None = None,
    frequency: float | None = None,
    sample_rate: float | None = None,
    description: str | None = None,
) -> Path:
    """Write `samples` as ``cf32_le``, with one capture for each block.

    Parameters
    ----------
    path : str or Path
        Ends in ``.sigmf-meta`` for a pair of files, or ``.sigmf`` for an archive.
    samples : array_like
        ``(..., sensors, snapshots)``.
    array : Array, optional
        Stored in metres, as SigMF requires. An array in wavelengths is scaled by the radio
        wavelength of `frequency`, which defaults to that of a 1 m wave.
    frequency, sample_rate : float, optional
        In Hz.
    """
    import sigmf

    path, samples = Path(path), np.asarray(samples)
    if path.suffix not in (".sigmf-meta", ".sigmf-data", ".sigmf"):
        raise InputError(f"a SigMF file's name must end in .sigmf-meta or .sigmf, unlike {path}")
    if samples.ndim < 2 or not samples.size or (array and array.sensors != samples.shape[-2]):
        raise InputError(f"samples must be (..., sensors, snapshots), not {samples.shape}")
    sensors, length = samples.shape[-2:]
    header: dict[str, Any] = {"core:datatype": "cf32_le", "core:num_channels": sensors}
    if sample_rate is not None:
        header["core:sample_rate"] = positive_number("sample_rate", sample_rate)
    if description:
        header["core:description"] = description
    capture: dict[str, Any] = {}
    if frequency is not None:
        capture["core:frequency"] = positive_number("frequency", frequency)
    if array is not None and array.table is None:  # a measured response has no positions
        if array.unit == "wavelength":
            capture.setdefault("core:frequency", SPEED_OF_LIGHT)
        capture["spatial:element_geometry"] = element_geometry(array, capture.get("core:frequency"))
        header["core:extensions"] = [SPATIAL]
        header |= {"spatial:num_elements": sensors, "spatial:channel_index": 0}
    starts = range(0, samples.size // sensors, length)
    captures = [{"core:sample_start": start, **capture} for start in starts]
    recording = sigmf.SigMFFile({"global": header, "captures": captures, "annotations": []})
    interleaved = np.ascontiguousarray(samples.mT, "<c8")

    if path.suffix == ".sigmf":
        recording.set_data_file(data_buffer=io.BytesIO(interleaved.tobytes()))
        with replacing(path) as draft, draft.open("wb") as file:
            recording.archive(name=path.stem, fileobj=file)
        return path
    path = path.with_suffix(".sigmf-meta")
    with replacing(path) as meta, replacing(path.with_suffix(".sigmf-data")) as data:
        interleaved.tofile(data)
        meta.write_text(recording.dumps() + "\n", encoding="utf-8")
    return path

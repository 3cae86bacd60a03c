"""The one way to open a recording: choose a reader for each file, and join the files."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings import audio, heimdall, sigmf_reader, variables
from crossbearing.recordings.datatype import Datatype, is_datatype
from crossbearing.recordings.joining import one_after_another, side_by_side
from crossbearing.recordings.layout import Layout
from crossbearing.recordings.matrices import open_matrices
from crossbearing.recordings.raw import open_raw
from crossbearing.recordings.recording import Recording
from crossbearing.recordings.segment import Source, warn
from crossbearing.recordings.stream import Stream
from crossbearing.recordings.text import text_variables

MATRIX_READERS: dict[str, Callable[[Path], dict[str, variables.Variable]]] = {
    ".npy": variables.npy_variables,
    ".npz": variables.npz_variables,
    ".mat": variables.matlab_variables,
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), variables.hdf5_variables),
    **dict.fromkeys((".csv", ".tsv", ".txt"), text_variables),
}


def open_recording(
    files: str | Path | Sequence[str | Path],
    array: Array | None = None,
    *,
    channels: Sequence[int] | None = None,
    frequency: float | None = None,
    sample_rate: float | None = None,
    variable: str | None = None,
    sensor_axis: int | None = None,
    snapshot_axis: int | None = None,
    covariance: bool = False,
    datatype: str | None = None,
    interleaved: int | None = None,
) -> Recording:
    """Open SigMF, Heimdall, raw IQ, NumPy, MATLAB, HDF5, CSV or sound files.

    Parameters
    ----------
    files : path or sequence of paths
        ``"-"`` is standard input. Files of one channel each are an array's channels, in order;
        other files follow one another.
    array : Array, optional
        Takes the place of a geometry in the file, and identifies a stored matrix's sensor axis.
        Without it, matrices are ``(..., sensors, snapshots)``.
    channels : sequence of int, optional
        The file's channel, from 0, for each sensor.
    frequency, sample_rate : float, optional
        In Hz. They take the place of the file's own.
    variable : str, optional
        The array to read in a .npz, MATLAB or HDF5 file, or the recording in a SigMF archive.
    sensor_axis, snapshot_axis : int, optional
        Needed where a stored matrix's shape leaves them in doubt.
    covariance : bool
        The file holds covariance matrices E[x xᴴ], not samples.
    datatype : str, optional
        The SigMF name of raw samples' type, such as ``"cf32_le"``, if the suffix is not that.
    interleaved : int, optional
        How many channels a raw file holds, if not one or the array's number.

    Examples
    --------
    >>> for block in cb.open_recording("capture.sigmf-meta").blocks(4096):  # doctest: +SKIP
    ...     print(block.time_s, cb.estimate(block.samples, block.array, frequency=block.frequency))
    """
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise InputError("name at least one file")
    paths = [_existing(path) for path in paths]
    # Both halves of a SigMF pair, as a shell's wildcard gives them, are one recording.
    paths = [
        path
        for path in paths
        if path.suffix != sigmf_reader.DATA or path.with_suffix(sigmf_reader.META) not in paths
    ]
    chosen = None if channels is None else _checked_channels(channels, array)
    sensors = array.sensors if array else len(chosen) if chosen else None
    layout = Layout(sensors, chosen, sensor_axis, snapshot_axis, covariance)

    def open_one(path: Path) -> Source:
        suffix = path.suffix.lower()
        if suffix in MATRIX_READERS:
            found = MATRIX_READERS[suffix](path)
            return open_matrices(path, found, variable, layout, alone=len(paths) == 1)
        if covariance:
            raise InputError(f"--covariance needs a file ending in {', '.join(MATRIX_READERS)}")
        if path.name.lower().endswith(sigmf_reader.SUFFIXES):
            return sigmf_reader.open_sigmf(path, variable)
        if suffix in audio.SUFFIXES:
            return audio.open_audio(path)
        stream = Stream(path)
        if not stream.head(4):
            raise InputError(f"{stream.name} is empty")
        if suffix == ".iqf" or stream.head(4) == heimdall.SYNC_WORD:
            return heimdall.open_heimdall(stream)
        if datatype is None and not is_datatype(suffix[1:]):
            raise InputError(
                f"the format of {stream.name} is not known; for raw IQ give --datatype: "
                "cf32 (GNU Radio), cu8 (rtl_sdr), ci16 or another SigMF datatype"
            )
        count = _raw_channels(interleaved, layout, len(paths))
        return open_raw(stream, Datatype.named(datatype or suffix[1:]), count)

    source = _joined(paths, [open_one(path) for path in paths])
    _check_fit(source, chosen, array)
    return Recording(
        source,
        chosen or tuple(range(source.channels)),
        array,
        None if frequency is None else positive_number("--frequency", frequency),
        None if sample_rate is None else positive_number("--sample-rate", sample_rate),
        covariance,
    )


def _existing(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the files in it")
    if str(path) == "-" or path.exists():
        return path
    if (described := Path(f"{path}{sigmf_reader.META}")).exists():
        return described
    raise InputError(f"there is no file {path}")


def _checked_channels(channels: Sequence[int], array: Array | None) -> tuple[int, ...]:
    chosen = tuple(whole_number("a channel", at, 0, MAX_SENSORS - 1) for at in channels)
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError("--channels must name each channel that is used exactly once")
    if array and len(chosen) != array.sensors:
        raise InputError(
            f"--channels names {len(chosen)} channels but the array has {array.sensors} sensors; "
            "give one channel for each sensor"
        )
    return chosen


def _raw_channels(interleaved: int | None, layout: Layout, files: int) -> int:
    if interleaved is not None:
        return whole_number("--interleaved", interleaved, 1, MAX_SENSORS)
    if files > 1:
        return 1
    if layout.sensors is None or layout.channels is not None:
        flags = "--interleaved" if layout.channels else "--array or --interleaved"
        raise InputError(f"a raw file does not say how many channels it holds; give {flags}")
    return layout.sensors


def _joined(paths: list[Path], sources: list[Source]) -> Source:
    if len(sources) == 1:
        return sources[0]
    if not all(source.channels == 1 or source.first_channel is not None for source in sources):
        return one_after_another(sources)
    names = [str(path) for path in paths]
    by_number = sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    if len(names) > 2 and names == sorted(names) != by_number:  # a wildcard puts ch10 before ch2
        warn(
            f"took the files in the order of their numbers, from {by_number[0]} to {by_number[-1]}"
        )
        sources = [sources[names.index(name)] for name in by_number]
    return side_by_side(sources)


def _check_fit(source: Source, chosen: tuple[int, ...] | None, array: Array | None) -> None:
    held = f"the recording has {source.channels} channel{'s' * (source.channels > 1)}"
    if chosen and max(chosen) >= source.channels:
        raise InputError(f"{held}, numbered from 0, so there is no channel {max(chosen)}")
    if not chosen and array and array.sensors != source.channels:
        mend = "choose with --channels" if source.channels > array.sensors else "check --array"
        raise InputError(f"{held} but the array has {array.sensors} sensors; {mend}")

"""The one way to open a recording: choose a reader for each file, and join the files."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings import audio, heimdall, raw, sigmf_reader, variables, wav_stream
from crossbearing.recordings.datatype import Datatype, is_datatype
from crossbearing.recordings.joining import one_after_another, side_by_side
from crossbearing.recordings.layout import Layout
from crossbearing.recordings.matrices import open_matrices
from crossbearing.recordings.names import in_order
from crossbearing.recordings.quadrature import holds_pairs, paired
from crossbearing.recordings.receivers.address import Address, parse_address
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
    variable: str | Sequence[str] | None = None,
    sensor_axis: int | None = None,
    snapshot_axis: int | None = None,
    covariance: bool = False,
    datatype: str | None = None,
    interleaved: int | None = None,
    iq: bool | None = None,
) -> Recording:
    """Open SigMF, Heimdall, raw IQ, NumPy, MATLAB, HDF5, CSV or sound files, or a receiver.

    Parameters
    ----------
    files : path or sequence of paths
        ``"-"`` is standard input. Files of one channel each are an array's channels, in order;
        other files follow one another. ``heimdall://HOST:PORT``, ``heimdall2://HOST:PORT`` and
        ``zmq://HOST:PORT`` are receivers: the call waits for the first usable frame, and the
        blocks never end.
    array : Array, optional
        Takes the place of a geometry in the file, and identifies a stored matrix's sensor axis.
        Without it, matrices are ``(..., sensors, snapshots)``.
    channels : sequence of int, optional
        The file's channel, from 0, for each sensor.
    frequency, sample_rate : float, optional
        In Hz. They take the place of the file's own, and follow a receiver's retunes.
    variable : str or sequence of str, optional
        The arrays to read in a .npz, MATLAB or HDF5 file, or the recording in a SigMF archive.
        An array's name may hold ``*`` and ``?``. Several arrays are joined as several files are.
    sensor_axis, snapshot_axis : int, optional
        Needed where a stored matrix's shape leaves them in doubt.
    covariance : bool
        The file holds covariance matrices E[x xᴴ], not samples.
    datatype : str, optional
        The SigMF name of raw samples' type, such as ``"cf32_le"``, if the suffix is not that.
    interleaved : int, optional
        How many channels a raw file holds, if not one or the array's number.
    iq : bool, optional
        Whether real channels are I and Q in turn, as in a WAV file from an SDR program. By default
        they are if `frequency` is above half the sample rate and the number of channels agrees.

    Examples
    --------
    >>> for block in cb.open_recording("capture.sigmf-meta").blocks(4096):  # doctest: +SKIP
    ...     print(block.time_s, cb.estimate(block.samples, block.array, frequency=block.frequency))
    """
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise InputError("name at least one file")
    address = _receiver(paths)
    paths = paths if address else [_existing(path) for path in paths]
    # Both halves of a SigMF pair, as a shell's wildcard gives them, are one recording.
    paths = [
        path
        for path in paths
        if path.suffix != sigmf_reader.DATA or path.with_suffix(sigmf_reader.META) not in paths
    ]
    paths = in_order(paths)
    chosen = None if channels is None else _checked_channels(channels, array)
    sensors = array.sensors if array else len(chosen) if chosen else None
    frequency = None if frequency is None else positive_number("`frequency=`", frequency)
    sample_rate = None if sample_rate is None else positive_number("`sample_rate=`", sample_rate)
    layout = Layout(sensors, chosen, sensor_axis, snapshot_axis, covariance)
    layout = layout.of_pairs() if iq else layout
    names = [variable] if isinstance(variable, str) else list(variable or ())
    given = {"variable=": names or None, "datatype=": datatype, "interleaved=": interleaved}
    given |= {"sensor_axis=": sensor_axis, "snapshot_axis=": snapshot_axis, "iq=True": iq or None}
    used = set() if covariance else {"iq=True"}
    if covariance and sample_rate:
        warn("`sample_rate=` has no effect on covariances")

    def open_one(path: Path) -> list[Source]:
        suffix = path.suffix.lower()
        if suffix in MATRIX_READERS:
            used.update(["variable=", "sensor_axis="], [] if covariance else ["snapshot_axis="])
            found = MATRIX_READERS[suffix](path)
            return open_matrices(path, found, names, layout, alone=len(paths) == 1)
        if covariance:
            raise InputError(
                f"`covariance=True` needs a file ending in {', '.join(MATRIX_READERS)}"
            )
        if names and path.name.lower().endswith(sigmf_reader.ARCHIVES):
            used.add("variable=")
            return [sigmf_reader.open_sigmf(path, name) for name in names]
        if path.name.lower().endswith(sigmf_reader.SUFFIXES):
            return [sigmf_reader.open_sigmf(path)]
        if suffix in audio.SUFFIXES and path.is_file():
            return [audio.open_audio(path)]
        stream = Stream(path)
        if not stream.head(4):
            raise InputError(f"{stream.name} is empty")
        if suffix == ".iqf" or stream.head(4) == heimdall.SYNC_WORD:
            return [heimdall.open_heimdall([stream])]
        if stream.live and stream.head(4) in wav_stream.OPENINGS:
            return [wav_stream.open_wav_stream(stream)]
        raw.refuse_kraken_channel(stream)
        if datatype is None and not is_datatype(suffix[1:]):
            raise InputError(
                f"the format of {stream.name} is not known; for raw IQ give `datatype=`: "
                "cf32 (GNU Radio), cu8 (rtl_sdr), ci16 or another SigMF datatype"
            )
        used.update(["datatype=", "interleaved="])
        kind = Datatype.named(datatype or suffix[1:])
        count = _raw_channels(interleaved, layout, len(paths), bool(iq))
        if array and interleaved is None and count == array.sensors:
            raw.refuse_one_channel(stream, kind, array)
        return [raw.open_raw(stream, kind, count)]

    def refuse_unused() -> None:
        for keyword, value in given.items():
            if value is not None and keyword not in used:
                held = "the covariances in " * covariance
                raise InputError(
                    f"`{keyword}` does not apply to {held}{address or paths[0]}; leave it out"
                )

    if address:
        from crossbearing.recordings.receivers.source import Items, open_receiver

        given["covariance=True"], items = covariance or None, None
        if address.scheme == "zmq":
            used.update(["datatype=", "interleaved="])
            count = _raw_channels(interleaved, layout, 1, bool(iq))
            items = Items(Datatype.named(datatype or "cf32"), count)
        refuse_unused()  # before the wait for a frame
        sources = [open_receiver(address, items, frequency, sample_rate)]
        frequency = sample_rate = None  # each frame has its own
    elif not covariance and all(path.suffix.lower() == ".iqf" for path in paths):
        sources = [heimdall.open_heimdall([Stream(path) for path in paths])]
    else:
        sources = [source for path in paths for source in open_one(path)]
    refuse_unused()
    if iq is None and not covariance:
        iq = holds_pairs(sources, sensors, chosen is not None, frequency, sample_rate)
    source = _joined(sources, sensors, bool(iq))
    _check_fit(source, chosen, array, bool(iq))
    chosen = chosen or tuple(range(source.channels))
    return Recording(source, chosen, array, frequency, sample_rate, covariance)


def _receiver(paths: list[Path]) -> Address | None:
    addresses = [parse_address(path) for path in paths if not path.exists()]
    if any(addresses) and len(paths) > 1:
        raise InputError(
            "give a receiver's address alone: separate streams cannot be kept in step, "
            "so one must hold all the channels"
        )
    return addresses[0] if addresses else None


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
        raise InputError("`channels=` must name each channel that is used exactly once")
    if array and len(chosen) != array.sensors:
        raise InputError(
            f"`channels=` names {len(chosen)} channels but the array has {array.sensors} sensors; "
            "give one channel for each sensor"
        )
    return chosen


def _raw_channels(interleaved: int | None, layout: Layout, files: int, iq: bool) -> int:
    if interleaved is not None:
        return whole_number("`interleaved=`", interleaved, 1, MAX_SENSORS)
    if files > 1:
        return 2 if iq and files != layout.sensors else 1
    if layout.sensors is None or layout.channels is not None:
        mend = "`interleaved=`" if layout.channels else "`array=` or `interleaved=`"
        raise InputError(
            f"a raw file or stream does not say how many channels it holds; give {mend}"
        )
    return layout.sensors


def _joined(sources: list[Source], sensors: int | None, iq: bool) -> Source:
    if iq and all(source.channels == 1 for source in sources):  # I and Q have a file each
        return paired(_joined(sources, sensors, False))
    sources = [paired(source) if iq else source for source in sources]
    if len(sources) == 1:
        return sources[0]
    parts = all(source.channels == 1 or source.first_channel is not None for source in sources)
    if parts or (iq and sum(source.channels for source in sources) == sensors):
        return side_by_side(sources)
    return one_after_another(sources)


def _check_fit(
    source: Source, chosen: tuple[int, ...] | None, array: Array | None, iq: bool
) -> None:
    held = f"the recording has {source.channels} channel{'s' * (source.channels > 1)}"
    held += " of I and Q" * iq
    if chosen and max(chosen) >= source.channels:
        raise InputError(f"{held}, numbered from 0, so there is no channel {max(chosen)}")
    if not chosen and array and array.sensors != source.channels:
        mend = "choose with `channels=`" if source.channels > array.sensors else "check `array=`"
        if source.channels == 2 * array.sensors and not iq:
            mend += ", or give `iq=True` if they are I and Q in turn"
        raise InputError(f"{held} but the array has {array.sensors} sensors; {mend}")

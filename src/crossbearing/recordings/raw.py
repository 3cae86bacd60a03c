"""Headerless interleaved samples, as GNU Radio's file sink and rtl_sdr write them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.segment import Segment, Source, warn
from crossbearing.recordings.stream import Stream

_HEADED = {
    b"\x93NUM": ".npy",
    b"RIFF": ".wav",
    b"fLaC": ".flac",
    b"MATL": ".mat",
    b"\x89HDF": ".h5",
}
_KRAKEN_NAME = re.compile(r"MHz,DOA_[-\d._]+\.iq$")
_PROBED = 4096  # samples a channel


def refuse_kraken_channel(stream: Stream) -> None:
    if _KRAKEN_NAME.search(stream.name):
        raise InputError(
            f"{stream.name} is named as krakensdr_doa's own recordings are. They hold one channel, "
            "which has no bearing in it; record Heimdall's frames, which hold every antenna"
        )


def refuse_one_channel(stream: Stream, datatype: Datatype, array: Array) -> None:
    """Refuse a file that seems to hold one channel, before it is dealt out among the sensors."""
    if stream.name.lower().endswith(".iq") and datatype == Datatype.named("cf64"):
        cause = "is in the form of krakensdr_doa's own recordings, which hold one channel"
    elif not stream.live and datatype.is_complex and _is_one_signal(stream, datatype, array):
        cause = "runs on from each sample to the next as one channel does"
    else:
        return
    raise InputError(
        f"{stream.name} {cause}, and one channel has no bearing in it; give a file for each "
        f"sensor, or `interleaved=` if this one does hold {array.sensors} channels"
    )


def _is_one_signal(stream: Stream, datatype: Datatype, array: Array) -> bool:
    """Whether each value is correlated alike with the next, even from last sensor to first.

    A tone on a uniform line can be so by nature, and so a line is never judged. So can a slow
    signal that reaches all sensors at once, but then distant values are correlated alike too.
    """
    sensors, steps = array.sensors, np.diff(array.positions, axis=0)
    head = np.frombuffer(stream.head(min(_PROBED * sensors * datatype.size, 2**22)), np.uint8)
    values = datatype.decode(head.copy(), 1)[0].astype(complex)
    count = (len(values) - 1) // sensors
    if count < 64 or np.allclose(steps, steps[0], atol=0.05 * np.abs(steps).max()):
        return False
    with np.errstate(all="ignore"):  # the file may hold anything
        values -= values.mean()
        values /= np.sqrt(np.mean(np.abs(values) ** 2))
        products = (values[1:] * values[:-1].conj())[: count * sensors].reshape(count, sensors)
        correlations, common = products.mean(axis=0), products.mean()
        distant = np.mean(values[sensors - 1 :] * values[: 1 - sensors].conj())
        by_chance = 5 * np.sqrt(max(1 - abs(common) ** 2, 0) / count) + 2 / count
        telling = min(abs(common), abs(distant - common)) / 2
        return bool(np.abs(correlations - common).max() < by_chance < telling)


def open_raw(stream: Stream, datatype: Datatype, channels: int) -> Source:
    if not stream.live and b"rx_rate" in stream.head(256):
        raise InputError(
            f"{stream.name} has GNU Radio headers among its samples; "
            "record with a plain file sink, or with detached headers"
        )
    if kind := _HEADED.get(stream.head(4)):
        raise InputError(f"{stream.name} is not raw samples; give it as a file ending in {kind}")
    stride = channels * datatype.size
    length = None if stream.size is None else stream.size // stride

    def segments() -> Iterator[Segment]:
        with stream.reader() as take:

            def read(offset: int, count: int) -> NDArray[Any]:
                data = take(offset * stride, count * stride)
                report_part_sample(stream.name, len(data), stride)
                return datatype.decode(data, channels)

            yield Segment(read=read, file=stream.name, length=length)
        report_part_sample(stream.name, stream.size or 0, stride)

    return Source(
        segments=segments, files=stream.files, channels=channels, length=length, live=stream.live
    )


def report_part_sample(name: str, size: int, stride: int) -> None:
    if size % stride:
        warn(
            f"{name} ends in {size % stride} bytes of a {stride}-byte sample, which were left out: "
            "it is truncated, or its datatype or channel count is another"
        )

"""Headerless interleaved samples, as GNU Radio's file sink and rtl_sdr write them."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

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

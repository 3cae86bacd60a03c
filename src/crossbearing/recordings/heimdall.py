"""IQ frames of Heimdall, the KrakenSDR's acquisition chain (header version 7)."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.segment import MAX_BLOCK_VALUES, Segment, Source, warn
from crossbearing.recordings.stream import Stream, Take

SYNC_WORD = (0x2BF7B95A).to_bytes(4, "little")
HEADER_BYTES = 1024
_FIELDS = {  # name: (first byte, bytes)
    "frame_type": (4, 4),
    "channels": (28, 4),
    "frequency": (40, 8),
    "sample_rate": (56, 8),
    "length": (64, 4),
    "unix_ms": (72, 8),
    "bit_depth": (100, 4),
    "overdrive": (104, 4),
    "delay_sync": (236, 4),
    "iq_sync": (240, 4),
    "noise_source": (248, 4),
}
_DATATYPES = {32: Datatype.named("cf32_le"), 8: Datatype.named("cu8")}
_EPOCH = datetime.fromtimestamp(0, UTC)
_YEAR_3000_MS = 32_503_680_000_000

Header = dict[str, int]


def open_heimdall(stream: Stream) -> Source:
    first = _header(stream.head(HEADER_BYTES), stream.name, 0)
    channels = first["channels"]

    def segments() -> Iterator[Segment]:
        start, kept, overdriven = 0, 0, False
        skipped: Counter[str] = Counter()
        with stream.reader() as take:
            for header, payload in _frames(take, stream.name):
                if reason := _reason_to_skip(header):
                    if stream.live and not skipped[reason]:
                        warn(f"skipping {reason} frames")
                    skipped[reason] += 1
                elif header["channels"] != channels:
                    raise InputError(
                        f"{stream.name} changes from {channels} to {header['channels']} channels; "
                        "split it there"
                    )
                else:
                    if header["overdrive"] and not overdriven:
                        overdriven = True
                        warn(f"{stream.name} has overdriven frames; lower the receiver's gain")
                    kept += 1
                    yield _segment(header, payload, stream.name, start, first["unix_ms"])
                start += header["length"]
        if skipped:
            tally = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
            warn(f"{stream.name}: used {kept:,} of its frames and skipped {tally}")

    length = None if stream.size is None else stream.size // (8 * channels)
    return Source(
        segments=segments, files=stream.files, channels=channels, length=length, live=stream.live
    )


def _header(data: bytes, name: str, position: int) -> Header:
    if not data.startswith(SYNC_WORD):
        raise InputError(
            f"{name} has no Heimdall sync word at byte {position:,}: "
            "it is damaged there, or its headers are older than version 7"
        )
    if len(data) < HEADER_BYTES:
        raise InputError(f"{name} ends inside its first header, so it holds no samples")
    header = {
        field: int.from_bytes(data[first : first + size], "little")
        for field, (first, size) in _FIELDS.items()
    }
    channels, length = header["channels"], header["length"]
    if not 1 <= channels <= MAX_SENSORS or channels * length > MAX_BLOCK_VALUES:
        raise InputError(
            f"{name} declares a frame of {channels:,} channels by {length:,} samples at byte "
            f"{position:,}; the limits are {MAX_SENSORS:,} channels and {MAX_BLOCK_VALUES:,} in all"
        )
    if length and header["bit_depth"] not in _DATATYPES:
        raise InputError(f"{name} declares {header['bit_depth']}-bit samples, not 8 or 32")
    return header


def _frames(take: Take, name: str) -> Iterator[tuple[Header, NDArray[np.uint8]]]:
    position = 0
    while True:
        data = take(position, HEADER_BYTES).tobytes()
        found, expected = len(data), HEADER_BYTES
        if not data:
            return
        if not any(data):  # Heimdall's own recorder pads each frame with zeros
            position += found
            continue
        if found == expected:
            header = _header(data, name, position)
            size = header["channels"] * header["length"] * header["bit_depth"] // 4
            payload = take(position + HEADER_BYTES, size)
            found, expected = found + len(payload), expected + size
        if found < expected:
            warn(f"{name} is truncated: the {found:,} bytes of its last frame were left out")
            return
        yield header, payload
        position += found


def _reason_to_skip(header: Header) -> str | None:
    if header["frame_type"] == 3 or header["noise_source"]:
        return "calibration"
    if header["frame_type"] != 0 or not header["length"]:
        return "non-data"
    return None if header["delay_sync"] and header["iq_sync"] else "unsynchronised"


def _segment(
    header: Header, payload: NDArray[np.uint8], name: str, start: int, first_ms: int
) -> Segment:
    datatype = _DATATYPES[header["bit_depth"]]
    samples: NDArray[Any] = np.reshape(datatype.decode(payload, 1), (header["channels"], -1))
    stamped = 0 < header["unix_ms"] < _YEAR_3000_MS
    return Segment(
        read=lambda offset, count: samples[:, offset : offset + count],
        file=name,
        start=start,
        length=header["length"],
        time_s=(header["unix_ms"] - first_ms) / 1000 if stamped and first_ms else None,
        utc=_EPOCH + timedelta(milliseconds=header["unix_ms"]) if stamped else None,
        sample_rate=float(header["sample_rate"]) or None,
        frequency=float(header["frequency"]) or None,
    )

"""IQ frames of Heimdall, the KrakenSDR's acquisition chain (header version 7)."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.limits import MAX_SENSORS
from crossbearing.recordings.datatype import Datatype
from crossbearing.recordings.segment import Segment, Source, warn
from crossbearing.recordings.stream import Bytes, Cursor, Stream, Take

SYNC_WORD = (0x2BF7B95A).to_bytes(4, "little")
HEADER_BYTES = 1024
MAX_FRAME_VALUES = 2**27
"""The most samples, over all channels, in one frame."""
OVERDRIVEN = "has overdriven frames; lower the receiver's gain"

_FIELDS = {  # name: (first byte, bytes)
    "frame_type": (4, 4),
    "channels": (28, 4),
    "frequency": (40, 8),
    "sample_rate": (56, 8),
    "length": (64, 4),
    "end_ms": (72, 8),
    "index": (84, 4),
    "bit_depth": (100, 4),
    "overdrive": (104, 4),
    "gains": (108, 128),
    "delay_sync": (236, 4),
    "iq_sync": (240, 4),
    "noise_source": (248, 4),
}
_DATATYPES = {32: Datatype.named("cf32_le"), 8: Datatype.named("cu8")}
_OPENING = re.compile(re.escape(SYNC_WORD) + rb"(?:[\0-\4]\0\0\0|.{0,3}\Z)", re.DOTALL)
"""The sync word and a frame type, as far as the bytes go."""
_EPOCH = datetime.fromtimestamp(0, UTC)
_YEAR_3000_MS = 32_503_680_000_000
_JITTER_S = 0.1  # the host stamps a frame when it gets to it, and not by the sample clock

Header = dict[str, int]


def open_heimdall(streams: Sequence[Stream]) -> Source:
    """One recording, which Heimdall's recorder spreads over a file for each frame."""
    firsts = {stream: parse_header(stream.head(HEADER_BYTES), stream.name) for stream in streams}
    streams = sorted(streams, key=lambda stream: firsts[stream]["end_ms"])
    channels, began = firsts[streams[0]]["channels"], start_time(firsts[streams[0]])
    name = streams[0].name if len(streams) == 1 else f"{streams[0].name} to {streams[-1].name}"

    def frames() -> Iterator[tuple[Stream, int, Header, Bytes | None]]:
        for stream in streams:
            start = 0
            with stream.reader() as take:
                for header, payload in _frames(take, stream.name):
                    yield stream, start, header, payload
                    start += header["length"]

    def segments() -> Iterator[Segment]:
        kept, overdriven = 0, False
        skipped: Counter[str] = Counter()
        previous: Header | None = None
        for stream, start, header, payload in frames():
            if payload is None or reason_to_skip(header):
                reason = reason_to_skip(header) or "damaged"
                if stream.live and not skipped[reason]:
                    warn(f"skipping {reason} frames")
                skipped[reason] += 1
                previous = None
                continue
            if header["channels"] != channels:
                raise InputError(
                    f"{name} changes from {channels} to {header['channels']} channels; "
                    "split it there"
                )
            if header["overdrive"] and not overdriven:
                overdriven = True
                warn(f"{name} {OVERDRIVEN}")
            carries_on = previous is not None and follows(previous, header)
            kept, previous = kept + 1, header
            yield _segment(header, payload, stream.name, began)._replace(
                start=start, follows=carries_on
            )
        if skipped:
            tally = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
            warn(f"{name}: used {kept:,} of its frames and skipped {tally}")

    def noise_source() -> Iterator[Segment]:
        for stream, start, header, payload in frames():
            aligned = header["delay_sync"] and header["length"] and header["channels"] == channels
            if payload is not None and reason_to_skip(header) == "calibration" and aligned:
                yield _segment(header, payload, stream.name, began)._replace(start=start)

    return Source(
        segments=segments,
        noise_source=noise_source,
        files=tuple(file for stream in streams for file in stream.files),
        channels=channels,
        length=sum(stream.size or 0 for stream in streams) // (8 * channels) or None,
        live=any(stream.live for stream in streams),
        in_turn=len(streams) > 1,
    )


def parse_header(data: bytes, name: str) -> Header:
    if not data.startswith(SYNC_WORD):
        raise InputError(
            f"{name} does not start with Heimdall's sync word: "
            "it is damaged, or its headers are older than version 7"
        )
    if len(data) < HEADER_BYTES:
        raise InputError(f"{name} ends inside its first header, so it holds no samples")
    header = {
        field: int.from_bytes(data[first : first + size], "little")
        for field, (first, size) in _FIELDS.items()
    }
    channels, length = header["channels"], header["length"]
    if not 1 <= channels <= MAX_SENSORS or channels * length > MAX_FRAME_VALUES:
        raise InputError(
            f"{name} declares a frame of {channels:,} channels by {length:,} samples; "
            f"the limits are {MAX_SENSORS:,} channels and {MAX_FRAME_VALUES:,} in all"
        )
    if length and header["bit_depth"] not in _DATATYPES:
        raise InputError(f"{name} declares {header['bit_depth']}-bit samples, not 8 or 32")
    return header


def _frames(take: Take, name: str) -> Iterator[tuple[Header, Bytes | None]]:
    """Each header with its samples, which are None if some of their bytes were lost."""
    cursor = Cursor(take)
    while len(data := _next_header(cursor, name)):
        found, expected = len(data), HEADER_BYTES
        if found == expected:
            try:
                header = parse_header(data.tobytes(), name)
            except InputError as error:
                warn(f"skipped a frame whose header is damaged: {error}")
                cursor.put_back(data[len(SYNC_WORD) :])
                continue
            size = payload_bytes(header)
            payload = cursor.read(size)
            if (at := header_within(payload)) is not None:
                cursor.put_back(payload[at:])
                yield header, None
                continue
            found, expected = found + len(payload), expected + size
        if found < expected:
            warn(f"{name} is truncated: the {found:,} bytes of its last frame were left out")
            return
        yield header, payload


def _next_header(cursor: Cursor, name: str) -> Bytes:
    """The next header's bytes, or fewer at the end. Heimdall's recorder pads frames with zeros."""
    data, stray = cursor.read(HEADER_BYTES), False
    while len(data) == HEADER_BYTES and not data.tobytes().startswith(SYNC_WORD):
        found = _OPENING.search(data.data)
        passed = found.start() if found else HEADER_BYTES - len(SYNC_WORD) + 1
        stray |= bool(data[:passed].any())
        data = np.concatenate([data[passed:], cursor.read(passed)])
    if stray:
        warn(
            f"{name} has bytes that belong to no frame, which were skipped; "
            "the frame before them may be damaged"
        )
    return data if data.any() and (len(data) == HEADER_BYTES or not stray) else data[:0]


def header_within(payload: Bytes) -> int | None:
    """Where the next frame starts, if this one has lost bytes and so runs on into it.

    A header has 768 reserved bytes of zero. One word in 512 bytes is therefore enough to find
    any whole header, and only the last bytes need a full search.
    """
    words = payload[: len(payload) // 8 * 8].view(np.uint64)[::64]
    zeros_begin = np.flatnonzero(np.diff(words == 0, prepend=False) & (words == 0)) * 512
    for end in [*zeros_begin.tolist(), len(payload)]:
        found = _OPENING.search(payload.data, max(end - HEADER_BYTES, 0), end + 8)
        if found:
            return found.start()
    return None


def reason_to_skip(header: Header) -> str | None:
    if header["frame_type"] == 3 or header["noise_source"]:
        return "calibration"
    if header["frame_type"] != 0 or not header["length"]:
        return "non-data"
    return None if header["delay_sync"] and header["iq_sync"] else "unsynchronised"


def _duration_s(header: Header) -> float:
    return header["length"] / header["sample_rate"] if header["sample_rate"] else 0.0


def start_time(header: Header) -> datetime | None:
    """The time of a frame's first sample. Heimdall stamps its end."""
    if not _duration_s(header) * 1000 < header["end_ms"] < _YEAR_3000_MS:
        return None
    return _EPOCH + timedelta(milliseconds=header["end_ms"], seconds=-_duration_s(header))


def follows(previous: Header, header: Header) -> bool:
    """Whether no samples are missing between two frames, and the receiver was left alone."""
    if any(previous[field] != header[field] for field in ("frequency", "sample_rate", "gains")):
        return False
    step, duration_s = header["index"] - previous["index"], _duration_s(header)
    late_s = (header["end_ms"] - previous["end_ms"]) / 1000 - duration_s
    # A writer that does not count its frames leaves only the stamps, which are in milliseconds.
    return step in (0, 1) and late_s < duration_s / 2 + (_JITTER_S if step else 0.001)


def payload_bytes(header: Header) -> int:
    return header["channels"] * header["length"] * header["bit_depth"] // 4


def decode(header: Header, payload: Bytes) -> NDArray[Any]:
    """The frame's ``(channels, samples)``. One that has none may state any bit depth."""
    datatype = _DATATYPES[header["bit_depth"] if header["length"] else 32]
    return datatype.decode_planar(payload, header["channels"])


def _segment(header: Header, payload: Bytes, name: str, began: datetime | None) -> Segment:
    samples, utc = decode(header, payload), start_time(header)
    return Segment(
        read=lambda offset, count: samples[:, offset : offset + count],
        file=name,
        length=header["length"],
        time_s=(utc - began).total_seconds() if utc and began else None,
        utc=utc,
        sample_rate=float(header["sample_rate"]) or None,
        frequency=float(header["frequency"]) or None,
    )

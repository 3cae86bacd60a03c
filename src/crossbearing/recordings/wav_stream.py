"""WAV through a pipe, as arecord, sox and ffmpeg write it."""

import io
import re
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.audio import SAMPLE_BYTES
from crossbearing.recordings.raw import report_part_sample
from crossbearing.recordings.segment import Segment, Source, parsing
from crossbearing.recordings.stream import Cursor, Stream

OPENINGS = (b"RIFF", b"RF64")
MAX_HEADER_BYTES = 2**24
_TAGS = re.compile(rb"\0?(LIST|id3 |ID3[ \2-\4]|cue |smpl|bext|iXML|_PMX|JUNK)")


def open_wav_stream(stream: Stream) -> Source:
    """A writer cannot go back in a pipe to state the length, so the header's is not believed.

    Reading stops there only if what follows is a chunk of tags, as when a whole file is piped.
    """
    import soundfile

    chunks, first = _chunks(stream)
    stated = int.from_bytes(stream.head(first)[-4:], "little")
    if "ds64" in chunks and stated == 2**32 - 1:
        stated = int.from_bytes(chunks["ds64"][8:16], "little")
    form = chunks.get("fmt ", b"")
    body = b"WAVEfmt " + len(form).to_bytes(4, "little") + form + b"data\0\0\0\0"
    empty = io.BytesIO(b"RIFF" + len(body).to_bytes(4, "little") + body)
    with parsing(stream.name, "a WAV stream"), soundfile.SoundFile(empty) as sound:
        rate, channels, subtype = sound.samplerate, sound.channels, sound.subtype
    if subtype not in SAMPLE_BYTES:
        raise InputError(f"{stream.name} is compressed as {subtype}; send PCM or floats")
    stride = channels * SAMPLE_BYTES[subtype]
    layout = {"samplerate": rate, "channels": channels, "subtype": subtype, "format": "RAW"}

    def segments() -> Iterator[Segment]:
        with stream.reader() as take:
            cursor = Cursor(take)
            cursor.read(first)
            ended = False

            def read(offset: int, count: int) -> NDArray[Any]:
                nonlocal ended
                data = cursor.read(0 if ended else count * stride)
                if 0 <= (left := stated - offset * stride) < len(data):
                    cursor.put_back(ahead := cursor.read(max(left + 5 - len(data), 0)))
                    if _TAGS.match(data[left : left + 5].tobytes() + ahead.tobytes()):
                        data, ended = data[:left], True
                if len(data) != left + 1:  # the byte that pads a chunk to an even size
                    report_part_sample(stream.name, len(data), stride)
                whole = io.BytesIO(data[: len(data) // stride * stride].data)
                options = {"dtype": "float32", "always_2d": True, "endian": "LITTLE"}
                return soundfile.read(whole, **options, **layout)[0].T

            yield Segment(read=read, file=stream.name, sample_rate=float(rate))

    return Source(
        segments=segments,
        files=stream.files,
        channels=channels,
        sample_rate=float(rate),
        live=stream.live,
        audio=True,
        from_radio="auxi" in chunks,
    )


def _chunks(stream: Stream) -> tuple[dict[str, bytes], int]:
    """The chunks before the samples, by name, and the place of the first sample."""
    chunks: dict[str, bytes] = {}
    at = 12
    while len(opening := stream.head(at + 8)[at:]) == 8:
        name, size = opening[:4].decode("latin-1"), int.from_bytes(opening[4:], "little")
        if name == "data":
            return chunks, at + 8
        if at + size > MAX_HEADER_BYTES or not name.isprintable():
            raise InputError(
                f"{stream.name} has a damaged WAV header, or one of over "
                f"{MAX_HEADER_BYTES >> 20} MiB"
            )
        first, at = at + 8, at + 8 + size + size % 2
        chunks[name] = stream.head(at)[first:]
    raise InputError(f"{stream.name} ends inside its WAV header, so it holds no samples")

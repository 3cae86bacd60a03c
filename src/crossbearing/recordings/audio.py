"""WAV, FLAC and the other sound files that libsndfile reads."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.segment import Segment, Source, parsing, warn

SUFFIXES = (".wav", ".flac", ".w64", ".rf64", ".aif", ".aiff", ".caf", ".ogg")

SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3}
SAMPLE_BYTES |= {"PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_CHUNKS: dict[str, tuple[slice, Literal["little", "big"]]] = {  # where a chunk states its size
    "WAV": (slice(4, 8), "little"),
    "WAVEX": (slice(4, 8), "little"),
    "RF64": (slice(4, 8), "little"),
    "W64": (slice(16, 24), "little"),
    "AIFF": (slice(4, 8), "big"),
    "CAF": (slice(4, 12), "big"),
}
_OVERSTATED = re.compile(r"^ *(?:data|SSND|riff|Riff size) : (\d+) \(should be (\d+)", re.MULTILINE)


def open_audio(path: Path) -> Source:
    import soundfile

    with parsing(path, "a sound file"), path.open("rb") as file, soundfile.SoundFile(file) as sound:
        rate, channels, log = sound.samplerate, sound.channels, sound.extra_info
        stated = length = sound.frames
        headerless: dict[str, Any] = {}
        first = 0
        if sound.format in _CHUNKS and sound.subtype in SAMPLE_BYTES:
            sound.seek(0)
            first, stride = file.tell(), channels * SAMPLE_BYTES[sound.subtype]
            size_field, order = _CHUNKS[sound.format]
            order = order if sound.endian == "FILE" else sound.endian.lower()
            if _samples_follow(file, first + stated * stride, size_field, order):
                length = (path.stat().st_size - first) // stride
                headerless = {"samplerate": rate, "channels": channels, "subtype": sound.subtype}
                headerless |= {"format": "RAW", "endian": order.upper()}
    cut = "lacks an end-of-stream" in log or any(
        int(declared) > int(held) for declared, held in _OVERSTATED.findall(log)
    )
    if cut and not length:
        raise InputError(f"{path} is truncated: it holds none of the samples in its header")

    @contextmanager
    def opened() -> Iterator[Any]:
        with _Tail(path, first) if headerless else path.open("rb", buffering=0) as file:
            source = file if headerless else file.fileno()
            with soundfile.SoundFile(source, closefd=False, **headerless) as sound:
                yield sound

    def segments() -> Iterator[Segment]:
        if length > stated:
            warn(
                f"the header of {path} says {stated / rate:g} s, but the file holds "
                f"{length / rate:g} s, all of which were read"
            )
        with opened() as sound:

            def read(offset: int, count: int) -> NDArray[Any]:
                try:
                    if sound.tell() != offset:
                        sound.seek(offset)
                    return sound.read(count, dtype="float32", always_2d=True).T
                except soundfile.SoundFileError:
                    warn(f"{path} is truncated or damaged after {offset / rate:g} s")
                    return np.empty((channels, 0), np.float32)

            yield Segment(read=read, file=str(path), length=length, sample_rate=float(rate))
        if cut:
            warn(f"{path} is truncated: it ends after {length / rate:g} s, before its header says")

    return Source(
        segments=segments,
        files=(path,),
        channels=channels,
        length=length,
        sample_rate=float(rate),
        audio=True,
        from_radio="auxi" in log,
    )


def _samples_follow(
    file: BinaryIO, end: int, size_field: slice, order: Literal["little", "big"]
) -> bool:
    """Whether samples go on past the `end` that the header gives, rather than tags or nothing.

    A recorder that is stopped abruptly, or passes 4 GiB, leaves too small a size in the header.
    """
    left = file.seek(0, io.SEEK_END) - end
    file.seek(end)
    following = file.read(32)
    if left < 8:  # padding
        return False
    chunk = following.lstrip(b"\0")
    named = re.match(rb"[ -~]{4}", chunk) and len(following) - len(chunk) < 8
    fits = int.from_bytes(chunk[size_field], order) <= left
    return not ((named and fits) or chunk.startswith((b"ID3", b"TAG")))


class _Tail(io.FileIO):
    """The part of a file from its byte `first`, as a file."""

    def __init__(self, path: Path, first: int) -> None:
        super().__init__(path)
        self._first = first
        self.seek(0)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return super().seek(offset + self._first * (whence == io.SEEK_SET), whence) - self._first

    def tell(self) -> int:
        return super().tell() - self._first

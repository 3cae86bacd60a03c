"""WAV, FLAC and the other sound files that libsndfile reads."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.recordings.segment import Segment, Source, parsing, warn

SUFFIXES = (".wav", ".flac", ".w64", ".rf64", ".aif", ".aiff", ".caf", ".ogg")


def open_audio(path: Path) -> Source:
    import soundfile

    with parsing(path, "a sound file"):
        info = soundfile.info(path, verbose=True)

    def segments() -> Iterator[Segment]:
        with soundfile.SoundFile(path) as file:

            def read(offset: int, count: int) -> NDArray[Any]:
                try:
                    if file.tell() != offset:
                        file.seek(offset)
                    return file.read(count, dtype="float32", always_2d=True).T
                except soundfile.SoundFileError:
                    warn(f"{path} is truncated or damaged after {offset / info.samplerate:g} s")
                    return np.empty((info.channels, 0), np.float32)

            yield Segment(
                read=read, file=str(path), length=info.frames, sample_rate=float(info.samplerate)
            )
        if re.search(r"^data : \d+ \(should be", info.extra_info, re.MULTILINE):
            warn(f"{path} is truncated: it ends after {info.duration:g} s, before its header says")

    return Source(
        segments=segments, files=(path,), channels=info.channels, length=info.frames, audio=True
    )

"""I and Q kept as two real channels, which is how most SDR programs record to WAV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.segment import Segment, Source, is_carrier


def holds_pairs(
    sources: Sequence[Source],
    sensors: int | None,
    chosen: bool,
    frequency: float | None,
    sample_rate: float | None,
) -> bool:
    """Whether the channels must be I and Q, though the user has not said so.

    `chosen` says that the user picks among the channels, so that their number tells nothing.
    """
    first, total = sources[0], sum(source.channels for source in sources)
    if first.from_radio and first.channels % 2 == 0:
        return True
    if not is_carrier(frequency, sample_rate or first.sample_rate):
        return False
    if first.audio and first.channels % 2 == 0:
        # Only a file with a channel for each of over two sensors may be an intermediate frequency.
        return chosen or first.channels == 2 or sensors != first.channels or total == 2 * sensors
    if chosen or sensors is None or first.channels == sensors:
        return False
    return 2 * sensors in (first.channels, total)


def paired(source: Source) -> Source:
    """`source` with channels 2m and 2m + 1 as the I and Q of channel m."""
    if source.channels % 2:
        raise InputError(
            f"{source.files[0]} has an odd number of channels, {source.channels}, "
            "so they are not pairs of I and Q; leave out `iq=True`"
        )

    def read(segment: Segment, offset: int, count: int) -> NDArray[Any]:
        parts = segment.read(offset, count)
        if np.iscomplexobj(parts):
            raise InputError(
                f"{segment.file} holds {source.channels} complex channels, not pairs of I and Q; "
                "check `array=` and `channels=`, and leave out `iq=True`"
            )
        return np.ascontiguousarray(parts.T).view(np.result_type(parts, np.complex64)).T

    def segments() -> Iterator[Segment]:
        for segment in source.segments():
            positions = segment.positions and segment.positions[::2]
            yield segment._replace(read=partial(read, segment), positions=positions)

    return replace(source, segments=segments, channels=source.channels // 2, sigmf=None)

"""I and Q kept as two real channels, which is how most SDR programs record to WAV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.segment import Segment, Source, is_carrier, warn


def holds_pairs(
    sources: Sequence[Source],
    sensors: int | None,
    chosen: bool,
    frequency: float | None,
    sample_rate: float | None,
) -> bool:
    """Whether the channels must be I and Q, though the user has not said so. It warns if so.

    `chosen` says that the user picks among the channels, so that their number tells nothing.
    """
    first, total = sources[0], sum(source.channels for source in sources)
    mixed_down = is_carrier(frequency, sample_rate or first.sample_rate)
    doubled = sensors is not None and 2 * sensors in (first.channels, total)
    if first.audio and first.channels % 2 == 0:
        # Only a file with a channel for each of over two sensors may be an intermediate frequency.
        one_each = first.channels == sensors != 2 and not chosen and not doubled
        pairs = first.from_radio or (mixed_down and not one_each)
    else:
        pairs = mixed_down and doubled and not chosen and first.channels != sensors
    name = first.files[0]
    if pairs:
        warn(f"took the channels of {name} for I and Q in turn; give `iq=False` if they are not")
    elif mixed_down and first.audio:
        warn(
            f"took each channel of {name} for a sensor's real intermediate frequency; "
            "if they are I and Q in turn, `array=` must have half as many sensors"
        )
    return pairs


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

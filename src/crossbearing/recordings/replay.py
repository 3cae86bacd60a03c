"""A file played back at the pace at which it was recorded."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from crossbearing.recordings.recording import BLOCK_S, Recording
from crossbearing.recordings.segment import Segment

_WHOLE_S = 1.0  # a frame or capture up to this long stays one block
_LONGEST_GAP_S = 5.0
_BEHIND_S = 1.0  # a longer delay, such as the compiler's, is not made up for


def replayed(recording: Recording) -> Recording:
    """`recording` as a stream, each sample of which comes when it would have from the receiver.

    Blocks without a sample rate come at ten a second. What is live already is left as it is.
    """
    source = recording.source
    if source.live:
        return recording
    due = 0.0

    def wait(seconds: float) -> None:
        nonlocal due
        now = time.monotonic()
        due = (due if now - due < _BEHIND_S else now) + seconds
        time.sleep(max(due - now, 0))

    def read(segment: Segment, rate: float | None, offset: int, count: int) -> NDArray[Any]:
        if segment.length is not None:
            count = min(count, segment.length - offset)
        samples = segment.read(offset, count) if count else segment.read(0, 0)
        if length := samples.shape[1]:
            wait(length / rate if rate else BLOCK_S)
        return samples

    def segments() -> Iterator[Segment]:
        ended_s = None
        for segment in source.segments():
            rate = None if recording.covariance else recording.sample_rate or segment.sample_rate
            duration_s = (segment.length or 0) / rate if rate else 0.0
            if rate and ended_s is not None and segment.time_s and not segment.follows:
                wait(min(max(segment.time_s - ended_s, 0), _LONGEST_GAP_S))
            ended_s = None if segment.time_s is None else segment.time_s + duration_s
            length = None if duration_s > _WHOLE_S else segment.length
            yield segment._replace(read=partial(read, segment, rate), length=length)

    return replace(recording, source=replace(source, segments=segments, live=True))

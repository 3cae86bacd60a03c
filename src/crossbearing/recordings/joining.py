"""Several files as one: side by side as channels, or one after another in time."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.segment import Segment, Source, warn


def one_after_another(sources: Sequence[Source]) -> Source:
    for source in sources:
        if (source.channels, source.audio) != (sources[0].channels, sources[0].audio):
            raise InputError(
                f"{source.files[0]} ({source.channels} channels) is not a recording of the same "
                f"kind as {sources[0].files[0]} ({sources[0].channels}); give them in separate runs"
            )
    return Source(
        segments=lambda: (segment for source in sources for segment in source.segments()),
        files=tuple(file for source in sources for file in source.files),
        channels=sources[0].channels,
        length=sum(source.length or 0 for source in sources) or None,
        live=any(source.live for source in sources),
        audio=sources[0].audio,
        in_turn=True,
    )


def side_by_side(sources: Sequence[Source]) -> Source:
    """The files' channels together: in the order that the files declare, or else as given."""
    if all(source.first_channel is not None for source in sources):
        sources = sorted(sources, key=lambda source: source.first_channel or 0)
    lengths = [source.length for source in sources if source.length is not None]

    def segments() -> Iterator[Segment]:
        walks = [source.segments() for source in sources]
        current = [next(walk, None) for walk in walks]
        while len(parts := [part for part in current if part]) == len(walks):
            start = max(part.start for part in parts)
            ends = [np.inf if part.length is None else part.start + part.length for part in parts]
            if start < min(ends):
                yield _overlap(
                    parts, start, None if min(ends) == np.inf else int(min(ends) - start)
                )
            current = [
                next(walk, None) if end == min(ends) else part
                for walk, part, end in zip(walks, parts, ends, strict=True)
            ]
        if len(set(lengths)) > 1:
            warn(
                f"the channels' files hold from {min(lengths):,} to {max(lengths):,} samples; "
                "they were taken to start together, and the excess was left out"
            )

    return Source(
        segments=segments,
        files=tuple(file for source in sources for file in source.files),
        channels=sum(source.channels for source in sources),
        length=min(lengths, default=None),
        live=any(source.live for source in sources),
        audio=all(source.audio for source in sources),
    )


def _overlap(parts: list[Segment], start: int, length: int | None) -> Segment:
    def read(offset: int, count: int) -> NDArray[Any]:
        pieces = [part.read(start - part.start + offset, count) for part in parts]
        shortest = min(piece.shape[1] for piece in pieces)
        return np.concatenate([piece[:, :shortest] for piece in pieces])

    def agreed(field: str) -> Any:
        values = {getattr(part, field) for part in parts} - {None}
        if len(values) > 1:
            raise InputError(
                f"the channels' files differ in {field.replace('_', ' ')} at sample {start:,} "
                f"({min(values)} and {max(values)}), so they are not one array's recording"
            )
        return values.pop() if values else None

    if len({part.dropped for part in parts}) > 1:
        raise InputError(
            f"the channels' files have dropped samples unequally by sample {start:,}, "
            "so they are no longer aligned; use the part before that"
        )
    first, rate = parts[0], agreed("sample_rate")
    late_s = (start - first.start) / rate if rate else 0.0
    placed = all(part.positions for part in parts)
    return first._replace(
        read=read,
        start=start,
        length=length,
        time_s=None if first.time_s is None else first.time_s + late_s,
        utc=first.utc and first.utc + timedelta(seconds=late_s),
        sample_rate=rate,
        frequency=agreed("frequency"),
        attitude=agreed("attitude"),
        reference=agreed("reference"),
        positions=sum((part.positions or () for part in parts), ()) if placed else None,
    )

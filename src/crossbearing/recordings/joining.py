"""Several files as one: side by side as channels, or one after another in time."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.recordings.segment import Segment, Source, warn


def one_after_another(sources: Sequence[Source]) -> Source:
    for source in sources:
        if source.channels != sources[0].channels:
            raise InputError(
                f"{source.files[0]} has {source.channels} channels, but {sources[0].files[0]} has "
                f"{sources[0].channels}; give them in separate runs"
            )
    return _together(
        sources,
        segments=lambda: (segment for source in sources for segment in source.segments()),
        channels=sources[0].channels,
        length=sum(source.length or 0 for source in sources) or None,
        in_turn=True,
    )


def _together(sources: Sequence[Source], **fields: Any) -> Source:
    return Source(
        files=tuple(dict.fromkeys(file for source in sources for file in source.files)),
        sample_rate=sources[0].sample_rate,
        live=any(source.live for source in sources),
        audio=any(source.audio for source in sources),
        beacons=frozenset().union(*(source.beacons for source in sources)),
        **fields,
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

    channels = sum(source.channels for source in sources)
    return _together(
        sources, segments=segments, channels=channels, length=min(lengths, default=None)
    )


def _check_aligned(stamps: list[datetime], rate: float | None, start: int) -> None:
    """A clock is too coarse to align samples by, but it can show that they are not aligned."""
    apart_s = (max(stamps) - min(stamps)).total_seconds() if stamps else 0.0
    if apart_s > max(0.5 / rate if rate else 0.0, 1e-6):
        raise InputError(
            f"the channels' files are {apart_s:g} s apart by core:datetime at sample {start:,}, so "
            "they are not aligned; cut them to a common start, or correct it if they are"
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
                f"({' and '.join(sorted(map(str, values))[:2])}), "
                "so they are not one array's recording"
            )
        return values.pop() if values else None

    if len({part.dropped for part in parts}) > 1:
        raise InputError(
            f"the channels' files differ in core:global_index at sample {start:,}: they started "
            "apart or dropped samples unequally, so they are not aligned; cut them to a common part"
        )
    first, rate = parts[0], agreed("sample_rate")

    def late_s(part: Segment) -> float:
        return (start - part.start) / rate if rate else 0.0

    stamps = [
        part.utc + timedelta(seconds=late_s(part))
        for part in parts
        if part.utc and (rate or part.start == start)
    ]
    _check_aligned(stamps, rate, start)
    placed = all(part.positions for part in parts)
    return first._replace(
        read=read,
        start=start,
        length=length,
        time_s=None if first.time_s is None else first.time_s + late_s(first),
        utc=min(stamps, default=None),
        follows=all(part.follows or part.start < start for part in parts),
        sample_rate=rate,
        frequency=agreed("frequency"),
        attitude=agreed("attitude"),
        beacon=agreed("beacon"),
        positions=sum((part.positions or () for part in parts), ()) if placed else None,
    )

"""A recording's blocks, cut and joined into stretches that suit one spectrogram."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from crossbearing.errors import InputError
from crossbearing.recordings.recording import Block
from crossbearing.recordings.segment import warn

# A transform of about a millisecond resolves both a packet of a few milliseconds and the gap of a
# few kilohertz between two narrow channels.
_FRAME_S = 1e-3
_FEWEST_BINS, _MOST_BINS = 32, 2**15
# The noise floor is measured anew in each chunk, from its frames.
_FEWEST_FRAMES, _ENOUGH_FRAMES, _MOST_FRAMES = 8, 48, 192


class Chunk(NamedTuple):
    block: Block
    bins: int
    """The length of a transform. It is the same in chunks that follow one another."""
    follows: bool
    """Whether the samples carry on from the last chunk's, under the same conditions."""
    caught_up: bool
    """Whether it ends where the blocks that were read so far do."""


def chunks(blocks: Iterable[Block], longest_s: float) -> Iterator[Chunk]:
    """No chunk is longer than `longest_s`, unless it would then have too few frames."""
    held: list[Block] = []
    last: Block | None = None
    bins = 0  # of the chunk that the held blocks follow

    def release() -> Iterator[Chunk]:
        nonlocal bins
        whole, follows = held[0], bins > 0
        if len(held) > 1:
            samples = np.concatenate([block.samples for block in held], axis=1)
            whole = replace(whole, samples=samples, length=samples.shape[1])
        held.clear()
        bins = bins or min(_bins_for(whole), _power_of_two_below(whole.length / 16))
        if bins < _FEWEST_BINS or whole.length < _FEWEST_FRAMES * bins:
            warn(f"left out a stretch of {whole.file} that is too short to scan")
            return
        longest = min(longest_s * rate_of(whole), _MOST_FRAMES * bins)
        count = max(int(min(np.ceil(whole.length / longest), whole.length / (16 * bins))), 1)
        edges = np.linspace(0, whole.length, count + 1).astype(int).tolist()
        for at in range(count):
            piece = part_of(whole, whole.start + edges[at], whole.start + edges[at + 1])
            piece = replace(piece, samples=whole.samples[:, edges[at] : edges[at + 1]])
            yield Chunk(piece, bins, follows or at > 0, at == count - 1)

    for block in blocks:
        _check(block)
        if last is None or not _carries_on(last, block):
            if held:
                yield from release()
            bins = 0
        held.append(block)
        last = block
        frames = min(_ENOUGH_FRAMES, max(longest_s * rate_of(block) // _bins_for(block), 16))
        if block.start + block.length - held[0].start >= frames * _bins_for(block):
            yield from release()
    if held:
        yield from release()


def rate_of(block: Block) -> float:
    if block.recorded.sample_rate is None:
        raise InputError(f"a scan needs the sample rate of {block.file}: `sample_rate=`")
    return block.recorded.sample_rate


def part_of(block: Block, start: int, end: int) -> Block:
    """`block` with the times of the samples from `start` to `end`, by their numbers in the file."""
    later_s = (start - block.start) / rate_of(block)
    return replace(
        block,
        start=start,
        length=end - start,
        time_s=(block.time_s or 0.0) + later_s,
        utc=block.utc and block.utc + timedelta(seconds=later_s),
    )


def _check(block: Block) -> None:
    if block.samples.dtype.kind != "c":
        raise InputError(
            f"a scan needs complex (IQ) samples, but {block.file} holds real ones; estimate from "
            "sound as it is, or give `iq=True` if the channels are I and Q in turn"
        )


def _bins_for(block: Block) -> int:
    nearest = _power_of_two_below(rate_of(block) * _FRAME_S * 2**0.5)
    return min(max(nearest, _FEWEST_BINS), _MOST_BINS)


def _power_of_two_below(value: float) -> int:
    return 1 << max(int(value).bit_length() - 1, 0)


def _carries_on(last: Block, block: Block) -> bool:
    """A receiver stamps its frames by the host's clock, which may be off by part of a frame."""
    same = ("file", "variable", "recorded", "array", "attitude", "geolocation")
    if block.start != last.start + last.length:
        return False
    late = ((block.time_s or 0.0) - (last.time_s or 0.0)) * rate_of(block) - last.length
    in_time = block.time_s is None or abs(late) < last.length / 2
    return in_time and all(getattr(last, name) == getattr(block, name) for name in same)

"""A spectrogram, cut into strips of frequency, those into spans of time, and so on.

That gives too many boxes rather than too few. Those of one signal are joined afterwards.
"""

from typing import NamedTuple

import numpy as np

from crossbearing.scanning import cuts
from crossbearing.scanning.cells import (
    Complexes,
    Floats,
    Span,
    bin_covariances,
    bin_levels,
    frame_covariances,
    frame_levels,
)
from crossbearing.scanning.compiling import helper
from crossbearing.scanning.spectrogram import BINS_PER_SNAPSHOT, MAIN_LOBE

Box = tuple[Span, Span]
"""Its bins and its frames."""

BURST_BINS = 2 * MAIN_LOBE - 1
_BURST_LEVEL = 4.0  # stands in for the mean of a bin with a burst, so that it is looked at
_MOST_CUTS = 4  # across frequency and time in turn


class View(NamedTuple):
    """A spectrogram with its noise. `Spectrogram` and `Noise` explain the fields."""

    cells: Complexes
    covariance: Complexes
    level: Floats
    floor: Floats
    whitener: Complexes
    channels: float
    burst_level: float
    """Noise seldom passes this in the mean of `BURST_BINS` bins of one frame."""


@helper
def covariances_in(view: View, bins: Span, frames: Span) -> Complexes:
    """A new array, with one for each bin."""
    if frames[1] - frames[0] == len(view.level):
        return view.covariance[bins[0] : bins[1]].copy()
    return bin_covariances(view.cells, bins, frames)


@helper
def boxes(view: View) -> list[Box]:
    found = []
    pending = [((0, view.level.shape[1]), (0, view.level.shape[0]), _MOST_CUTS)]
    while pending:
        bins, frames, left = pending.pop()
        if left % 2:
            for span in _spans(view, bins, frames):
                if span != frames and left > 1:
                    pending.append((bins, span, left - 1))
                else:
                    found.append((bins, span))
        else:
            for strip in _strips(view, bins, frames, left == _MOST_CUTS):
                pending.append((strip, frames, left - 1))
    return found


@helper
def _strips(view: View, bins: Span, frames: Span, first: bool) -> list[Span]:
    if not first and frames[1] - frames[0] >= 5:
        # A burst spills over its neighbours in the frames in which it starts and ends.
        frames = frames[0] + 1, frames[1] - 1
    count = frames[1] - frames[0]
    level, snapshots = bin_levels(view.level, bins, frames), count / BINS_PER_SNAPSHOT
    strips = []
    for run in cuts.runs(_with_bursts(view, level) if first else level, snapshots * view.channels):
        low = bins[0] + run[0]
        covariance = covariances_in(view, (low, bins[0] + run[1]), frames)
        signatures = cuts.signatures(covariance, view.floor[low:], view.whitener)
        for start, end in cuts.valleys(level[run[0] : run[1]], count):
            for span in cuts.jumps(signatures[start:end], snapshots, 1, MAIN_LOBE):
                strips.append((low + start + span[0], low + start + span[1]))
    return strips


@helper
def _spans(view: View, bins: Span, frames: Span) -> list[Span]:
    level = frame_levels(view.level, bins, frames)
    snapshots = max((bins[1] - bins[0]) / BINS_PER_SNAPSHOT, 1.0)
    spans = []
    for run in cuts.runs(level, snapshots * view.channels):
        first = frames[0] + run[0]
        covariance = frame_covariances(view.cells, view.floor, bins, (first, frames[0] + run[1]))
        signatures = cuts.signatures(covariance, np.ones(len(level), np.float32), view.whitener)
        for start, end in cuts.jumps(signatures, snapshots, 0, cuts.LONGEST_PAUSE):
            for span in cuts.surges(level[run[0] + start : run[0] + end], snapshots):
                spans.append((first + start + span[0], first + start + span[1]))
    return spans


@helper
def _with_bursts(view: View, mean: Floats) -> Floats:
    """`mean`, raised in the bins that are loud in two frames running. A click fills only one."""
    count = len(mean) - BURST_BINS + 1
    before, loudest = np.zeros(count, np.float32), np.zeros(count, np.float32)
    for frame in range(len(view.level)):
        row = view.level[frame]
        for at in range(count):
            total = np.float32(0)
            for shift in range(BURST_BINS):
                total += row[at + shift]
            loudest[at] = max(loudest[at], min(total, before[at]))
            before[at] = total
    raised = mean.copy()
    for at in range(count):
        if loudest[at] > BURST_BINS * view.burst_level:
            raised[at + BURST_BINS // 2] = max(raised[at + BURST_BINS // 2], _BURST_LEVEL)
    return raised

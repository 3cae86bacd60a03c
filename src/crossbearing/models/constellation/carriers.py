"""Starts for modulated sources. A power of a source's signal strips the symbols and leaves a
spectral line, whose phase and frequency are that power times the carrier's (Viterbi and Viterbi).
"""

import numpy as np

from crossbearing.dtypes import Complexes, Floats, Integers
from crossbearing.likelihoods.symbols import AMPLITUDE, OFFSET, PHASE, Blocks
from crossbearing.manifold.region import Region

_HIGHEST_ORDER = 64  # that of 64-PSK
_LINES = 6  # spectral peaks that may be the carrier
_PADDING = 4  # a line between the bins then loses under 0.3 dB
_GUESSES = 16  # over the snapshots, the share of other carriers that are guessed


def rotations(points: Complexes) -> int:
    """How many rotations, the null one included, map a constellation onto itself."""
    outermost = points[np.argmax(abs(points))]
    turns = points[abs(abs(points) - abs(outermost)) < 1e-3] / outermost
    return sum(abs(points[:, None] * turn - points).min(axis=1).max() < 2e-3 for turn in turns)


def line_order(points: Complexes) -> int:
    """The power that shows a constellation's phase best: 2 for BPSK, 4 for QPSK and QAM."""
    orders = np.arange(1, _HIGHEST_ORDER + 1)
    lines = _stripped(points, orders[:, None]).mean(axis=1)
    return int(orders[np.argmax(abs(lines) / orders)])


def _stripped(signal: Complexes, order: int | Integers) -> Complexes:
    """A true power keeps the lines of mixed sources apart, but a high one drowns in its noise."""
    return np.multiply(abs(signal) ** np.minimum(order, 4), np.exp(1j * order * np.angle(signal)))


def responses(blocks: Blocks, rows: Integers, sources: Floats) -> Complexes:
    """The whitened steering vectors ``(rows, sources, sensors)``."""
    return blocks.whiteners.apply(rows, blocks.response.at(sources))


def separated(blocks: Blocks, rows: Integers, sources: Floats) -> Complexes:
    """The signals ``(rows, sources, snapshots)`` of least mean square error, given AMPLITUDE."""
    steering = responses(blocks, rows, sources)
    loading = blocks.noise[rows, None] * np.exp(-2 * sources[..., AMPLITUDE]) + 1e-9
    gram = steering.conj() @ steering.mT + np.eye(sources.shape[1]) * loading[..., None]
    return np.linalg.solve(gram, steering.conj()) @ blocks.samples(rows)


def decided(blocks: Blocks, rows: Integers, points: Floats, decisions: Integers) -> Complexes:
    """The signals ``(rows, sources, snapshots)`` that a fit's gains, carriers and symbols make."""
    turns = points[..., PHASE, None]
    if points.shape[-1] > OFFSET:
        turns = turns + points[..., OFFSET, None] * (blocks.start + np.arange(blocks.length))
    gains = blocks.gains[rows, :, None] * np.exp(points[..., AMPLITUDE, None] + 2j * np.pi * turns)
    return gains * blocks.combinations[decisions[rows, : blocks.length]].mT


def cleaned(blocks: Blocks, rows: Integers, points: Floats, decisions: Integers) -> Complexes:
    """Each source's beam, less the others' symbols: clear once those sources are locked."""
    steering = responses(blocks, rows, points)
    others = steering.conj() @ steering.mT * (1 - np.eye(points.shape[1]))
    beams = steering.conj() @ blocks.samples(rows)
    return beams - others @ decided(blocks, rows, points, decisions)


def carrier_starts(
    blocks: Blocks,
    region: Region,
    order: int,
    sources: Floats,
    signals: Complexes,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """`count` starts at the directions and amplitudes of `sources`, ``(rows, sources, 4 or more)``.

    The first has each source on its signal's strongest line. The others try other lines and phases.
    """
    size = sources.shape[1]
    stripped = _stripped(signals, order) * _stripped(blocks.points, order).mean().conjugate()
    starts = np.empty((len(sources), count, size, 3 + len(region.extra)))
    starts[..., :PHASE] = sources[:, None, :, :PHASE]
    varied = rng.random((count, size)) < 1.5 / (size + 1)
    varied[0] = False
    chance = varied * rng.random((count, size))
    if starts.shape[-1] > OFFSET:
        lines, frequencies = _strongest_lines(stripped)
        rank = varied * rng.integers(min(_LINES, lines.shape[-1]), size=(count, size))
        pick = slice(None), np.arange(size), rank
        # A few symbols of a large constellation may show no line at all, so some starts guess.
        guess = varied & (rng.random((count, size)) < _GUESSES / blocks.length)
        anywhere = rng.uniform(-0.5, 0.5, (count, size))
        starts[..., OFFSET] = np.where(guess, anywhere, frequencies[pick]) / order
        turns = np.angle(lines[pick]) / (2 * np.pi) - frequencies[pick] * blocks.start
        chance *= (rank == 0) | guess
    else:
        turns = np.angle(stripped.sum(axis=-1))[:, None] / (2 * np.pi)
    starts[..., PHASE] = turns / order + chance
    return starts


def _strongest_lines(signals: Complexes) -> tuple[Complexes, Floats]:
    """The highest peaks of each row's spectrum, and their frequencies in turns a snapshot."""
    size = _PADDING << (signals.shape[-1] - 1).bit_length()
    spectrum = np.fft.fft(signals, size)
    height = abs(spectrum)
    is_peak = (height >= np.roll(height, 1, -1)) & (height >= np.roll(height, -1, -1))
    bins = np.argsort(-height * is_peak, axis=-1, kind="stable")[..., :_LINES]
    return np.take_along_axis(spectrum, bins, -1), (bins / size + 0.5) % 1 - 0.5

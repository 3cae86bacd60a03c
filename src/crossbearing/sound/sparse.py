"""Whether sound comes in bursts, and the cells at their onsets, where echoes have yet to arrive."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, reals
from crossbearing.dtypes import Complexes, Floats, Integers, Singles
from crossbearing.likelihoods.onsets import SHARPNESS, Onsets
from crossbearing.likelihoods.wideband import SCALE, Evidence
from crossbearing.manifold.response import Response
from crossbearing.sound.plan import Plan
from crossbearing.sound.transform import Sound, spectra

_GROUP, _RISE, _LAG = 16, 5.0, 2  # a burst: this many bins grow this much over this many frames
_BURSTY = 0.008  # steady noise has under 0.005 bursts a group and frame, and speech about 0.1
_LEAKAGE = 1e-4  # of the strongest group: the flicker that a pure tone causes in the others
_RUMBLE = 0.1  # sound below the band leaks into it as a tone this much weaker would
_SWITCHING_ON = 3  # frames of bursts that a steady source may cause

_DECAY = 0.5  # of the remembered power, each hop
_FLOOR = 1e-3  # of a bin's mean power: a rise from below it counts as a rise from it
_SPILL = 3e-4  # of a frame's mean power: what the window leaks, with other bins' phases
_TILT = -0.4  # favours low bins, in which speech is strong and a wrong geometry matters least
_KEPT, _FEWEST, _MOST = 1 / 16, 600, 4000  # cells: a share, within limits that bound the time
_AMPLE = 6  # with more sensors than this, each cell says so much that fewer will do

_BY_CHANCE = 0.2  # the share of cells of pure noise that a given direction takes from the room
_WHITE = 0.05  # sensor noise, over the room's diffuse sound
_LEAST_GAIN, _CAUTION, _ECHO, _FORESIGHT = 0.02 * SCALE, 2.0, 0.02, 0.5  # see `Evidence`


def is_bursty(sound: Sound, plan: Plan) -> bool:
    """Whether the first live sensor's sound rises sharply more often than steady noise would."""
    group = min(_GROUP, plan.bins.stop - plan.bins.start)
    bursts, frames, strongest = 0.0, 0, np.zeros(0)
    alone = sound._replace(live=sound.live[:1], signs=sound.signs[:1])
    for piece in spectra(alone, plan.frame, plan.frame):
        power = np.abs(piece[0, :, : plan.bins.stop]) ** 2
        below, power = power[:, : plan.bins.start].sum(1), power[:, plan.bins]
        power = power[:, : power.shape[1] // group * group].reshape(len(power), -1, group).sum(2)
        flicker = _LEAKAGE * max(power.mean(0).max(), _RUMBLE * below.mean())
        rising = (power[_LAG:] > _RISE * power[:-_LAG] + flicker).mean(axis=1)
        bursts, frames = bursts + rising.sum(), frames + len(rising)
        strongest = np.sort(np.append(strongest, rising))[::-1][:_SWITCHING_ON]
    return bool(bursts - strongest[: frames // 6].sum() > _BURSTY * frames)


def find_onsets(sound: Sound, plan: Plan, response: Response) -> Evidence:
    """The likelihood of the cells that rise most above their past."""
    hop, width = plan.frame // 2, plan.bins.stop - plan.bins.start
    frames = (sound.samples.shape[1] - plan.frame) // hop + 1
    share = _KEPT * min(_AMPLE / len(sound.live), 1)
    wanted = int(min(max(share * frames * width, _FEWEST), _MOST, frames * width / 4))
    tilt = np.arange(plan.bins.start, plan.bins.stop, dtype=np.float32) ** _TILT
    past, total = np.full(width, -1, np.float32), np.zeros(width)
    kept: list[tuple[NDArray, ...]] = []  # rises, bins and values
    seen, held, threshold = 0, 0, -1.0
    for piece in spectra(sound, plan.frame, hop):
        rise, seen = np.empty((piece.shape[1], width), np.float32), seen + piece.shape[1]
        _rise(1, piece.view(np.float32), plan.bins.start, seen, tilt, past, total, rise)
        chosen = np.flatnonzero(rise > threshold) if kept else _largest(rise.ravel(), wanted)
        frame, bins = np.divmod(chosen, width)
        places = frame * piece.shape[2] + bins + plan.bins.start
        kept.append((rise.take(chosen), bins, piece.reshape(len(piece), -1).take(places, 1)))
        held += len(chosen)
        if held >= 2 * wanted or seen == frames or (held >= wanted and threshold < 0):
            rises, bins, values = (np.concatenate(each, -1) for each in zip(*kept, strict=True))
            best = _largest(rises, wanted)
            kept = [(rises[best], bins[best], values.take(best, 1))]
            held, threshold = wanted, rises[best[0]]
    _, bins, values = kept[0]
    cells, (room, energy) = np.empty(values.shape[::-1], np.complex128), np.empty((2, wanted))
    edges = np.zeros(width + 1, np.int64)
    _sort(1, values, bins, _diffuse(plan, tuple(sound.live.tolist())), cells, room, energy, edges)
    energy /= energy.sum() or 1.0
    frequency, power = plan.bins.start * plan.spacing, total.sum() / (frames * len(values))
    model = Onsets(response, cells, room, energy, edges, frequency, plan.spacing, SCALE / wanted)
    chance = _LEAST_GAIN + 4 * SCALE / (wanted**0.5 * len(values))
    return Evidence(model, power, wanted / SCALE, chance, _CAUTION, _ECHO, _FORESIGHT, width)


@functools.lru_cache(maxsize=8)
def _diffuse(plan: Plan, live: tuple[int, ...]) -> Floats:
    """For each bin, the matrix whose quadratic form in a cell is the room's misfit.

    That is the angular Gaussian density of diffuse sound, put on the scale of a source's misfit.
    """
    sensors, frequency = len(live), plan.spacing * np.arange(plan.bins.start, plan.bins.stop)
    coherence = plan.diffuse(live, frequency) + _WHITE * np.eye(sensors)
    volume = np.exp(np.linalg.slogdet(coherence)[1] / sensors)
    level = 1 - SHARPNESS * (1 - _BY_CHANCE ** (1 / (sensors - 1)))
    return np.linalg.inv(coherence) * (volume * level * sensors / SHARPNESS)[:, None, None]


def _largest(values: Singles, count: int) -> NDArray[np.intp]:
    skipped = max(len(values) - count, 0)
    return np.argpartition(values, skipped)[skipped:]


@PerBlock
def _rise(
    _: int,
    scratch: Scratch,
    parts: Singles,
    first: int,
    seen: int,
    tilt: Singles,
    past: Singles,
    total: Floats,
    rise: Singles,
) -> None:
    """Each cell's power over its bin's decaying peak, `past`, which is negative at the start."""
    frames, width = rise.shape
    floor, scratch = reals(scratch, width)
    for t in range(frames):
        power = rise[t]
        for i in range(width):
            power[i] = 0.0
        for m in range(len(parts)):
            row = parts[m, t, 2 * first :]
            for i in range(width):
                power[i] += row[2 * i] * row[2 * i] + row[2 * i + 1] * row[2 * i + 1]
        for i in range(width):
            total[i] += power[i]
    for i in range(width):
        if past[i] < 0.0:
            past[i] = total[i] / seen
        floor[i] = _FLOOR * total[i] / seen + 1e-30
    for t in range(frames):
        power, spill = rise[t], np.float32(0.0)
        for i in range(width):
            spill += power[i]
        spill *= np.float32(_SPILL / width)
        for i in range(width):
            now, faded = power[i], np.float32(_DECAY) * past[i]
            power[i] = tilt[i] * now / (past[i] + np.float32(floor[i]) + spill)
            past[i] = now if now > faded else faded


@PerBlock
def _sort(
    _: int,
    scratch: Scratch,
    values: NDArray[np.complex64],
    bins: NDArray[np.intp],
    diffuse: Floats,
    cells: Complexes,
    room: Floats,
    energy: Floats,
    edges: Integers,
) -> None:
    """Reduce `values` to phases, in order of their `bins`. `edges` starts at zero."""
    for i in bins:
        edges[i] += 1
    for i in range(1, len(edges)):
        edges[i] += edges[i - 1]
    size = math.sqrt(SHARPNESS) / len(values)
    for n in range(len(bins)):
        edges[bins[n]] -= 1
        place = edges[bins[n]]
        energy[place] = 0.0
        for m in range(len(values)):
            value = complex(values[m, n].real * 1.0, values[m, n].imag * 1.0)
            power = value.real**2 + value.imag**2
            cells[place, m] = value * (size / math.sqrt(power + 1e-100))
            energy[place] += power
        cell, form, misfit = cells[place], diffuse[bins[n]], 0.0
        for m in range(len(cell)):
            row = 0.5 * form[m, m] * cell[m]
            for j in range(m):
                row += complex(form[m, j] * cell[j].real, form[m, j] * cell[j].imag)
            misfit += 2.0 * (row.real * cell[m].real + row.imag * cell[m].imag)
        room[place] = min(max(misfit, 1.0 - SHARPNESS), 1.0)

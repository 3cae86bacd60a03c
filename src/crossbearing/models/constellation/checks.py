"""How far an incumbent can be trusted. These steer the search, and then decide the status."""

import numpy as np

from crossbearing.dtypes import Complexes, Floats, Integers, Truths
from crossbearing.inference.problem import Problem
from crossbearing.likelihoods.symbols import AMPLITUDE
from crossbearing.models.constellation.carriers import responses
from crossbearing.models.constellation.state import QUIETEST, Search

SIGNIFICANT = 4.0  # standard deviations

_CLEAR = 4.0  # squared distance to the nearest decision boundary, in noise powers
_STRAY = 3.0  # times the gain that noise could give: the default's direction may be a stray one
_STEADY = 0.02  # error of a spectral line's phase, in turns; noise does not give one so strong
_DISTORTED = 0.03  # of the squared distance to a decision boundary; less is any transmitter's error
_LOPSIDED = 0.3  # χ² a symbol; leaving a quarter of the points unused gives 1/3


def misfit(search: Search, rows: Integers, deviations: float = 2.0) -> Truths:
    """Whether more is left than the noise that lies outside the sources' directions explains."""
    return _excess(search, rows)[1] > deviations


def contradicted(search: Search) -> Truths:
    """Whether the signals miss the points by far more than noise would, or Gaussians fit better."""
    power, deviations, gaussian = _excess(search, search.rows, True)
    boundary = search.signals.margin * _weakest(search, search.rows)
    distorted = (deviations > SIGNIFICANT) & (power > _DISTORTED * boundary)
    return distorted | (search.full_cost - gaussian > SIGNIFICANT**2 / 2 + search.sources**2)


def _excess(search: Search, rows: Integers, compare: bool = False) -> tuple[Floats, ...]:
    """The error power in each dimension that the sources span, beyond that in the others.

    Also returns it in standard deviations and, to `compare`, the cost of Gaussian signals.
    """
    blocks, sources, data = search.blocks, search.sources, search.blocks.samples(rows)
    basis = np.linalg.qr(responses(blocks, rows, search.incumbent.points[rows]).mT)[0]
    beams = basis.mT.conj() @ data
    outside = (_energy(data) - _energy(beams)) / blocks.length
    spare = np.maximum(search.live[rows] - sources, 1)
    noise = np.maximum(outside / spare, QUIETEST)
    inside = np.maximum((search.findings.left[rows] - outside) / sources, QUIETEST)
    chance = np.sqrt((1 / sources + 1 / spare) / blocks.length)
    if not compare:
        return inside - noise, np.log(inside / noise) / chance
    values = np.linalg.eigvalsh(beams @ beams.mT.conj() / blocks.length).clip(noise[:, None])
    gaussian = blocks.length * (np.log(values).sum(axis=1) + spare * np.log(noise))
    return inside - noise, np.log(inside / noise) / chance, gaussian


def _energy(signals: Complexes) -> Floats:
    return np.vecdot(signals, signals).real.sum(axis=1)


def _weakest(search: Search, rows: Integers) -> Floats:
    """The weakest source's power, summed over the sensors."""
    powers = (
        abs(search.blocks.gains[rows] * np.exp(search.incumbent.points[rows, :, AMPLITUDE])) ** 2
    )
    return powers.min(axis=1) * np.sum(search.blocks.whiteners.weights[rows] ** 2, axis=1)


def faint(search: Search, rows: Integers) -> Truths:
    """Whether the weakest source gains little more than noise can."""
    return significance(search.problem, _weakest(search, rows) / search.blocks.noise[rows]) < _STRAY


def significance(problem: Problem, snr: Floats) -> Floats:
    """What a lone Gaussian source with this SNR in its beam gains, over what noise can."""
    gain = problem.snapshots * (snr - np.log1p(snr))
    return gain / problem.priors.needed[1, 1]


def clear(search: Search, rows: Integers) -> Truths:
    """Whether each source's symbols stand clear of the noise even with the others nulled."""
    sources, blocks = search.by_strength(rows), search.blocks
    steering = responses(blocks, rows, sources)
    gram = steering.conj() @ steering.mT + 1e-9 * np.eye(search.sources)
    noise = blocks.noise[rows, None] * np.einsum("bkk->bk", np.linalg.inv(gram)).real
    margin = np.exp(2 * sources[..., AMPLITUDE]) * search.signals.margin
    return (margin > _CLEAR * noise).all(axis=1) & ~faint(search, rows)


def steady(search: Search, rows: Integers) -> Truths:
    """Whether every source's phase was measured, and well."""
    errors = np.sqrt(search.variances[rows, :, search.region.angles + 1].max(axis=1))
    return (errors * search.order < _STEADY) & (search.signals.gains is None) & ~faint(search, rows)


def lopsided(search: Search) -> Truths:
    """Whether a source keeps to part of the constellation, as BPSK does within QPSK."""
    size, length = len(search.blocks.points), search.blocks.length
    usage = search.findings.usage.reshape(-1, *[size] * search.sources) * (size / length)
    axes = set(range(1, search.sources + 1))
    worst = np.max([np.var(usage.sum(axis=tuple(axes - {k})), axis=1) for k in axes], axis=0)
    chance = size - 1 + SIGNIFICANT * np.sqrt(2 * (size - 1)) + SIGNIFICANT**2 / 2
    return (worst > _LOPSIDED) & (worst * length > chance)


def unlocked(search: Search) -> Truths:
    """Whether a carrier's line is no stronger than the highest that noise has at any frequency.

    A line that gains G nats has its frequency to a variance of 6 / (G N²) radians².
    """
    if not search.signals.drifts:
        return np.zeros(len(search.rows), bool)
    length, variances = search.blocks.length, search.variances[..., -1].max(axis=1)
    radians = 2 * np.pi * search.order * length
    return variances * radians**2 * (np.log(length) + SIGNIFICANT) > 6

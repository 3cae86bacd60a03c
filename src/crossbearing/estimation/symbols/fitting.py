"""The option `constellation`: the likeliest directions, gains and symbols of modulated sources."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from crossbearing.errors import InputError
from crossbearing.estimation import sequel, status
from crossbearing.estimation.angles import AZIMUTH, AZIMUTH_STD, ELEVATION, ELEVATION_STD, POWER
from crossbearing.estimation.assessment import COST, EXPLAINED, STATUS, Fit, assess
from crossbearing.estimation.batches import merge, select
from crossbearing.estimation.problem import Data, Modulation, Problem
from crossbearing.estimation.sensors import robust_search
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.statistics import Statistics
from crossbearing.estimation.symbols.carriers import line_order, rotations
from crossbearing.estimation.symbols.search import (
    FIRST_STAGE,
    QUIETEST,
    Findings,
    evidence,
    excess,
    search_symbols,
)
from crossbearing.likelihoods.constellation import AMPLITUDE, OFFSET, PHASE, Blocks
from crossbearing.search.attempts import Record

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

MAX_COMBINATIONS = 4096

_SIGNIFICANT = 4.0  # standard deviations
_FOR_THE_PHASE = 1.5  # nats that noise gains from a source's phase
_DISTORTED = 0.03  # of the squared distance to a decision boundary; less is any transmitter's error
_LOPSIDED = 0.3  # χ² a symbol; leaving a quarter of the points unused gives 1/3


def refuse_combinations(size: int, sources: int) -> None:
    if size**sources > MAX_COMBINATIONS:
        most = int(np.log(MAX_COMBINATIONS) / np.log(size) + 1e-9)
        raise InputError(
            f"{sources} sources of {size} points each make {size**sources:,} combinations of "
            f"symbols, past the limit of {MAX_COMBINATIONS:,}; ask for at most {most} sources, "
            "or leave out the constellation"
        )


def run_constellation(problem: Problem, statistics: Statistics, data: Data, sources: int) -> Fit:
    """A poor fit of counted sources is tried with one more: symbols tell closer ones apart."""
    assert isinstance(problem.signals, Modulation) and data is not None
    size = len(problem.signals.points)
    refuse_combinations(size, sources)
    fit = sequel.on_usable_blocks(
        problem,
        statistics,
        sources,
        lambda at: _fit(problem, statistics.take(at), data[at], sources),
    )
    room = size ** (sources + 1) <= MAX_COMBINATIONS and sources + 1 < problem.chart.sensors
    rows = np.flatnonzero(fit.summary[:, STATUS] == status.POOR_FIT)
    if problem.sources is None and room and len(rows):
        more = _fit(problem, statistics.take(rows), data[rows], sources + 1)
        mended = (more.summary[:, STATUS] == status.OK) & _well_apart(more.table)
        if mended.any():
            return merge([(slice(None), fit), (rows[mended], select(more, mended))], len(data))
    return fit


def _well_apart(table: Floats) -> NDArray[np.bool_]:
    """Two sources in one place can pass for one with a larger constellation: QPSK is two BPSK."""
    first, second = np.triu_indices(table.shape[2], 1)
    angles, errors = table[:, [AZIMUTH, ELEVATION]], table[:, [AZIMUTH_STD, ELEVATION_STD]]
    chance = _SIGNIFICANT * np.hypot(errors[..., first], errors[..., second])
    return np.all(np.any(abs(angles[..., first] - angles[..., second]) > chance, axis=1), axis=1)


def _search(
    problem: Problem, statistics: Statistics, data: NDArray, sources: int
) -> tuple[Blocks, Record, Findings, Floats]:
    """Also returns the lowest cost with the gains free."""
    signals, manifold = problem.signals, problem.chart.manifold
    assert isinstance(signals, Modulation)
    plain = robust_search(problem, statistics, sources)
    weights, size = sequel.sensor_weights(plain), np.sqrt(statistics.scale)[:, None]
    powers, noise = sequel.starting_powers(plain, statistics)
    choices = np.indices([len(signals.points)] * sources).reshape(sources, -1).T
    length = min(data.shape[-1], FIRST_STAGE)
    blocks = Blocks(  # at the middle of the array and of time, a phase is least entangled
        manifold,
        signals.points,
        np.ascontiguousarray(signals.points[choices]),
        (1 - length) / 2,
        length,
        weights,
        np.ones(powers.shape, np.complex128),
        np.ascontiguousarray(data.mT * (weights / size)[:, None], np.complex128),
        np.maximum(noise, QUIETEST),
    )
    first = np.concatenate([plain.points, 0.5 * np.log(powers)[..., None]], axis=-1)
    free = replace(problem, signals=signals._replace(gains=None))
    record, findings = search_symbols(free, blocks, first)
    unconstrained = _cost(blocks, record)
    if signals.gains is not None:  # they cut each valley into fringes, so they come second
        known = blocks.gains * signals.gains / size
        first = _dealt(signals, blocks, record.points, known)
        manifold = manifold._replace(positions=manifold.positions - signals.origin)
        blocks = blocks._replace(manifold=manifold, start=0.0, gains=known)
        record, findings = search_symbols(problem, blocks, first)
    return blocks._replace(length=data.shape[-1]), record, findings, unconstrained


def _cost(blocks: Blocks, record: Record) -> Floats:
    """With the noise power's part, as the default estimator's COST counts it."""
    samples = blocks.data.shape[1] * np.count_nonzero(blocks.weights, axis=1)
    return record.costs + samples * (np.log(blocks.noise) - 1)


def _dealt(signals: Modulation, blocks: Blocks, points: Floats, known: Complexes) -> Floats:
    """Sources of free gain, in the order of the `known` gains that they are nearest."""
    if points.shape[1] == 1:
        return points
    from scipy.optimize import linear_sum_assignment

    turns = points[..., PHASE] + points[..., :3] @ signals.origin
    if signals.drifts:
        turns += points[..., OFFSET] * blocks.start
    ways = rotations(signals.points)
    turns = turns[..., None] + np.arange(ways) / ways
    found = np.exp(points[..., AMPLITUDE, None] + 2j * np.pi * turns)
    distances = abs(known[:, :, None, None] - found[:, None]).min(axis=-1) ** 2
    order = np.array([linear_sum_assignment(block)[1] for block in distances])
    return np.take_along_axis(points, order[..., None], axis=1)


def _fit(problem: Problem, statistics: Statistics, data: NDArray, sources: int) -> Fit:
    signals, region = problem.signals, problem.chart.region
    assert isinstance(signals, Modulation)
    blocks, record, findings, unconstrained = _search(problem, statistics, data, sources)
    weights, gains = blocks.weights, blocks.gains * np.sqrt(statistics.scale)[:, None]
    live = np.count_nonzero(weights, axis=1)
    samples, fitted = live * blocks.length, findings.variances.shape[1] / 2
    variances = findings.variances.reshape(len(data), sources, -1)[..., : region.angles]
    # Student's t, as for the default estimator: the noise power is itself an estimate.
    variances = variances * (samples / np.maximum(samples - fitted - 1, 0.25))[:, None, None]
    weighted = sequel.weighted(statistics, weights)
    fit, order = sequel.assess_record(problem, weighted, record, weights, variances)

    symbols = blocks.combinations[findings.decisions].mT[order]
    _report_carriers(fit, signals, blocks, record.points[order], gains[order], symbols)
    unbiased = samples / np.maximum(samples - fitted, 0.5)
    sequel.set_noise(fit, findings.left / live * unbiased * statistics.scale, weights)
    power = np.einsum("bmm->b", weighted.covariance).real
    fit.summary[:, EXPLAINED] = np.maximum(1 - findings.left / power, 0)

    faintest = fit.table[:, POWER].min(axis=1) / statistics.scale
    needed = thresholds(problem.chart, problem.snapshots, 1).last_source
    limits = thresholds(problem.chart, problem.snapshots, sources)
    without = samples * np.log(power / live)
    cost = _cost(blocks, record)
    freedom = sources * (_FOR_THE_PHASE + signals.drifts * np.log(blocks.length))
    faint = (sources > 1) & (evidence(blocks, np.arange(len(data)), faintest) < needed)
    codes = fit.summary[:, STATUS]
    verdicts = {
        status.NOISE: (codes == status.NOISE) & (without - cost < limits.all_sources + freedom),
        status.UNRESOLVED: codes == status.UNRESOLVED,
        status.WEAK: faint | _unlocked(signals, blocks, findings),
        status.POOR_FIT: (codes == status.POOR_FIT)
        | _distorted(signals, blocks, record, findings, faintest)
        | _lopsided(blocks, findings)
        | (cost - unconstrained > _SIGNIFICANT**2 / 2 + 2 * sources)  # the known gains are wrong
        | (cost - fit.summary[:, COST] > _SIGNIFICANT**2 / 2 + sources**2),  # Gaussians fit better
    }
    fit.summary[:, STATUS] = np.select(list(verdicts.values()), list(verdicts), status.OK)
    wrong = verdicts[status.POOR_FIT]
    if wrong.any():  # symbols that do not fit lend no precision
        errors = np.ix_(wrong, [AZIMUTH_STD, ELEVATION_STD])
        blind = assess(problem, weighted, fit.points.copy(), None, weights)
        fit.table[errors] = np.maximum(fit.table[errors], blind.table[errors])
    return fit


def _report_carriers(
    fit: Fit, signals: Modulation, blocks: Blocks, found: Floats, gains: Complexes, sent: Complexes
) -> None:
    """Refer gains to the origin and the first snapshot. `found` precedes the choice of alias."""
    turns = found[..., PHASE]
    if signals.drifts:
        fit.extras["carrier_offset"] = found[..., OFFSET]
        turns = turns + found[..., OFFSET] * blocks.start
    if signals.gains is None:
        sensor = blocks.manifold.positions[0]  # every alias has the same phase at a sensor
        turns = turns + found[..., :3] @ sensor - fit.points[..., :3] @ (sensor - signals.origin)
        ways = rotations(signals.points)
        rotation = np.round(turns * ways) / ways
        gains = gains * np.exp(found[..., AMPLITUDE] + 2j * np.pi * (turns - rotation))
        turned = signals.points[:, None] * np.exp(2j * np.pi * np.arange(ways) / ways)
        images = signals.points[abs(turned[..., None] - signals.points).argmin(axis=-1)]
        ranks = np.argsort(signals.points)
        which = ranks[np.searchsorted(signals.points[ranks], sent)]
        sent = images[which, np.round(rotation * ways).astype(np.intp)[..., None] % ways]
    fit.table[:, POWER] = abs(gains) ** 2
    fit.extras.update(gain=gains, symbols=sent)


def _distorted(
    signals: Modulation, blocks: Blocks, record: Record, findings: Findings, faintest: Floats
) -> NDArray[np.bool_]:
    """Whether the signals miss the points by more than the noise accounts for."""
    power, deviations = excess(blocks, np.arange(len(faintest)), record, findings)
    boundary = signals.margin * faintest * np.sum(blocks.weights**2, axis=1)
    return (deviations > _SIGNIFICANT) & (power > _DISTORTED * boundary)


def _lopsided(blocks: Blocks, findings: Findings) -> NDArray[np.bool_]:
    """Whether a source keeps to part of the constellation, as BPSK does within QPSK."""
    size, sources = len(blocks.points), blocks.combinations.shape[1]
    usage = findings.usage.reshape(-1, *[size] * sources) * (size / blocks.length)
    axes = set(range(1, sources + 1))
    worst = np.max([np.var(usage.sum(axis=tuple(axes - {k})), axis=1) for k in axes], axis=0)
    chance = size - 1 + _SIGNIFICANT * np.sqrt(2 * (size - 1)) + _SIGNIFICANT**2 / 2
    return (worst > _LOPSIDED) & (worst * blocks.length > chance)


def _unlocked(signals: Modulation, blocks: Blocks, findings: Findings) -> NDArray[np.bool_]:
    """Whether a carrier's line is no stronger than the highest that noise has at any frequency.

    A line that gains G nats has its frequency to a variance of 6 / (G N²) radians².
    """
    if not signals.drifts:
        return np.zeros(len(findings.left), bool)
    variances = findings.variances.reshape(*blocks.gains.shape, -1)[..., -1].max(axis=1)
    radians = 2 * np.pi * line_order(signals.points) * blocks.length
    return variances * radians**2 * (np.log(blocks.length) + _SIGNIFICANT) > 6

"""The likeliest directions, gains and symbols of modulated sources, and their number."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.compiled.lanes import WIDTH
from crossbearing.errors import InputError
from crossbearing.estimation import sequel, status
from crossbearing.estimation.fit import Fit, Records, merge, select, trimmed
from crossbearing.estimation.inference.block import infer
from crossbearing.estimation.problem import Data, Modulation, Problem
from crossbearing.estimation.statistics import Statistics
from crossbearing.estimation.symbols.carriers import rotations
from crossbearing.estimation.symbols.checks import SIGNIFICANT, evidence
from crossbearing.estimation.symbols.describing import angles_and_errors, describe, full_cost
from crossbearing.estimation.symbols.search import maximise
from crossbearing.estimation.symbols.state import FIRST_STAGE, QUIETEST, Search
from crossbearing.likelihoods.symbols import AMPLITUDE, OFFSET, PHASE, Blocks

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

MAX_COMBINATIONS = 4096


def refuse_combinations(size: int, sources: int) -> None:
    if size**sources > MAX_COMBINATIONS:
        most = int(np.log(MAX_COMBINATIONS) / np.log(size) + 1e-9)
        raise InputError(
            f"{sources} sources of {size} points each make {size**sources:,} combinations of "
            f"symbols, past the limit of {MAX_COMBINATIONS:,}; ask for at most {most} sources, "
            "or leave out the constellation"
        )


def run_constellation(
    problem: Problem, statistics: Statistics, data: Data, sources: int | None
) -> Fit:
    assert isinstance(problem.signals, Modulation) and data is not None
    if sources is None:
        fit = _count_and_fit(problem, len(problem.signals.points), statistics, data)
    else:
        fit = sequel.on_usable_blocks(
            statistics,
            sources,
            lambda at: _fit(problem, statistics.take(at), data[at], sources),
        )
    sequel.ensure_field(fit, "gain", complex)
    sequel.ensure_field(fit, "symbols", complex, data.shape[-1])
    if problem.signals.drifts:
        sequel.ensure_field(fit, "carrier_offset")
    return fit


def _count_and_fit(problem: Problem, size: int, statistics: Statistics, data: NDArray) -> Fit:
    """Count as the default estimator does, then mend a doubtful fit with one source more or less.

    Symbols tell closer sources apart, and give nothing to a ghost made by the array's errors.
    """
    counted = infer(problem, statistics, None)
    counts, sensors = counted.blocks["count"], problem.chart.sensors
    # Such a block keeps the directions that the default found, and has no symbols.
    crowded = float(size) ** counts > MAX_COMBINATIONS
    counted.blocks["status"][crowded] = status.TOO_MANY
    parts = [(np.arange(len(data)), counted)]
    for count in sorted(set(counts[~crowded].tolist()) - {0}):
        rows = np.flatnonzero(counts == count)
        fit = _fit(problem, statistics.take(rows), data[rows], count)
        parts.append((rows, fit))
        clarity = fit.sources["power"].min(axis=1) * sensors / fit.blocks["noise_power"]
        ghost, poor = evidence(problem, clarity) < 1, fit.blocks["status"] == status.POOR_FIT
        for other, doubted in (count - 1, rows[ghost]), (count + 1, rows[poor]):
            if len(doubted) and 0 < other < sensors and size**other <= MAX_COMBINATIONS:
                refit = _fit(problem, statistics.take(doubted), data[doubted], other)
                mended = (refit.blocks["status"] == status.OK) & _well_apart(refit.sources)
                if mended.any():
                    parts.append((doubted[mended], select(refit, mended)))
    fit = merge(parts, len(data))
    return trimmed(fit, fit.blocks["count"].max())


def _well_apart(sources: Records) -> NDArray[np.bool_]:
    """Two sources in one place can pass for one with a larger constellation: QPSK is two BPSK."""
    first, second = np.triu_indices(sources.shape[1], 1)
    angles, errors = angles_and_errors(sources)
    chance = SIGNIFICANT * np.hypot(errors[..., first], errors[..., second])
    return np.all(np.any(abs(angles[..., first] - angles[..., second]) > chance, axis=1), axis=1)


def _fit(problem: Problem, statistics: Statistics, data: NDArray, sources: int) -> Fit:
    """Known gains cut each valley into fringes, so the search is first made with the gains free."""
    signals, manifold = problem.signals, problem.chart.manifold
    assert isinstance(signals, Modulation)
    plain = infer(problem, statistics, sources)
    weights, size = (
        sequel.sensor_weights(plain, problem.chart.sensors),
        np.sqrt(statistics.scale)[:, None],
    )
    powers, noise = sequel.starting_powers(plain, statistics)
    choices = np.indices([len(signals.points)] * sources).reshape(sources, -1).T
    snapshots, length = data.shape[-1], min(data.shape[-1], FIRST_STAGE)
    padded = np.zeros((*weights.shape, snapshots + -snapshots % WIDTH), np.complex128)
    np.multiply(data, (weights / size)[..., None], out=padded[..., :snapshots])
    blocks = Blocks(  # at the middle of the array and of time, a phase is least entangled
        manifold,
        signals.points,
        np.ascontiguousarray(signals.points[choices]),
        (1 - length) / 2,
        length,
        weights,
        np.ones(powers.shape, np.complex128),
        padded,
        np.maximum(noise, QUIETEST),
    )
    search = Search(problem, signals._replace(gains=None), blocks)
    maximise(search, np.concatenate([plain.points, 0.5 * np.log(powers)[..., None]], axis=-1))
    with_free_gains = full_cost(search)
    if signals.gains is not None:
        known = blocks.gains * signals.gains / size
        first = _dealt(signals, blocks, search.record.points, known)
        manifold = manifold._replace(positions=manifold.positions - signals.origin)
        search = Search(
            problem, signals, blocks._replace(manifold=manifold, start=0.0, gains=known)
        )
        maximise(search, first)
    return describe(search, statistics, plain, with_free_gains)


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

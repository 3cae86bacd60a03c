"""What is reported about modulated sources: gains, symbols, errors and a status."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation import sequel, status
from crossbearing.estimation.angles import AZIMUTH, AZIMUTH_STD, ELEVATION, ELEVATION_STD, POWER
from crossbearing.estimation.assessment import COST, DISPERSION, EXPLAINED, STATUS, Fit
from crossbearing.estimation.problem import Modulation
from crossbearing.estimation.significance import thresholds
from crossbearing.estimation.statistics import Statistics
from crossbearing.estimation.symbols import checks
from crossbearing.estimation.symbols.carriers import rotations
from crossbearing.estimation.symbols.checks import SIGNIFICANT
from crossbearing.estimation.symbols.state import QUIETEST, Search
from crossbearing.likelihoods.symbols import AMPLITUDE, OFFSET, PHASE, Blocks

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]

_FOR_THE_PHASE = 1.5  # nats that noise gains from a source's phase


def full_cost(search: Search) -> Floats:
    """With the noise power's part, as the default estimator's COST counts it."""
    samples = search.blocks.length * np.count_nonzero(search.blocks.weights, axis=1)
    return search.record.costs + samples * (np.log(search.blocks.noise) - 1)


def describe(search: Search, statistics: Statistics, plain: Fit, with_free_gains: Floats) -> Fit:
    """`plain` is the default estimator's fit, and `with_free_gains` the lowest `full_cost` if no
    gains were known.
    """
    problem, blocks, findings = search.problem, search.blocks, search.findings
    weights, live = blocks.weights, np.count_nonzero(blocks.weights, axis=1)
    samples, fitted = live * blocks.length, findings.variances.shape[1] / 2
    # Student's t, as for the default estimator: the noise power is itself an estimate.
    caution = samples / np.maximum(samples - fitted - 1, 0.25)
    # What is left of a wrong model, such as the array's, does not average away as noise does.
    chance = 5 * np.sqrt(2 / np.maximum((live - search.sources) ** 2 - 1, 1))
    caution *= np.clip(plain.summary[:, DISPERSION] - chance, 1, blocks.length)
    variances = search.variances[..., : search.region.angles] * caution[:, None, None]
    weighted = sequel.weighted(statistics, weights)
    fit, order = sequel.assess_record(problem, weighted, search.record, weights, variances)

    gains = (blocks.gains * np.sqrt(statistics.scale)[:, None])[order]
    symbols = blocks.combinations[findings.decisions].mT[order]
    _report_carriers(fit, search.signals, blocks, search.record.points[order], gains, symbols)
    unbiased = samples / np.maximum(samples - fitted, 0.5)
    noise = np.maximum(findings.left / live, QUIETEST)
    sequel.set_noise(fit, noise * unbiased * statistics.scale, weights)
    power = np.einsum("bmm->b", weighted.covariance).real
    fit.summary[:, EXPLAINED] = np.clip(1 - findings.left / power, 0, 1)

    verdicts = _verdicts(search, fit, samples * np.log(power / live), with_free_gains)
    sequel.set_status(fit, verdicts)
    wrong = verdicts[status.POOR_FIT]
    if wrong.any():
        fit.table[wrong] = _distrusted(fit.table[wrong], plain.table[wrong])
    return fit


def _distrusted(table: Floats, plain: Floats) -> Floats:
    """Symbols that do not fit lend no precision and pull the directions aside. So the errors are
    widened to those of the nearest `plain` source, and to reach it.
    """
    angles, errors = [AZIMUTH, ELEVATION], [AZIMUTH_STD, ELEVATION_STD]
    gaps = (table[:, angles, :, None] - plain[:, angles, None] + 180) % 360 - 180
    nearest = np.nan_to_num(np.sum(gaps**2, axis=1, keepdims=True), nan=np.inf).argmin(axis=-1)
    reach = np.take_along_axis(np.hypot(gaps, plain[:, errors, None]), nearest[..., None], axis=-1)
    table[:, errors] = np.fmax(table[:, errors], reach[..., 0])
    return table


def _verdicts(
    search: Search, fit: Fit, without_sources: Floats, with_free_gains: Floats
) -> dict[int, NDArray[np.bool_]]:
    """`fit` has the status and COST that its directions earn with Gaussian signals."""
    sources, codes, cost = search.sources, fit.summary[:, STATUS], full_cost(search)
    needed = thresholds(search.problem.chart, search.problem.snapshots, sources).all_sources
    needed += sources * (_FOR_THE_PHASE + search.signals.drifts * np.log(search.blocks.length))
    faint = checks.faint(search, search.rows, 1.0) & (sources > 1)
    return {
        status.NOISE: (codes == status.NOISE) & (without_sources - cost < needed),
        status.UNRESOLVED: codes == status.UNRESOLVED,
        status.WEAK: faint | checks.unlocked(search),
        status.POOR_FIT: (codes == status.POOR_FIT)
        | checks.distorted(search)
        | checks.lopsided(search)
        | (cost - with_free_gains > SIGNIFICANT**2 / 2 + 2 * sources)  # the known gains are wrong
        | (cost - fit.summary[:, COST] > SIGNIFICANT**2 / 2 + sources**2),  # Gaussians fit better
    }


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

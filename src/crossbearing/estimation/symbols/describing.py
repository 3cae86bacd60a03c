"""What is reported about modulated sources: gains, symbols, errors and a status."""

import numpy as np
from numpy.typing import NDArray

from crossbearing.estimation import sequel, status
from crossbearing.estimation.fit import Fit, Records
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
    """With the noise power's part, as the Gaussian-signal cost counts it."""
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
    # The array's errors do not average away: in phase, they are as much as noise of this power.
    error = 2 * plain.blocks["phase_variance"][:, None]
    power = abs(blocks.gains) ** 2
    if search.signals.gains is None:
        power = power * np.exp(2 * search.record.points[..., AMPLITUDE])
    caution = caution[:, None] + error * power * blocks.length / blocks.noise[:, None]
    variances = search.variances[..., : search.region.angles] * caution[..., None]
    weighted = sequel.weighted(statistics, weights)
    fit, order = sequel.describe_record(problem.chart, search.record, variances)
    fit.blocks["array_error"] = plain.blocks["array_error"]

    gains = (blocks.gains * np.sqrt(statistics.scale)[:, None])[order]
    symbols = blocks.combinations[findings.decisions].mT[order]
    _report_carriers(fit, search.signals, blocks, search.record.points[order], gains, symbols)
    unbiased = samples / np.maximum(samples - fitted, 0.5)
    noise = np.maximum(findings.left / live, QUIETEST)
    sequel.set_noise(fit, noise * unbiased * statistics.scale, weights)
    power = np.einsum("bmm->b", weighted.covariance).real
    fit.blocks["explained"] = np.clip(1 - findings.left / power, 0, 1)

    gaussian = sequel.plane_wave_costs(problem, weighted, weights, fit.points)
    verdicts = _verdicts(
        search, fit, plain, samples * np.log(power / live), gaussian, with_free_gains
    )
    sequel.set_status(fit, verdicts)
    wrong = verdicts[status.POOR_FIT]
    if wrong.any():
        errors = _distrusted(fit.sources[wrong], plain.sources[wrong])
        fit.sources["azimuth_std_deg"][wrong], fit.sources["elevation_std_deg"][wrong] = (
            errors.swapaxes(0, 1)
        )
    return fit


def angles_and_errors(sources: Records) -> tuple[Floats, Floats]:
    """Each is ``(blocks, 2, sources)``: azimuth, then elevation."""
    angles, errors = (
        np.stack([sources[f"azimuth{ending}"], sources[f"elevation{ending}"]], axis=1)
        for ending in ("_deg", "_std_deg")
    )
    return angles, errors


def _distrusted(sources: Records, plain: Records) -> Floats:
    """Symbols that do not fit lend no precision and pull the directions aside. So the errors are
    widened to those of the nearest `plain` source, and to reach it.
    """
    (angles, errors), (plain_angles, plain_errors) = map(angles_and_errors, (sources, plain))
    gaps = (angles[..., None] - plain_angles[:, :, None] + 180) % 360 - 180
    nearest = np.nan_to_num(np.sum(gaps**2, axis=1, keepdims=True), nan=np.inf).argmin(axis=-1)
    reach = np.take_along_axis(
        np.hypot(gaps, plain_errors[:, :, None]), nearest[..., None], axis=-1
    )
    return np.fmax(errors, reach[..., 0])


def _verdicts(
    search: Search,
    fit: Fit,
    plain: Fit,
    without_sources: Floats,
    gaussian: Floats,
    with_free_gains: Floats,
) -> dict[int, NDArray[np.bool_]]:
    """`gaussian` is the cost of the `fit`'s directions with Gaussian signals."""
    sources, codes, cost = search.sources, plain.blocks["status"], full_cost(search)
    problem = search.problem
    needed = thresholds(
        problem.chart, problem.snapshots, sources, problem.priors.false_alarm
    ).all_sources
    needed += sources * (_FOR_THE_PHASE + search.signals.drifts * np.log(search.blocks.length))
    faint = checks.faint(search, search.rows, 1.0) & (sources > 1)
    return {
        status.NOISE: (codes == status.NOISE) & (without_sources - cost < needed),
        status.UNRESOLVED: sequel.unresolved(fit),
        status.WEAK: faint | checks.unlocked(search),
        status.POOR_FIT: (codes == status.POOR_FIT)
        | checks.distorted(search)
        | checks.lopsided(search)
        | (cost - with_free_gains > SIGNIFICANT**2 / 2 + 2 * sources)  # the known gains are wrong
        | (cost - gaussian > SIGNIFICANT**2 / 2 + sources**2),  # Gaussians fit better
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
    fit.sources["power"] = abs(gains) ** 2
    fit.extras.update(gain=gains, symbols=sent)

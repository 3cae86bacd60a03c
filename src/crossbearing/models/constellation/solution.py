"""What a finished search says about modulated sources: gains, symbols, errors and doubts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import preferred_images
from crossbearing.dtypes import Floats, Truths
from crossbearing.inference import status
from crossbearing.inference.fit import Fit
from crossbearing.inference.path import Solution
from crossbearing.likelihoods.symbols import AMPLITUDE, OFFSET, PHASE
from crossbearing.models.constellation import checks
from crossbearing.models.constellation.carriers import rotations
from crossbearing.models.constellation.checks import SIGNIFICANT
from crossbearing.models.constellation.state import QUIETEST, Search

_FOR_THE_PHASE = 1.5  # nats that noise gains from a search over a source's phase


def solution_of(search: Search, scale: Floats, default: Fit, with_free_gains: Floats) -> Solution:
    """`with_free_gains` is the lowest `Search.full_cost` if no gains were known."""
    problem, blocks, left, sources = (
        search.problem,
        search.blocks,
        search.findings.left,
        search.sources,
    )
    points, cost, codes = search.incumbent.points, search.full_cost, default.blocks["status"]
    samples, fitted = search.live * blocks.length, search.findings.variances.shape[1] / 2
    fields = _carriers(search, scale)
    powers = abs(fields["gain"]) ** 2
    snr = powers / (scale * blocks.noise)[:, None]

    # Student's t allows for the noise power being an estimate. The array's errors do not average
    # away: in phase, they are as much as noise of the power that widens the variance so.
    widening = 1 + 2 * default.blocks["phase_variance"][:, None] * snr * blocks.length
    student = samples / np.maximum(samples - fitted - 1, 0.25)
    variances = (
        search.variances[..., : search.region.angles] * (widening + student[:, None] - 1)[..., None]
    )
    wrong_gains = (cost - with_free_gains) / widening.max(axis=1) > SIGNIFICANT**2 / 2 + 2 * sources
    poor = (
        (codes == status.POOR_FIT)
        | wrong_gains
        | checks.contradicted(search)
        | checks.lopsided(search)
    )
    if poor.any():  # such symbols lend no precision, and pull the directions from the default's
        gaps = np.sum((points[:, :, None, :3] - default.points[:, None]) ** 2, axis=-1)
        errors = np.fmax(default.sources["azimuth_std_deg"], default.sources["elevation_std_deg"])
        reach = np.min(gaps + np.radians(errors[:, None]) ** 2, axis=-1)
        variances[poor] = np.fmax(variances, reach[..., None])[poor]

    # The strongest source also has the benefit of all that the symbols explain.
    power = np.vecdot(*[blocks.samples(slice(None))] * 2).real.sum(axis=1) / blocks.length
    each = _FOR_THE_PHASE + search.signals.drifts * np.log(blocks.length)
    whole = (samples * np.log(power / search.live) - cost) / (
        problem.priors.needed[0, sources] + sources * each
    )
    significance = checks.significance(
        problem, snr * np.sum(blocks.whiteners.weights**2, 1)[:, None]
    )
    significance[search.rows, snr.argmax(axis=1)] = np.where(codes == status.NOISE, whole, np.inf)

    noise = np.maximum(left / search.live, QUIETEST) * samples / np.maximum(samples - fitted, 0.5)
    return Solution(
        points,
        variances,
        significance,
        powers,
        noise * scale,
        np.clip(1 - left / power, 0, 1),
        default.blocks["array_error"],
        search.incumbent.steps,
        np.where(checks.unlocked(search), status.WEAK, poor * status.POOR_FIT),
        1.0 * poor,
        fields,
        None,
    )


def is_convincing(solution: Solution) -> Truths:
    """Whether a fit is sound, and its sources are well apart.

    Two sources in one place can pass for one with a larger constellation: QPSK is two BPSK.
    """
    first, second = np.triu_indices(solution.points.shape[1], 1)
    gaps = np.sum((solution.points[:, first, :3] - solution.points[:, second, :3]) ** 2, axis=-1)
    variances = solution.variances.max(axis=-1)
    apart = gaps > SIGNIFICANT**2 * (variances[:, first] + variances[:, second])
    return (solution.doubt == status.OK) & apart.all(axis=1)


def _carriers(search: Search, scale: Floats) -> dict[str, NDArray[Any]]:
    """Symbols, and gains at the origin and the first snapshot for the aliases reported."""
    signals, blocks, found = search.signals, search.blocks, search.incumbent.points
    gains = blocks.gains * np.sqrt(scale)[:, None]
    sent, turns, fields = blocks.combinations[search.findings.decisions].mT, found[..., PHASE], {}
    if signals.drifts:
        fields["carrier_offset"] = found[..., OFFSET]
        turns = turns + found[..., OFFSET] * blocks.start
    if signals.gains is None:
        # Every alias has the same phase at a sensor.
        sensor, reported = (
            blocks.response.positions[0],
            preferred_images(search.problem.space.symmetry, found),
        )
        turns = turns + found[..., :3] @ sensor - reported @ (sensor - signals.origin)
        ways = rotations(signals.points)
        rotation = np.round(turns * ways) / ways
        gains = gains * np.exp(found[..., AMPLITUDE] + 2j * np.pi * (turns - rotation))
        turned = signals.points[:, None] * np.exp(2j * np.pi * np.arange(ways) / ways)
        images = signals.points[abs(turned[..., None] - signals.points).argmin(axis=-1)]
        ranks = np.argsort(signals.points)
        which = ranks[np.searchsorted(signals.points[ranks], sent)]
        sent = images[which, np.round(rotation * ways).astype(np.intp)[..., None] % ways]
    return fields | {"gain": gains, "symbols": sent}

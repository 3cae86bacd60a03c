"""One block of sound, from its samples to a row of the result."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.aliases import Symmetry
from crossbearing.arrays.region import Manifold, Region, put
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import Scratch, real_lanes
from crossbearing.estimation import status
from crossbearing.estimation.angles import POWER, any_unresolved, write_errors
from crossbearing.estimation.assessment import COUNT, EXPLAINED, ITERATIONS, NOISE, STATUS, Fit
from crossbearing.estimation.wideband.counting import count, locate, stands_out
from crossbearing.estimation.wideband.fitting import NOTHING, Found
from crossbearing.likelihoods.wideband import Evidence
from crossbearing.sound.plan import Plan
from crossbearing.sound.sparse import find_onsets, is_bursty
from crossbearing.sound.steady import find_subbands
from crossbearing.sound.transform import Sound
from crossbearing.sound.wiring import check_wiring

Floats = NDArray[np.float64]

_VOUCHED_FOR = 0.4  # of the evidence needed to count a source, when the caller says it is there
_FLAT = 0.01  # of an array's length: a smaller breadth cannot tell a direction from its image


def weigh(sound: Sound, plan: Plan, positions: Floats) -> Evidence:
    """The likelihood that suits `sound`, for sensors at `positions` in wavelengths."""
    analyse = find_onsets if is_bursty(sound, plan) else find_subbands
    return analyse(sound, plan, Manifold(positions[sound.live], False))


def fit_block(sound: Sound, plan: Plan, sources: int | None, seed: int) -> Fit:
    """A batch of one block, with room for `sources` if that is given."""
    chart, positions = plan.chart, plan.chart.manifold.positions
    if sound.swing == 0:
        return _describe(NOTHING, plan, sources, 0.0, status.NO_SOURCE)
    if not math.isfinite(sound.swing) or len(sound.live) < 2:
        return _describe(NOTHING, plan, sources, math.nan, status.INVALID)
    sound = check_wiring(sound, plan)
    evidence = weigh(sound, plan, positions)
    if sources is None:
        found = count(evidence, chart, seed)
        code = status.OK if len(found.points) else status.NO_SOURCE
    else:
        found = locate(evidence, chart, sources, seed)
        clear = stands_out(evidence, chart, found, _VOUCHED_FOR)
        code = status.OK if clear.all() else status.WEAK if clear.any() else status.NOISE
    power = evidence.power * sound.swing * sound.swing
    if len(sound.live) == chart.sensors:
        return _describe(found, plan, sources, power, code)

    if _dimensions(positions[sound.live]) < _dimensions(positions):  # images that go unreported
        code = max(code, status.POOR_FIT)
    fit = _describe(found, plan, sources, power, code)
    fit.extras["sensor_noise"] = np.full((1, chart.sensors), np.inf)
    fit.extras["sensor_noise"][0, sound.live] = fit.summary[0, NOISE]
    return fit


def _dimensions(positions: Floats) -> int:
    return int(np.linalg.matrix_rank(positions - positions.mean(0), rtol=_FLAT))


def _describe(found: Found, plan: Plan, sources: int | None, power: float, code: int) -> Fit:
    number, chart = len(found.points), plan.chart
    table, summary = np.full((1, found.table.shape[1], sources or number), np.nan), np.empty((1, 5))
    table[0, :, :number] = found.table.T
    explained = math.nan if code == status.INVALID else float(found.table[:, POWER].sum())
    table[0, POWER] *= power
    if number:
        variances, unresolved = found.variances.ravel(), np.empty(1, np.bool_)
        _errors(1, chart.symmetry, chart.region, found.points, variances, table[0], unresolved)
        code = max(code, status.UNRESOLVED) if unresolved[0] else code
    columns = [COUNT, ITERATIONS, STATUS, NOISE, EXPLAINED]
    summary[0, columns] = number, found.steps, code, power * (1 - explained), explained
    return Fit(found.points[None], table, summary, np.empty((1, 0)), {})


@PerBlock
def _errors(
    _: int,
    scratch: Scratch,
    symmetry: Symmetry,
    region: Region,
    points: Floats,
    variances: Floats,
    table: Floats,
    unresolved: NDArray[np.bool_],
) -> None:
    sources, scratch = real_lanes(scratch, points.shape)
    put(points, sources)
    write_errors(symmetry, region, sources, variances, table)
    unresolved[0] = any_unresolved(region, sources, variances)

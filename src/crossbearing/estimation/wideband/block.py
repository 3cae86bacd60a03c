"""One block of sound, from its samples to a row of the result."""

import math

import numpy as np
from numpy.typing import NDArray

from crossbearing.arrays.region import Manifold
from crossbearing.estimation import status
from crossbearing.estimation.angles import describe_errors
from crossbearing.estimation.fit import BLOCK, Fit, no_sources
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
    fit.extras["sensor_noise"][0, sound.live] = fit.blocks["noise_power"]
    return fit


def _dimensions(positions: Floats) -> int:
    return int(np.linalg.matrix_rank(positions - positions.mean(0), rtol=_FLAT))


def _describe(found: Found, plan: Plan, sources: int | None, power: float, code: int) -> Fit:
    number, chart = len(found.points), plan.chart
    records, points = no_sources(1, sources or number), found.points[None]
    records[0, :number] = found.sources
    explained = math.nan if code == status.INVALID else float(found.sources["power"].sum())
    records["power"] *= power
    if number:
        records["status"][0, :number] = code
        variances = found.variances.reshape(1, -1)
        describe_errors(1, chart.symmetry, chart.region, points, variances, records)
        code = max(code, records["status"].max())
    summary = number, found.steps, code, power * (1 - explained), explained, math.nan, math.nan
    return Fit(points, records, np.array([summary], BLOCK), {})

"""One block of sound, from its samples to a row of the result."""

import math

import numpy as np

from crossbearing.dtypes import Floats, Integers
from crossbearing.inference import status
from crossbearing.inference.fit import Fit, without_sources
from crossbearing.inference.path import Model, Solution, infer_model
from crossbearing.likelihoods.wideband import Evidence
from crossbearing.manifold.plane_wave import PlaneWave
from crossbearing.models.wideband import echoes
from crossbearing.models.wideband.fitting import BRISK, find
from crossbearing.sound.plan import Plan
from crossbearing.sound.sparse import find_onsets, is_bursty
from crossbearing.sound.steady import find_subbands
from crossbearing.sound.transform import Sound
from crossbearing.sound.wiring import check_wiring

MOST_SOURCES = 16

_VOUCHED_FOR = 0.4  # of the evidence needed to count a source, when the caller says it is there
_FLAT = 0.01  # of an array's length: a smaller breadth cannot tell a direction from its image


def weigh(sound: Sound, plan: Plan, positions: Floats) -> Evidence:
    """The likelihood that suits `sound`, for sensors at `positions` in wavelengths."""
    analyse = find_onsets if is_bursty(sound, plan) else find_subbands
    return analyse(sound, plan, PlaneWave(positions[sound.live]))


def fit_block(sound: Sound, plan: Plan, sources: int | None, seed: int) -> Fit:
    """A batch of one block, with room for `sources` if that is given."""
    space, positions = plan.space, plan.space.response.positions
    if not 0 < sound.swing < math.inf or len(sound.live) < 2:
        return without_sources(np.array([0.0 if sound.swing == 0 else math.nan]), sources or 0)
    sound = check_wiring(sound, plan)
    evidence = weigh(sound, plan, positions)
    power, noise, doubt = evidence.power * sound.swing * sound.swing, None, status.OK
    if len(sound.live) < space.sensors:
        noise = np.full((1, space.sensors), np.inf)
        noise[0, sound.live] = 1
        if _dimensions(positions[sound.live]) < _dimensions(positions):  # images go unreported
            doubt = status.POOR_FIT

    def solve(_: Integers, count: int) -> Solution:
        if sources is None:
            found = find(evidence, space, count, BRISK, seed)
        else:
            found = echoes.locate(evidence, space, count, seed)
        clear = echoes.significance(evidence, space, found, _VOUCHED_FOR if sources else 1.0)
        shares, ahead = found.sources["power"], 0 if sources else echoes.prospect(evidence, found)
        explained = shares.sum()
        of_sources = found.points, found.variances, clear, shares * power
        of_block = power * (1 - explained), explained, math.nan, found.steps, doubt, ahead
        return Solution._make(
            [*(np.asarray(each)[None] for each in of_sources + of_block), {}, None]
        )

    most = MOST_SOURCES if evidence.chance < math.inf else 0
    fit = infer_model(Model(space, solve, np.array([power]), 0, most, {}), sources)
    if noise is not None:  # also where there is no source
        fit.extras["sensor_noise"] = noise * fit.blocks["noise_power"]
    return fit


def _dimensions(positions: Floats) -> int:
    return int(np.linalg.matrix_rank(positions - positions.mean(0), rtol=_FLAT))

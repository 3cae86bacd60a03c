"""Newton's method."""

from typing import NamedTuple

import numpy as np
import pytest

import crossbearing as cb
from crossbearing.arrays.search_space import search_space
from crossbearing.compiled.intrinsics import lane, splat
from crossbearing.compiled.jit import PerBlock, implements
from crossbearing.compiled.scratch import real_lanes
from crossbearing.likelihoods.protocol import derivatives
from crossbearing.search.newton import refine


class Bowl(NamedTuple):
    bottom: float


@implements(derivatives, Bowl)
def bowl_slope(model, region, candidates, gradient, curvature, scratch):
    offset = candidates[0, 0] - model.bottom
    gradient[0], curvature[0, 0] = 2e6 * offset, splat(2e6)
    return 1e6 * offset * offset


@PerBlock
def descend(_, scratch, region, bottom, out):
    start, scratch = real_lanes(scratch, (1, 3))
    start[0, 0] = start[0, 1] = start[0, 2] = splat(0.0)
    out[0] = refine(Bowl(bottom), region, start, np.inf, 8.0, 0.0, scratch)[1]
    out[1] = lane(start[0, 0], 0)


def test_newtons_method_says_when_its_steps_run_out():
    region, out = search_space(cb.ula(1024), None, None).region, np.empty(2)
    descend(1, region, 20 * region.beam, out)
    assert out[0] > 0 and out[1] == pytest.approx(20 * region.beam)
    descend(1, region, 200 * region.beam, out)  # no step is longer than two beams
    assert out[0] < 0 and out[1] < 200 * region.beam

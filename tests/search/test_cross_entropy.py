"""The choice of the elite."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crossbearing.compiled.intrinsics import load
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import real_lanes
from crossbearing.search.cross_entropy import order_statistic


@PerBlock
def ranked(_, scratch, values, rank, out):
    costs, scratch = real_lanes(scratch, len(values) // 8)
    for v in range(len(costs)):
        costs[v] = load(values, 8 * v)
    out[0] = order_statistic(costs, rank)


@given(
    st.lists(st.integers(-5, 5) | st.floats(-1e9, 1e9), min_size=1, max_size=40), st.integers(1, 40)
)
def test_order_statistic_with_ties_and_padding(values, rank):
    out = np.empty(1)
    ranked(
        1, np.pad(np.array(values, float), (0, -len(values) % 8), constant_values=np.inf), rank, out
    )
    assert out[0] == sorted(values)[min(rank, len(values)) - 1]

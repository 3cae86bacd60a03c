"""Random inputs for the tests of kernels."""

import numpy as np
from hypothesis import strategies as st

from crossbearing.compiled.intrinsics import load
from crossbearing.compiled.jit import kernel
from crossbearing.compiled.scratch import real_lanes

seeds = st.integers(0, 2**32)
shapes = st.integers(2, 12).flatmap(lambda m: st.tuples(st.just(m), st.integers(1, m - 1)))


def noise(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def spread_sines(rng, sources):
    """(sources, 8), far enough apart for the literal formulas to be accurate."""
    return (np.arange(sources)[:, None] + rng.uniform(0.2, 0.8, (sources, 8))) * 2 / sources - 1


@kernel
def as_lanes(points, scratch):
    candidates, scratch = real_lanes(scratch, points.shape[:2])
    for k in range(len(points)):
        for c in range(points.shape[1]):
            candidates[k, c] = load(points[k, c], 0)
    return candidates, scratch

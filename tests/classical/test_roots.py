"""Roots of polynomials."""

import numpy as np
from drawing import noise, seeds
from hypothesis import given
from hypothesis import strategies as st

from crossbearing.classical.roots import find_roots
from crossbearing.compiled.jit import PerBlock


@PerBlock
def rooted(_, scratch, taps, roots):
    find_roots(taps, roots, scratch)


@given(st.integers(1, 60), seeds)
def test_roots_are_numpys(degree, seed):
    taps, roots = noise(np.random.default_rng(seed), degree + 1), np.empty(degree, complex)
    rooted(1, taps, roots)
    assert abs(np.roots(taps[::-1])[:, None] - roots).min(axis=1).max() < 1e-8

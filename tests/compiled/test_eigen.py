"""Eigenpairs."""

import numpy as np
from drawing import noise, seeds
from hypothesis import given
from hypothesis import strategies as st

from crossbearing.compiled.eigen import leading_eigenpairs
from crossbearing.compiled.jit import PerBlock


@PerBlock
def eigenpairs(_, scratch, matrix, values, vectors):
    leading_eigenpairs(matrix, values, vectors, scratch)


@given(st.integers(2, 40), st.integers(0, 50), st.booleans(), seeds)
def test_eigenpairs_are_numpys_even_if_they_repeat(size, rank, repeated, seed):
    factor = noise(np.random.default_rng(seed), size, rank)
    factor = np.linalg.qr(factor)[0] if repeated else factor
    matrix = factor @ factor.conj().T + 1e-9 * np.eye(size)
    values, vectors = np.empty(size), np.empty((size, size), complex)
    eigenpairs(1, matrix, values, vectors)
    tolerance = 1e-13 * np.trace(matrix).real
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], atol=tolerance)
    np.testing.assert_allclose(matrix @ vectors.T, vectors.T * values, atol=tolerance)
    np.testing.assert_allclose(vectors @ vectors.conj().T, np.eye(size), atol=1e-12)

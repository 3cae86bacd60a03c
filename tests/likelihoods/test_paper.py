"""The paper's costs against its equations."""

import numpy as np
import pytest
import truth
from drawing import as_lanes, noise, seeds, shapes, spread_sines
from hypothesis import given
from hypothesis import strategies as st

import crossbearing as cb
from crossbearing.compiled.intrinsics import store
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import complexes
from crossbearing.likelihoods.known_gain import KnownGain
from crossbearing.likelihoods.polynomial import Polynomial, square_root
from crossbearing.likelihoods.protocol import cost_of


@PerBlock
def paper_scores(_, scratch, data, covariance, order, spacing, points, out):
    candidates, scratch = as_lanes(points, scratch)
    root, scratch = complexes(scratch, covariance.shape)
    unit = square_root(covariance, order, 1.0, root)
    store(out[0], 0, unit * cost_of(Polynomial(root, spacing), candidates, scratch))
    energy = covariance.shape[0] * data.shape[1] * 1.0
    store(out[1], 0, cost_of(KnownGain(data, energy, spacing), candidates, scratch))


@given(shapes, st.integers(1, 20), st.floats(0.4, 0.5), seeds)
def test_paper_scores_equal_equations_7_and_9_and_the_polynomial_form(
    shape, snapshots, spacing, seed
):
    (sensors, sources), rng = shape, np.random.default_rng(seed)
    data = noise(rng, sensors, snapshots)
    data /= np.sqrt(np.mean(abs(data) ** 2))
    covariance = data @ data.conj().T / snapshots
    sines, symbols = spread_sines(rng, sources), rng.choice([-1.0, 1.0], (sources, snapshots, 8))
    out = np.empty((2, 8))
    paper_scores(
        1,
        data,
        covariance,
        np.arange(sensors),
        spacing,
        np.concatenate([sines[:, None], symbols], 1),
        out,
    )
    for i in range(8):
        A = cb.ula(sensors, spacing).steering(np.degrees(np.arcsin(sines[:, i])))
        b = np.poly(A[1])[::-1].conj()  # (10)
        B = np.stack(
            [np.pad(b, (j, sensors - sources - 1 - j)) for j in range(sensors - sources)], 1
        )
        assert abs(B.conj().T @ A).max() < 1e-10
        P_B = B @ np.linalg.solve(B.conj().T @ B, B.conj().T)
        assert out[0, i] == pytest.approx(np.trace(P_B @ covariance).real, abs=1e-9)
        assert out[0, i] == pytest.approx(truth.residual(A, covariance), abs=1e-9)
        assert out[1, i] == pytest.approx(np.sum(abs(data - A @ symbols[..., i]) ** 2))

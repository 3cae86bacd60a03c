"""Each fast kernel against the formula that it stands for."""

from typing import NamedTuple

import numpy as np
import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import crossbearing as cb
from crossbearing.arrays.chart import chart
from crossbearing.arrays.geometry import unit_vector
from crossbearing.classical.roots import find_roots
from crossbearing.compiled import elementary, random
from crossbearing.compiled.eigen import leading_eigenpairs
from crossbearing.compiled.intrinsics import lane, load, splat, store
from crossbearing.compiled.jit import PerBlock, implements, kernel
from crossbearing.compiled.scratch import complexes, integers, real_lanes, reals
from crossbearing.estimation.statistics import of_snapshots
from crossbearing.likelihoods.differences import slope_by_differences
from crossbearing.likelihoods.known_gain import KnownGain
from crossbearing.likelihoods.plane_waves import PlaneWaves, beamform
from crossbearing.likelihoods.polynomial import Polynomial, square_root
from crossbearing.likelihoods.protocol import score, slope
from crossbearing.likelihoods.subspace import observe_white
from crossbearing.search.cross_entropy import order_statistic
from crossbearing.search.newton import refine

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


@PerBlock
def functions(block, scratch, x, out):
    value = load(x, 8 * block)
    stream, scratch = integers(scratch, 1)
    random.restart(stream, block)
    store(out[0], 8 * block, elementary.cis(value).real)
    store(out[1], 8 * block, elementary.cis(value).imag)
    store(out[2], 8 * block, elementary.exp(value))
    store(out[3], 8 * block, elementary.log(elementary.exp(value)))
    store(out[4], 8 * block, random.uniform(stream))
    store(out[5], 8 * block, random.normal_pair(stream).imag)


def test_elementary_functions_and_random_numbers():
    x = np.random.default_rng(0).uniform(-600, 600, 80_000)
    out = np.empty((6, len(x)))
    functions(len(x) // 8, x, out)
    np.testing.assert_allclose(
        out[0] + 1j * out[1], np.exp(2j * np.pi * (x - x.round())), atol=3e-15
    )
    np.testing.assert_allclose(out[2], np.exp(x), rtol=1e-15)
    np.testing.assert_allclose(out[3], x, rtol=1e-15, atol=1e-15)
    assert stats.kstest(out[4], "uniform").pvalue > 0.001
    assert stats.kstest(out[5], "norm").pvalue > 0.001


@PerBlock
def paper_scores(_, scratch, data, covariance, order, spacing, points, out):
    candidates, scratch = as_lanes(points, scratch)
    root, scratch = complexes(scratch, covariance.shape)
    unit = square_root(covariance, order, 1.0, root)
    store(out[0], 0, unit * score(Polynomial(root, spacing), candidates, scratch))
    energy = covariance.shape[0] * data.shape[1] * 1.0
    store(out[1], 0, score(KnownGain(data, energy, spacing), candidates, scratch))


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


@PerBlock
def plane_waves(
    _,
    scratch,
    manifold,
    region,
    covariance,
    weights,
    stochastic,
    points,
    costs,
    gradients,
    curvatures,
):
    candidates, scratch = as_lanes(points, scratch)
    gradient, scratch = real_lanes(scratch, gradients.shape[1])
    curvature, scratch = real_lanes(scratch, curvatures.shape[1:3])
    beam, scratch = reals(scratch, (2, 0))
    model = PlaneWaves(observe_white(manifold, covariance, weights, 9.0, scratch), stochastic, beam)
    for way in range(2):
        if way == 0:
            cost = slope(model, region, candidates, gradient, curvature, scratch)
        else:
            cost = slope_by_differences(model, region, candidates, gradient, curvature, scratch)
        store(costs[way], 0, cost)
        for p in range(len(gradient)):
            store(gradients[way, p], 0, gradient[p])
            for q in range(p + 1):
                store(curvatures[way, p, q], 0, curvature[p, q])


@given(st.integers(1, 4), st.sampled_from(["sml", "dml"]), seeds)
def test_plane_wave_costs_and_derivatives(sources, method, seed):
    rng = np.random.default_rng(seed)
    array, data = cb.Array(rng.uniform(-1, 1, (7, 3))), noise(rng, 7, 9)
    azimuth, elevation = rng.uniform(-180, 180, (sources, 8)), rng.uniform(-80, 80, (sources, 8))
    points = np.ascontiguousarray(unit_vector(azimuth, elevation).mT)
    costs, gradients = np.empty((2, 8)), np.empty((2, 2 * sources, 8))
    curvatures = np.zeros((2, 2 * sources, 2 * sources, 8))
    sphere, covariance = chart(array, None, None), data @ data.conj().T / 9
    plane_waves(
        1,
        sphere.manifold,
        sphere.region,
        covariance,
        np.ones(7),
        method == "sml",
        points,
        costs,
        gradients,
        curvatures,
    )
    expected = truth.cost(method, array.steering(azimuth.T, elevation.T), data)
    np.testing.assert_allclose(costs, [expected, expected], atol=1e-6)
    np.testing.assert_allclose(gradients[0], gradients[1], atol=0.02, rtol=1e-3)
    if (
        method == "dml"
    ):  # Newton's method on the residual: the logarithm's own curvature is left out
        own = np.einsum("pi,qi->ipq", gradients[0], gradients[0]) / (7 * 9)
        exact = np.moveaxis(curvatures[0], -1, 0) - np.tril(own)
        np.testing.assert_allclose(
            exact, np.moveaxis(curvatures[1], -1, 0), atol=0.02 * abs(exact).max()
        )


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


@PerBlock
def rooted(_, scratch, taps, roots):
    find_roots(taps, roots, scratch)


@given(st.integers(1, 60), seeds)
def test_roots_are_numpys(degree, seed):
    taps, roots = noise(np.random.default_rng(seed), degree + 1), np.empty(degree, complex)
    rooted(1, taps, roots)
    assert abs(np.roots(taps[::-1])[:, None] - roots).min(axis=1).max() < 1e-8


@given(
    st.integers(2, 9),
    st.integers(1, 600),
    st.sampled_from([np.complex64, complex, np.int16]),
    seeds,
)
def test_sample_covariance(sensors, snapshots, dtype, seed):
    data = 100 * noise(np.random.default_rng(seed), 2, sensors, snapshots)
    data = (data.real if dtype is np.int16 else data).astype(dtype)
    covariance, scale, mean = of_snapshots(data)
    exact = data.astype(complex) @ data.astype(complex).conj().mT / snapshots
    np.testing.assert_allclose(covariance * scale[:, None, None], exact, atol=1e-8)
    np.testing.assert_allclose(
        mean * np.sqrt(scale)[:, None], data.astype(complex).mean(-1), atol=1e-8
    )


@PerBlock
def beams(_, scratch, manifold, grid, shared, covariance, weights, out):
    beamform(observe_white(manifold, covariance, weights, 1.0, scratch), grid, shared, out, scratch)


@pytest.mark.parametrize(
    ("array", "regular"), [(cb.ula(9), True), (cb.ura(5, 4), True), (cb.uca(7, 0.6), False)]
)
def test_the_beamformer_equals_its_quadratic_form(array, regular):
    rng, laid_out = np.random.default_rng(0), chart(array, None, None)
    data, weights = noise(rng, array.sensors, 5), rng.uniform(0.5, 2, array.sensors)
    covariance, weights[0] = data @ data.conj().T, 0
    manifold, grid, shared = laid_out.manifold, laid_out.grid, laid_out.baselines
    found = np.empty((2, grid.towards.shape[1]))
    beams(1, manifold, grid, shared, covariance, weights, found)
    steering = weights[:, None] * np.exp(2j * np.pi * manifold.positions @ grid.towards)
    assert (len(shared.ends) > 0) == regular
    np.testing.assert_allclose(found[1], np.sum(weights**2))
    np.testing.assert_allclose(found[0], np.sum(steering.conj() * (covariance @ steering), 0).real)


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


class Bowl(NamedTuple):
    bottom: float


@implements(slope, Bowl)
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
    region, out = chart(cb.ula(1024), None, None).region, np.empty(2)
    descend(1, region, 20 * region.beam, out)
    assert out[0] > 0 and out[1] == pytest.approx(20 * region.beam)
    descend(1, region, 200 * region.beam, out)  # no step is longer than two beams
    assert out[0] < 0 and out[1] < 200 * region.beam

"""The point-source likelihoods against their formulas."""

import numpy as np
import pytest
import truth
from differences import derivatives_by_differences
from drawing import as_lanes, noise, seeds
from hypothesis import given
from hypothesis import strategies as st

import crossbearing as cb
from crossbearing.arrays.geometry import unit_vector
from crossbearing.arrays.search_space import search_space
from crossbearing.compiled.intrinsics import store
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import real_lanes, reals
from crossbearing.likelihoods.point_sources import PointSources, beamform
from crossbearing.likelihoods.projection import observe_white
from crossbearing.likelihoods.protocol import derivatives


@PerBlock
def plane_waves(
    _,
    scratch,
    response,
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
    model = PointSources(
        observe_white(response, covariance, weights, 9.0, scratch), stochastic, beam
    )
    for way in range(2):
        if way == 0:
            cost = derivatives(model, region, candidates, gradient, curvature, scratch)
        else:
            cost = derivatives_by_differences(
                model, region, candidates, gradient, curvature, scratch
            )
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
    sphere, covariance = search_space(array, None, None), data @ data.conj().T / 9
    plane_waves(
        1,
        sphere.response,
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
def beams(_, scratch, response, grid, shared, covariance, weights, out):
    beamform(observe_white(response, covariance, weights, 1.0, scratch), grid, shared, out, scratch)


@pytest.mark.parametrize(
    ("array", "regular"), [(cb.ula(9), True), (cb.ura(5, 4), True), (cb.uca(7, 0.6), False)]
)
def test_the_beamformer_equals_its_quadratic_form(array, regular):
    rng, laid_out = np.random.default_rng(0), search_space(array, None, None)
    data, weights = noise(rng, array.sensors, 5), rng.uniform(0.5, 2, array.sensors)
    covariance, weights[0] = data @ data.conj().T, 0
    response, grid, shared = laid_out.response, laid_out.grid, laid_out.coarray
    found = np.empty((2, grid.towards.shape[1]))
    beams(1, response, grid, shared, covariance, weights, found)
    steering = weights[:, None] * np.exp(2j * np.pi * response.positions @ grid.towards)
    assert (len(shared.ends) > 0) == regular
    np.testing.assert_allclose(found[1], np.sum(weights**2))
    np.testing.assert_allclose(found[0], np.sum(steering.conj() * (covariance @ steering), 0).real)

"""The compiled likelihoods against their formulas, and the search against trying everything."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sounds import RATE, RING, direction, hiss, record, voice

from crossbearing.models.wideband import fitting
from crossbearing.models.wideband.fitting import BRISK, find, gains_towards
from crossbearing.sound.plan import plan
from crossbearing.sound.sparse import find_onsets, is_bursty
from crossbearing.sound.steady import find_subbands
from crossbearing.sound.transform import survey

LEVEL = plan(RING, RATE, None, None, 0, None, None)
FREE = plan(RING, RATE, None, None, None, None, None)
NARROW = plan(RING, RATE, None, None, 0, (1500, 2500), None)


def steering(model, frequency, towards):
    return np.exp(2j * np.pi * frequency[:, None, None] * (towards @ model.response.positions.T))


def log_misfits(model, towards):
    """(cells, directions), relative to the room."""
    bins = np.repeat(np.arange(len(model.edges) - 1), np.diff(model.edges))
    vectors = steering(model, model.frequency + model.spacing * bins, towards)
    misfits = 1 - abs(np.einsum("ndm,nm->nd", vectors.conj(), model.cells)) ** 2
    return model.weight * np.log(misfits / model.room[:, None]).clip(max=0)


def subband_cost(model, towards):
    """With each band's powers fitted by a general-purpose optimiser."""
    total = 0
    whitened = steering(model, model.frequency, towards) @ model.whitener
    for vectors, covariance in zip(whitened, model.covariance, strict=True):

        def cost(roots, a=vectors, covariance=covariance):
            fitted = np.eye(len(covariance)) + (a.T * roots**2) @ a.conj()
            left = np.trace(np.linalg.solve(fitted, covariance)).real
            return len(covariance) * np.log(left) + np.linalg.slogdet(fitted)[1]

        total += model.weight * minimize(cost, np.ones(len(towards))).fun
    return total


def test_onset_gains_follow_the_formula():
    model = find_onsets(survey(record(voice, [0, 90])), FREE, FREE.space.response).model
    towards = np.array([direction(a, a / 4) for a in range(0, 360, 33)])
    assert_allclose(gains_towards(model, towards), -log_misfits(model, towards).sum(0), atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_no_pair_of_directions_fits_onsets_better(seed):
    samples = record(voice, [-40, 0, 100], seed=seed, length=RATE // 2, noise=0.3)
    evidence = find_onsets(survey(samples), LEVEL, LEVEL.space.response)
    table = log_misfits(evidence.model, np.array([direction(a) for a in range(0, 360, 2)]))
    exhaustive = min(np.minimum(table, column[:, None]).sum(0).min() for column in table.T)
    points = find(evidence, LEVEL.space, 2, BRISK, 0).points
    assert log_misfits(evidence.model, points).min(1).sum() <= exhaustive + 0.05


def angles_of(found):
    return np.column_stack([found.sources["azimuth_deg"], found.sources["elevation_deg"]])


def test_onset_fit_is_level_in_both_angles():
    samples = record(voice, [-40, 100], RING, [30, 60], noise=0.3)
    evidence = find_onsets(survey(samples), FREE, FREE.space.response)
    angles = angles_of(find(evidence, FREE.space, 2, BRISK, 0)).ravel()

    def cost(x):
        towards = np.array([direction(*x[:2]), direction(*x[2:])])
        return log_misfits(evidence.model, towards).min(1).sum()

    assert_allclose(minimize(cost, angles, method="Powell").x, angles, atol=0.1)


def test_steady_fit_is_the_optimum_of_the_formula():
    evidence = find_subbands(
        survey(record(hiss, [-50, 60], noise=0.5)), NARROW, NARROW.space.response
    )
    found, model = find(evidence, NARROW.space, 2, BRISK, 0), evidence.model
    best, alone = subband_cost(model, found.points), subband_cost(model, found.points[:1])
    assert_allclose(gains_towards(model, found.points[:1]), -alone, rtol=1e-6)
    assert_allclose(found.gains[1], alone - best, rtol=0.01)
    for nudge in 0.5 * np.vstack([np.eye(2), -np.eye(2)]):
        moved = np.array([direction(a) for a in found.sources["azimuth_deg"] + nudge])
        assert subband_cost(model, moved) > best


def test_steady_curvature_is_that_of_the_formula(monkeypatch):
    samples = record(hiss, [-50, 10], RING, [30, 50], noise=0.5)
    chosen = plan(RING, RATE, None, None, None, (3000, 3500), None)
    evidence = find_subbands(survey(samples), chosen, chosen.space.response)
    monkeypatch.setattr(fitting, "sandwich", spy := Mock(wraps=fitting.sandwich))
    angles = angles_of(find(evidence, chosen.space, 2, BRISK, 0))
    curvature, arc = spy.call_args.args[1], 0.01

    def cost(move):
        degrees = np.degrees(move.reshape(2, 2))
        degrees[:, 0] /= np.cos(np.radians(angles[:, 1]))
        return subband_cost(evidence.model, np.array([direction(*a) for a in angles + degrees]))

    still = cost(np.zeros(4))
    for move in arc * np.random.default_rng(0).standard_normal((8, 4)):
        assert_allclose(move @ curvature @ move, cost(move) + cost(-move) - 2 * still, rtol=0.03)


def test_switching_on_and_off_does_not_make_steady_sound_bursty():
    steady = record(hiss, [0])
    switched = steady * np.where(abs(np.arange(2 * RATE) - RATE) < RATE / 2, 1, 1e-3)
    verdicts = [is_bursty(survey(x), LEVEL) for x in (steady, switched, record(voice, [0]))]
    assert verdicts == [False, False, True]

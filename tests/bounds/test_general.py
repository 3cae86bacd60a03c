"""The bounds against the inverse of the Fisher information."""

import numpy as np
import pytest

import crossbearing as cb
from crossbearing.bounds.paper import crb_complex, crb_real

LINE = cb.ula(10)


def numerical_bound(mean, covariance, parameters, snapshots):
    """From the Slepian-Bangs formula, with derivatives by central differences."""
    steps = 1e-6 * np.eye(len(parameters))
    inverse = np.linalg.inv(covariance(parameters))
    dR = [inverse @ (covariance(parameters + h) - covariance(parameters - h)) / 2e-6 for h in steps]
    dm = [(mean(parameters + h) - mean(parameters - h)) / 2e-6 for h in steps]
    information = snapshots * np.einsum("pij,qji->pq", dR, dR).real
    information += 2 * np.einsum("pin,ij,qjn->pq", np.conj(dm), inverse, dm).real
    return np.sqrt(np.diag(np.linalg.inv(information)))


@pytest.mark.parametrize("model", ["stochastic", "deterministic"])
def test_general_bounds_equal_the_inverse_information(model):
    rng = np.random.default_rng(1)
    array, signals = cb.Array(rng.uniform(-1, 1, (6, 3))), rng.standard_normal((2, 2, 5))
    X = signals[0] + 1j * signals[1]
    P = X @ X.conj().T / 5

    def mean(x):
        if model == "stochastic":
            return np.zeros((6, 1))
        return array.steering(x[:2], x[2:4]) @ (x[5:15] + 1j * x[15:]).reshape(2, 5)

    def covariance(x):
        if model == "deterministic":
            return x[4] * np.eye(6)
        A, cross = array.steering(x[:2], x[2:4]), x[7] + 1j * x[8]
        return A @ [[x[5], cross], [cross.conj(), x[6]]] @ A.conj().T + x[4] * np.eye(6)

    rest = (
        [P[0, 0].real, P[1, 1].real, P[0, 1].real, P[0, 1].imag]
        if model == "stochastic"
        else signals.ravel()
    )
    expected = numerical_bound(mean, covariance, np.array([20, 45, 60, -10, 0.5, *rest]), 5)
    bound = cb.crb(
        array,
        [20, 45],
        [60, -10],
        snr_db=10 * np.log10(2),
        snapshots=5,
        source_covariance=P,
        model=model,
    )
    np.testing.assert_allclose(
        [*bound.azimuth_std_deg, *bound.elevation_std_deg], expected[:4], rtol=1e-6
    )


def test_the_papers_bounds_are_special_cases():
    bound = cb.crb(LINE, [30], snr_db=3, snapshots=10, model="deterministic").azimuth_std_deg[0]
    assert (np.radians(bound) * np.cos(np.pi / 6)) ** 2 == pytest.approx(crb_complex(3, 10, 10))
    assert crb_real(0, 10, 7) == pytest.approx(1 / (2 * 7 * np.sum((np.pi * np.arange(10)) ** 2)))


def test_what_an_array_cannot_measure_has_an_infinite_bound():
    assert np.isinf(cb.crb(LINE, [10], [20], snr_db=0, snapshots=9).elevation_std_deg).all()
    assert np.isinf(cb.crb(LINE, [10, 10], snr_db=0, snapshots=9).azimuth_std_deg).all()

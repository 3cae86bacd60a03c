"""More sources than sensors."""

import numpy as np
import pytest

import crossbearing as cb

SPARSE, CROWD = (
    cb.Array(np.array([0, 3, 5, 6, 9, 10, 12, 15, 20, 25]) / 2),
    np.linspace(-60, 60, 14),
)
SCENE = {"snr_db": 0, "snapshots": 500}


def test_the_bound_is_that_of_slepian_and_bangs():
    def covariance(x):
        steering = SPARSE.steering(x[:14])
        return steering * x[14:28] @ steering.conj().T + x[28] * np.eye(10)

    truth = np.append(CROWD, np.ones(15))
    changes = [(covariance(truth + h) - covariance(truth - h)) / 2e-5 for h in 1e-5 * np.eye(29)]
    relative = np.linalg.solve(covariance(truth), changes)
    errors = np.diag(np.linalg.inv(500 * np.einsum("pmn,qnm", relative, relative).real)) ** 0.5
    assert cb.crb(SPARSE, CROWD, uncorrelated=True, **SCENE).azimuth_std_deg == pytest.approx(
        errors[:14], rel=1e-5
    )


@pytest.mark.parametrize(("told", "trials"), [(14, 30), (None, 8)])
def test_fourteen_sources_on_ten_sensors_meet_it(told, trials):
    fit = cb.estimate(
        cb.simulate(SPARSE, CROWD, trials=trials, seed=7, **SCENE).data,
        SPARSE,
        told,
        uncorrelated=True,
    )
    assert np.all((fit.count == 14) & (fit.status == "ok"))
    for stated in (
        cb.crb(SPARSE, CROWD, uncorrelated=True, **SCENE).azimuth_std_deg,
        fit.azimuth_std_deg,
    ):
        assert np.sqrt(np.mean(((fit.azimuth_deg - CROWD) / stated) ** 2)) == pytest.approx(
            1, abs=0.2
        )


@pytest.mark.parametrize(
    ("azimuth", "correlation", "status"), [([], 0, "no-source"), ([10, 30], 1, "poor-fit")]
)
def test_noise_and_echoes_are_not_ok(azimuth, correlation, status):
    data = cb.simulate(SPARSE, azimuth, correlation=correlation, trials=5, **SCENE).data
    assert set(cb.estimate(data, SPARSE, uncorrelated=True).status) == {status}


def test_a_uniform_line_holds_no_more_than_it_did():
    with pytest.raises(cb.InputError, match="from 1 to 5"):
        cb.estimate(cb.simulate(cb.ula(6), 0).data, cb.ula(6), 6, uncorrelated=True)


def test_a_study_holds_each_model_against_its_own_bound():
    scene = {
        "array": "ula:8:0.05m",
        "frequency": 3e9,
        "azimuth_deg": [0, 30],
        "snr_db": 10,
        "snapshots": 200,
    }
    for more, method in (
        ({}, {"uncorrelated": True}),
        ({"range": [0.6, 1.0]}, {"range": [0.4, 5]}),
        ({"pattern": "cardioid", "facing_deg": [0, 40] * 4}, {}),
    ):
        (row,) = cb.sweep({"trials": 100, "methods": [method], "scene": scene | more}).rows
        assert row["rmse"] == pytest.approx(row["bound"], rel=0.2)

import numpy as np
import pytest

import crossbearing as cb
from crossbearing.estimation.status import MEANING
from crossbearing.inference import status

LINE = cb.ula(10)
MODELS = [
    ({"constellation": "qpsk", "random_phase": True}, {"constellation": "qpsk"}, "gain"),
    (
        {"constellation": "qpsk", "carrier_offset": 0.01, "snapshots": 500},
        {"constellation": "qpsk", "carrier_offset": True},
        "carrier_offset",
    ),
    ({"spread_deg": 2}, {"spread": "gaussian"}, "spread_deg"),
]


@pytest.mark.parametrize("sources", [2, None])
@pytest.mark.parametrize(("scene", "options", "field"), MODELS)
def test_a_block_does_not_depend_on_its_batch(scene, options, field, sources):
    data = np.array(
        [cb.simulate(LINE, [10, gap], seed=gap, **scene).data for gap in (11, 12, 15, 20, 40, 50)]
    )
    data[1, 0, 0], data[4] = np.nan, 0
    fits = cb.estimate(data.reshape(2, 3, 10, -1), LINE, sources, threads=2, **options)
    for index, block in enumerate(data):
        within = fits[divmod(index, 3)]
        if index in (1, 4):
            assert (within.status, within.count) == ("invalid", 0)
            assert np.isnan(getattr(within, field)).all()
            continue
        alone = cb.estimate(block, LINE, sources, **options)
        assert (within.status, within.count) == (alone.status, alone.count)
        for name in "azimuth_deg", "azimuth_std_deg", field:
            np.testing.assert_allclose(getattr(within, name)[: alone.count], getattr(alone, name))


@pytest.mark.parametrize(("scene", "options", "field"), MODELS)
def test_a_batch_without_data_is_invalid(scene, options, field):
    fit = cb.estimate(np.zeros((2, 10, 5)), LINE, 1, **options)
    assert set(fit.status) == {"invalid"}
    assert getattr(fit, field).shape == fit.azimuth_deg.shape


@pytest.mark.parametrize(("scene", "options", "field"), MODELS)
def test_noise_alone_leaves_the_fields_empty(scene, options, field):
    fit = cb.estimate(cb.simulate(LINE, []).data, LINE, **options)
    assert (fit.status, getattr(fit, field).shape) == ("no-source", (0,))


GOOD = {"phase_error_deg": 3, "gain_error_db": 0.3, "coupling_error": 0.02, "noise_error_db": 0.5}


@pytest.mark.parametrize(("scene", "options", "field"), MODELS[::2])
def test_counts_and_error_bars_hold_on_an_imperfect_array(scene, options, field):
    data = cb.simulate(LINE, [-20, 15], snr_db=25, trials=100, seed=5, **scene, **GOOD).data
    fit = cb.estimate(data, LINE, **options)
    right = (fit.count == 2) & (fit.status == "ok")
    errors = (fit.azimuth_deg[right, :2] - [-20, 15]) / fit.azimuth_std_deg[right, :2]
    assert right.mean() >= 0.96
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(("scene", "options", "field"), MODELS[::2])
def test_ambient_noise_is_no_source_under_any_model(scene, options, field, given):
    line, rng = cb.ula(10, 0.3), np.random.default_rng(0)
    noise = np.sinc(0.6 * np.subtract.outer(*[np.arange(10)] * 2)) + 0.1 * np.eye(10)
    ambient = np.linalg.cholesky(noise / 2) @ rng.normal(size=(20, 10, 600)).view(complex)
    data = cb.simulate(line, 25, snr_db=np.inf, snapshots=300, trials=20, **scene).data + ambient
    fit = cb.estimate(data, line, noise_covariance=noise if given else None, **options)
    assert np.mean((fit.count == 1) & (fit.status == "ok")) >= 0.9
    assert np.median(abs(fit.azimuth_deg[:, 0] - 25) / fit.azimuth_std_deg[:, 0]) < 1.2


def test_the_statuses_have_their_words():
    for code, name in enumerate(MEANING):
        assert getattr(status, name.upper().replace("-", "_")) == code

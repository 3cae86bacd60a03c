import numpy as np
import pytest

import crossbearing as cb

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

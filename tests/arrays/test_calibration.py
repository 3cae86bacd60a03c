import numpy as np
import pytest
from recording_files import plane_waves

import crossbearing as cb

CIRCLE = cb.uca(5, 0.4)
GAINS = np.array([1, 2, 0.5, 1.25, 0.8]) * np.exp(1j * np.radians([0, 170, -60, 45, -135]))

pytestmark = pytest.mark.filterwarnings("ignore:the channels' gains differ")


def received(azimuth_deg, snapshots=2000, noise=0.1):
    return GAINS[:, None] * plane_waves(CIRCLE.positions, azimuth_deg, snapshots, noise, 20)


@pytest.mark.parametrize("snapshots", [1, 50])
def test_noise_free_gains_are_exact(snapshots):
    found = cb.calibrate(1e-9 * received(70, snapshots, 0), CIRCLE, 70, 20)
    np.testing.assert_allclose(found.gains, GAINS, atol=1e-9)


def test_a_noisy_channel_does_not_pass_for_a_strong_one():
    data = received(70, 20_000)
    data[3] += 3 * np.random.default_rng(5).normal(size=20_000)
    np.testing.assert_allclose(cb.calibrate(data, CIRCLE, 70, 20).gains, GAINS, rtol=0.05)


def test_two_sensors_give_their_phase_difference():
    pair = cb.Array(CIRCLE.positions[:2])
    assert cb.calibrate(received(70)[:2], pair, 70, 20).phase_deg == pytest.approx(
        [0, 170], abs=0.5
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (received([70, -40]), "more than one source"),
        (received(70, noise=1e3), "no source"),
        (np.vstack([received(70)[:4], received(70, noise=1e3)[4:]]), "sensor 4 barely"),
        (received(70) * [[1], [0], [1], [1], [1]], "sensor 1 is silent"),
        (received(70) * np.nan, "NaN"),
        (received(70).T, "shaped"),
    ],
)
def test_a_recording_that_would_give_wrong_gains_is_refused(data, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.calibrate(data, CIRCLE, 70, 20)


def test_the_file_keeps_gains_with_their_channels(tmp_path):
    cb.Calibration(GAINS, 433e6, (5, 4, 3, 2, 1)).save(tmp_path / "a.json")
    loaded = cb.Calibration.load(tmp_path / "a.json")
    assert loaded.frequency == 433e6
    np.testing.assert_allclose(loaded.of_channels([1, 5]).gains, GAINS[[4, 0]])
    with pytest.raises(cb.InputError, match="channel 0"):
        loaded.of_channels([0, 1])


def test_version_1_opens_and_a_later_one_is_refused(tmp_path):
    text = """{"format": "crossbearing calibration", "version": 1, "frequency_hz": null, "channels":
    [{"channel": 0, "gain_db": 0, "phase_deg": 0},
     {"channel": 1, "gain_db": 20, "phase_deg": 90}]}"""
    path = tmp_path / "a.json"
    path.write_text(text)
    np.testing.assert_allclose(cb.Calibration.load(path).gains, [1, 10j])
    for change, cause in (
        ('"version": 3', "upgrade"),
        ('"v": 1', "lacks 'version'"),
        ("", "not a"),
    ):
        path.write_text(text.replace('"version": 1', change))
        with pytest.raises(cb.InputError, match=cause):
            cb.Calibration.load(path)

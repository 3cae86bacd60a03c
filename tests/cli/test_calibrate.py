"""Which captures of a SigMF recording `calibrate` fits."""

import numpy as np
import pytest
from recording_files import FREQUENCY, LIGHT, LINE_M, geometry, plane_waves, sigmf_pair

import crossbearing as cb
from crossbearing.arrays.interpolation import mismatch

WAVELENGTHS = LINE_M * FREQUENCY / LIGHT
GAINS = np.exp(1j * np.radians([0, 100, -60, 170]))
NEAR = 3 * np.array([np.cos(np.radians(30)), np.sin(np.radians(30)), 0])


def far(azimuth_deg):
    return plane_waves(WAVELENGTHS, azimuth_deg, 64, noise=0.001)


def near():
    distance = np.linalg.norm(NEAR - LINE_M, axis=1, keepdims=True)
    return np.exp(-2j * np.pi * distance * FREQUENCY / LIGHT) / distance * far(0)[0]


def record(folder, *parts):
    """Each part is a capture's samples, and its calibration object if it has one."""
    described = {"core:frequency": FREQUENCY, "spatial:element_geometry": geometry(LINE_M)}
    captures = [
        {"core:sample_start": 64 * at}
        | described
        | ({"spatial:calibration": marks} if marks else {})
        for at, (_, marks) in enumerate(parts)
    ]
    sigmf_pair(folder / "a", GAINS[:, None] * np.hstack([x for x, _ in parts]), captures=captures)


def assert_right(outcome):
    assert outcome.status == 0, outcome.err
    np.testing.assert_allclose(cb.Calibration.load("calibration.json").gains, GAINS, atol=2e-3)


@pytest.mark.parametrize("flags", ["", "--azimuth 30"])
def test_a_source_placed_by_its_position_is_near(command, tmp_path, flags):
    marks = {"caltype": "tone", "cal_geometry": {"point": NEAR.tolist()}}
    record(tmp_path, (near(), marks), (far(-40), None))
    assert_right(command(f"calibrate a.sigmf-meta {flags}"))


@pytest.mark.parametrize("marks", [{}, {"bearing": {"azimuth": -30}}])
def test_captures_that_do_not_confirm_the_azimuth_need_a_choice(command, tmp_path, marks):
    record(tmp_path, (far(30), {"caltype": "ref"} | marks), (far(-40), None))
    refused = command("calibrate a.sigmf-meta --azimuth -40")
    assert refused.status == 1 and "--captures" in refused.err
    assert_right(command("calibrate a.sigmf-meta --azimuth -40 --captures ordinary"))
    assert_right(command("calibrate a.sigmf-meta --azimuth 30 --captures marked --force"))


def test_a_turntable_run_gives_the_response_in_every_direction(command, tmp_path):
    def part(azimuth_deg):
        pattern = 1 + 0.05 * np.exp(1j * np.radians(azimuth_deg + 90 * np.arange(4)))[:, None]
        return pattern * far(azimuth_deg), {"caltype": "ref", "bearing": {"azimuth": -azimuth_deg}}

    record(tmp_path, *map(part, range(0, 360, 10)))
    outcome = command("calibrate a.sigmf-meta")
    assert outcome.status == 0 and "held out" in outcome.out
    samples = GAINS[:, None] * part(25)[0]
    stated, found = cb.Array(WAVELENGTHS), cb.Calibration.load("calibration.json")
    response = found.gains * found.apply(stated).steering(25)[:, 0]
    assert mismatch(response, samples @ samples[0].conj()) < 0.002**2


def test_a_calibration_warns_away_from_its_frequency(estimate, tmp_path):
    calibration = cb.Calibration(GAINS, FREQUENCY / 2)
    with pytest.warns(UserWarning, match=r"made at 216\.5 MHz, and may not hold at 433 MHz"):
        calibration.warn_if_retuned(FREQUENCY)
    calibration.save("c.json")
    record(tmp_path, (far(30), None))
    assert "may not hold at 433 MHz" in estimate("a.sigmf-meta --calibration c.json").err

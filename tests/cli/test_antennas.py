"""Responses, near sources and the kinds of calibration, from the command line."""

from pathlib import Path

import numpy as np
import pytest
from antennas import COUPLED, COUPLING, RING, ring_response
from recording_files import heimdall_frame

import crossbearing as cb

GAINS = np.exp(1j * np.array([[0, 0.1, -0.15, 0.05, 0.2]])).T


def test_a_table_is_the_array_that_it_was_measured_on(command, estimate):
    np.save("c.npy", COUPLING)
    np.savez("t.npz", azimuth_deg=range(0, 360, 10), response=ring_response(range(0, 360, 10)))
    assert (
        command("simulate s.npy --array uca:5:0.4 --coupling c.npy --azimuth 10,70 --snr 40").status
        == 0
    )
    for array in "t.npz --plot p.png", "uca:5:0.4 --coupling c.npy --elevation 0":
        assert estimate(f"s.npy --array {array}").each("azimuth_deg") == pytest.approx(
            [10, 70], abs=0.1
        )


def test_a_range_is_in_the_arrays_unit(command, estimate):
    array = "--array ula:12:5cm --frequency 3G"
    assert command(f"simulate s.npy {array} --azimuth 15 --range 1.5 --snr 40").status == 0
    assert estimate(f"s.npy {array} --range 0.5,10").each("range") == pytest.approx([1.5], rel=0.01)
    assert " range " in command(f"estimate s.npy {array} --range 0.5,10").out


@pytest.mark.parametrize(
    ("array", "way"), [(COUPLED, "--azimuths 0:350:10"), (RING, "--unknown-directions")]
)
def test_a_run_round_the_array_calibrates_it(command, estimate, array, way):
    blocks = [GAINS * cb.simulate(array, at, snr_db=30, seed=at).data for at in range(0, 360, 10)]
    np.save("run.npy", blocks)
    assert command(f"calibrate run.npy --array uca:5:0.4 {way}").status == 0
    found = estimate("run.npy --array uca:5:0.4 --elevation 0 --calibration calibration.json")
    assert found.each("azimuth_deg")[:18] == pytest.approx(range(0, 180, 10), abs=0.15)
    assert "36 blocks" in command("calibrate run.npy --array uca:5:0.4 --azimuths 0,10,20").err


def test_heimdalls_noise_source_is_a_splitter(command):
    noise, signal = (GAINS * cb.simulate(array, 0, snr_db=60).data for array in (cb.ula(5), RING))
    Path("k.iq").write_bytes(heimdall_frame(signal) + heimdall_frame(noise, kind=3))
    assert command("calibrate k.iq --array kraken:20cm --splitter").status == 0
    np.testing.assert_allclose(
        cb.Calibration.load("calibration.json").gains, GAINS[:, 0], atol=1e-3
    )

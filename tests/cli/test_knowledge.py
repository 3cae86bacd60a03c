"""What users know of their array and their noise, on the command line."""

import numpy as np
import pytest

import crossbearing as cb

LINE = cb.ula(8)


def test_a_flawed_array_is_simulated_and_its_error_learnt_or_given(command, estimate):
    command("simulate a.npy --array ula:8 --azimuth 20 --snr 30 --trials 50 --phase-error-deg 4")
    learnt = [record["array_error"] for record in estimate("a.npy --array ula:8").records]
    assert np.median(learnt) == pytest.approx(np.radians(4), rel=0.25)
    given = estimate("a.npy --array ula:8 --array-error 0.08 --false-alarm 0.001")
    assert {record["array_error"] for record in given.records} == {0.08}
    assert given.each("source_status") == ["ok"] * 50


def test_the_noise_is_given_as_a_power_or_as_a_matrix_for_all_channels(estimate):
    data = cb.simulate(LINE, [-30, 10], snr_db=0, power_db=[30, 0]).data
    jammer = LINE.steering([-30])
    np.save("a.npy", data)
    np.save("noise.npy", 1000 * jammer @ jammer.conj().T + np.eye(8))
    found = estimate("a.npy --array ula:6 --channels 0-5 --noise-covariance noise.npy")
    assert found.each("azimuth_deg") == pytest.approx([10], abs=2)
    for power, status in (1, "ok"), (0.01, "too-many"):
        assert estimate(f"a.npy --array ula:8 --noise-power {power}").records[0]["status"] == status


def test_the_table_shows_a_sources_own_status_where_it_differs(command):
    np.save("a.npy", cb.simulate(LINE, 20).data)
    assert "source_status" not in command("estimate a.npy --array ula:8").out
    heading, *rows = command("estimate a.npy --array ula:8 --sources 2").out.splitlines()
    column = heading.split().index("source_status")
    assert sorted(row.split()[column] for row in rows) == ["ok", "weak"]

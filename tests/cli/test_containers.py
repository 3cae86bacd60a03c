"""What a recording means does not depend on its container, and no option is dropped."""

import csv
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
from pytest import approx
from recording_files import LIGHT, encode, heimdall_frame, plane_waves, scene, sigmf_pair

import crossbearing as cb

RATE = 16_000


def containers(x):
    """Real `x` in each container, with the options that say what the container does not."""
    x = x.astype(np.float32)
    soundfile.write("a.wav", x.T, RATE, "FLOAT")
    scipy.io.savemat("a.mat", {"x": x.T})
    with h5py.File("a.h5", "w") as file:
        file["time_data"] = x.T
        file["time_data"].attrs["sample_freq"] = float(RATE)
    Path("a.rf32").write_bytes(encode(x, "rf32"))
    rate = f"--sample-rate {RATE}"
    return ["a.wav", "a.h5", f"a.mat {rate}", f"a.rf32 {rate} --interleaved {len(x)}"]


def radio(antennas, spacing_m):
    """I and Q in turn, of a signal 2 kHz above 145 MHz that comes from 25°."""
    phase = 145.002e6 / LIGHT * spacing_m * np.arange(antennas)[:, None] * np.sin(np.radians(25))
    x = 0.3 * np.exp(2j * np.pi * (phase + 2000 / RATE * np.arange(2000)))
    x += plane_waves(np.zeros((antennas, 3)), [], 2000, 0.001)
    return np.stack([x.real, x.imag], 1).reshape(2 * antennas, -1)


@pytest.mark.parametrize(
    "flags", ["--frequency 3k", "--frequency 3k --bandwidth 200", "--offset 3k --bandwidth 200"]
)
def test_a_tone_of_sound(estimate, flags):
    delay = 0.05 * np.arange(4)[:, None] * np.sin(np.radians(25)) / 343
    x = 0.5 * np.cos(2 * np.pi * 3000 * (np.arange(4000) / RATE + delay))
    found = [estimate(f"{file} --array ula:4:5cm --sources 1 {flags}") for file in containers(x)]
    assert found[0].each("azimuth_deg") == approx([25], abs=0.01)
    for other in found[1:]:
        assert other.each("azimuth_deg") == approx(found[0].each("azimuth_deg"), abs=1e-6)


def test_long_sound_is_cut_into_the_same_blocks(command):
    x = np.zeros((2, 32 * RATE))
    for file in containers(x):
        name, *flags = file.split()
        options = {"interleaved": 2} if "--interleaved" in flags else {}
        recording = cb.open_recording(name, cb.ula(2), sample_rate=RATE, **options)
        assert [block.length for block in recording.blocks()] == [2 * RATE] * 16


@pytest.mark.parametrize("flags", ["", "--iq", "--offset 2k --bandwidth 1k"])
def test_i_and_q_as_real_channels(estimate, flags):
    x = radio(2, 1.0)
    for m in range(4):
        soundfile.write(f"mono{m}.wav", x[m], RATE)
    for m in range(2):
        soundfile.write(f"stereo{m}.wav", x[2 * m : 2 * m + 2].T, RATE)
    for file in [
        *containers(x),
        "stereo0.wav stereo1.wav",
        "mono0.wav mono1.wav mono2.wav mono3.wav",
    ]:
        found = estimate(f"{file} --array ula:2:1m --frequency 145M --sources 1 {flags}")
        assert found.each("azimuth_deg") == approx([25], abs=0.01), file
        assert found.records[0]["frequency_hz"] == 145e6 + 2000 * ("offset" in flags)


def test_two_antennas_a_file_and_a_choice_of_antennas(estimate):
    for name, half in zip("ab", np.split(radio(4, 1.0), 2), strict=True):
        soundfile.write(f"{name}.wav", half.T, RATE)
    line = "--frequency 145M --sources 1"
    found = estimate(f"a.wav b.wav --array ula:4:1m {line}")
    assert found.each("azimuth_deg") == approx([25], abs=0.01)
    found = estimate(f"a.wav --array ula:2:1m --channels 1,0 {line}")
    assert found.each("azimuth_deg") == approx([-25], abs=0.01)


def test_one_antennas_i_and_q_are_not_two_sensors(estimate):
    soundfile.write("a.wav", radio(1, 0).T, RATE)
    refused = estimate("a.wav --array ula:2:1m --frequency 145M --offset 2k --bandwidth 1k")
    assert (
        refused.status == 1 and "1 channel of I and Q" in refused.err and "--no-iq" in refused.err
    )


def test_an_sdr_programs_wav_is_never_taken_for_sound(estimate):
    x = radio(2, 1.0)
    for m in range(2):
        soundfile.write(f"{m}.wav", x[2 * m : 2 * m + 2].T, RATE)
        data = Path(f"{m}.wav").read_bytes()
        auxi = b"auxi" + (68).to_bytes(4, "little") + bytes(68)
        Path(f"{m}.wav").write_bytes(data.replace(b"data", auxi + b"data", 1))
    refused = estimate("0.wav 1.wav --array ula:2:1m")
    assert refused.status == 1 and "I and Q" in refused.err and "--frequency" in refused.err


def test_a_real_intermediate_frequency(estimate):
    for file in containers(radio(4, 1.0)[::2]):
        found = estimate(f"{file} --array ula:4:1m --frequency 145M --sources 1")
        assert found.each("azimuth_deg") == approx([25], abs=0.01), file


def test_each_result_names_its_variable(command, estimate):
    np.savez("a.npz", **{"=run2": scene(), "=run10": scene()})
    line = "a.npz --array ula:4 --sources 1"
    assert [record["variable"] for record in estimate(line).records] == ["=run2", "=run10"]
    assert "a.npz, =run10:" in command(f"estimate {line}").out
    chosen = command(f"estimate {line} --format csv --variable /=run10 --variable =run2")
    assert [row["variable"] for row in csv.DictReader(chosen.out.splitlines())] == [
        "/=run10",
        "/=run2",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.npy --offset 1k --offset 2k --bandwidth 1k", "--offset is given more than once"),
        ("a.npy -o a.csv --output b.csv", "--output is given more than once"),
        ("a.npy --datatype cf32", "--datatype does not apply"),
        ("a.npy --iq", "--array"),
        ("a.npy --unit mm", "--unit"),
        ("a.wav --variable x", "--variable does not apply"),
        ("a.wav --frequency 3k --offset 1k --bandwidth 100", "--offset has no centre"),
        ("a.iq --interleaved 4", "--interleaved does not apply"),
        ("a.sigmf-meta --sensor-axis 0", "--sensor-axis does not apply"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(estimate, tmp_path, line, cause):
    np.save("a.npy", scene())
    soundfile.write("a.wav", scene().real.T, RATE)
    Path("a.iq").write_bytes(heimdall_frame(scene()))
    sigmf_pair(tmp_path / "a", scene())
    refused = estimate(f"{line} --array ula:4")
    assert refused.status != 0 and cause in refused.err and "`" not in refused.err


def test_an_option_without_effect_is_named(estimate):
    np.save("a.npy", scene())
    assert "--speed has no effect" in estimate("a.npy --array ula:4 --speed 343").err


def test_the_library_names_no_option_of_the_command_line():
    package = Path(cb.__file__).parent
    for file in [*package.glob("recordings/*.py"), *package.glob("arrays/*.py")]:
        assert not re.search(r"[ \"]--[a-z]", file.read_text(encoding="utf-8")), file

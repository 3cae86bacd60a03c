"""From files to bearings, with the mistakes that users of direction finders commonly meet."""

import io
from pathlib import Path

import numpy as np
import pytest
import soundfile
from pytest import approx
from recording_files import (
    FREQUENCY,
    LIGHT,
    LINE_M,
    RATE,
    encode,
    every_format,
    geometry,
    half_wave_line,
    heimdall_frame,
    plane_waves,
    scene,
    sigmf_collection,
    sigmf_pair,
)

import crossbearing as cb

LINE = "--array ula:4:0.3m --frequency 433M"
KRAKEN_PHASES = np.exp(1j * np.radians([[96.5], [-47.2], [-125.7], [-30.5], [106.9]]))


def test_one_scene_gives_the_same_bearings_from_every_format(estimate, tmp_path):
    expected = cb.estimate(scene(), cb.Array(LINE_M, "m"), frequency=FREQUENCY).azimuth_deg
    assert expected == approx([-25, 20], abs=0.2)
    for name, files in every_format(tmp_path, scene()).items():
        flags = "" if "sigmf" in name else "--array ula:4:0.3m" if "heimdall" in name else LINE
        tolerance = 0.02 if "rtl_sdr" in name else 1e-3  # eight bits add noise
        assert estimate(flags, *files).each("azimuth_deg") == approx(expected, abs=tolerance), name


def test_the_angle_is_from_broadside_and_its_mirror_is_stated(command, tmp_path):
    Path("a.csv").write_text("1, j, -1, -j\n")
    table = command("estimate a.csv --array ula:4 --sources 1")
    assert "30.00" in table.out.split() and "150.00" in table.out.split()
    assert "counter-clockwise from +x" in table.err and "fit equally" in table.err


def test_complex_text_stays_complex_when_its_imaginary_parts_are_zero(estimate):
    Path("a.csv").write_text("1+0i, -1+0i, 1+0i, -1+0i\n")
    assert estimate("a.csv --array ula:4:1 --sources 1").each("azimuth_deg") == approx([30])


def test_either_orientation_is_never_conjugated_and_a_square_is_not_guessed(estimate):
    x = plane_waves(half_wave_line(3), 20, 30, noise=0)
    np.savez("a.npz", rows=x, columns=x.T, square=x[:, :3], covariance=x @ x.conj().T)
    line = "a.npz --array ula:3 --sources 1 --variable"
    for rest in ("rows", "columns", "square --sensor-axis 0", "covariance --covariance"):
        assert estimate(f"{line} {rest}").each("azimuth_deg") == approx([20], abs=1e-4)
    assert "--sensor-axis" in estimate(f"{line} square").err


def test_a_kraken_circle_runs_clockwise_and_swapped_channels_are_flagged(estimate):
    signal = plane_waves([[0, 0, 0]], 0, 200, noise=0)
    np.save("a.npy", KRAKEN_PHASES * signal + plane_waves(np.zeros((5, 3)), [], 200, 0.01, seed=1))
    line = "a.npy --array kraken:0.35wl --sources 1 --elevation 0"
    assert estimate(line).each("azimuth_deg") == approx([40], abs=0.1)
    swapped = estimate(f"{line} --channels 0,2,1,3,4")
    assert swapped.records[0]["status"] == "poor-fit"
    assert "channel order" in swapped.err


@pytest.mark.parametrize(("heading", "bearings"), [(0, [320, 0]), (270, [230, 270])])
def test_bearings_run_clockwise_from_the_heading(estimate, heading, bearings):
    turn = np.radians(-72 * np.arange(5))
    circle = 0.35 * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    np.save("a.npy", [plane_waves(circle, azimuth, 8, noise=0) for azimuth in (40, 0)])
    found = estimate(f"a.npy --array kraken:0.35wl --sources 1 --elevation 0 --heading {heading}")
    assert found.each("bearing_deg") == approx(bearings, abs=1e-4)


@pytest.mark.parametrize(("roll", "bearings"), [(0, [115, 70]), (180, [65, 110])])
def test_a_described_aperture_gives_bearings_even_upside_down(estimate, tmp_path, roll, bearings):
    capture = {
        "core:sample_start": 0,
        "core:frequency": FREQUENCY,
        "spatial:element_geometry": geometry(LINE_M),
        "spatial:aperture_bearing": {"azimuth": 90},
        "spatial:aperture_rotation": roll,
    }
    path = sigmf_pair(tmp_path / "a", scene(), captures=[capture])
    assert estimate("", path).each("bearing_deg") == approx(bearings, abs=0.2)


def test_a_selected_signal_is_steered_at_its_own_frequency(estimate):
    y, time = 1.4 * np.arange(5)[:, None], np.arange(4800) / RATE

    def tone(offset, azimuth_deg):
        delay = y * np.sin(np.radians(azimuth_deg)) / LIGHT
        return np.exp(2j * np.pi * ((100e6 + offset) * delay + offset * time))

    Path("a.cf32").write_bytes(encode(tone(1e6, 60) + 10 * tone(-4e5, -10), "cf32"))
    found = estimate(
        "a.cf32 --array ula:5:1.4m --frequency 100MHz --sample-rate 2.4M --sources 1 "
        "--offset 1e6 --bandwidth 50k"
    )
    assert found.each("azimuth_deg") == approx([60], abs=0.005)
    assert found.records[0]["frequency_hz"] == 101e6


def test_error_bars_hold_after_a_band_is_selected(estimate):
    signal = plane_waves(half_wave_line(4), 20, 400 * 1024, noise=1)
    Path("a.cf32").write_bytes(encode(signal, "cf32"))
    found = estimate(
        "a.cf32 --array ula:4 --sample-rate 1024 --block 1s --bandwidth 100 --sources 1 "
        "--array-error 0"
    )
    errors = (np.array(found.each("azimuth_deg")) - 20) / found.each("azimuth_std_deg")
    assert len(errors) == 400 and 0.9 < errors.std() < 1.12


@pytest.mark.parametrize("handed", [1, -1])
def test_an_acoular_geometry_keeps_its_handedness(estimate, handed):
    grid = np.array([[x, y, 0] for x in range(4) for y in range(4)]) * 0.042
    rows = "".join(f'<pos x="{handed * x}" y="{y}" z="0"/>' for x, y, _ in grid)
    Path("a.xml").write_text(f"<MicArray>{rows}</MicArray>")
    np.save("a.npy", np.exp(2j * np.pi * 3500 / 343 * grid @ [0.3, 0.2, 0.933]))
    found = estimate("a.npy --array a.xml --frequency 3500 --speed 343 --sources 1")
    azimuth, elevation = np.radians([found.each("azimuth_deg"), found.each("elevation_deg")])
    assert np.cos(azimuth) * np.cos(elevation) == approx([0.3 * handed], abs=1e-5)


def test_declared_phase_offsets_are_undone(estimate, tmp_path):
    x = plane_waves(half_wave_line(4), 20, noise=0)
    path = sigmf_collection(tmp_path, x, offsets_deg=(0, 40, 80, 120))
    assert estimate("--array ula:4 --sources 1", path).each("azimuth_deg") == approx([20], abs=1e-3)


def test_a_tone_in_a_sound_file_travels_at_the_speed_of_sound(estimate):
    delay = 0.25 * np.arange(4) * np.sin(np.radians(30)) / 343
    soundfile.write(
        "a.wav", 0.5 * np.cos(2 * np.pi * 1372 * (np.arange(8000)[:, None] / 8000 + delay)), 8000
    )
    found = estimate("a.wav --array ula:4:0.25m --frequency 1372 --sources 1")
    directions = found.each("azimuth_deg") + found.each("alias_azimuth_deg")[0]
    assert sorted(directions) == approx([-150, -30, 30, 150], abs=0.01)


def test_real_samples_at_an_intermediate_frequency_are_not_mirrored(estimate, tmp_path):
    x = plane_waves(LINE_M * FREQUENCY / LIGHT, 20, 1, noise=0) * np.exp(1.1j * np.arange(4096))
    path = sigmf_pair(tmp_path / "a", x, "rf32_le")
    assert estimate("--sources 1", path).each("azimuth_deg") == approx([20], abs=0.01)


@pytest.mark.parametrize("framed", [False, True])
def test_standard_input(estimate, monkeypatch, framed):
    halves = np.split(scene(), 2, axis=1)
    data = b"".join(heimdall_frame(x) if framed else encode(x, "cf32") for x in halves)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data + b"cut")))
    found = estimate(f"- {LINE} --sources 2" + ("" if framed else " --datatype cf32 --block 128"))
    assert found.each("azimuth_deg") == approx([-25, 20] * 2, abs=0.3)
    assert "3 bytes" in found.err


def test_files_follow_one_another_and_each_capture_has_its_frequency(estimate, tmp_path):
    for name, frequency in (("b", 3e8), ("a", 4e8)):
        x = plane_waves(LINE_M * frequency / LIGHT, 20, noise=0)
        sigmf_pair(
            tmp_path / name, x, captures=[{"core:sample_start": 0, "core:frequency": frequency}]
        )
    found = estimate("b.sigmf-meta a --array ula:4:0.3m --sources 1")
    assert found.each("azimuth_deg") == approx([20, 20], abs=1e-3)
    assert [record["file"] for record in found.records] == ["b.sigmf-meta", "a.sigmf-meta"]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--azimuth -60,-5 --sources 1", {"azimuth_deg": (-60, -5), "sources": 1}),
        (
            "--method MUSIC --sources 2 --forward-backward --subarray 3",
            {"method": "music", "sources": 2, "forward_backward": True, "subarray": 3},
        ),
        (
            "--method ce-ppml --sources 2 --seed 3 --samples 40 --quantile 0.2 --smoothing 0.5 "
            "--tolerance 1e-3 --max-iterations 9 --threads 1",
            {"method": "ce-ppml", "sources": 2, "seed": 3, "search": (40, 0.2, 0.5, 1e-3, 9)},
        ),
    ],
)
def test_options_reach_the_estimator(estimate, flags, options):
    np.save("a.npy", scene())
    if "search" in options:
        options = options | {"search": cb.CrossEntropy(*options["search"])}
    fit = cb.estimate(scene(), cb.ula(4, 0.3, unit="m"), frequency=FREQUENCY, **options)
    found = estimate(f"a.npy {LINE} {flags}")
    assert found.each("azimuth_deg") == fit.azimuth_deg.tolist()
    assert found.each("azimuth_std_deg") == fit.azimuth_std_deg.tolist()


def test_calibrating_then_estimating_in_another_channel_order(command, estimate):
    gains = np.array([[1], [2j], [-0.5], [1 - 1j]])
    for name, azimuth in (("known", -10), ("unknown", 35)):
        np.save(name, gains * plane_waves(half_wave_line(4), azimuth, 1000))
    made = command("calibrate known.npy --array ula:4 --azimuth -10")
    assert [float(line.split()[2]) % 360 for line in made.out.splitlines()[1:]] == approx(
        [0, 90, 180, 315], abs=0.5
    )
    assert "exists" in command("calibrate unknown.npy --array ula:4 --azimuth 0").err
    line = "unknown.npy --array ula:4 --sources 1"
    assert estimate(line).each("azimuth_deg") != approx([35], abs=3)
    line += " --calibration calibration.json"
    assert estimate(line).each("azimuth_deg") == approx([35], abs=0.1)
    assert estimate(f"{line} --channels 3-0").each("azimuth_deg") == approx([-35], abs=0.1)
    fit = cb.estimate(
        np.load("unknown.npy"), cb.ula(4), 1, calibration=cb.Calibration.load("calibration.json")
    )
    assert fit.azimuth_deg == approx([35], abs=0.1)


def test_calibration_captures_calibrate_and_are_not_estimated_from(command, estimate, tmp_path):
    x = np.hstack([plane_waves(half_wave_line(4), azimuth) for azimuth in (-30, 15)])
    marked = {"spatial:calibration": {"caltype": "ref", "bearing": {"azimuth": 30}}}
    captures = [{"core:sample_start": 0} | marked, {"core:sample_start": 256}]
    sigmf_pair(tmp_path / "a", x * [[1], [1j], [-1], [1]], captures=captures)
    assert command("calibrate a.sigmf-meta --array ula:4 -o c.json").status == 0
    found = estimate("a.sigmf-meta --array ula:4 --calibration c.json")
    assert found.each("azimuth_deg") == approx([15], abs=0.2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.npy --array ula:4", "no file missing.npy"),
        (". --array ula:4", "folder"),
        ("nan.npy --array ula:4", "NaN"),
        ("zero.npy --array ula:4", "zeros"),
        ("real.npy --array ula:4", "real.npy holds real numbers"),
        ("a.npy --array ula:5", "(4, 256)"),
        ("a.npy", "--array"),
        ("a.npy --array ula:4 --sources 4", "1 to 3"),
        ("a.npy --array ula:4 --sources -1", "1 to 3"),
        ("a.npy --array ula:4 --sources two", "--sources"),
        ("a.npy --array ula:4 --method magic", "root-music"),
        ("a.npy --array ula:4:8cm", "--frequency"),
        ("a.npy --array ula:4 --frequency high", "--frequency"),
        ("a.npy --array ula:100000", "4,096"),
        ("a.npy --array ula:4 --block 999", "lower --block"),
        ("a.npy --array ula:4 --block 1e12", "block"),
        ("a.npy --array ula:4 --block 1s", "--sample-rate"),
        ("a.npy --array ula:4 --offset 5", "--bandwidth"),
        ("a.npy --array ula:4 --azimuth left", "--azimuth"),
        ("a.npy --array ula:4 --snapshots 9", "--snapshots does not apply"),
        ("a.npy --array ula:4 --covariance", "square"),
        ("a.npy --array ula:4 --calibration a.npy", "calibrate"),
        ("a.npy --array ula:4 --plot a.docx", ".png"),
        ("a.npy --array ula:4 --output no/a.csv", "no folder"),
        ("a.npy --array ula:4 --device abacus", '"cpu" or "cuda"'),
        ("a.npy --array ula:4 --heading nan", "--heading"),
        ("a.npy --array ula:4 --colour", "--colour"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(estimate, line, cause):
    x = scene()
    for name, values in (("a", x), ("nan", x * np.nan), ("zero", x * 0), ("real", x.real)):
        np.save(name, values)
    status, out, err = estimate(line)
    assert status != 0 and not out
    assert err.startswith("error: ") and "\n" not in err and cause in err


def test_a_bad_block_gets_a_status_and_the_others_their_answers(estimate):
    np.save("a.npy", [scene(), scene() * np.nan, scene()])
    found = estimate(f"a.npy {LINE}")
    assert [record["status"] for record in found.records] == ["ok", "invalid", "ok"]
    assert found.each("azimuth_deg") == approx([-25, 20] * 2, abs=0.2)


def test_a_dead_channel_is_named_by_its_number_in_the_file(estimate):
    x = plane_waves(half_wave_line(7), 20)
    x[5] = 0
    np.save("a.npy", x)
    found = estimate("a.npy --array ula:6 --channels 1-6 --sources 1")
    assert found.each("azimuth_deg") == approx([20], abs=0.1)
    assert "channel 5 is dead" in found.err


def test_sound_is_wideband_and_has_bearings_over_time(estimate):
    delay = 0.05 * np.arange(4)[:, None] * np.sin(np.radians([[[-30]], [[40]]])) / 343
    spectra = np.fft.rfft(np.random.default_rng(0).normal(0, 0.1, (2, 1, 8000)))
    seconds = np.fft.irfft(spectra * np.exp(2j * np.pi * np.arange(4001) * delay))
    soundfile.write("a.flac", np.pad(np.hstack(seconds), ((1, 0), (0, 0))).T, 8000)
    line = "a.flac --array ula:4:5cm --channels 1-4 --sources 1"
    found = estimate(f"{line} --block 1s --band 300,3000")
    assert found.each("azimuth_deg") == approx([-30, 40], abs=1)
    assert [record["time_s"] for record in found.records] == [0, 1]
    assert "--method does not apply to wideband" in estimate(f"{line} --method music").err


def test_symbols_and_gains_are_reported(command, estimate):
    symbols = np.random.default_rng(0).choice([-1.0, 1.0], 64)
    steering = np.exp(1j * np.pi * np.arange(4)[:, None] * np.sin(np.radians(20)))
    np.save("a.npy", (0.6 + 0.8j) * steering * symbols + plane_waves(half_wave_line(4), [], 64))
    line = "a.npy --array ula:4 --sources 1 --constellation bpsk --gain 0.6+0.8i"
    (source,) = estimate(line).records[0]["sources"]
    assert source["azimuth_deg"] == approx(20, abs=0.2) and source["gain"] == approx([0.6, 0.8])
    assert [real for real, _ in source["symbols"]] == approx(symbols)
    assert "0.6+0.8j" in command(f"estimate {line}").out


def test_a_spread_is_reported_with_its_error(command, estimate):
    rays = np.random.default_rng(0).normal(20, 5, 400)
    np.save("a.npy", plane_waves(half_wave_line(8), rays, 400, noise=2))
    line = "a.npy --array ula:8 --sources 1 --spread gaussian"
    (source,) = estimate(line).records[0]["sources"]
    assert source["spread_deg"] == approx(rays.std(), abs=4 * source["spread_std_deg"])
    assert f"{source['spread_deg']:.2f}" in command(f"estimate {line}").out.split()

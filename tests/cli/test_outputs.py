"""What is written, what is drawn, and what is never lost."""

import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
from pytest import approx
from recording_files import encode, half_wave_line, heimdall_frame, plane_waves, scene, sigmf_pair

import crossbearing as cb
from crossbearing.output.records import Results
from crossbearing.plots.track import Track

LINE = "--array ula:4:0.3m --frequency 433M"


@pytest.fixture
def figures(monkeypatch):
    """The figures that are saved."""
    from matplotlib.figure import Figure

    saved, savefig = [], Figure.savefig

    def keep(figure, path, **options):
        saved.append(figure)
        savefig(figure, path, **options | {"dpi": 20})

    monkeypatch.setattr(Figure, "savefig", keep)
    return saved


def test_table_csv_and_json_agree_and_show_a_block_without_sources(command, estimate):
    np.save("=a,b.npy", [scene(), plane_waves(half_wave_line(4), []), scene()[::-1]])
    line = f"=a,b.npy {LINE} --heading 10"
    found = estimate(line)
    assert command(f"estimate {line} -o a.csv").out == ""
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    table = [row.split() for row in command(f"estimate {line}").out.splitlines()]
    for field in ("azimuth_deg", "bearing_deg"):
        assert [float(row[field]) for row in rows[:2] + rows[3:]] == found.each(field)
        shown = [float(row[table[0].index(field)]) for row in table[1:3] + table[4:]]
        assert shown == approx(found.each(field), abs=0.005)
    assert (rows[2]["azimuth_deg"], rows[2]["status"]) == ("", "no-source")
    assert "no-source" in table[3]
    assert rows[0]["file"] == "./=a,b.npy"


def test_annotations_are_valid_sigmf_beside_the_recording(command, tmp_path):
    path = sigmf_pair(tmp_path / "a", scene())
    metadata = json.loads(path.read_text())
    metadata["annotations"] = [{"core:sample_start": 50, "core:label": "theirs"}]
    path.write_text(json.dumps(metadata))
    assert command("estimate a.sigmf-meta --block 128 --sources 2 -o b.sigmf-meta").status == 0
    theirs = sigmf.fromfile("b.sigmf-meta")
    theirs.validate()
    notes = theirs.get_annotations()
    assert [note["core:sample_start"] for note in notes] == [0, 0, 50, 128, 128]
    clockwise = [note["spatial:signal_bearing"]["azimuth"] for note in notes[3:]]
    assert clockwise == approx([25, 340], abs=0.3)
    np.testing.assert_allclose(next(cb.open_recording("b").blocks()).samples, scene(), atol=1e-6)


@pytest.mark.parametrize(
    "line",
    [
        "estimate a.sigmf-meta -o a.sigmf-meta",
        "estimate a.sigmf-meta -o a.sigmf-data",
        "estimate a.sigmf-meta --plot link.png",
        "estimate a.sigmf-meta --array p.csv -o ./p.csv",
        "calibrate a.sigmf-meta --azimuth 0 -o a.sigmf-data",
        "estimate a.sigmf-meta -o a.sigmf-data --force",
        "estimate a.sigmf-meta --sources 9 -o earlier.csv --plot earlier.png --force",
        "calibrate a.sigmf-meta --azimuth 0 -o earlier.csv --force",
        "demo --output .",
    ],
)
def test_a_refused_run_changes_no_file(command, tmp_path, line):
    sigmf_pair(tmp_path / "a", scene())
    Path("p.csv").write_text("y\n0\n0.3\n0.6\n0.9\n")
    Path("link.png").symlink_to("a.sigmf-data")
    for name in ("earlier.csv", "earlier.png", "demo.png"):
        Path(name).write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert command(line).status == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_run_that_fails_midway_keeps_both_its_results_and_the_earlier_ones(command):
    Path("a.iq").write_bytes(heimdall_frame(scene()) + heimdall_frame(scene()[:3]))
    Path("out.json").write_text("precious")
    failed = command(f"estimate a.iq {LINE} -o out.json --force")
    assert failed.status == 1 and "out.partial.json" in failed.err and "3 channels" in failed.err
    assert Path("out.json").read_text() == "precious"
    assert json.loads(Path("out.partial.json").read_text())["count"] == 2
    Path("a.iq").write_bytes(heimdall_frame(scene()))
    assert command(f"estimate a.iq {LINE} -o out.json --force").status == 0
    assert Path("out.json").read_text() == Path("out.partial.json").read_text()
    assert len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(("ending", "status"), [("ctrl-c", 130), ("closed pipe", 141)])
def test_live_bearings_come_block_by_block_and_end_quietly(ending, status):
    cb.estimate(scene().astype(np.complex64), cb.ula(4), 2)  # so that the child need not compile
    line = (
        f"-m crossbearing estimate - {LINE} --datatype cf32 --block 256 --sources 2 --format json"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, *line.split()],
        env={name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        bufsize=0,
        **pipes,
    ) as child:
        for number in range(2):
            child.stdin.write(encode(scene(), "cf32"))
            assert json.loads(child.stdout.readline())["block"] == number
        if ending == "ctrl-c":
            child.send_signal(signal.SIGINT)
        else:
            child.stdout.close()
            child.stdin.write(encode(scene(), "cf32"))
        assert child.wait(60) == status
        assert b"Error" not in child.stderr.read()


def test_termination_closes_the_files_as_ctrl_c_does(tmp_path):
    cb.estimate(scene().astype(np.complex64), cb.ula(4), 2)  # so that the child need not compile
    line = f"-m crossbearing estimate - {LINE} --datatype cf32 --block 256 --sources 2"
    line += " -o x.sigmf-meta --plot p.png"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *line.split()], cwd=tmp_path, **pipes) as child:
        # More than a pipe holds, so that blocks have been estimated by the time it is all written.
        child.stdin.write(encode(scene(), "cf32") * 160)
        child.stdin.flush()
        child.terminate()
        assert child.wait(60) == 143
    notes = sigmf.fromfile(tmp_path / "x.sigmf-meta").get_annotations()
    assert notes[0]["spatial:signal_bearing"]["azimuth"] == approx(25, abs=0.2)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from crossbearing.cli.app import run; run(['estimate', '--help']);"
        "sys.exit(' '.join({'numpy', 'numba', 'matplotlib'} & sys.modules.keys()) or 0)"
    )
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    assert "--covariance" in shown.stdout


def test_a_spectrum_peaks_at_the_reported_angle_and_a_name_stays_text(estimate, figures):
    np.save("$_{$.npy", plane_waves(half_wave_line(6), 37))
    (azimuth,) = estimate("$_{$.npy --array ula:6 --plot a.png").each("azimuth_deg")
    for curve in figures[0].axes[0].lines[:2]:
        assert curve.get_xdata()[curve.get_ydata().argmax()] == approx(azimuth, abs=0.1)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("spec", ["uca:8:0.5", "ura:3x3"])
def test_a_sky_map_peaks_under_its_marker(estimate, figures, spec):
    np.save("a.npy", plane_waves(cb.parse_array(spec).positions, -50, elevation_deg=35))
    found = estimate(f"a.npy --array {spec} --sources 1 --plot a.png")
    assert found.each("azimuth_deg") + found.each("elevation_deg") == approx([-50, 35], abs=0.3)
    axes = figures[0].axes[0]
    mesh = axes.collections[0]
    row, column = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    peak = mesh.get_coordinates()[row : row + 2, column : column + 2].mean(axis=(0, 1))
    assert list(peak) == approx(axes.lines[0].get_xydata()[0], rel=0.03)


def test_many_blocks_are_drawn_against_time(estimate, figures):
    sweep = np.hstack([plane_waves(half_wave_line(4), azimuth) for azimuth in (-20, 0, 20)])
    Path("a.cf32").write_bytes(encode(sweep, "cf32"))
    estimate("a.cf32 --array ula:4 --sample-rate 512 --block 500ms --heading 90 --plot a.png")
    drawn = figures[0].axes[0].lines[0].get_xydata()
    np.testing.assert_allclose(drawn, [[0, 110], [0.5, 90], [1, 70]], atol=0.2)


def test_a_long_track_is_thinned_evenly():
    track = Track()
    common = {"file": "a", "method": "sml", "status": "ok", "time_s": None, "count": 1}
    for blocks in np.arange(50_000).reshape(-1, 625).tolist():
        of_block = {name: [value] * 625 for name, value in common.items()} | {"block": blocks}
        track.add(
            Results(of_block, {"azimuth_deg": [1.0] * 625, "source_status": ["ok"] * 625}, False)
        )
    assert track.plot().axes[0].lines[0].get_xdata().tolist() == list(range(0, 50_000, 4))


def test_the_demo_finds_its_sources_in_its_own_sigmf_file(command, estimate, figures):
    assert command("demo").status == 0 and Path("demo/demo.png").exists()
    assert estimate("demo/demo.sigmf-meta").each("azimuth_deg") == approx([-35, 10, 17], abs=1)

import csv
import json

import numpy as np
import pytest
from scipy.io import loadmat

import crossbearing as cb
from crossbearing.cli.app import run

SIMULATE = ["--array", "ula:6", "--azimuth", "-20,35", "--snapshots", "50", "--seed", "3"]
STUDY = """
trials = 40
methods = ["sml", "root-music"]
[scene]
array = "ula:8"
azimuth_deg = [0, 30]
snapshots = 30
[vary]
snr_db = [-20, 10, 20]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.NPY", np.load),
        ("a.npz", lambda name: np.load(name)["data"]),
        ("a.mat", lambda name: loadmat(name)["data"]),
    ],
)
def test_simulate_writes_what_the_library_makes(name, read):
    options = ["--trials", "2", "--constellation", "qpsk", "--gain", "1, 2j", "--truth", "t.npz"]
    assert run(["simulate", name, *SIMULATE, *options]) == 0
    made = cb.simulate(
        cb.ula(6), [-20, 35], snapshots=50, seed=3, trials=2, constellation="qpsk", gain=[1, 2j]
    )
    np.testing.assert_array_equal(read(name), made.data)
    np.testing.assert_array_equal(np.load("t.npz")["symbols"], made.symbols)


@pytest.mark.parametrize("medium", [[], ["--frequency", "1k", "--speed", "343"]])
def test_a_simulated_sigmf_recording_needs_no_flags_to_estimate(medium, capsys):
    array = ["--array", "ula:6:15cm" if medium else "ula:6"]
    assert run(["simulate", "a.sigmf-meta", *array, *SIMULATE[2:], *medium]) == 0
    assert run(["estimate", "a.sigmf-meta", "--format", "json"]) == 0
    sources = json.loads(capsys.readouterr().out)["sources"]
    assert [source["azimuth_deg"] for source in sources] == pytest.approx([-20, 35], abs=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.txt"], ".npy"),
        (["a.npy", "--power", "loud"], "--power"),
        (["a.npz", "--truth", "a.npz"], "two outputs"),
        (["a.npy", "--truth", "none/t.npz"], "no folder"),
    ],
)
def test_simulate_names_a_mistake_and_writes_nothing(arguments, cause, capsys, tmp_path):
    assert run(["simulate", *arguments, *SIMULATE]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_sweep_writes_its_results_and_replaces_no_others(tmp_path, capsys):
    study, table = tmp_path / "pair.toml", tmp_path / "results" / "pair.csv"
    study.write_text(STUDY)
    table.parent.mkdir()
    table.write_text("precious")
    assert run(["sweep", "pair.toml", "--restart"]) == 1
    assert table.read_text() == "precious"

    assert run(["sweep", "pair.toml", "--force"]) == 0
    assert "10 dB  sml" in capsys.readouterr().out
    written = table.read_text()
    rows = list(csv.DictReader(written.splitlines()))
    assert [(row["snr_db"], row["method"]) for row in rows[1:3]] == [
        ("-20", "root-music"),
        ("10", "sml"),
    ]
    assert table.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    assert run(["sweep", "pair.toml"]) == 0 and table.read_text() == written
    table.with_suffix(".png").write_text("precious")
    assert run(["sweep", "pair.toml"]) == 1
    assert table.with_suffix(".png").read_text() == "precious"
    table.with_suffix(".png").unlink()

    study.write_text(STUDY.replace("trials = 40", "trials = 50"))
    assert run(["sweep", "pair.toml"]) == 1
    assert "different study (trials differs)" in capsys.readouterr().err
    assert table.read_text() == written

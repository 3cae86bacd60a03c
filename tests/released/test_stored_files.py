"""Files that release 0.1.0 wrote, in version 1 of each format, keep their meaning."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import crossbearing as cb
from crossbearing.cli.app import run

HERE = Path(__file__).parent
SIMULATE = "simulate s.npy --array ula:6 --azimuth -20,35 --snapshots 400"
ESTIMATE = "estimate s.npy --array ula:6 --block 200 --heading 90 --method sml --array-error 0 -o"


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def assert_holds(new, old):
    """Every old field is there with its value. Only the way to the answer may have changed."""
    if isinstance(old, dict):
        for name in old.keys() - {"iterations"}:
            assert_holds(new[name], old[name])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    elif new != old:
        assert float(new) == pytest.approx(float(old), rel=0.02)


@pytest.mark.parametrize("name", ["estimates.csv", "estimates.json"])
def test_estimates_keep_every_field_and_may_be_replaced(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE / name, name)
    assert run(SIMULATE.split()) == run([*ESTIMATE.split(), name]) == 0
    assert_holds(rows(Path(name)), rows(HERE / name))


def test_a_calibration_opens_with_the_gains_that_were_measured():
    gains = cb.Calibration.load(HERE / "calibration.json").gains
    np.testing.assert_allclose(gains, [1, 2j, -0.5, 1], atol=1e-3)


def test_a_study_gives_what_it_gave_and_its_results_open_without_running(tmp_path):
    stored = shutil.copy(HERE / "results.json", tmp_path)
    opened, again = cb.sweep(HERE / "study.toml", stored), cb.sweep(HERE / "study.toml")
    assert Path(stored).read_bytes() == (HERE / "results.json").read_bytes()
    for row, old in zip(opened.rows, rows(HERE / "results.csv"), strict=True):
        assert row["rmse"] == pytest.approx(float(old["rmse"]), rel=1e-5)
    for method in "sml", "MUSIC", "unnamed":
        assert again.column("rmse", method) == pytest.approx(opened.column("rmse", method), 0.01)

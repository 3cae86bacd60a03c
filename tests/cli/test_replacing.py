"""A command replaces an earlier result of its own kind, and anything else only when forced."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from matplotlib.figure import Figure
from recording_files import half_wave_line, plane_waves, scene, sigmf_pair

import crossbearing as cb
from crossbearing.output_files import Kind, kind_of
from crossbearing.plots.saving import save

SIMULATE = "--array ula:4 --azimuth 10"
ESTIMATE = "estimate run1.npy --array ula:4 --sources 1"
CALIBRATE = "calibrate run1.npy --array ula:4 --azimuth 10"


@pytest.fixture(autouse=True)
def recordings(tmp_path):
    x = plane_waves(half_wave_line(4), 10)
    for number in (1, 2, 3):
        np.save(tmp_path / f"run{number}.npy", x)
    np.savez(tmp_path / "lab.npz", data=x)
    scipy.io.savemat(tmp_path / "lab.mat", {"data": x})
    cb.write_sigmf(tmp_path / "field.sigmf", x)
    for name in ("day1", "day2", "orphan"):
        sigmf_pair(tmp_path / name, scene())
    (tmp_path / "orphan.sigmf-meta").unlink()


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        f"simulate day1.sigmf-meta {SIMULATE}",
        f"simulate orphan.sigmf-meta {SIMULATE}",
        f"simulate field.sigmf {SIMULATE}",
        f"simulate run1.npy {SIMULATE}",
        f"simulate lab.npz {SIMULATE}",
        f"simulate new.npy --truth lab.mat {SIMULATE}",
        "estimate --array ula:4 -o run1.npy run2.npy run3.npy",
        "estimate day1.sigmf-meta -o day2.sigmf-meta",
        "estimate day1.sigmf-meta -o day2.sigmf-data",
        f"{CALIBRATE} -o run3.npy",
    ],
)
def test_a_recording_is_replaced_only_when_forced(command, line):
    before = contents()
    refused = command(line)
    assert refused.status == 1 and "--force" in refused.err and contents() == before
    assert command(f"{line} --force").status == 0
    assert not before.items() <= contents().items()


@pytest.mark.parametrize(
    "line",
    [
        *(f"simulate a.{ending} {SIMULATE}" for ending in ("npy", "sigmf", "sigmf-meta")),
        f"simulate a.npz --truth t.mat {SIMULATE}",
        f"simulate a.mat --truth t.npz {SIMULATE}",
        *(f"{ESTIMATE} -o a.{ending}" for ending in ("txt", "csv", "json", "sigmf-meta")),
        "estimate day1.sigmf-meta -o a.txt",
        "estimate day1.sigmf-meta -o a.sigmf-meta",
        f"{CALIBRATE} -o a.json",
        CALIBRATE,
    ],
)
def test_the_same_command_runs_twice(command, line):
    assert command(line).status == 0
    written = contents().keys()
    assert command(line).status == 0 and contents().keys() == written


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"{CALIBRATE} -o a.json", f"{ESTIMATE} -o a.json"),
        (f"{ESTIMATE} -o a.json", f"{CALIBRATE} -o a.json"),
        (f"simulate a.sigmf-meta {SIMULATE}", f"{ESTIMATE} -o a.sigmf-meta"),
        (f"simulate a.mat {SIMULATE}", f"simulate b.npy --truth a.mat {SIMULATE}"),
        (f"simulate b.npy --truth a.npz {SIMULATE}", f"simulate a.npz {SIMULATE}"),
    ],
)
def test_a_result_of_another_kind_is_kept(command, first, second):
    assert command(first).status == 0
    before = contents()
    assert command(second).status == 1 and contents() == before


@pytest.mark.parametrize("ending", ["png", "svg", "pdf", "eps", "jpg"])
def test_our_plots_are_told_from_other_figures(tmp_path, ending):
    ours, theirs = tmp_path / f"ours.{ending}", tmp_path / f"theirs.{ending}"
    save(Figure((1, 1)), ours)
    Figure((1, 1)).savefig(theirs)
    assert (kind_of(ours), kind_of(theirs)) == (Kind.PLOT, None)


def test_an_unsigned_plot_is_ours_only_beside_the_results_that_it_shows(tmp_path):
    Figure((1, 1)).savefig(tmp_path / "pair.png")
    (tmp_path / "pair.csv").write_text("snr_db,rmse\n")
    assert kind_of(tmp_path / "pair.png") is None
    (tmp_path / "pair.csv").write_text("snr_db,method,trials,unit,rmse,rmse_low,rmse_high\n")
    assert kind_of(tmp_path / "pair.png") == Kind.PLOT


def test_a_name_that_is_not_utf8_can_be_written_and_drawn(command):
    name = os.fsdecode(b"caf\xe9.npy")
    Path("run1.npy").rename(name)
    assert command("estimate --array ula:4 --sources 1 -o r.csv --plot p.svg", name).status == 0
    assert r"caf\xe9.npy" in Path("r.csv").read_text(encoding="utf-8")
    assert r"caf\xe9.npy" in Path("p.svg").read_text(encoding="utf-8")

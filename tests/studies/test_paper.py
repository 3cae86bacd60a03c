"""Section VI's claims, on the studies behind `crossbearing reproduce` at fewer points."""

import csv
import tomllib

import numpy as np
import pytest

import crossbearing as cb
from crossbearing import studies
from crossbearing.cli.app import run


def figure(number, snr_db, **changes):
    study = tomllib.loads(studies.PAPER_FIGURES[number - 1].read_text(encoding="utf-8"))
    return cb.sweep({**study, "vary": {"snr_db": snr_db}, **changes})


@pytest.fixture(scope="module")
def short_blocks():
    return figure(1, [0, 5, 20], trials=1000)


@pytest.mark.parametrize(
    ("method", "from_db", "variance_at_0_db"),
    [
        ("CE-ML", 0, 3 / (10 * 9 * 10 * 19 * np.pi**2)),  # (21)
        ("CE-PPML", 0, 6 / (10 * 99 * 10 * np.pi**2)),  # (20)
        ("IQML", 5, 6 / (10 * 99 * 10 * np.pi**2)),
    ],
)
def test_rmse_is_within_a_tenth_of_the_bound(short_blocks, method, from_db, variance_at_0_db):
    snr_db = short_blocks.column("snr_db", method)
    bound = np.sqrt(variance_at_0_db / 10 ** (snr_db / 10))
    assert short_blocks.column("bound", method) == pytest.approx(bound)
    above = snr_db >= from_db
    assert short_blocks.column("rmse", method)[above] == pytest.approx(bound[above], rel=0.1)


def test_ce_ppml_is_ahead_of_iqml_at_low_snr():
    results = figure(2, [-10, -7.5], trials=250)
    assert (results.column("rmse_high", "CE-PPML") < results.column("rmse_low", "IQML")).all()


def test_only_iqml_slows_and_diverges_at_low_snr():
    results = figure(3, [-10, 10], trials=150)
    faint, strong = results.where("IQML")
    assert faint["iterations"] > 5 * strong["iterations"]
    assert faint["not_converged"] > 0.02
    for method in ("CE-ML", "CE-PPML"):
        assert results.column("iterations", method).max() < 25
        assert not results.column("not_converged", method).any()


def test_reproduce_writes_three_tables_and_images(tmp_path, monkeypatch):
    brief = []
    for path, trials in zip(studies.PAPER_FIGURES, (500, 1000, 1000), strict=True):
        text = path.read_text(encoding="utf-8")
        assert f"trials = {trials}\n" in text
        brief.append(tmp_path / path.name)
        brief[-1].write_text(text.replace(f"trials = {trials}", "trials = 2"), encoding="utf-8")
    monkeypatch.setattr(studies, "PAPER_FIGURES", brief)
    monkeypatch.chdir(tmp_path)
    assert run(["reproduce"]) == 0
    for number, methods in (1, 3), (2, 2), (3, 3):
        table = tmp_path / "figures" / f"figure{number}.csv"
        assert len(list(csv.DictReader(table.read_text().splitlines()))) == 13 * methods
        assert table.with_suffix(".png").read_bytes().startswith(b"\x89PNG")

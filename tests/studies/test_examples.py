import tomllib
from pathlib import Path

import numpy as np
import pytest

import crossbearing as cb

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, **changes):
    return cb.sweep(tomllib.loads((EXAMPLES / name).read_text(encoding="utf-8")) | changes)


@pytest.mark.parametrize("name", ["which-array.toml", "paper-low-snr.toml"])
def test_examples_run(name):
    results = example(name, trials=4)
    assert np.isfinite(results.column("rmse") / results.column("bound")).all()


@pytest.mark.parametrize(
    ("name", "ours_db", "theirs_db"),
    [("two-coherent.toml", -4, 1.5), ("two-close.toml", 0.25, 0.5)],
)
def test_the_default_holds_the_bound_where_no_root_music_does(name, ours_db, theirs_db):
    results = example(name, trials=1500, vary={"snr_db": [ours_db, theirs_db]})
    (ours,) = results.where("sml", snr_db=ours_db)
    theirs = [row for row in results.where(snr_db=theirs_db) if "root" in row["method"]]
    assert ours["rmse"] < 2 * ours["bound"]
    assert len(theirs) == 16
    assert all(row["rmse"] > 2 * row["bound"] for row in theirs)

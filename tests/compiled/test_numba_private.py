"""Numba's private parts are where we take them to be, and the cache on them never misleads."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import crossbearing
from crossbearing.compiled import numba_private
from crossbearing.compiled.jit import PerBlock, kernel

PACKAGE = Path(crossbearing.__file__).parent
PROGRAM = """
import numpy as np
from crossbearing.compiled.jit import PerBlock
from crossbearing.limits import MAX_SOURCES

@PerBlock
def constant(_, scratch, out):
    out[0] = MAX_SOURCES

constant(1, out := np.zeros(1, int))
print(out[0], len(constant.compiled.stats.cache_hits))
"""


def test_no_other_module_reaches_into_numba():
    reaching = {
        file.name
        for file in PACKAGE.rglob("*.py")
        if re.search(r"numba\.(core|np|cpython)\b", file.read_text(encoding="utf-8"))
    }
    assert reaching == {"numba_private.py"}


@pytest.mark.parametrize(
    "name", [name for name, value in vars(numba_private._ForLinking).items() if callable(value)]
)
def test_what_we_override_exists(name):
    assert callable(getattr(numba_private.JITCodeLibrary, name))


def test_kernels_are_compiled_through_our_library(monkeypatch):
    linked, original = [], numba_private._ForLinking._get_module_for_linking
    monkeypatch.setattr(numba_private._CacheFiles, "load", lambda *_: None)
    monkeypatch.setattr(numba_private._CacheFiles, "save", lambda *_: None)
    monkeypatch.setattr(
        numba_private._ForLinking,
        "_get_module_for_linking",
        lambda library: linked.append(library) or original(library),
    )
    double = kernel(lambda x: 2 * x)

    @PerBlock
    def doubled(_, scratch, out):
        out[0] = double(out[0])

    doubled(1, out := np.ones(1))
    assert out[0] == 2
    assert linked


def test_a_damaged_or_outdated_cache_is_compiled_again(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "crossbearing", ignore=shutil.ignore_patterns("__py*"))
    (tmp_path / "program.py").write_text(PROGRAM)
    limits, cache = tmp_path / "crossbearing" / "limits.py", tmp_path / "cache"

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment)

    assert run().split() == [b"64", b"0"]
    (stored,) = cache.rglob("*.nbc")
    stored.write_bytes(stored.read_bytes()[:500])
    assert run().split() == [b"64", b"0"]
    assert run().split() == [b"64", b"1"]
    limits.write_text(limits.read_text().replace("MAX_SOURCES = 64", "MAX_SOURCES = 100"))
    assert run().split() == [b"100", b"0"]
    assert not stored.exists()

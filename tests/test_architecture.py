"""Imports point one way: down the table in docs/architecture.md."""

import ast
from pathlib import Path

import pytest

import crossbearing

PACKAGE = Path(crossbearing.__file__).parent
EVERYWHERE = {"dtypes", "errors", "limits", "output_files"}
MATHEMATICS = {"compiled", "manifold", "arrays", "likelihoods"}
MAY_IMPORT = {
    "compiled": set(),
    "manifold": {"compiled"},
    "arrays": {"compiled", "manifold"},
    "likelihoods": {"compiled", "manifold", "arrays"},
    "search": MATHEMATICS,
    "classical": MATHEMATICS,
    "bounds": MATHEMATICS,
    "sound": MATHEMATICS,
    "inference": MATHEMATICS | {"search", "bounds"},
    "models": MATHEMATICS | {"search", "classical", "bounds", "sound", "inference"},
    "estimation": MATHEMATICS | {"search", "classical", "sound", "inference", "models"},
    "calibrating": MATHEMATICS | {"bounds", "inference", "estimation"},
    "recordings": {"arrays"},
    "scanning": {"compiled", "arrays", "estimation", "recordings"},
    "stations": {"arrays", "recordings"},
    "tracking": {"estimation"},
    "locating": {"arrays", "recordings", "stations"},
    "output": {"arrays", "estimation", "recordings", "stations", "tracking", "locating"},
    "studies": {"compiled", "arrays", "search", "bounds", "estimation", "recordings"},
    "live": {"arrays", "estimation", "recordings", "locating", "output"},
    "plots": {"arrays", "recordings", "locating", "output", "studies"},
}


def imported_by(room):
    for file in (PACKAGE / room).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (f"{alias.name}." for alias in node.names)


@pytest.mark.parametrize("room", MAY_IMPORT)
def test_a_room_imports_only_from_those_below_it(room):
    used = {name.split(".")[1] for name in imported_by(room) if name.startswith("crossbearing.")}
    assert used
    assert used <= MAY_IMPORT[room] | EVERYWHERE | {room}


def test_every_room_has_a_place():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} == {*MAY_IMPORT, "cli"}

"""The examples in the README and in docs/ run, and their links lead somewhere.

A page's ``python`` blocks share one namespace and an empty folder with the ``crossbearing`` lines
of its ``sh`` blocks. A block with a ``title="name"`` is written to that file first.
"""

import re
import shlex
from pathlib import Path

import pytest

from crossbearing.cli.app import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = sorted(ROOT.glob("tests/released/manual/*.md"))  # the examples of release 0.1.0
FENCE = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```$', re.M | re.S)


def blocks(page):
    return FENCE.findall(page.read_text(encoding="utf-8"))


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, True)[1:] for line in lines if line.startswith("crossbearing ")]


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES + RELEASED
        if {"python", "sh"} & {language for language, *_ in blocks(page)}
    ],
    ids=lambda page: f"{page.parent.name}/{page.name}",
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, title, text in blocks(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "sh":
            for words in commands(text):
                assert run(words) == 0, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

import json
from typing import NamedTuple

import pytest

from crossbearing.cli.app import run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]

    def each(self, field):
        """A field of every source of every block."""
        return [source[field] for record in self.records for source in record["sources"]]


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line, and any paths after it, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(line, *paths):
        status = run([*line.split(), *map(str, paths)])
        out, err = capsys.readouterr()
        remarks = [line for line in err.splitlines() if not line.startswith("compiling")]
        return Outcome(status, out, "\n".join(remarks))

    return command


@pytest.fixture
def estimate(command):
    return lambda line, *paths: command(f"estimate --format json {line}", *paths)

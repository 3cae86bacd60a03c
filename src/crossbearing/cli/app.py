"""The list of commands, and the one place where an error becomes a line and an exit status."""

import os
import sys
from collections.abc import Sequence

import typer

from crossbearing.cli import studies
from crossbearing.cli.console import say
from crossbearing.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def crossbearing() -> None:
    """Find where signals come from, with error bars, in a sensor array's recording."""


app.command()(studies.simulate)
app.command()(studies.sweep)
app.command()(studies.reproduce)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        return app(arguments, prog_name="crossbearing", standalone_mode=False) or 0
    except InputError as error:
        say(f"error: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    return 1


def main() -> None:
    sys.exit(run())

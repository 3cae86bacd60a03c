"""The list of commands, and the one place where an error becomes a line and an exit status."""

import functools
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import typer
from typer.core import TyperCommand

from crossbearing.cli import calibrate, demo, estimate, locate, scan, studies
from crossbearing.cli.console import say, with_flags
from crossbearing.errors import InputError

BAD_INPUT, BAD_USAGE, CLOSED_PIPE = 1, 2, 141

app = typer.Typer(
    help="Find where signals come from, with error bars, in a sensor array's recording.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class _Command(TyperCommand):
    """A command that refuses a repeated option, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or option.is_flag):
                ctx.fail(f"{option.opts[0]} is given more than once, but takes one value a run")
        return super().parse_args(ctx, args)


def _attended(command: Callable[..., None]) -> Callable[..., None]:
    """`command`, with each warning as one line and a word about any wait for the compiler."""

    @functools.wraps(command)
    def attended(**arguments: Any) -> None:
        from crossbearing.compiled.notice import on_compile

        notice = "compiling for this machine; later runs start at once"
        with warnings.catch_warnings(), on_compile(lambda: say(notice)):
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {with_flags(message)}")
            try:
                command(**arguments)
            except BrokenPipeError:  # the reader has had enough; keep the last flush quiet too
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                raise typer.Exit(CLOSED_PIPE) from None

    return attended


for _command in (
    estimate.estimate,
    scan.scan,
    locate.locate,
    calibrate.calibrate,
    demo.demo,
    studies.simulate,
    studies.sweep,
    studies.reproduce,
):
    _summary = (_command.__doc__ or "").partition("\n")[0]
    app.command(cls=_Command, short_help=_summary)(_attended(_command))


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        return app(arguments or ["--help"], prog_name="crossbearing", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"error: {getattr(error, 'format_message', error.__str__)()} (see --help)")
        return BAD_USAGE
    except InputError as error:
        say(f"error: {with_flags(error)}")
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        say("error: there is not enough memory; use smaller blocks or fewer of them")
    return BAD_INPUT


def main() -> None:
    stopped_by = []

    def stop(number: int, frame: object) -> None:
        """End as for Ctrl-C, so that files are closed whole."""
        stopped_by.append(number)
        raise KeyboardInterrupt

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, stop)
    # Numba makes many objects that last, and the collector would walk them over and over.
    gc.set_threshold(500_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(128 + stopped_by[0] if stopped_by else status)

"""What the commands tell the user on standard error: notes and progress."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_FLAGS = {"length": "block", "seconds": "block", "offset_hz": "offset", "bandwidth_hz": "bandwidth"}
_FLAGS |= {"heading_deg": "heading", "mounting_deg": "mounting", "geolocation": "position"}
_FLAGS |= {"log": "gps", "start": "start_time", "std_deg": "std", "shared_std_deg": "shared_std"}


def with_flags(message: object) -> str:
    """The library's message, with each keyword such as `sensor_axis=` turned into its option."""

    def flag(keyword: re.Match[str]) -> str:
        name = _FLAGS.get(keyword[1], keyword[1]).replace("_", "-")
        return f"--no-{name}" if keyword[2] == "False" else f"--{name}"

    return re.sub(r"`(\w+)=(True|False)?`", flag, str(message))


def say(message: str) -> None:
    """Write one line to standard error."""
    print(" ".join(message.splitlines()), file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """A progress bar, shown on a terminal only. Yields the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps: bar.advance(task, steps)

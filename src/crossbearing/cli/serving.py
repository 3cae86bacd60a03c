"""The options that show a run on a web page."""

import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter

from crossbearing.cli.console import say
from crossbearing.cli.options import option
from crossbearing.errors import InputError

if TYPE_CHECKING:
    from crossbearing.cli.page import Page

_SERVE = (
    "Show the results on a web page, and to the Kraken app and DF-Aggregator. A file is replayed "
    "at its own pace. Only this computer is answered, unless HOST is another address of it or "
    "0.0.0.0."
)
_ALLOW_HOST = "A further name or address by which others ask for this computer."
_LOOPBACK = "127.0.0.1"


def endpoint(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(?:([\w.-]+)|\[([0-9a-fA-F:]+)\]):)?([0-9]{1,5})", text.strip())
    if not found or int(found[3]) > 65535:
        raise BadParameter(f"give a port such as 8081, or HOST:PORT, not {text!r}")
    return found[1] or found[2] or _LOOPBACK, int(found[3])


@dataclass(frozen=True)
class Serving:
    serve: Annotated[Any, option("[HOST:]PORT", _SERVE, parser=endpoint)] = None
    allow_host: Annotated[list[str] | None, option("NAME", _ALLOW_HOST)] = None

    @contextmanager
    def open(self, station: str | None) -> Iterator["Page | None"]:
        """Serve during a run, and after its end until Ctrl-C. Yields None without ``--serve``."""
        if self.serve is None:
            if self.allow_host:
                raise InputError("--allow-host goes with --serve")
            yield None
            return
        try:
            from crossbearing.live.server import serving
        except ModuleNotFoundError:
            raise InputError('--serve needs aiohttp: pip install ".[serve]"') from None
        from crossbearing.cli.page import Page

        page, (host, port) = Page(station), self.serve
        with (
            serving(page.board, host, port, self.allow_host or ()) as address,
            page.chart,
            warnings.catch_warnings(),
        ):
            say(f"the page is at {address}")
            warnings.showwarning = page.also_noting(warnings.showwarning)
            yield page
            page.board.end()
            with suppress(KeyboardInterrupt):
                say("the recording has ended; the page stays until Ctrl-C")
                while True:
                    time.sleep(60)

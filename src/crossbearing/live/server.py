"""The web server, on a thread of its own. It only reads the board, and its own page."""

import asyncio
import ipaddress
import json
import logging
import os
import socket
import uuid
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from threading import Thread

from aiohttp import web
from aiohttp.http import HttpProcessingError

from crossbearing.errors import InputError
from crossbearing.live.board import Board
from crossbearing.live.guard import refusal
from crossbearing.live.kraken import doa_value, doa_xml

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_HEARTBEAT_S = 0.5
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# A malformed request, such as a browser's try at HTTPS, is answered but is no fault of ours.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(
    lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError))
)


@contextmanager
def serving(board: Board, host: str, port: int, names: Collection[str] = ()) -> Iterator[str]:
    """Serve `board` within the block, and yield the page's address. Port 0 takes a free one.

    `names` are further names by which this computer may be asked for.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "there is no such host"
        raise InputError(f"cannot serve on {host} at port {port}: {cause}") from None
    address, port = listener.getsockname()[:2]
    own = {name.lower() for name in (host, *names)}
    if not ipaddress.ip_address(address).is_loopback:
        computer = socket.gethostname().lower()
        own |= {computer, computer.partition(".")[0] + ".local"}
        host = computer if ipaddress.ip_address(address).is_unspecified else host

    tasks = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = tasks.get_loop()
    application = _application(board, own, loop)
    runner = web.AppRunner(application, access_log=None, logger=_LOG, shutdown_timeout=0.1)

    async def start() -> None:
        await runner.setup()
        await web.SockSite(runner, listener).start()

    def run() -> None:
        with tasks:
            loop.run_forever()

    thread = Thread(target=run, name="server", daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    finally:
        board.on_change = lambda: None
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def _application(board: Board, names: set[str], loop: asyncio.AbstractEventLoop) -> web.Application:
    run, changed = uuid.uuid4().hex, asyncio.Event()
    station = board.station or "crossbearing"

    def wake() -> None:
        changed.set()
        changed.clear()

    board.on_change = lambda: loop.call_soon_threadsafe(wake)

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        own_address, *_ = request.get_extra_info("sockname", ("127.0.0.1",))
        if cause := refusal(request.headers, own_address, names):
            return web.Response(status=403, text=cause, headers=_HEADERS)
        return await handler(request)

    async def state(request: web.Request) -> web.Response:
        """What is newer than the asker's version, as soon as there is any.

        The page asks again only when it has drawn the answer, so a slow one skips updates.
        """
        asked = request.query.get("after", "") if request.query.get("run") == run else ""
        after = int(asked) if asked.isdecimal() and len(asked) < 20 else -1
        if after == board.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _HEARTBEAT_S)
        text = json.dumps(board.view(after) | {"run": run}, separators=(",", ":"))
        return web.Response(text=text, content_type="application/json", headers=_HEADERS)

    def answering(text: Callable[[], str], kind: str) -> Handler:
        async def answer(request: web.Request) -> web.Response:
            return web.Response(text=text(), content_type=kind, headers=_HEADERS)

        return answer

    routes = {
        "/state": state,
        # Plain text in spite of its name, so that a station's name cannot be markup.
        "/DOA_value.html": answering(
            lambda: doa_value(board.with_bearings(), station), "text/plain"
        ),
        "/doa.xml": answering(lambda: doa_xml(board.with_bearings(), station), "text/xml"),
    }
    for file in files(__package__).joinpath("page").iterdir():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            path = "/" + file.name.removesuffix("index.html")
            routes[path] = answering(file.read_text("utf-8").__str__, kind)
    application = web.Application(middlewares=[guarded])
    application.add_routes(web.get(path, handler) for path, handler in routes.items())
    return application

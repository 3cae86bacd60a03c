"""The addresses of receivers, such as ``heimdall://krakensdr.local:5000``."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from crossbearing.errors import InputError

DATA_PORTS = {"heimdall": 5000, "heimdall2": 8091, "zmq": None}
_CONTROL_PORTS = (5001, 8092)  # of Heimdall's two versions; an unknown command hangs the first
_FORMS = "heimdall://HOST:5000, heimdall2://HOST:8091 or zmq://HOST:PORT"


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def endpoint(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.endpoint}"


def parse_address(name: object) -> Address | None:
    """The address that `name` spells, or None if it is a file's name."""
    # A `Path` keeps only one of the two slashes. A scheme of one letter would be a Windows drive.
    found = re.fullmatch(r"([A-Za-z]\w+):[/\\]{1,2}(.*)", str(name))
    if not found:
        return None
    scheme = found[1].lower()
    try:
        parts = urlsplit(f"//{found[2].rstrip('/')}")
        host, port = parts.hostname, DATA_PORTS.get(scheme) if parts.port is None else parts.port
        whole = parts.netloc == found[2].rstrip("/") and "@" not in parts.netloc
        (host or "").encode("idna")  # as the resolver will
    except ValueError:
        host, port, whole = None, None, False
    if not (scheme in DATA_PORTS and host and host != "*" and port and whole):
        raise InputError(f"{scheme}://{found[2]} is not a receiver's address; give {_FORMS}")
    if scheme != "zmq" and port in _CONTROL_PORTS:
        raise InputError(
            f"{port} is Heimdall's control port, to which nothing is sent; "
            f"its samples come from port {DATA_PORTS[scheme]}"
        )
    return Address(scheme, host, port)

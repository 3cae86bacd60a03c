"""Which requests are answered.

A page on another site can make its visitor's browser ask a server on that visitor's own machine.
It may do so openly, which the browser declares, or by pointing its own name at the machine's
address, which shows in the Host header.
"""

import ipaddress
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit


def refusal(headers: Mapping[str, str], own_address: str, names: Collection[str]) -> str | None:
    """Why a request that came to `own_address` is refused, if it is. `names` are also our own."""
    try:
        host = urlsplit("//" + headers.get("Host", ""))
        senders = [urlsplit(headers[name]) for name in ("Origin", "Referer") if name in headers]
    except ValueError:
        return "The request is malformed."
    name = (host.hostname or "").removesuffix(".")
    if "@" in host.netloc or not _is_ours(name, own_address, names):
        return "The request names another host. If that name is this computer's, give --allow-host."
    foreign = any(sender.netloc.lower() != host.netloc.lower() for sender in senders)
    if foreign or headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return "The request comes from another site's page. Type the address in instead."
    return None


def _is_ours(name: str, own_address: str, names: Collection[str]) -> bool:
    """The port is not compared, since a tunnel or a container may change it."""
    if name == "localhost" or name in names:
        return True
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return False
    return address.is_loopback or address == ipaddress.ip_address(own_address.partition("%")[0])

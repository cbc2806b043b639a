"""The settings that name a mail server."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from reach_agents import ToolError

SILENCE_SECONDS = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Server(NamedTuple):
    host: str
    port: int
    path: str
    tls: bool  # from the first byte
    starttls: bool


def server_in(name: str, ports: Mapping[str, int], example: str) -> Server:
    """From the URL in a variable. `ports` has the usual one of each scheme."""
    with suppress(ValueError):
        url = urlsplit(os.environ.get(name, "").strip())
        is_odd = url.username or url.fragment or url.port == 0 or url.query not in ("", "tls=off")
        if url.hostname and url.scheme in ports and not is_odd:
            tls = url.scheme.endswith("s")
            starttls = not (tls or url.query or url.hostname in _LOOPBACK)
            port, path = url.port or ports[url.scheme], unquote(url.path.strip("/"))
            return Server(url.hostname, port, path, tls, starttls)
    raise unset(name, example)


def unset(name: str, example: str) -> ToolError:
    return ToolError("missing_setting", f"give the core {name}, like {example}")

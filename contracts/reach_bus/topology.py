"""The names of exchanges, queues and users, and what each user may touch."""

import re
import ssl
import zlib
from typing import get_args
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from reach_contracts.errors import ReachError
from reach_contracts.requests import Track

REQUESTS_EXCHANGE = "reach.core"
EVENTS_EXCHANGE = "reach.events"
TEST_EVENTS_EXCHANGE = "reach.events.test"
SET_ASIDE_QUEUE = "reach.set-aside"
PRIVATE_PREFIX = "reach.to."
TRACKS: tuple[Track, ...] = get_args(Track)


def track_queue(track: Track) -> str:
    return f"reach.core.{track}"


def private_queue(username: str, session: str) -> str:
    """Where one process gets its replies and steps."""
    return f"{PRIVATE_PREFIX}{re.sub(r'[^A-Za-z0-9_.@-]', '_', username)}.{session}"


def permissions(username: str) -> dict[str, str]:
    """Read only one's own queues and write only to the core. Anchored, or `a` could read `ab`."""
    own_queues = f"^{re.escape(private_queue(username, ''))}[0-9a-f]{{32}}$"
    return {
        "configure": own_queues,
        "read": own_queues,
        "write": f"^{re.escape(REQUESTS_EXCHANGE)}$",
    }


def each_host(url: str, scheme: str) -> list[SplitResult]:
    """`scheme://login@a:1,b:2/path` as one URL for each host. The scheme may end in an s."""
    parts = urlsplit(url.strip())
    login, at, hosts = parts.netloc.rpartition("@")
    nodes = [parts._replace(netloc=login + at + host.strip()) for host in hosts.split(",")]
    named = all(node.hostname and node.port != 0 for node in nodes)
    if not named or parts.scheme not in (scheme, f"{scheme}s"):
        raise ValueError(f"not a {scheme} URL")
    return nodes


class Broker:
    """The parts of an AMQP URL, which may name several nodes of one cluster."""

    def __init__(self, url: str) -> None:
        try:
            nodes = each_host(url, "amqp")
        except ValueError:  # whose text may quote a part of the password
            raise ReachError(
                "invalid_url",
                "REACH_AMQP_URL is not valid: it must look like "
                "amqp://user:password@host:5672/vhost, with any / ? or # in the password "
                "percent-encoded",
            ) from None
        first = nodes[0]
        self.secure = first.scheme == "amqps"
        usual_port = 5671 if self.secure else 5672
        self.node_urls = [node.geturl() for node in nodes]
        self.hosts = [_bracketed(str(node.hostname)) for node in nodes]
        self.address = ",".join(
            f"{host}:{node.port or usual_port}"
            for host, node in zip(self.hosts, nodes, strict=True)
        )
        self.username = unquote(first.username or "guest")
        self.password = unquote(first.password or "guest")
        self.vhost = unquote(first.path[1:]) or "/"
        self._cafile = dict(parse_qsl(first.query)).get("cafile")

    def trust(self) -> ssl.SSLContext:
        """The management API is checked against the same authorities as AMQP is."""
        try:
            return ssl.create_default_context(cafile=self._cafile)
        except OSError as error:
            problem = f"the cafile of REACH_AMQP_URL, {self._cafile}, must be a PEM file ({error})"
            raise ReachError("invalid_url", problem) from None

    @property
    def user_prefix(self) -> str:
        """Users are global to a broker, so those of each installation carry its vhost."""
        name = re.sub(r"[^A-Za-z0-9_-]", "_", self.vhost)
        if self.vhost not in (name, "/"):  # or `a.b` and `a/b` would share their users
            name += f"-{zlib.crc32(self.vhost.encode()):08x}"
        return f"reach@{name}."


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host

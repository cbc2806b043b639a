"""The names of exchanges, queues and users, and what each user may touch."""

import re
import ssl
from typing import get_args
from urllib.parse import parse_qsl, unquote, urlsplit

from reach_contracts.errors import ReachError
from reach_contracts.requests import Lane

REQUESTS_EXCHANGE = "reach.core"
EVENTS_EXCHANGE = "reach.events"
TEST_EVENTS_EXCHANGE = "reach.events.test"
SET_ASIDE_QUEUE = "reach.set-aside"
LANES: tuple[Lane, ...] = get_args(Lane)


def lane_queue(lane: Lane) -> str:
    return f"reach.core.{lane}"


def private_queue(username: str, session: str) -> str:
    """Where one process gets its replies and steps."""
    return f"reach.to.{re.sub(r'[^A-Za-z0-9_.@-]', '_', username)}.{session}"


def permissions(username: str) -> dict[str, str]:
    """Read only one's own queues and write only to the core. Anchored, or `a` could read `ab`."""
    own_queues = f"^{re.escape(private_queue(username, ''))}[0-9a-f]{{32}}$"
    return {
        "configure": own_queues,
        "read": own_queues,
        "write": f"^{re.escape(REQUESTS_EXCHANGE)}$",
    }


class Broker:
    """The parts of an AMQP URL."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if parts.scheme not in ("amqp", "amqps") or not parts.hostname:
                raise ValueError("it must look like amqp://user:password@host:5672/vhost")
            port = parts.port or (5671 if parts.scheme == "amqps" else 5672)
        except ValueError as error:
            raise ReachError("invalid_url", f"REACH_AMQP_URL is not valid: {error}") from None
        self.url = url
        self.address = f"{parts.hostname}:{port}"
        self.username = unquote(parts.username or "guest")
        self.password = unquote(parts.password or "guest")
        self.vhost = unquote(parts.path[1:]) or "/"
        self._cafile = dict(parse_qsl(parts.query)).get("cafile")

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
        return f"reach@{re.sub(r'[^A-Za-z0-9_-]', '_', self.vhost)}."

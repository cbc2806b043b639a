"""Sends one request over a kept connection, and knows whether it left."""

import asyncio
import ipaddress
import ssl
import urllib.request
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

import httpx2

from reach_core.connectors.http.answers import Answer
from reach_runtime.tracing import propagate

if TYPE_CHECKING:
    from reach_core.connectors.http.session import Session

Listener = Callable[[bytes], None]
# A write sent just as the server closes an idle connection has an unknown outcome. Common servers
# wait two seconds or more, so we let go first.
KEEP_ALIVE_SECONDS = 1.0


class Wire:
    def __init__(self) -> None:
        self._tls: asyncio.Task[ssl.SSLContext] | None = None
        self._session: Session | None = None
        self._proxies: dict[tuple[str, bytes], str | None] = {}

    async def prepare(self) -> ssl.SSLContext:
        self._tls = self._tls or asyncio.create_task(asyncio.to_thread(_load))
        return self._tls.result() if self._tls.done() else await asyncio.shield(self._tls)

    async def warm_up(self) -> bool:
        """Whether it had to wait."""
        was_ready = self._tls and self._tls.done()
        await self.prepare()
        return not was_ready

    async def exchange(
        self,
        request: httpx2.Request,
        max_bytes: int,
        sending: Callable[[], None] = lambda: None,
        listen: Listener | None = None,
    ) -> Answer:
        """`sending` is called once connected, as the first byte is about to leave.

        If the answer is a stream of events, `listen` gets it as it comes, and its body is empty.
        """
        if not self._session:
            tls = await self.prepare()
            from reach_core.connectors.http.session import Session

            self._session = self._session or Session(tls, KEEP_ALIVE_SECONDS)
        if (origin := (request.url.scheme, request.url.netloc)) not in self._proxies:
            self._proxies[origin] = proxy_for(request.url)
        propagate(request.headers)
        return await self._session.send(request, self._proxies[origin], max_bytes, sending, listen)

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()


def _load() -> ssl.SSLContext:
    """Both take long enough to hold up other calls, and many projects need neither."""
    import_module("aiohttp")
    return httpx2.create_ssl_context()


def proxy_for(url: httpx2.URL) -> str | None:
    try:
        local = ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        local = f".{url.host}".endswith(".localhost")
    if local or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy

"""Sends one request over a kept connection, and knows whether it left."""

import asyncio
import contextlib
import ipaddress
import ssl
import time
import urllib.request
from collections import deque
from collections.abc import Callable
from typing import Any

import httpx2

from reach_contracts.errors import ToolError
from reach_core.connectors.http.answers import Answer
from reach_runtime.tracing import propagate

# A write sent just as the server closes an idle connection has an unknown outcome. Common servers
# wait two seconds or more, so we let go first.
_KEEP_ALIVE = 1.0
_CONNECTIONS_PER_ORIGIN = 256
_ERROR_BYTES = 16_384
_EVENT_OVERHEAD = 16  # times the cap on a body: each token of a stream comes in an envelope

Listener = Callable[[bytes], None]


class _Origin:
    """The connections to one server, each in a transport of its own.

    A shared transport looks over all its connections twice a request, and a client on top would
    carry one user's cookies into another's calls.
    """

    def __init__(self, url: httpx2.URL, tls: ssl.SSLContext) -> None:
        self.turn = asyncio.Semaphore(_CONNECTIONS_PER_ORIGIN)
        self._idle: deque[tuple[float, httpx2.AsyncHTTPTransport]] = deque()
        self._tls = tls
        self._proxy = proxy_for(url)

    def take(self) -> httpx2.AsyncHTTPTransport:
        if self._idle:
            return self._idle.pop()[1]
        limits = httpx2.Limits(max_connections=1, keepalive_expiry=_KEEP_ALIVE)
        return httpx2.AsyncHTTPTransport(verify=self._tls, proxy=self._proxy, limits=limits)

    def give_back(self, transport: httpx2.AsyncHTTPTransport) -> None:
        self._idle.append((time.monotonic(), transport))

    async def close_idle(self, seconds: float) -> None:
        while self._idle and self._idle[0][0] <= time.monotonic() - seconds:
            await self._idle.popleft()[1].aclose()


class Wire:
    def __init__(self) -> None:
        self._origins: dict[tuple[str, bytes], _Origin] = {}
        self._tls: asyncio.Task[ssl.SSLContext] | None = None

    async def prepare(self) -> ssl.SSLContext:
        self._tls = self._tls or asyncio.create_task(asyncio.to_thread(_load_tls))
        return await asyncio.shield(self._tls)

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
        left = False

        async def trace(event: str, details: dict[str, Any]) -> None:
            nonlocal left
            starts = event == "http11.send_request_headers.started"
            if starts and details["request"].method != b"CONNECT":
                sending()
                left = True

        request.extensions["trace"] = trace
        propagate(request.headers)
        origin = await self._origin(request.url)
        await origin.close_idle(_KEEP_ALIVE)
        async with origin.turn:
            transport = origin.take()
            try:
                return await _read(await transport.handle_async_request(request), max_bytes, listen)
            except (httpx2.HTTPError, OSError) as error:
                if isinstance(error, TimeoutError):
                    raise
                what = "lost the connection to" if left else "cannot connect to"
                cause = str(error) or type(error).__name__
                message = f"{what} {request.url.netloc.decode()}: {cause}"
                raise ToolError(
                    "unavailable", message, retryable=True, maybe_applied=left
                ) from None
            finally:
                origin.give_back(transport)

    async def close(self) -> None:
        for origin in list(self._origins.values()):
            await origin.close_idle(0)

    async def _origin(self, url: httpx2.URL) -> _Origin:
        key = (url.scheme, url.netloc)
        if key not in self._origins:
            tls = await self.prepare()
            self._origins.setdefault(key, _Origin(url, tls))
        return self._origins[key]


def _load_tls() -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    httpx2.AsyncHTTPTransport(verify=context)  # the first one imports the network stack
    return context


async def _read(response: httpx2.Response, max_bytes: int, listen: Listener | None) -> Answer:
    """Of a failure only the start is read, and its status counts even if the body breaks off."""
    body, size = bytearray(), 0
    take: Listener = body.extend
    kind = response.headers.get("content-type", "").lower()
    if listen and response.is_success and kind.startswith("text/event-stream"):
        take, max_bytes = listen, max_bytes * _EVENT_OVERHEAD
    try:
        async with contextlib.aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                take(chunk)
                if (size := size + len(chunk)) > (
                    max_bytes if response.is_success else _ERROR_BYTES
                ):
                    break
    except httpx2.HTTPError as error:
        if response.is_success and isinstance(error, httpx2.DecodingError):
            message = f"the answer cannot be decompressed: {error}"
            raise ToolError("bad_response", message, maybe_applied=True) from None
        if response.is_success:
            raise
    finally:
        await response.aclose()
    if response.is_success and size > max_bytes:
        message = f"the answer is over the limit of {max_bytes:,} bytes; ask for less"
        raise ToolError("too_large", message, maybe_applied=True)
    return Answer(response, bytes(body))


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

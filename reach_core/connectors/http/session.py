"""aiohttp, set to send exactly what it is given, once, and to remember nothing."""

import ssl
from collections.abc import Callable
from typing import Any

import aiohttp
import httpx2
from aiohttp.http_exceptions import ContentEncodingError
from yarl import URL

from reach_contracts.errors import ToolError
from reach_core.connectors.http.answers import Answer, Disconnection

_HEADER_BYTES, _HEADERS = 64 << 10, 512  # real services pass aiohttp's own 8 kB and 128
_ERROR_BYTES = 16_384
_EVENT_OVERHEAD = 16  # times the cap on a body: each token of a stream comes in an envelope


class Session:
    def __init__(self, tls: ssl.SSLContext, keep_alive: float) -> None:
        trace = aiohttp.TraceConfig()
        trace.on_request_headers_sent.append(_about_to_leave)
        self._http = aiohttp.ClientSession(
            # The core's limits bound the connections, and each call has its deadline.
            connector=aiohttp.TCPConnector(ssl=tls, limit=0, keepalive_timeout=keep_alive),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),  # or one user's would go out in another's calls
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
            max_headers=_HEADERS,
            middlewares=[_only_once],
            trace_configs=[trace],
        )

    async def send(
        self,
        request: httpx2.Request,
        proxy: str | None,
        max_bytes: int,
        sending: Callable[[], None],
        listen: Callable[[bytes], None] | None,
    ) -> Answer:
        url, left, body = request.url, False, bytearray()
        server = url.netloc.decode()

        def leave() -> None:
            nonlocal left
            sending()
            left = True

        try:
            async with self._http.request(
                request.method,
                URL(f"{url.scheme}://{server}{url.raw_path.decode()}", encoded=True),
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=request.content or None,
                proxy=proxy,
                allow_redirects=False,
                trace_request_ctx=leave,
            ) as response:
                return await _read(response, body, max_bytes, listen)
        except TimeoutError:
            raise
        except (aiohttp.ClientError, OSError) as error:
            what = "lost the connection to" if left else "cannot connect to"
            message = f"{what} {server}: {_cause_of(error)}"
            lost = Disconnection("unavailable", message, retryable=True, maybe_applied=left)
            lost.received = bytes(body)
            raise lost from None

    async def close(self) -> None:
        await self._http.close()


async def _about_to_leave(_: object, context: Any, __: object) -> None:
    context.trace_request_ctx()


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these errors aiohttp would send a PUT or a DELETE again, unseen."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(_cause_of(error)) from None


def _cause_of(error: Exception) -> str:
    """Without the URL, whose query may hold a key, or a proxy's with its password."""
    if isinstance(error, aiohttp.ClientResponseError):
        return error.message
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.__cause__ or error.strerror)
    if isinstance(error, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError):
        return "its URL, or its proxy's, is not one of http or https"
    return str(error) or type(error).__name__


async def _read(
    response: aiohttp.ClientResponse,
    body: bytearray,
    max_bytes: int,
    listen: Callable[[bytes], None] | None,
) -> Answer:
    """Of a failure only the start is read, and its status counts even if the body breaks off."""
    head = httpx2.Response(
        response.status, headers=response.raw_headers, stream=httpx2.ByteStream(b"")
    )
    size = 0
    take: Callable[[bytes], None] = body.extend
    if not head.is_success:
        max_bytes = _ERROR_BYTES
    elif listen and response.content_type == "text/event-stream":
        take, max_bytes = listen, max_bytes * _EVENT_OVERHEAD
    try:
        while size <= max_bytes and (chunk := await response.content.readany()):
            take(chunk)
            size += len(chunk)
    except aiohttp.ClientError as error:
        if head.is_success and isinstance(error.__cause__, ContentEncodingError):
            message = f"the answer cannot be decompressed: {error.__cause__.message}"
            raise ToolError("bad_response", message, maybe_applied=True) from None
        if head.is_success:
            raise
    if head.is_success and size > max_bytes:
        message = f"the answer is over the limit of {max_bytes:,} bytes; ask for less"
        raise ToolError("too_large", message, maybe_applied=True)
    return Answer(head, bytes(body))

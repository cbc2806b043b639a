"""The openai client, with no retries of its own and no settings from the environment."""

from collections.abc import Callable

import httpx2
import openai

from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.payloads import MAX_RESULT_BYTES, Data
from reach_core.connectors.base import Invocation
from reach_core.connectors.http.answers import Answer
from reach_core.connectors.http.drafts import join_url
from reach_core.connectors.http.wire import Listener, Wire
from reach_runtime.secrets import reveal


class _OverTheWire(httpx2.AsyncBaseTransport):
    """Shares the connections, proxy rules and size cap that HTTP tools have."""

    def __init__(self, wire: Wire, sending: Callable[[], None], listen: Listener | None) -> None:
        self._wire = wire
        self._sending = sending
        self._listen = listen

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        answer = await self._wire.exchange(request, MAX_RESULT_BYTES, self._sending, self._listen)
        headers = answer.head.headers.copy()
        headers.pop("content-encoding", None)  # the wire has decompressed it
        return httpx2.Response(answer.status, headers=headers, content=answer.body)


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The inherited ones would take what OPENAI_* variables hold to any provider."""
        json = "application/json"
        return {"Accept": json, "Content-Type": json, "User-Agent": "agent-reach"}


async def post(
    wire: Wire,
    tool: ModelTool,
    call: Invocation,
    path: str,
    body: Data,
    listen: Listener | None = None,
) -> Answer:
    """A client for each call, so that a rotated key counts at once and no cookie is kept."""
    key = reveal(tool.api_key) if tool.api_key else ""
    headers: dict[str, str | openai.Omit] = {
        "Authorization": f"Bearer {key}" if key else openai.omit,
        **{name: v if isinstance(v, str) else reveal(v) for name, v in tool.headers.items()},
    }
    if not all(v.isascii() and v.isprintable() for v in headers.values() if isinstance(v, str)):
        problem = "holds a line break or a character outside ASCII; correct it"
        raise ToolError("unauthorized", f"the key or a header of {call.name!r} {problem}")
    client = _Client(
        api_key="sent as a header",
        admin_api_key="",
        base_url=tool.base_url,
        max_retries=0,
        timeout=None,  # the runner holds one deadline over the whole call
        http_client=httpx2.AsyncClient(transport=_OverTheWire(wire, call.sending, listen)),
    )
    # A whole URL, because the client would add the path to the end of a base URL's query.
    url = join_url(tool.base_url, f"/{path}")
    try:
        response = await client.post(
            url, body=body, cast_to=httpx2.Response, options={"headers": headers}
        )
    except openai.APIStatusError as error:
        response = error.response
    except openai.APIConnectionError as error:
        raise (error.__cause__ or error) from None
    return Answer(response, response.content)

"""One POST to a model's server, in any protocol, over the wire that HTTP tools use."""

from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

import httpx2
from pydantic_core import to_json

from reach_contracts.config.models import USUAL_PATHS, ModelProtocol, ModelRoute, ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.forwarding import COUNTING_PATHS, counts_only
from reach_contracts.payloads import MAX_RESULT_BYTES, Data
from reach_core.connectors.base import Invocation
from reach_core.connectors.http.answers import Answer, Disconnection
from reach_core.connectors.http.drafts import join_url
from reach_core.connectors.http.wire import Listener, Wire
from reach_runtime.secrets import reveal

_HEADERS = {
    "accept": "application/json",
    "content-type": "application/json",
    "user-agent": "agent-reach",
}
_MESSAGES_HEADERS = _HEADERS | {"anthropic-version": "2023-06-01"}


async def post(
    wire: Wire,
    tool: ModelTool,
    call: Invocation,
    protocol: ModelProtocol | Literal["embeddings"],
    body: Data,
    listen: Listener | None = None,
) -> Answer:
    if protocol == "embeddings":
        route = ModelRoute(key_header=(tool.route("chat") or ModelRoute()).key_header)
    else:
        route = tool.route(protocol) or ModelRoute()
    usual = _MESSAGES_HEADERS | call.args.get("headers", {}) if protocol == "messages" else _HEADERS
    path = route.path or USUAL_PATHS[protocol]
    if counts_only(call.args):
        path = f"{path.rstrip('/')}/{COUNTING_PATHS[protocol]}"
    request = httpx2.Request(
        "POST",
        _url(tool.base_url, path),
        headers=usual | _own_headers(tool, route, call.name),
        content=to_json(body),
    )
    try:
        answer = await wire.exchange(request, MAX_RESULT_BYTES, call.sending, listen)
    except Disconnection as lost:
        call.answer = lost.received
        raise
    call.answer = answer.body if answer.head.is_success else b""
    return answer


@lru_cache(maxsize=256)
def _url(base_url: str, path: str) -> httpx2.URL:
    if path.startswith("/"):
        base_url = urlsplit(base_url)._replace(path="").geturl()
    return httpx2.URL(join_url(base_url, "/" + path.removeprefix("/")))


def _own_headers(tool: ModelTool, route: ModelRoute, name: str) -> dict[str, str]:
    """Secrets are read on each call, so that a rotated key counts at once."""
    headers = {}
    if tool.api_key and (key := reveal(tool.api_key)):
        header = route.key_header.lower()
        headers[header] = f"Bearer {key}" if header == "authorization" else key
    for header, value in tool.headers.items():
        headers[header.lower()] = value if isinstance(value, str) else reveal(value)
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        problem = "holds a line break or a character outside ASCII; correct it"
        raise ToolError("unauthorized", f"the key or a header of {name!r} {problem}")
    return headers

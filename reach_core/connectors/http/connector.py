"""One call: draft the request, add credentials, send it and read the answer."""

from functools import partial

from reach_contracts.config import Config, Tool
from reach_contracts.config.http import Connection, HttpTool
from reach_contracts.errors import ToolError
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.http.answers import Answer, result_of
from reach_core.connectors.http.credentials import Credentials, base_url_of
from reach_core.connectors.http.drafts import Draft, draft_request
from reach_core.connectors.http.pages import gather_pages
from reach_core.connectors.http.wire import Wire


class HttpConnector(Connector[HttpTool]):
    def __init__(self) -> None:
        self._wire = Wire()
        self._credentials = Credentials(self._wire)

    async def describe(self, config: Config, name: str, tool: HttpTool) -> dict[str, Tool]:
        await self._wire.prepare()
        return {name: tool}

    async def warm_up(self, tool: HttpTool) -> bool:
        return await self._wire.warm_up()

    async def run(self, config: Config, tool: HttpTool, call: Invocation) -> object:
        connection = config.connection_of(tool)
        if tool.url.startswith("/") and not connection.base_url:
            raise ToolError(
                "no_server", f"set base_url under [connections.{tool.connection}] in reach.toml"
            )
        draft = partial(draft_request, tool, base_url_of(connection))
        fetch = partial(self._fetch, connection, tool, call)
        if tool.paginate:
            return await gather_pages(tool, tool.paginate, call, draft, fetch)
        return result_of(tool, call.name, await fetch(draft(call.args)))

    async def close(self) -> None:
        await self._wire.close()

    async def _fetch(
        self, connection: Connection, tool: HttpTool, call: Invocation, draft: Draft
    ) -> Answer:
        request, token = await self._credentials.sign(draft, connection, tool, call.context)
        answer = await self._wire.exchange(request, tool.max_bytes, call.sending)
        if answer.status == 401 and token:
            call.sent = False  # it was refused, so a timeout during the refresh leaves no doubt
            token.expire()
            request, _ = await self._credentials.sign(draft, connection, tool, call.context)
            answer = await self._wire.exchange(request, tool.max_bytes, call.sending)
        return answer

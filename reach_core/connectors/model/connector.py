"""One call: put the request in the server's dialect, send it and even out the answer."""

from reach_contracts.chat import estimate_prompt, wants_embeddings
from reach_contracts.config import Config, Tool
from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.forwarding import is_native
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.http.wire import Wire
from reach_core.connectors.model.answers import embeddings_of
from reach_core.connectors.model.chats import Chats
from reach_core.connectors.model.client import post
from reach_core.connectors.model.dialects import embeddings_body
from reach_core.connectors.model.failures import content_of
from reach_core.connectors.model.forwarded import Events, forwarded_answer, forwarded_body
from reach_core.connectors.model.scripts import play

# The estimate can be this many times too high; a nearer miss is left to the server to judge.
_ESTIMATE_SLACK = 2


class ModelConnector(Connector[ModelTool]):
    def __init__(self) -> None:
        self._wire = Wire()
        self._chats = Chats(self._wire)

    async def describe(self, config: Config, name: str, tool: ModelTool) -> dict[str, Tool]:
        return {name: tool}

    async def warm_up(self, tool: ModelTool) -> None:
        await self._wire.prepare()

    async def run(self, config: Config, tool: ModelTool, call: Invocation) -> object:
        if tool.script:
            return await play(tool, call)
        if wants_embeddings(call.args):
            body = embeddings_body(tool, call.args)
            answer = await post(self._wire, tool, call, "embeddings", body)
            return embeddings_of(call, content_of(call.name, answer))
        _refuse_overflow(tool, call)
        if is_native(call.args):
            return await self._forward(tool, call)
        return await self._chats.complete(tool, call)

    async def _forward(self, tool: ModelTool, call: Invocation) -> object:
        protocol, body = call.args["protocol"], forwarded_body(tool, call.args)
        if call.audience and call.audience.on_events:
            events, body = Events(call.name, call.audience), body | {"stream": True}
            answer = events.whole(await post(self._wire, tool, call, protocol, body, events.feed))
        else:
            answer = await post(self._wire, tool, call, protocol, body)
        return forwarded_answer(call.name, protocol, content_of(call.name, answer))

    async def close(self) -> None:
        await self._wire.close()


def _refuse_overflow(tool: ModelTool, call: Invocation) -> None:
    """Some servers would drop the start of such a prompt without a word."""
    window = tool.context_window
    if window and (tokens := estimate_prompt(call.args)) > window * _ESTIMATE_SLACK:
        raise ToolError(
            "context_overflow",
            f"the prompt is about {tokens:,} tokens, and the context_window of {call.name!r} "
            f"is {window:,}; send less",
        )

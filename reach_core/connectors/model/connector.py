"""One call: put the request in the server's dialect, send it and even out the answer."""

from dataclasses import replace

from reach_contracts.chat import estimate_prompt, wants_embeddings
from reach_contracts.config import Config, Tool
from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.forwarding import counts_only, fields_of, is_native
from reach_contracts.payloads import Data
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.http.wire import Wire
from reach_core.connectors.model.answers import embeddings_of
from reach_core.connectors.model.bills import Bill
from reach_core.connectors.model.chats import Chats
from reach_core.connectors.model.client import post
from reach_core.connectors.model.dialects import embeddings_body
from reach_core.connectors.model.failures import broken, content_of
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

    async def warm_up(self, tool: ModelTool) -> bool:
        return await self._wire.warm_up()

    async def run(self, config: Config, tool: ModelTool, call: Invocation) -> object:
        bill = Bill()
        call.audience = call.audience and replace(call.audience, on_spending=bill.add)
        try:
            return await self._answer(tool, call)
        except BaseException:  # the deadline too, which comes as a cancellation
            bill.add_whole(call.answer)
            call.spent = bill.total(tool, call.args)
            raise

    async def _answer(self, tool: ModelTool, call: Invocation) -> object:
        if tool.script:
            return await play(tool, call)
        if wants_embeddings(call.args):
            body = embeddings_body(tool, call.args)
            answer = await post(self._wire, tool, call, "embeddings", body)
            return embeddings_of(call, content_of(call.name, answer))
        if counts_only(call.args):
            return await self._count(tool, call)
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

    async def _count(self, tool: ModelTool, call: Invocation) -> Data:
        """Many servers speak a protocol and cannot count in it. The estimate stands in there."""
        body = fields_of(call.args) | {"model": tool.model}
        answer = await post(self._wire, tool, call, call.args["protocol"], body)
        if answer.status in (404, 405, 501):
            return {"input_tokens": estimate_prompt(call.args)}
        match content_of(call.name, answer):
            case {"input_tokens": int()} as count:
                return dict(count)
        raise broken(call.name, "gave an answer with no 'input_tokens'")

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

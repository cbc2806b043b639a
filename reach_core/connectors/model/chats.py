"""A chat, sent in the protocol and the ways of its server, and answered as a chat completion."""

from dataclasses import replace

from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.forwarding import fields_of
from reach_contracts.payloads import Data
from reach_core.connectors.base import Audience, Invocation
from reach_core.connectors.http.answers import Answer
from reach_core.connectors.http.wire import Wire
from reach_core.connectors.model.answers import completion_of
from reach_core.connectors.model.chunks import Chunks, streamed
from reach_core.connectors.model.client import post
from reach_core.connectors.model.dialects import (
    chat_body,
    for_chat_completions,
    restore_argument_names,
)
from reach_core.connectors.model.failures import broken, content_of, malformed_output
from reach_core.connectors.model.responses import (
    CHAT_ONLY,
    as_completion,
    events_shown_as,
    responses_body,
)
from reach_core.connectors.model.ways import taught_by

_MISSHAPEN = (LookupError, TypeError, AttributeError)


class Chats:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._learnt: dict[tuple[object, ...], tuple[ModelTool, ModelTool]] = {}

    async def complete(self, written: ModelTool, call: Invocation) -> Data:
        # What a server refuses often depends on whether there are tools, and on the reasoning.
        case = (call.name, "tools" in call.args, call.args.get("reasoning_effort"))
        known, tool = self._learnt.get(case, (written, written))
        tool = tool if known is written else written
        request, audience = fields_of(call.args), call.audience
        relayed = corrected = False
        rename = "protocol" not in call.args  # a client's stream would show it the stand-ins
        if audience and (relay := audience.on_events):

            def note(events: list[Data]) -> None:
                nonlocal relayed
                relayed = True
                relay(events)

            audience = replace(audience, on_events=note)

        while True:
            by_responses = _goes_by_responses(tool, call)
            send = self._send_response if by_responses else self._send_chat
            answer = await send(tool, call, chat_body(tool, request, rename=rename), audience)
            try:
                content = content_of(call.name, answer)
                break
            except ToolError:
                # One correction, and none once a part of the bad answer has been passed on.
                if not (corrected or relayed) and (fault := malformed_output(answer)):
                    corrected = True
                    again = {"role": "user", "content": f"Your reply failed: {fault} Try again."}
                    request = request | {"messages": [*request["messages"], again]}
                elif wiser := taught_by(answer, tool):
                    tool = wiser
                else:
                    raise
        if tool is not written:
            self._learnt[case] = written, tool
        try:
            content = as_completion(content, tool.model) if by_responses else content
        except _MISSHAPEN as error:
            raise broken(call.name, f"gave an answer that cannot be used: {error!r}") from None
        completion = completion_of(call, content)
        if rename:
            restore_argument_names(completion, request)
        return completion

    async def _send_chat(
        self, tool: ModelTool, call: Invocation, body: Data, audience: Audience | None
    ) -> Answer:
        body = for_chat_completions(tool, body)
        if not audience:
            body.pop("stream_options", None)
            return await post(self._wire, tool, call, "chat", body)
        chunks = Chunks(call.name, audience, call.args["messages"])
        return chunks.whole(await post(self._wire, tool, call, "chat", streamed(body), chunks.feed))

    async def _send_response(
        self, tool: ModelTool, call: Invocation, body: Data, audience: Audience | None
    ) -> Answer:
        try:
            body = responses_body(body)
        except _MISSHAPEN as error:
            message = f"a message or response_format is not in OpenAI's shape: {error!r}"
            raise ToolError("invalid_arguments", message) from None
        if not audience:
            return await post(self._wire, tool, call, "responses", body)
        chunks = Chunks(call.name, audience, call.args["messages"])
        events = events_shown_as(chunks, call.name, audience)
        body["stream"] = True
        return events.whole(await post(self._wire, tool, call, "responses", body, events.feed))


def _goes_by_responses(tool: ModelTool, call: Invocation) -> bool:
    """Not with a setting that it lacks, nor for a client of chat completions that has no tools."""
    if tool.protocol != "responses":
        return False
    settings = [key for key in CHAT_ONLY if key in call.args]
    if tool.route("chat"):
        return not settings and ("protocol" not in call.args or "tools" in call.args)
    if settings:
        message = f"{call.name!r} speaks only the Responses API, which has no {settings[0]}"
        raise ToolError("invalid_arguments", f"{message}; leave it out")
    return True

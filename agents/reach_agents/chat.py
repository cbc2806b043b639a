"""A turn with a model: ask through the core, and read its text, tool calls or typed output."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

from pydantic import BaseModel, ValidationError
from typing_extensions import TypeVar

from reach_agents.toolbox import Toolbox, ToolCall, ToolDefinition, legal_name
from reach_contracts.calls import CallResult
from reach_contracts.chat import Message, model_tool, split_thought
from reach_contracts.errors import ReachError, ToolError, explain
from reach_contracts.payloads import Data
from reach_contracts.token_counts import TokenCount, reported_tokens

OutputT = TypeVar("OutputT", bound=BaseModel, default=BaseModel)
Prompt = str | Sequence[Message]
Tools = Sequence[ToolDefinition | Data]

CUT_OFF = "its reply was cut off at max_tokens, which counts reasoning too; raise max_tokens"
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Reply(Generic[OutputT]):
    text: str
    reasoning: str
    tool_calls: list[ToolCall]
    message: Message  # to send back in the next turn, with the fields that the server added
    finish_reason: str | None
    usage: TokenCount | None  # of this answer; None if the server did not count
    result: CallResult
    _output: OutputT | None = None

    @property
    def output(self) -> OutputT:
        if self._output is None:
            why = "the model called tools" if self.tool_calls else "chat was given no output type"
            raise ReachError("no_output", f"this reply has no output: {why}")
        return self._output


async def chat(
    call: Callable[[str, Data], Awaitable[CallResult]],
    model: str,
    messages: Prompt,
    *,
    tools: Tools = (),
    output: type[OutputT] | None = None,
    system: str | None = None,
    tool_choice: str | None = None,
    corrections: int = 2,
    **settings: Any,
) -> Reply[OutputT]:
    toolbox = Toolbox(tools)
    request = {key: value for key, value in settings.items() if value is not None}
    request |= toolbox.offer(tool_choice)
    if output:
        schema = {"name": legal_name(output.__name__), "schema": output.model_json_schema()}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
    turns: list[Message] = [{"role": "system", "content": system}] if system else []
    turns += [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    while True:
        reply: Reply[OutputT] = read_reply(
            await call(model_tool(model), request | {"messages": turns}), toolbox
        )
        if not output or reply.tool_calls:
            return reply
        try:
            return replace(reply, _output=output.model_validate_json(_unfenced(reply.text)))
        except ValidationError as error:
            problem = explain(error)
        if reply.finish_reason == "length":
            problem, corrections = CUT_OFF, 0  # another try has no more room, and costs as much
        if refusal := reply.message.get("refusal"):
            raise ToolError("refused", f"model {model!r} refused to answer: {refusal}")
        if corrections <= 0:
            raise ToolError(
                "invalid_output", f"model {model!r} gave no valid {output.__name__}: {problem}"
            )
        corrections -= 1
        again = f"That answer is not valid: {problem}. Answer again, with only the JSON object."
        turns = [*turns, reply.message, {"role": "user", "content": again}]


def read_reply(result: CallResult, toolbox: Toolbox) -> Reply[Any]:
    choice = result.data["choices"][0]
    message = dict(choice["message"])
    calls = [toolbox.read(each) for each in message.get("tool_calls", ())]
    if calls:
        message["tool_calls"] = list(map(_sendable, message["tool_calls"], calls))
    thought, text = split_thought(message.get("content") or "")
    return Reply(
        text=text,
        reasoning=str(message.get("reasoning_content") or message.get("reasoning") or thought),
        tool_calls=calls,
        message=message,
        finish_reason=choice.get("finish_reason"),
        usage=reported_tokens(result.data),
        result=result,
    )


def _sendable(written: Data, call: ToolCall) -> Data:
    """Servers refuse a history with an illegal name, or arguments that are not a JSON object."""
    function = written["function"]
    arguments = function["arguments"] if call.args else "{}"
    return written | {
        "function": function | {"name": legal_name(call.name), "arguments": arguments}
    }


def _unfenced(text: str) -> str:
    fenced = None if text.lstrip().startswith("{") else _FENCED.search(text)
    return fenced[1] if fenced else text

"""A model with no server, whose replies are written in `reach.toml`."""

import asyncio
import re

from pydantic_core import to_json

from reach_contracts.chat import Message, estimate_prompt, estimate_tokens, wants_embeddings
from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.forwarding import is_native
from reach_contracts.model_stubs import as_answer
from reach_contracts.payloads import Data
from reach_core.connectors.base import Audience, Invocation
from reach_core.connectors.model.answers import completion_of
from reach_core.connectors.model.chunks import Chunks

_PIECE = re.compile(r"\s*\S{1,12}|\s+")  # a word, or a part of text that has no spaces
_SECONDS_A_PIECE = 0.04  # slow enough to see
_SECONDS_AT_MOST = 3


async def play(tool: ModelTool, call: Invocation) -> object:
    answer = as_answer(_result(tool, call), call.args)
    if wants_embeddings(call.args) or is_native(call.args):
        return answer
    completion = completion_of(call, answer)
    message = completion["choices"][0]["message"]
    if call.audience:
        await _speak(call, call.audience, message)
    read, written = estimate_prompt(call.args), estimate_tokens(message)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"model": tool.model, "usage": usage} | completion


def _result(tool: ModelTool, call: Invocation) -> object:
    prompt = _text_in(call.args.get("messages") or call.args.get("input")).casefold()
    for reply in tool.script:
        if reply.when.casefold() in prompt:
            return reply.result
    raise ToolError(
        "bad_request",
        f"no reply in the script of {call.name!r} fits this prompt; end it with one that has no "
        "`when`",
    )


def _text_in(prompt: object) -> str:
    match prompt:
        case list():
            return "\n".join(map(_text_in, prompt))
        case {"content": text} | {"text": text}:
            return _text_in(text)
    return prompt if isinstance(prompt, str) else ""


async def _speak(call: Invocation, audience: Audience, message: Message) -> None:
    """As a server's chunks, so that whoever listens hears it as they would a real model."""
    chunks = Chunks(call.name, audience, call.args["messages"])
    deltas: list[Data] = [{"content": piece} for piece in _PIECE.findall(message["content"] or "")]
    if calls := message.get("tool_calls"):
        deltas.append({"tool_calls": [each | {"index": at} for at, each in enumerate(calls)]})
    for delta in deltas:
        chunks.feed(b"data: %b\n\n" % to_json({"choices": [{"delta": delta}]}))
        await asyncio.sleep(min(_SECONDS_A_PIECE, _SECONDS_AT_MOST / len(deltas)))

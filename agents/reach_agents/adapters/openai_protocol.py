"""OpenAI's and Anthropic's requests as calls to a model tool, and the results as their answers."""

import re
import struct
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import to_json

from reach_agents.adapters.event_streams import Parts, event_stream
from reach_contracts.calls import LIST_TOOLS, CallResult
from reach_contracts.chat import MODEL_PREFIX, model_tool
from reach_contracts.errors import ReachError, ToolError, explain
from reach_contracts.forwarding import (
    COUNT_ONLY,
    COUNTING_PATHS,
    FORWARDED_HEADERS,
    without_openais_own,
)
from reach_contracts.output import Relayed, broke_off
from reach_contracts.payloads import Data

Call = Callable[[str, Data], Awaitable[CallResult]]
Stream = Callable[[str, Data], Parts]


class Answer(NamedTuple):
    body: bytes | AsyncIterator[bytes]
    media_type: str = "application/json"


class _Request(BaseModel, extra="allow"):
    """The fields that the model tool does not take. It judges the others."""

    model: str = Field(min_length=1)

    @property
    def others(self) -> Data:
        return {name: each for name, each in (self.model_extra or {}).items() if each is not None}


class _Native(_Request):
    max_output_tokens: int | None = None
    stream: bool | None = None


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Chat(_Request):
    messages: list[Any]
    n: int | None = None
    max_completion_tokens: int | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    @field_validator("n")
    @classmethod
    def _is_one(cls, n: int | None) -> int | None:
        if n not in (None, 1):
            raise ValueError("only 1 is supported; send one request for each answer")
        return n


class _Embeddings(_Request):
    input: str | list[Any]
    encoding_format: Literal["float", "base64"] | None = None

    @field_validator("input")
    @classmethod
    def _is_text(cls, given: str | list[Any]) -> str | list[Any]:
        if isinstance(given, list) and not all(isinstance(each, str) for each in given):
            remedy = "in LangChain, set check_embedding_ctx_length=False"
            raise ValueError(f"send text, not token ids, which differ by model; {remedy}")
        return given


RequestT = TypeVar("RequestT", bound=_Request)


async def respond(
    call: Call,
    method: str,
    path: str,
    body: bytes,
    stream: Stream | None = None,
    headers: Mapping[str, str] | None = None,
) -> Answer:
    """`path` follows `/v1/`. A refusal is a `ToolError`.

    Without `stream`, a streamed answer is made from the whole reply.
    """
    stream = stream or partial(_at_once, call)
    match method, path.split("/", 1):
        case "POST", ["responses" | "messages" as protocol]:
            return await _forward(call, stream, protocol, _parse(_Native, body), headers or {})
        case "POST", [protocol, rest] if COUNTING_PATHS.get(protocol) == rest:
            request = _parse(_Native, body)
            args = _native_args(protocol, request, headers or {}) | {COUNT_ONLY: True}
            return Answer(to_json((await call(_tool_of(request.model), args)).data))
        case "POST", ["chat", "completions"]:
            return await _complete(call, stream, _parse(_Chat, body))
        case "POST", ["embeddings"]:
            return await _embed(call, _parse(_Embeddings, body))
        case "GET", ["models"]:
            models = [*(await _models(call)).values()]
            return Answer(to_json({"object": "list", "data": models, "has_more": False}))
        case "GET", ["models", name]:
            if model := (await _models(call)).get(_tool_of(name)):
                return Answer(to_json(model))
            raise ToolError("unknown_tool", f"this agent has no model named {name!r}")
    raise ToolError(
        "unknown_url",
        f"{method} /v1/{path} is not served; use POST /v1/chat/completions, "
        "/v1/responses, /v1/messages or /v1/embeddings, or GET /v1/models",
    )


def _tool_of(model: str) -> str:
    """An agent may keep asking for `gpt-4.1`, though only `[models.gpt-4-1]` can be written."""
    return model_tool(re.sub(r"[^\w-]", "-", model.removeprefix(MODEL_PREFIX)))


def _parse(kind: type[RequestT], body: bytes) -> RequestT:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise ToolError("invalid_request", explain(error)) from None


async def _models(call: Call) -> dict[str, Data]:
    """Each has the fields that either provider's clients look for."""
    common = {"object": "model", "created": 0, "owned_by": "reach"}
    common |= {"type": "model", "created_at": "1970-01-01T00:00:00Z"}
    granted = (await call(LIST_TOOLS, {"limit": 0})).data["models"]
    names = {tool: tool.removeprefix(MODEL_PREFIX) for tool in granted}
    return {tool: {"id": name, "display_name": name} | common for tool, name in names.items()}


def _native_args(protocol: str, request: _Native, headers: Mapping[str, str]) -> Data:
    args = request.others | {"protocol": protocol}
    args.pop(COUNT_ONLY, None)  # the path says that
    if request.max_output_tokens is not None:
        args["max_tokens"] = request.max_output_tokens
    if protocol == "messages":
        args["headers"] = {name: headers[name] for name in FORWARDED_HEADERS if headers.get(name)}
    return args


async def _forward(
    call: Call, stream: Stream, protocol: str, request: _Native, headers: Mapping[str, str]
) -> Answer:
    tool, args = _tool_of(request.model), _native_args(protocol, request, headers)
    if not request.stream:
        return Answer(to_json((await call(tool, args)).data))
    parts = stream(tool, args)
    return Answer(event_stream(protocol, await anext(parts), parts), "text/event-stream")


async def _complete(call: Call, stream: Stream, request: _Chat) -> Answer:
    tool = _tool_of(request.model)
    args = request.others | {"messages": request.messages, "protocol": "chat"}
    if request.max_completion_tokens is not None:
        args["max_tokens"] = request.max_completion_tokens
    if not request.stream:
        result = await call(tool, args)
        head = _head(result.id, result.data.get("model") or request.model, result.age)
        whole = {"object": "chat.completion", "choices": [_choice_of(result)]}
        return Answer(to_json(result.data | head | whole))
    parts = stream(tool, args)
    first = await anext(parts)  # a refusal has to come before the status line does
    return Answer(_events(request, first, parts), "text/event-stream")


async def _at_once(call: Call, tool: str, args: Data) -> Parts:
    yield await call(tool, args)


def _head(call_id: str, model: str, age: float = 0) -> Data:
    return {"id": f"chatcmpl-{call_id}", "created": int(time.time() - age), "model": model}


def _choice_of(result: CallResult) -> Data:
    choice: Data = result.data["choices"][0]
    return choice | {"index": 0, "finish_reason": choice["finish_reason"] or "stop"}


async def _events(request: _Chat, part: Relayed | CallResult, parts: Parts) -> AsyncIterator[bytes]:
    """Text and tool calls as they come. Whatever else the stored reply has follows at the end."""
    if isinstance(part, Relayed):
        head = _head(part.call_id, part.events[0].get("model") or request.model)
    else:
        head = _head(part.id, part.data.get("model") or request.model, part.age)

    def event(chunk: Data) -> bytes:
        return b"data: %b\n\n" % to_json(head | {"object": "chat.completion.chunk"} | chunk)

    sent = defaultdict[str | int, str](str)  # by field, or by the index of a tool call
    async with aclosing(parts):
        opening = event(_chunk({"role": "assistant", "content": ""}))  # it goes with what follows
        try:
            while isinstance(part, Relayed):
                deltas = [each["choices"][0]["delta"] for each in part.events]
                for delta in deltas:
                    for field, text in _texts(delta).items():
                        sent[field] += text
                yield opening + b"".join(event(_chunk(delta)) for delta in deltas)
                opening, part = b"", await anext(parts)
            choice = _choice_of(part)
            rest = _chunk(_unsent(choice["message"], sent), logprobs=choice.get("logprobs"))
        except ReachError as error:
            failure = {"message": error.message, "type": "server_error", "code": error.code}
            yield b"data: %b\n\n" % to_json({"error": failure})
            return
    last = [rest, _chunk({}, finish_reason=choice["finish_reason"])]
    if request.stream_options and request.stream_options.include_usage:
        last.append({"choices": [], "usage": part.data.get("usage")})
    yield b"".join([opening, *map(event, last), b"data: [DONE]\n\n"])


def _chunk(delta: Data, **more: object) -> Data:
    return {"choices": [{"index": 0, "finish_reason": None, "delta": delta, **more}]}


def _texts(delta: Data) -> Mapping[Any, str]:
    if calls := delta.get("tool_calls"):
        return {each["index"]: each["function"]["arguments"] for each in calls}
    return delta


def _unsent(message: Data, sent: Mapping[str | int, str]) -> Data:
    delta = {field: value for field, value in message.items() if field != "role"}
    calls = dict(enumerate(delta.pop("tool_calls", None) or ()))
    for field, text in sent.items():
        if isinstance(field, str):
            delta[field] = _rest(delta.get(field) or "", text)
            continue
        if field not in calls:
            raise broke_off()
        call = calls.pop(field)
        # Clients join the pieces of every string, so the id and name must not come again.
        more = {key: value for key, value in call.items() if key not in ("id", "type", "function")}
        whole = call["function"]["arguments"]  # which the core has stripped
        rest = "" if whole == text.strip() else _rest(whole, text.lstrip())
        if more or rest:
            calls[field] = more | {"function": {"arguments": rest}}
    if calls:
        delta["tool_calls"] = [calls[index] | {"index": index} for index in sorted(calls)]
    return delta


def _rest(whole: str, sent: str) -> str:
    if not whole.startswith(sent):
        raise broke_off()
    return whole[len(sent) :]


async def _embed(call: Call, request: _Embeddings) -> Answer:
    args = without_openais_own(request.others) | {"input": request.input}
    result = await call(_tool_of(request.model), args)
    written = _as_base64 if request.encoding_format == "base64" else list
    vectors = [
        {"object": "embedding", "index": index, "embedding": written(each["embedding"])}
        for index, each in enumerate(result.data["data"])
    ]
    whole = {"object": "list", "data": vectors}
    return Answer(to_json({"model": request.model} | result.data | whole))


def _as_base64(vector: list[float]) -> str:
    return b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()

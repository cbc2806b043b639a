"""A chat in the Responses API's shapes, and its answer back as a chat completion."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from reach_contracts.chat import Message
from reach_contracts.payloads import Data
from reach_core.connectors.base import Audience
from reach_core.connectors.model.chunks import Chunks
from reach_core.connectors.model.forwarded import Events

CHAT_ONLY = ("stop", "seed", "presence_penalty", "frequency_penalty", "logit_bias", "logprobs")

_FINISHES = {"max_output_tokens": "length", "content_filter": "content_filter"}
_DELTAS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "refusal",
    "response.reasoning_text.delta": "reasoning_content",
    "response.reasoning_summary_text.delta": "reasoning_content",
}


def responses_body(chat: Data) -> Data:
    """Nothing is stored at the provider: the reasoning comes back sealed, and is sent again."""
    body: Data = {"store": False, **chat}
    messages = body.pop("messages")
    body["input"] = [item for each in messages for item in _items(each, body["model"])]
    body["max_output_tokens"] = body.pop("max_tokens", 0) or body.pop("max_completion_tokens")
    body.pop("stream_options", None)
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = body.get("reasoning", {}) | {"effort": effort}
    if verbosity := body.pop("verbosity", None):
        body["text"] = body.get("text", {}) | {"verbosity": verbosity}
    # Here a schema is strict unless it says otherwise, which would make every field required.
    if form := body.pop("response_format", None):
        schema = {"strict": False} | form["json_schema"] if "json_schema" in form else {}
        body["text"] = body.get("text", {}) | {"format": {"type": form["type"]} | schema}
    if "tools" in body:
        plain = {"type": "function", "strict": False, "parameters": None}
        body["tools"] = [plain | each["function"] for each in body["tools"]]
    return body


def _items(message: Message, model: str) -> Iterator[Data]:
    role, content = message["role"], message.get("content") or ""
    if isinstance(content, list):
        content = _text(content) if role == "assistant" else [*map(_part, content)]
    if role == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": content,
        }
        return
    # No other model, such as a fallback, could unseal them.
    yield from (message.get("reasoning_items") or {}).get(model, ())
    calls = message.get("tool_calls") or ()
    if content or not calls:
        yield {"role": role, "content": content} | _given(phase=message.get("phase"))
    for call in calls:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        yield {"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments}


def _part(part: Data) -> Data:
    match part:
        case {"type": "text", "text": text}:
            return {"type": "input_text", "text": text}
        case {"type": "image_url", "image_url": {"url": url} as image}:
            return {"type": "input_image", "image_url": url, "detail": image.get("detail", "auto")}
        case {"type": "file", "file": dict(file)}:
            return {"type": "input_file"} | file
    return part


def as_completion(response: Data, model: str) -> Data:
    def items(kind: str) -> list[Data]:
        return [item for item in response["output"] if item.get("type") == kind]

    calls, thoughts, said = items("function_call"), items("reasoning"), items("message")
    said = [each for each in said if each.get("phase") != "commentary"] or said
    parts = [part for each in said for part in each["content"]]
    # They matter only to a turn that goes on, and one with nothing in it would be looked up by id.
    kept = [
        {key: value for key, value in each.items() if key != "status" and value is not None}
        for each in thoughts
        if calls and (each.get("encrypted_content") or each.get("content"))
    ]
    message = _given(
        content=_text(parts),
        refusal=_text(parts, "refusal"),
        phase=said and said[-1].get("phase"),
        tool_calls=[*map(_tool_call, calls)],
        reasoning_content="".join(_text(t.get("content") or t.get("summary")) for t in thoughts),
        reasoning_items=kept and {model: kept},
    )
    reason = (response.get("incomplete_details") or {}).get("reason", "")
    usage = response.get("usage")
    return {
        "id": response.get("id"),
        "object": "chat.completion",
        "created": response.get("created_at"),
        "model": response.get("model"),
        "choices": [
            {"index": 0, "message": message, "finish_reason": _FINISHES.get(reason, "stop")}
        ],
        "usage": usage and {_in_chat_words(key): count for key, count in usage.items()},
    }


def _in_chat_words(key: str) -> str:
    return key.replace("input_", "prompt_").replace("output_", "completion_")


def _tool_call(item: Data) -> Data:
    function = {"name": item.get("name"), "arguments": item.get("arguments")}
    return {"id": item.get("call_id"), "type": "function", "function": function}


def _text(parts: list[Data] | None, key: str = "text") -> str:
    return "".join(part.get(key) or "" for part in parts or ())


def _given(**fields: Any) -> Data:
    return {key: value for key, value in fields.items() if value}


def events_shown_as(chunks: Chunks, name: str, audience: Audience) -> Events:
    """A reader of the stream, whose audience hears what it would of a chat completion."""

    def show(events: list[Data]) -> None:
        for delta in filter(None, map(_delta, events)):
            chunks.feed(b"data: %b\n\n" % to_json({"choices": [{"delta": delta}]}))

    def count(_: str, usage: Data) -> None:  # the text is counted as it is shown
        if usage and audience.on_spending:
            audience.on_spending("", usage)

    return Events(name, Audience(on_events=show, on_spending=count))


def _delta(event: Data) -> Data | None:
    place = {"index": event.get("output_index")}
    match event:
        case {"type": kind, "delta": text} if kind in _DELTAS:
            return {_DELTAS[kind]: text}
        case {"type": "response.output_item.added", "item": {"type": "function_call"} as item}:
            return {"tool_calls": [place | _tool_call(item)]}
        case {"type": "response.function_call_arguments.delta", "delta": text}:
            return {"tool_calls": [place | {"function": {"arguments": text}}]}
    return None

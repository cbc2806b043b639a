"""Answers for a `ModelServer` that refuse what each provider refuses, in its own words."""

import json
from typing import get_type_hints

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.http_server import reply
from tests.support.model_server import refuses

RESPONSES_FIELDS = set(get_type_hints(ResponseCreateParamsStreaming))
MESSAGE_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "refusal"}


def strictly(faults, *answers):
    """Gives `answers` in order, to the requests in which `faults` finds nothing."""
    left = list(answers)

    def answer(body):
        if fault := next(faults(body), None):
            return refuses(400, fault)
        given = left.pop(0) if len(left) > 1 else left[0]
        return given(body) if callable(given) else given

    return answer


def deepseek(body):
    if any(each["role"] == "developer" for each in body["messages"]):
        yield "messages[0].role: unknown variant `developer`"
    if "tool_choice" in body:
        yield "Thinking mode does not support this tool_choice"
    if body.get("response_format", {}).get("type") == "json_schema":
        yield "This response_format type is unavailable now"
    if any("tool_calls" in each and "reasoning_content" not in each for each in body["messages"]):
        yield "The `reasoning_content` in the thinking mode must be passed back to the API."


def mistral(body):
    for key in body.keys() & {"stream_options", "seed", "user"}:
        yield f"extra_forbidden: body.{key}: Extra inputs are not permitted"


def claude(body):
    if body.get("tool_choice") == "required":
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'


def qwen(body):
    if body.get("enable_thinking", True) and not body.get("stream"):
        yield "parameter.enable_thinking must be set to false for non-streaming calls"


def groq(body):
    if "response_format" in body and "tools" in body:
        yield "json mode cannot be combined with tool/function calling"
    for key in {key for each in body["messages"] for key in each} - MESSAGE_FIELDS - {"reasoning"}:
        yield f"property '{key}' is unsupported"


def openai(body):
    if "messages" in body:
        if "max_tokens" in body:
            yield "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        if "tools" in body and body.get("reasoning_effort") != "none":
            yield (
                "Function tools with reasoning_effort are not supported for m in "
                "/v1/chat/completions. To use function tools, use /v1/responses."
            )
        return
    for key in body.keys() - RESPONSES_FIELDS:
        yield f"Unknown parameter: '{key}'."
    if any("name" not in tool for tool in body.get("tools", ())):
        yield "Missing required parameter: 'tools[0].name'."
    called = set()
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "reasoning" and ("status" in item or not item.get("encrypted_content")):
            yield "Items are not persisted when `store` is set to false."
        if kind == "message" and item.keys() - {"role", "content", "phase"}:
            yield "Unknown parameter in 'input'."
        if kind == "function_call":
            called.add(item["call_id"])
        if kind == "function_call_output" and item["call_id"] not in called:
            yield "No tool call found for function call output."


THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def text_item(text):
    return {"type": "message", "content": [{"type": "output_text", "text": text}]}


def call_item(name, arguments="{}"):
    return {"type": "function_call", "call_id": "call_1", "name": name, "arguments": arguments}


def responds(*output, **fields):
    """An answer of the Responses API, whole or streamed as it is asked for."""
    usage = {"input_tokens": 20, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 8}}
    response = {"id": "resp_1", "error": None, "output": output, "usage": usage} | fields

    def events():
        yield {"type": "response.created", "response": response | {"output": []}}
        for index, item in enumerate(output):
            place = {"output_index": index, "item_id": str(index)}
            kind, text = "function_call_arguments", item.get("arguments", "")
            if item["type"] == "message":
                kind, text = "output_text", item["content"][0]["text"]
            yield place | {"type": "response.output_item.added", "item": item | {"arguments": ""}}
            yield from (place | {"type": f"response.{kind}.delta", "delta": c} for c in text)
        yield {"type": "response.completed", "response": response}

    def answer(body):
        if not body.get("stream"):
            return reply(response)
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events())
        return reply(stream.encode(), content_type="text/event-stream")

    return answer

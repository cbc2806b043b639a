"""A provider on loopback that speaks three protocols, and refuses what OpenAI and Anthropic do.

Its model calls the offered tool whose name has `count` in it, and then says what it got back.
"""

import asyncio
import json
import re

from tests.support.http_server import HttpServer, reply
from tests.support.model_server import USAGE
from tests.support.streams import HEAD, calling, chunk, framed

KEY = "sk-the-providers-own"
ARGUMENTS = ('{"colour"', ': "red"}')
SEAL = "c2VhbGVk"  # on reasoning, which has to come back with it
_SHARED = "model stream tools tool_choice temperature top_p metadata service_tier "
_FIELDS = {
    "completions": _SHARED + "messages max_completion_tokens stream_options parallel_tool_calls "
    "response_format verbosity reasoning_effort store user",
    "responses": _SHARED + "input instructions max_output_tokens include store text reasoning "
    "parallel_tool_calls truncation prompt_cache_key",
    "messages": _SHARED + "messages system max_tokens top_k thinking stop_sequences",
}


class Refusal(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refusal(message)


class Provider(HttpServer):
    """While `heard` is clear, a stream stops after the first piece of text or arguments."""

    def __init__(self):
        super().__init__()
        self.answer = self._answer
        self.heard = asyncio.Event()
        self.reset()

    def reset(self):
        self.requests.clear()
        self.heard.set()
        self.words = None  # the pieces of its text, if not the usual ones
        self.counts = True
        self.edit = lambda events: events

    def _answer(self, request):
        protocol, body, headers = request.target.rpartition("/")[2], request.json, request.headers
        counts = protocol in ("count_tokens", "input_tokens")
        if counts:
            protocol = request.target.split("/")[-2]
        if protocol == "messages":
            known = headers.get("x-api-key") == KEY
        else:
            known = headers.get("authorization") == f"Bearer {KEY}"
        try:
            require(known, "invalid key")
            for field in body.keys() - set(_FIELDS[protocol].split()):
                raise Refusal(f"Unknown parameter: {field!r}")
            if counts:
                require(body.keys().isdisjoint(("max_tokens", "store")), "Unknown parameter")
                return reply({"input_tokens": 12}) if self.counts else reply({}, 404)
            read, write = _PROTOCOLS[protocol]
            tools, result = read(body, headers)
            for name, schema in tools.items():
                require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"invalid tool name {name!r}")
                plain = schema.keys().isdisjoint(("anyOf", "oneOf", "allOf"))
                require(plain and schema.get("type") == "object", f"invalid schema for {name!r}")
                for key in schema.get("properties", ()) if protocol == "messages" else ():
                    require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key), f"invalid key {key!r}")
        except Refusal as refusal:
            error = {"type": "invalid_request_error", "message": str(refusal)}
            return reply({"type": "error", "error": error}, 400 if known else 401)
        tool = None if result else next((name for name in tools if "count" in name), None)
        whole, events = write(body, tool, self.words or ["I got ", result or "nothing"])
        return self._stream(self.edit(events)) if body.get("stream") else reply(whole)

    async def _stream(self, events):
        yield HEAD
        for event in events:
            yield _named(event) if isinstance(event, dict) else event
            if re.search("I got |colour", str(event)):
                await self.heard.wait()
        yield b"0\r\n\r\n"


def _named(event):
    text = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(text), text)


def _first_text(content):
    return content if isinstance(content, str) else content[0]["text"]


def _read_chat(body, headers):
    require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
    messages, result = body["messages"], None
    if messages[-1]["role"] == "tool":
        [call] = messages[-2]["tool_calls"]
        require(call["id"] == messages[-1]["tool_call_id"] == "call_0", "no such tool call")
        require(json.loads(call["function"]["arguments"]) == {"colour": "red"}, "arguments")
        result = _first_text(messages[-1]["content"])
    functions = [each["function"] for each in body.get("tools", ())]
    return {each["name"]: each["parameters"] for each in functions}, result


def _write_chat(body, tool, words):
    message, finish = {"role": "assistant", "content": "".join(words)}, "stop"
    deltas = [{"content": each} for each in words]
    if tool:
        message = {"role": "assistant", **calling("".join(ARGUMENTS), tool)}
        deltas, finish = [calling(ARGUMENTS[0], tool), calling(ARGUMENTS[1])], "tool_calls"
    events = [chunk({"role": "assistant"}), *map(chunk, deltas), chunk({}, finish)]
    if body.get("stream_options", {}).get("include_usage"):
        events.append(framed({"choices": [], "usage": USAGE}))
    whole = {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": USAGE}
    return whole, [*events, framed("[DONE]")]


def _read_responses(body, headers):
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below 16")
    items, result = [] if isinstance(body["input"], str) else body["input"], None
    for item in items:
        if item.get("type") == "reasoning" and body.get("store") is False:
            require(item.get("encrypted_content") == SEAL, "items are not kept without `store`")
    if items and items[-1].get("type") == "function_call_output":
        require(items[-2].get("call_id") == items[-1]["call_id"] == "call_0", "no such tool call")
        result = _first_text(items[-1]["output"])
    return {each["name"]: each["parameters"] for each in body.get("tools", ())}, result


def _write_responses(body, tool, words):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SEAL}
    if tool:
        item = {"type": "function_call", "call_id": "call_0", "name": tool}
        empty, full = {"arguments": ""}, {"arguments": "".join(ARGUMENTS)}
        inner = [("function_call_arguments.delta", {"delta": each}) for each in ARGUMENTS]
        inner.append(("function_call_arguments.done", full))
    else:
        item = {"type": "message", "role": "assistant"}
        part = {"type": "output_text", "text": "".join(words), "annotations": []}
        empty, full = {"content": []}, {"content": [part]}
        inner = [
            ("content_part.added", {"part": part | {"text": ""}}),
            *(("output_text.delta", {"delta": each, "logprobs": []}) for each in words),
            ("output_text.done", {"text": part["text"], "logprobs": []}),
            ("content_part.done", {"part": part}),
        ]
        inner = [(kind, fields | {"content_index": 0}) for kind, fields in inner]
    item |= {"id": "item_1", "status": "completed"}
    usage = {"input_tokens": 20, "output_tokens": 10, "total_tokens": 30}
    usage["input_tokens_details"] = {"cached_tokens": 5, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 2}
    begun = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"]}
    begun |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "error": None}
    whole = begun | {"status": "completed", "output": [thought, item | full], "usage": usage}
    events = [
        ("created", {"response": begun | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": thought}),
        ("output_item.done", {"output_index": 0, "item": thought}),
        ("output_item.added", {"output_index": 1, "item": item | empty}),
        *((kind, fields | {"output_index": 1, "item_id": "item_1"}) for kind, fields in inner),
        ("output_item.done", {"output_index": 1, "item": item | full}),
        ("completed", {"response": whole}),
    ]
    return whole, [
        {"type": f"response.{kind}", "sequence_number": number} | fields
        for number, (kind, fields) in enumerate(events)
    ]


def _read_messages(body, headers):
    require("anthropic-version" in headers, "anthropic-version: header is required")
    require("max_tokens" in body, "max_tokens: Field required")
    messages, result = body["messages"], None
    require(all(each["role"] in ("user", "assistant") for each in messages), "unexpected role")
    if isinstance(last := messages[-1]["content"], list) and last[0]["type"] == "tool_result":
        thought, call = messages[-2]["content"]
        require(thought.get("signature") == SEAL, "invalid signature in thinking block")
        require(call["id"] == last[0]["tool_use_id"], "unexpected tool_use_id")
        result = _first_text(last[0]["content"])
    return {each["name"]: each["input_schema"] for each in body.get("tools", ())}, result


def _write_messages(body, tool, words):
    thought = {"type": "thinking", "thinking": "Hm", "signature": SEAL}
    thinking = [{"type": f"{key}_delta", key: thought[key]} for key in ("thinking", "signature")]
    if tool:
        start = {"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}}
        block = start | {"input": {"colour": "red"}}
        deltas = [{"type": "input_json_delta", "partial_json": each} for each in ARGUMENTS]
    else:
        start, block = {"type": "text", "text": ""}, {"type": "text", "text": "".join(words)}
        deltas = [{"type": "text_delta", "text": each} for each in words]
    usage = {"input_tokens": 15, "cache_read_input_tokens": 5, "output_tokens": 1}
    begun = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    begun |= {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
    ending = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    unsealed = thought | {"thinking": "", "signature": ""}
    for index, (opening, pieces) in enumerate([(unsealed, thinking), (start, deltas)]):
        events += [
            {"type": "content_block_start", "index": index, "content_block": opening},
            *({"type": "content_block_delta", "index": index, "delta": each} for each in pieces),
            {"type": "content_block_stop", "index": index},
        ]
    events.append({"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}})
    whole = begun | ending | {"content": [thought, block], "usage": usage | {"output_tokens": 10}}
    return whole, [*events, {"type": "message_stop"}]


_PROTOCOLS = {
    "completions": (_read_chat, _write_chat),
    "responses": (_read_responses, _write_responses),
    "messages": (_read_messages, _write_messages),
}

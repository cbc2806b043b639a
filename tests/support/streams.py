"""Answers for `ModelServer` that come a chunk at a time, as a test lets them."""

import asyncio
import json

from tests.support.model_server import USAGE, refuses

HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
BREAK = object()  # the server hangs up here


def framed(data):
    event = f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(event), event)


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return framed({"id": "chat-1", "object": "chat.completion.chunk", "choices": [choice]})


def calling(arguments, name=None, index=0):
    """A delta with a piece of a tool call. The first piece has its name."""
    first = {"id": f"call_{index}", "type": "function"} if name else {}
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return {"tool_calls": [{"index": index, **first, "function": function}]}


def streams(*parts):
    """Each part is text, a delta, `BREAK`, an event to wait for, or an async iterable of text."""

    async def written(body):
        yield HEAD + chunk({"role": "assistant", "content": ""})
        for part in parts:
            if part is BREAK:
                yield None
            elif isinstance(part, asyncio.Event):
                await part.wait()
            elif hasattr(part, "__aiter__"):
                async for text in part:
                    yield chunk({"content": text})
            else:
                yield chunk({"content": part} if isinstance(part, str) else part)
        yield chunk({}, "stop")
        if body.get("stream_options", {}).get("include_usage"):
            yield framed({"id": "chat-1", "choices": [], "usage": USAGE})
        yield framed("[DONE]") + b"0\r\n\r\n"

    return lambda body: written(body) if body.get("stream") else refuses(400, "expected a stream")

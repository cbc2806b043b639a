"""The outside world of the `turn_*` scripts: a scripted model and a tool, on loopback.

A turn is a support request: four model calls with a growing prompt, and three writes between them,
each stored durably before the next. The server is bare asyncio, so that it costs next to nothing.
"""

import asyncio
import json
import os

from benchmarks.peers.harness import port_of

PORT = port_of("WORLD")
URL = f"http://127.0.0.1:{PORT}"
MODEL_SECONDS = float(os.environ.get("MODEL_SECONDS", "0"))
SYSTEM = "You help a shop's customers with their orders. Be brief, and use the tools. " * 20
REQUEST = "Order A7 never came. Please find it, note my complaint and send another."
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"{name} for one order of the shop. " * 6,
            "parameters": {
                "type": "object",
                "properties": {"order": {"type": "string"}, "round": {"type": "integer"}},
                "required": ["order", "round"],
            },
        },
    }
    for name in ("note", "find", "refund", "resend", "expedite")
]
USAGE = {"prompt_tokens": 900, "completion_tokens": 20, "total_tokens": 920}
TOKENS = ["Looking. ", *(f"word{n} " for n in range(19))]
RESULT = {
    "ok": True,
    "lines": [{"sku": f"MUG-{n}", "quantity": n, "note": "x" * 60} for n in range(10)],
}


def opening() -> list[dict]:
    return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": REQUEST}]


def completion(request: bytes) -> dict:
    done = request.count(b'"tool_call_id"')
    function = {"name": "note", "arguments": json.dumps({"order": "A7", "round": done})}
    call = {"id": f"call_{done}", "type": "function", "function": function}
    message = {"content": None, "tool_calls": [call]} if done < 3 else {"content": "Sent again."}
    choice = {"index": 0, "message": {"role": "assistant", **message}}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{**choice, "finish_reason": "tool_calls" if done < 3 else "stop"}],
        "usage": USAGE,
    }


async def stream(writer: asyncio.StreamWriter) -> None:
    """The first token at once, and the others after a pause."""

    def event(delta: dict, finish_reason: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        head = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
        return b"data: %s\n\n" % json.dumps(head | {"choices": [choice], **more}).encode()

    first = event({"role": "assistant", "content": TOKENS[0]})
    rest = b"".join(event({"content": token}) for token in TOKENS[1:])
    rest += event({}, "stop", usage=USAGE) + b"data: [DONE]\n\n"
    writer.write(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        b"Content-Length: %d\r\n\r\n%s" % (len(first + rest), first)
    )
    await asyncio.sleep(0.02)
    writer.write(rest)


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            if head.startswith(b"get "):  # LiteLLM asks about the model
                writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                continue
            request = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            if (chats := b"/chat/" in head) and MODEL_SECONDS:
                await asyncio.sleep(MODEL_SECONDS)
            if b'"stream":true' in request or b'"stream": true' in request:
                await stream(writer)
                continue
            body = json.dumps(completion(request) if chats else RESULT).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve() -> None:
    await (await asyncio.start_server(answer, "127.0.0.1", PORT, backlog=1024)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())

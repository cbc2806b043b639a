"""An HTTP server on loopback that records each request and answers as a test tells it to."""

import asyncio
import inspect
import json
from dataclasses import dataclass
from urllib.parse import parse_qsl


@dataclass
class Received:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))

    @property
    def json(self):
        return json.loads(self.body)


def reply(body=b"", status=200, **headers):
    """An answer's bytes. A body that is not bytes is sent as JSON."""
    if not isinstance(body, bytes):
        body, headers = json.dumps(body).encode(), {"content_type": "application/json"} | headers
    headers = {"content_length": len(body)} | headers
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} Status\r\n{head}\r\n".encode() + body


class HttpServer:
    """`answer(request)`, sync or async, gives a `reply`, None to hang up, or a stream of them."""

    def __init__(self):
        self.answer = lambda _: reply({"ok": True})
        self.requests = []
        self.connections = []
        self._serving = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._serving:
            task.cancel()
        await self.hang_up()

    async def hang_up(self):
        for writer in self.connections:
            writer.close()
        closing = (writer.wait_closed() for writer in self.connections)
        await asyncio.gather(*closing, return_exceptions=True)

    async def _serve(self, reader, writer):
        self.connections.append(writer)
        self._serving.add(asyncio.current_task())
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {k.lower(): v.strip() for k, v in (line.split(":", 1) for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                self.requests.append(request := Received(*first.split()[:2], headers, body))
                answer = self.answer(request)
                if (answer := await answer if inspect.isawaitable(answer) else answer) is None:
                    break
                if isinstance(answer, bytes):
                    writer.write(answer)
                    continue
                async for part in answer:
                    if part is None:
                        return
                    writer.write(part)
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        finally:
            self._serving.discard(asyncio.current_task())
            writer.close()

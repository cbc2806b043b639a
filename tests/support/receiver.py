"""An outside service on loopback that keeps its own ledger, and never deduplicates."""

import asyncio
import json
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Hit:
    path: str
    args: dict
    key: str | None
    at: float
    applied: bool = False


class Receiver:
    """Applies and echoes each request. `/find?ref=` lists the applied ones that had that `ref`.

    `faults[path]` queues what happens to the next requests instead: a status, `(status, headers)`,
    "drop" (apply it and hang up), "vanish" (only hang up), or an event to wait for once applied.
    """

    def __init__(self):
        self.hits = []
        self.faults = defaultdict(deque)
        self.delay = 0
        self.in_flight = self.most_in_flight = 0
        self._serving = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._serving:
            task.cancel()

    def seen(self, path=None, **args):
        return [
            hit
            for hit in self.hits
            if path in (None, hit.path) and args.items() <= hit.args.items()
        ]

    def applied(self, path=None, **args):
        return [hit for hit in self.seen(path, **args) if hit.applied]

    async def _serve(self, reader, writer):
        self._serving.add(asyncio.current_task())
        try:
            while answer := await self._answer(await self._read(reader)):
                status, headers, body = answer[0], answer[1], json.dumps(answer[2])
                headers = {
                    "content-type": "application/json",
                    "content-length": len(body),
                } | headers
                lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                writer.write(f"HTTP/1.1 {status} -\r\n{lines}\r\n{body}".encode())
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        finally:
            self._serving.discard(asyncio.current_task())
            writer.close()

    async def _read(self, reader):
        request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        url = urlsplit(request.split()[1])
        args = dict(parse_qsl(url.query)) | json.loads(body or "{}")
        self.hits.append(Hit(url.path, args, headers.get("idempotency-key"), time.monotonic()))
        return self.hits[-1]

    async def _answer(self, hit):
        fault = self.faults[hit.path].popleft() if self.faults[hit.path] else None
        if isinstance(fault, int | tuple):
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            return status, headers, {"error": "scripted"}
        if hit.path == "/find":
            return 200, {}, [found.args for found in self.applied(ref=hit.args["ref"])]
        hit.applied = fault != "vanish"
        number = len(self.hits)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if isinstance(fault, asyncio.Event):
                await fault.wait()
            if self.delay:
                await asyncio.sleep(self.delay)
        finally:
            self.in_flight -= 1
        return None if fault in ("drop", "vanish") else (200, {}, {"id": number, **hit.args})

"""An outside service on loopback that keeps its own ledger, and never deduplicates."""

import asyncio
import json
import time
from collections import defaultdict, deque
from dataclasses import dataclass

from tests.support.http_server import HttpServer, reply


@dataclass
class Hit:
    path: str
    args: dict
    key: str | None
    at: float
    applied: bool = False


class Receiver(HttpServer):
    """Applies and echoes each request. `/find?ref=` lists the applied ones that had that `ref`.

    `faults[path]` queues what happens to the next requests instead: a status, `(status, headers)`,
    "drop" (apply it and hang up), "vanish" (only hang up), or an event to wait for once applied.
    """

    def __init__(self):
        super().__init__()
        self.answer = self._receive
        self.hits = []
        self.faults = defaultdict(deque)
        self.delay = 0
        self.in_flight = self.most_in_flight = 0

    def seen(self, path=None, **args):
        return [
            hit
            for hit in self.hits
            if path in (None, hit.path) and args.items() <= hit.args.items()
        ]

    def applied(self, path=None, **args):
        return [hit for hit in self.seen(path, **args) if hit.applied]

    def _receive(self, request):
        args = request.query | json.loads(request.body or "{}")
        path, key = request.target.partition("?")[0], request.headers.get("idempotency-key")
        self.hits.append(Hit(path, args, key, time.monotonic()))
        return self._answer(self.hits[-1])

    async def _answer(self, hit):
        fault = self.faults[hit.path].popleft() if self.faults[hit.path] else None
        if isinstance(fault, int | tuple):
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            return reply({"error": "scripted"}, status, **headers)
        if hit.path == "/find":
            return reply([found.args for found in self.applied(ref=hit.args["ref"])])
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
        return None if fault in ("drop", "vanish") else reply({"id": number, **hit.args})

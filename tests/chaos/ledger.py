"""The outside world: a shop that keeps its own ledger, and has moods."""

import asyncio
import random
import time
from collections import Counter

from tests.support.http_server import reply
from tests.support.receiver import Receiver

IDEMPOTENT = {"/charge", "/reserve", "/release", "/label", "/notify", "/print"}
# These measure the limiter and the breaker, which a throttled or retried call would blur.
MOODLESS = {"/label", "/notify", "/print"}
SLOW_SECONDS = 0.4
# Past the tools' timeout, and within the time that `verify` allows a write to land.
TOO_SLOW_SECONDS = 2.3


def _action(path):
    """A change of config numbers a tool's name or its path, and it still does the same."""
    return path.rstrip("0123456789")


class Shop(Receiver):
    def __init__(self, seed):
        super().__init__()
        self.mood = None
        self.mishaps = 0
        self.refused = {}  # customers that get only 500s, and how many each has had
        self._random = random.Random(seed)
        self._keys = set()
        self._effects = Counter()

    def has_applied(self, tool, args):
        order = args["ref"], args["choice"]
        # A retried task reserves again what it has released.
        undone = self._effects["/release", *order] if tool == "reserve" else 0
        return self._effects[_action(f"/{tool}"), *order] > undone

    async def _answer(self, hit):
        mood = self.mood if hit.path not in MOODLESS and self._random.random() < 0.7 else None
        self.mishaps += bool(mood)
        hit.seconds = 0
        if hit.args.get("shop") in self.refused:
            self.refused[hit.args["shop"]] += 1
            mood = "failing"
        if mood == "failing":
            return reply({"error": "down"}, 500)
        if mood == "throttling":
            return reply({"error": "slow down"}, 429, retry_after=1)
        if mood == "slow":
            await asyncio.sleep(TOO_SLOW_SECONDS if self._random.random() < 0.1 else SLOW_SECONDS)
            # After a timeout the core rightly gives the slot to another.
            hit.seconds = min(time.monotonic() - hit.at, SLOW_SECONDS)
        if hit.path == "/find":
            return reply([hit.args] if self.has_applied("ship", hit.args) else [])
        if not (hit.path in IDEMPOTENT and hit.key in self._keys):
            self._keys.add(hit.key)
            self._effects[_action(hit.path), hit.args["ref"], hit.args["choice"]] += 1
            hit.applied, hit.place = True, self._effects.total()
        return None if mood == "dropping" else reply(hit.args)

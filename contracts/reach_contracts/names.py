"""The shapes of names and ids, and the patterns that match them."""

import random
import re
import time
from collections.abc import Iterable
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

# An event's type is an AMQP routing key, which holds 255 bytes.
MAX_NAME_BYTES = 200


def _shaped(pattern: str, rule: str, limit: int = MAX_NAME_BYTES) -> AfterValidator:
    shape = re.compile(pattern)

    @lru_cache(1024)  # most names come again and again
    def check(name: str) -> str:
        if len(name.encode()) > limit:
            raise ValueError(f"{name[:40]!r}... is too long; the limit is {limit} bytes")
        if not shape.fullmatch(name):
            raise ValueError(f"{name!r} is not valid; use {rule}")
        return name

    return AfterValidator(check)


# Becomes part of a broker user and of queue names, which allow only ASCII.
LoginName = Annotated[
    str, _shaped(r"[A-Za-z][A-Za-z0-9_-]*", "ASCII letters, digits, _ and -, a letter first", 64)
]
Word = Annotated[str, _shaped(r"[\w-]+", "letters, digits, _ and -", 96)]
EventType = Annotated[str, _shaped(r"[\w-]+(\.[\w-]+)*", "words joined by dots: order.paid")]
Topic = Annotated[
    str,
    _shaped(
        r"([\w-]+|\*|#)(\.([\w-]+|\*|#))*",
        "words joined by dots, where * stands for one whole word and # for any number",
    ),
]
ToolName = Annotated[str, _shaped(r"[\w./:-]+", "letters, digits and . _ - / :")]
Key = Annotated[str, _shaped(r"[^\x00-\x1f]+", "some text without control characters", 512)]
ID_PATTERN = r"^[0-9a-f]{32}$"
Id = Annotated[str, StringConstraints(pattern=ID_PATTERN)]

_entropy = random.SystemRandom()


def new_id() -> str:
    """32 hex digits that sort by time, so that new rows stay together in an index."""
    return f"{time.time_ns() // 1000:013x}{_entropy.getrandbits(76):019x}"


def id_at(moment: datetime, digest: str) -> str:
    """In the form of `new_id`, for what must get the same id if it is made again."""
    return f"{round(moment.timestamp() * 1e6):013x}{digest[:19]}"


def topics_overlap(first: str, second: str) -> bool:
    """Whether some event type matches both AMQP topic patterns. A plain type is a pattern too."""
    left, right = first.split("."), second.split(".")
    reached, frontier = set(), [(0, 0)]
    while frontier:
        i, j = position = frontier.pop()
        if position in reached:
            continue
        reached.add(position)
        a = left[i] if i < len(left) else None
        b = right[j] if j < len(right) else None
        if "#" in (a, b):
            frontier += [(i + (a is not None), j), (i, j + (b is not None))]
        elif a is not None and b is not None and (a == b or "*" in (a, b)):
            frontier.append((i + 1, j + 1))
    return (len(left), len(right)) in reached


def matches_topic(patterns: Iterable[str], event_type: str) -> bool:
    return any(topics_overlap(pattern, event_type) for pattern in patterns)


def matches_tool(pattern: str, tool: str) -> bool:
    """In a tool pattern, `*` and `#` stand for any characters."""
    return fnmatchcase(tool, pattern.replace("#", "*"))

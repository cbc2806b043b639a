"""What a connector is. It only runs a call: it knows nothing of grants, retries or our tables."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from reach_contracts.config import Config, Tool
from reach_contracts.payloads import Data
from reach_contracts.usage import Usage
from reach_runtime.tools import ToolContext

ToolT = TypeVar("ToolT")


@dataclass(slots=True)
class Audience:
    """Who hears a model's answer as it is written."""

    # The whole of it so far, in OpenAI's shape. It may hold secrets.
    on_message: Callable[[Data], None] | None = None
    # The next events, in the shape that the asker's API has. They must hold no secret.
    on_events: Callable[[list[Data]], None] | None = None
    # Each piece of text, reasoning or arguments, and any usage beside it. It may hold secrets.
    on_spending: Callable[[str, Data], None] | None = None
    # Whether an asker has had events of this try, and so could not use another.
    has_heard: Callable[[], bool] = lambda: False


@dataclass(slots=True)
class Invocation:
    name: str
    args: Data
    context: ToolContext
    deadline: float  # on the monotonic clock
    sent: bool = False
    unstoppable: bool = False  # cancelling it at the deadline does not end it
    audience: Audience | None = None
    spent: Usage | None = None  # by a try that failed once its answer had begun
    answer: bytes = b""  # the body of a model's last answer that had a good status

    def sending(self) -> None:
        """Call this just before the point of no return.

        A failure before it certainly had no effect. Past the deadline it refuses, because other
        cores may by then act on the write being absent.
        """
        if time.monotonic() >= self.deadline:
            raise TimeoutError
        self.sent = True


class Connector(Generic[ToolT]):
    async def describe(self, config: Config, name: str, tool: ToolT) -> dict[str, Tool]:
        """The tools that this entry of `reach.toml` stands for, with their declarations."""
        raise NotImplementedError

    async def warm_up(self, tool: ToolT) -> bool | None:
        """Load whatever would hold up the first call. True if it has just been loaded."""

    async def run(self, config: Config, tool: ToolT, call: Invocation) -> object:
        """The result as JSON-able values, or a `ToolError`. The caller enforces the deadline."""
        raise NotImplementedError

    def troubles(self) -> dict[str, str]:
        """What ails each tool that is in trouble, in words that quote no user's data."""
        return {}

    async def tidy(self, config: Config) -> None:
        """Let go of whatever the live config no longer needs."""

    async def close(self) -> None:
        pass

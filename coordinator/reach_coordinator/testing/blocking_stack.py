"""A stack for tests that are plain functions."""

import inspect
from functools import partial
from typing import Any

from anyio.from_thread import BlockingPortal

from reach_coordinator.testing.stack import Stack


class BlockingStack:
    """Has all of `Stack` and of its `Client`, with no `await`: they run on a thread's loop."""

    def __init__(self, stack: Stack, portal: BlockingPortal) -> None:
        self._stack = stack
        self._portal = portal

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stack if hasattr(self._stack, name) else self._stack.reach, name)
        if inspect.iscoroutinefunction(found):
            return lambda *args, **options: self._portal.call(partial(found, *args, **options))
        return found

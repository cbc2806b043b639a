"""An agent is a name and its handlers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from reach_contracts.errors import ReachError, explain
from reach_contracts.events import Event
from reach_contracts.names import Topic, matches_topic

FunctionT = TypeVar("FunctionT", bound=Callable[[Any, Any], Any])


@dataclass(frozen=True, slots=True)
class Handler:
    function: Callable[[Any, Any], Any]
    patterns: list[str]
    is_async: bool
    typed_event: type[Event[Any]] | None


class Agent:
    def __init__(self, name: str) -> None:
        self.name = name
        self._handlers: dict[object, Handler] = {}
        self._by_type: dict[str, list[Handler]] = {}

    def on(self, *patterns: str) -> Callable[[FunctionT], FunctionT]:
        """Handle the events that match any of these AMQP topic patterns.

        Handlers that match the same event run in the order written, as one step.
        """
        try:
            checked = TypeAdapter(list[Topic]).validate_python(patterns)
        except ValidationError as error:
            raise ReachError("invalid_pattern", f"agent.on: {explain(error)}") from None

        def register(function: FunctionT) -> FunctionT:
            if function not in self._handlers:
                self._handlers[function] = _inspect(function)
            self._handlers[function].patterns.extend(checked)
            self._by_type.clear()
            return function

        return register

    @property
    def patterns(self) -> list[str]:
        return sorted({pattern for each in self._handlers.values() for pattern in each.patterns})

    def handlers_for(self, event_type: str) -> list[Handler]:
        if event_type not in self._by_type:
            self._by_type[event_type] = [
                each for each in self._handlers.values() if matches_topic(each.patterns, event_type)
            ]
        return self._by_type[event_type]


def _inspect(function: Callable[[Any, Any], Any]) -> Handler:
    signature = inspect.signature(function, eval_str=True)
    try:
        signature.bind(None, None)
    except TypeError:
        raise ReachError(
            "invalid_handler", f"handler {function.__name__} must take two arguments: (event, ctx)"
        ) from None
    wanted = next(iter(signature.parameters.values())).annotation
    typed = isinstance(wanted, type) and issubclass(wanted, Event) and wanted is not Event
    return Handler(function, [], inspect.iscoroutinefunction(function), wanted if typed else None)

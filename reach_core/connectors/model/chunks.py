"""A streamed chat completion: passed on as it comes, and put together as if it had come whole."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data, decode
from reach_core.connectors.base import Audience
from reach_core.connectors.http.answers import Answer
from reach_core.connectors.http.events import EventReader
from reach_runtime.redaction import Scrubber, scrub_values

_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")
_GROWING = (*_TEXTS, "arguments")  # other strings, such as ids, come whole, and may come again


def streamed(body: Data) -> Data:
    """A server that refuses `stream_options` has it set to false in its `extra_body`."""
    body = {"stream_options": {"include_usage": True}} | body | {"stream": True}
    return {key: value for key, value in body.items() if key != "stream_options" or value}


class Chunks:
    def __init__(self, name: str, audience: Audience, messages: Iterable[Data] = ()) -> None:
        self._name = name
        self._audience = audience
        self._reader = EventReader()
        self._completion: Data = {}
        self._choice: Data = {}
        self._message: Data = {}
        self._calls: dict[object, Data] = {}
        self._scrubbers = {field: Scrubber() for field in _TEXTS}
        self._taken = {str(message.get("tool_call_id")) for message in messages}
        self._relayed_calls: list[tuple[Scrubber, int]] = []  # and how much of the arguments
        self._began = self._done = False

    def feed(self, received: bytes) -> None:
        self._began = True
        try:
            deltas = [self._add(event.data) for event in self._reader.feed(received)]
            if any(deltas) and self._audience.on_message:
                self._audience.on_message(self._message)
        except (ValueError, TypeError, AttributeError) as error:
            raise self._broken(f"sent a chunk that cannot be read: {error}") from None
        if self._audience.on_events:
            model = scrub_values(self._completion.get("model"))
            safe = [*filter(None, map(self._text_of, deltas)), *self._more_of_the_calls()]
            events = [{"model": model, "choices": [{"index": 0, "delta": each}]} for each in safe]
            if events:
                self._audience.on_events(events)

    def whole(self, answer: Answer) -> Answer:
        """`answer` itself if the server refused, or does not stream."""
        if not self._began:
            return answer
        self.feed(b"\n\n")  # some leave the last event open
        if error := self._completion.get("error"):
            return Answer(answer.head, to_json({"error": error}))
        if not (self._done or self._choice.get("finish_reason")):
            raise self._broken("broke off in the middle of its answer")
        choices = [self._choice | {"message": self._message}] if self._choice else []
        completion = self._completion | {"object": "chat.completion", "choices": choices}
        return Answer(answer.head, to_json(completion))

    def _add(self, data: str) -> Data:
        """Returns the chunk's delta."""
        if data.strip() == "[DONE]":
            self._done = True
            return {}
        chunk = decode(data)
        choice = dict((chunk.pop("choices", None) or [{}])[0])
        self._completion |= {key: value for key, value in chunk.items() if value}
        delta: Data = choice.pop("delta", None) or {}
        if isinstance(parts := delta.get("content"), list):
            delta["content"] = "".join(part.get("text", "") for part in parts)
        _merge(self._choice, choice | {"index": 0} if choice or delta else {})
        _merge(self._message, {key: each for key, each in delta.items() if key != "tool_calls"})
        for call in delta.get("tool_calls") or ():
            self._add_call(dict(call))
        return delta

    def _add_call(self, part: Data) -> None:
        index, id = part.pop("index", None), part.get("id")
        call = self._calls.get(index)
        # Some servers give every call the same index, or none.
        if call is None or (id and call.get("id", id) != id):
            call = self._calls[index] = {"function": {}}
            self._message.setdefault("tool_calls", []).append(call)
        _merge(call, part)

    def _text_of(self, delta: Data) -> Data:
        return {
            field: text
            for field, scrubber in self._scrubbers.items()
            if isinstance(delta.get(field), str) and (text := scrubber.feed(delta[field]))
        }

    def _more_of_the_calls(self) -> Iterator[Data]:
        """A call whose id is missing or taken gets another when the answer is whole, and waits."""
        for index, call in enumerate(self._message.get("tool_calls", ())):
            head: Data = {"function": {}}
            match call:
                case {"id": str(id), "function": {"name": str(name), "arguments": str(written)}}:
                    if index == len(self._relayed_calls):
                        if not (id and name and written.strip()) or id in self._taken:
                            return
                        self._taken.add(id)
                        self._relayed_calls.append((Scrubber(), 0))
                        named = {"id": id, "type": "function", "function": {"name": name}}
                        head = scrub_values(named)
                case _:
                    return
            scrubber, sent = self._relayed_calls[index]
            self._relayed_calls[index] = scrubber, len(written)
            if (more := scrubber.feed(written[sent:])) or "id" in head:
                head["function"]["arguments"] = more
                yield {"tool_calls": [{"index": index} | head]}

    def _broken(self, how: str) -> ToolError:
        return ToolError(
            "bad_response", f"{self._name!r} {how}", retryable=True, maybe_applied=True
        )


def _merge(whole: Data, part: Data) -> None:
    for key, value in part.items():
        had: Any = whole.get(key)
        if isinstance(had, dict) and isinstance(value, dict):
            _merge(had, value)
        elif had and value and (isinstance(value, list) or key in _GROWING):
            whole[key] += value
        elif value or (value is not None and had is None):
            whole[key] = value

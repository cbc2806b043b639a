"""The chunks of a streamed chat completion."""

from collections.abc import Iterable, Iterator
from typing import Any

from reach_contracts.payloads import Data, decode
from reach_core.connectors.base import Audience
from reach_core.connectors.model.assembler import Assembler
from reach_runtime.redaction import Scrubber, scrub_values

_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")
_GROWING = (*_TEXTS, "arguments")  # other strings, such as ids, come whole, and may come again


def streamed(body: Data) -> Data:
    """A server that refuses `stream_options` has it set to false in its `extra_body`."""
    body = {"stream_options": {"include_usage": True}} | body | {"stream": True}
    return {key: value for key, value in body.items() if key != "stream_options" or value}


class Chunks(Assembler):
    def __init__(self, name: str, audience: Audience, messages: Iterable[Data] = ()) -> None:
        super().__init__(name, audience)
        self._completion: Data = {}
        self._choice: Data = {}
        self._message: Data = {}
        self._calls: dict[object, Data] = {}
        self._scrubbers = {field: Scrubber() for field in _TEXTS}
        self._taken = {str(message.get("tool_call_id")) for message in messages}
        self._relayed_calls: list[tuple[Scrubber, int]] = []  # and how much of the arguments
        self._unsent: list[Data] = []  # deltas

    def _pass_on(self) -> None:
        deltas, self._unsent = self._unsent, []
        if any(deltas) and self._audience.on_message:
            self._audience.on_message(self._message)
        if self._audience.on_events:
            model = scrub_values(self._completion.get("model"))
            safe = [*filter(None, map(self._text_of, deltas)), *self._more_of_the_calls()]
            events = [{"model": model, "choices": [{"index": 0, "delta": each}]} for each in safe]
            if events:
                self._audience.on_events(events)

    def _content(self) -> Data | None:
        if error := self._completion.get("error"):
            return {"error": error}
        if not (self._closed or self._choice.get("finish_reason")):
            return None
        choices = [self._choice | {"message": self._message}] if self._choice else []
        return self._completion | {"object": "chat.completion", "choices": choices}

    def _add(self, name: str, chunk: Data) -> str:
        choice = dict((chunk.pop("choices", None) or [{}])[0])
        self._completion |= {key: value for key, value in chunk.items() if value}
        delta: Data = choice.pop("delta", None) or {}
        if isinstance(parts := delta.get("content"), list):
            delta["content"] = "".join(part.get("text", "") for part in parts)
        _merge(self._choice, choice | {"index": 0} if choice or delta else {})
        _merge(self._message, {key: each for key, each in delta.items() if key != "tool_calls"})
        written = [delta.get(field) for field in _TEXTS]
        for call in delta.get("tool_calls") or ():
            written += (call.get("function") or {}).values()
            self._add_call(dict(call))
        self._unsent.append(delta)
        return "".join(each for each in written if isinstance(each, str))

    def _add_call(self, part: Data) -> None:
        index, id = part.pop("index", None), part.get("id")
        call = self._calls.get(index)
        # Some servers give every call the same index, or none.
        if call is None or (id and call.get("id", id) != id) or (not id and _follows(call, part)):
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


def _follows(call: Data, part: Data) -> bool:
    """Whether `part` begins another call: it has a name, and these arguments are whole."""
    function = part.get("function") or {}
    if not (function.get("name") and str(function.get("arguments")).startswith("{")):
        return False
    try:
        return isinstance(decode(call["function"].get("arguments") or ""), dict)
    except ValueError:
        return False


def _merge(whole: Data, part: Data) -> None:
    for key, value in part.items():
        had: Any = whole.get(key)
        if isinstance(had, dict) and isinstance(value, dict):
            _merge(had, value)
        elif had and value and (isinstance(value, list) or key in _GROWING):
            whole[key] += value
        elif value or (value is not None and had is None):
            whole[key] = value

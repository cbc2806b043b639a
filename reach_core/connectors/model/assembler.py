"""A streamed answer, in any protocol: passed on as it comes, and put together at its end."""

from pydantic_core import to_json

from reach_contracts.payloads import Data
from reach_core.connectors.base import Audience
from reach_core.connectors.http.answers import Answer, read_json
from reach_core.connectors.http.events import EventReader
from reach_core.connectors.model.failures import broken


class Assembler:
    """Reads the stream and judges how it ended. A subclass knows one protocol's events."""

    def __init__(self, name: str, audience: Audience) -> None:
        self._name = name
        self._audience = audience
        self._reader = EventReader()
        self._began = self._closed = False

    def feed(self, received: bytes) -> None:
        self._began = True
        try:
            for name, data in self._reader.feed(received):
                if data.strip() == "[DONE]":
                    self._closed = True
                    continue
                usage = _usage_in(event := read_json(data))
                text = self._add(name, event)
                if self._audience.on_spending and (text or usage):
                    self._audience.on_spending(text or "", usage)
            self._pass_on()
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise broken(self._name, f"sent an event that cannot be read: {error}") from None

    def whole(self, answer: Answer) -> Answer:
        """`answer` itself if the server refused, or does not stream."""
        if not self._began:
            return answer
        self.feed(b"\n\n")  # some leave the last event open
        if (content := self._content()) is None:
            raise broken(self._name, "broke off in the middle of its answer")
        return Answer(answer.head, to_json(content))

    def _add(self, name: str, event: Data) -> str | None:
        """Returns what the model wrote in it."""
        raise NotImplementedError

    def _pass_on(self) -> None:
        """Tell the audience what has been added since it last heard."""
        raise NotImplementedError

    def _content(self) -> Data | None:
        """The answer or the error, as it would have come unstreamed. None if it is unfinished."""
        raise NotImplementedError


def _usage_in(event: Data) -> Data:
    if event.get("type") == "message_start":  # whose count of the output is only a placeholder
        return (event["message"].get("usage") or {}) | {"output_tokens": 0}
    return (event.get("response") or event).get("usage") or {}

"""A request in its caller's own protocol: the body that is sent, and the stream that comes back."""

from pydantic_core import from_json

from reach_contracts.config.models import ModelTool
from reach_contracts.forwarding import LAST_EVENTS, fields_of
from reach_contracts.payloads import Data
from reach_core.connectors.base import Audience
from reach_core.connectors.model.assembler import Assembler
from reach_core.connectors.model.failures import broken
from reach_runtime.redaction import Scrubber, scrub_values

# They say nothing yet. While only these have come, a failure can still be tried again.
_OPENING = (".created", ".queued", ".in_progress", ".added", "_start", "ping")
_GROWING = ("text", "thinking", "partial_json")


def forwarded_body(tool: ModelTool, request: Data) -> Data:
    body = tool.extra_body | fields_of(request) | {"model": tool.model}
    for ours in ("max_tokens", "stream_options"):
        body.pop(ours, None)
    if request["protocol"] == "messages":
        return body | {"max_tokens": tool.allowance(request)}
    # Whatever the provider kept, any caller with the same key could ask for.
    if "previous_response_id" not in tool.allow and "conversation" not in tool.allow:
        body["store"] = False
    return body | {"max_output_tokens": tool.allowance(request)}


def forwarded_answer(name: str, protocol: str, content: object) -> Data:
    parts = "content" if protocol == "messages" else "output"
    if isinstance(content, dict) and isinstance(content.get(parts), list):
        return content
    raise broken(name, f"gave an answer with no {parts!r}")


class Events(Assembler):
    """Those of the Responses and Messages APIs."""

    def __init__(self, name: str, audience: Audience) -> None:
        super().__init__(name, audience)
        self._redactor = _Redactor()
        self._unsent: list[Data] = []
        self._whole: Data = {}
        self._blocks: dict[int, Data] = {}
        self._is_under_way = self._done = False

    def _add(self, name: str, event: Data) -> str | None:
        if self._done:
            return None
        self._hear({"type": name} | event)
        return _text_of(event)

    def _pass_on(self) -> None:
        self._is_under_way |= not all(each["type"].endswith(_OPENING) for each in self._unsent)
        if self._audience.on_events and self._is_under_way and self._unsent:
            self._audience.on_events(self._unsent)
            self._unsent = []

    def _content(self) -> Data | None:
        return self._whole if self._done else None

    def _hear(self, event: Data) -> None:
        match event:
            case {"type": "error"} | {"type": "response.failed"} | {"error": dict()}:
                error = event.get("response", event).get("error") or event
                self._whole, self._done = {"error": error}, True
                return
            case {"response": whole} | {"type": "message_start", "message": whole}:
                self._whole = dict(whole)
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = dict(block)
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                _extend(self._blocks[index], delta)
            case {"type": "message_delta", "delta": delta}:
                counts = {key: n for key, n in (event.get("usage") or {}).items() if n is not None}
                self._whole |= delta | {"usage": (self._whole.get("usage") or {}) | counts}
            case {"type": "message_stop"}:
                self._whole["content"] = [*map(_finished, self._blocks.values())]
        self._done = event["type"] in LAST_EVENTS
        self._unsent += self._redactor.feed(event)


def _extend(block: Data, delta: Data) -> None:
    for key, value in delta.items():
        if key == "citation":
            block["citations"] = [*(block.get("citations") or ()), value]
        elif key != "type":
            block[key] = (block.get(key) or "") + value if isinstance(value, str) else value


def _finished(block: Data) -> Data:
    if written := block.pop("partial_json", "").strip():
        block["input"] = from_json(written, allow_partial=True)  # max_tokens may have cut it
    return block


class _Redactor:
    """A secret may be cut across deltas, so what could be its start waits for the next one."""

    def __init__(self) -> None:
        self._open: dict[tuple[object, object, object, object], tuple[Scrubber, Data]] = {}

    def feed(self, event: Data) -> list[Data]:
        block = event.get("index", event.get("item_id"))
        if (text := _text_of(event)) is not None:
            key = (block, event["type"], event.get("content_index"), event.get("summary_index"))
            scrubber, _ = self._open.get(key) or (Scrubber(), None)
            self._open[key] = scrubber, event
            return [_saying(event, scrubber.feed(text))]
        rests = []
        if event["type"] in LAST_EVENTS or event["type"].endswith((".done", "_stop")):
            block = event.get("item", {}).get("id", block)
            for ended in [key for key in self._open if block in (None, key[0])]:
                scrubber, last = self._open.pop(ended)
                if rest := scrubber.rest():
                    rests.append(_saying(last, rest))
        return [*rests, scrub_values(event)]


def _text_of(event: Data) -> str | None:
    delta = event.get("delta")
    if isinstance(delta, dict):
        delta = next((delta[key] for key in _GROWING if key in delta), None)
    return delta if isinstance(delta, str) else None


def _saying(event: Data, text: str) -> Data:
    safe: Data = scrub_values(event)
    if isinstance(delta := safe["delta"], dict):
        return safe | {"delta": delta | {key: text for key in _GROWING if key in delta}}
    return safe | {"delta": text}

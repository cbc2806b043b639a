"""The streams of the Responses and Messages APIs: relayed, or made from a whole answer."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from contextlib import aclosing
from itertools import count

from pydantic_core import to_json

from reach_contracts.calls import CallResult
from reach_contracts.errors import ReachError
from reach_contracts.forwarding import LAST_EVENTS
from reach_contracts.output import Relayed, broke_off
from reach_contracts.payloads import Data

Parts = AsyncGenerator[Relayed | CallResult, None]


async def event_stream(
    protocol: str, part: Relayed | CallResult, parts: Parts
) -> AsyncIterator[bytes]:
    """The last event waits until the answer is stored and paid for."""
    numbers = count()

    def framed(events: Iterable[Data]) -> bytes:
        if protocol == "responses":  # redaction may have added an event
            events = [each | {"sequence_number": next(numbers)} for each in events]
        return b"".join(map(_frame, events))

    async with aclosing(parts):
        if isinstance(part, CallResult):
            yield framed((_of_message if protocol == "messages" else _of_response)(part.data))
            return
        last: list[Data] = []
        try:
            while isinstance(part, Relayed):
                last += [each for each in part.events if each["type"] in LAST_EVENTS]
                yield framed(each for each in part.events if each["type"] not in LAST_EVENTS)
                part = await anext(parts)
            if not last:
                raise broke_off()
        except ReachError as error:
            # The SDKs raise for `error`; the Responses API has the same beside it.
            failure = {"code": error.code, "message": error.message, "param": None}
            last = [{"type": "error", "error": {"type": "api_error"} | failure} | failure]
        yield framed(last)


def _frame(event: Data) -> bytes:
    name = " ".join(event["type"].split())
    return b"event: %b\ndata: %b\n\n" % (name.encode(), to_json(event))


def _of_message(message: Data) -> Iterator[Data]:
    ending = {key: message.get(key) for key in ("stop_reason", "stop_sequence")}
    yield {"type": "message_start", "message": message | dict.fromkeys(ending) | {"content": []}}
    for index, block in enumerate(message["content"]):
        texts = [key for key in ("text", "thinking", "signature") if key in block]
        empty: Data = dict.fromkeys(texts, "")
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in texts]
        if "input" in block:
            empty["input"] = {}
            written = to_json(block["input"]).decode()
            deltas.append({"type": "input_json_delta", "partial_json": written})
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": message.get("usage")}
    yield {"type": "message_stop"}


def _of_response(response: Data) -> Iterator[Data]:
    begun: Data = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(response["output"]):
        place = {"output_index": index}
        empty, events = _of_item(item)
        yield {"type": "response.output_item.added", "item": item | empty} | place
        yield from (each | place | {"item_id": item.get("id")} for each in events)
        yield {"type": "response.output_item.done", "item": item} | place
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    yield {"type": f"response.{ending}", "response": response}


def _of_item(item: Data) -> tuple[Data, list[Data]]:
    """What is empty when the item is added, and the events that fill it."""
    match item:
        case {"type": "function_call", "arguments": text}:
            return {"arguments": ""}, _written("function_call_arguments", "arguments", text)
        case {"type": "custom_tool_call", "input": text}:
            return {"input": ""}, _written("custom_tool_call_input", "input", text)
        case {"type": "message", "content": [*parts]}:
            return {"content": []}, [
                event | {"content_index": index}
                for index, part in enumerate(parts)
                for event in _of_part(part)
            ]
    return {}, []


def _of_part(part: Data) -> Iterator[Data]:
    field = "refusal" if "refusal" in part else "text"
    yield {"type": "response.content_part.added", "part": part | {field: ""}}
    for event in _written(part["type"], field, part.get(field, "")):
        yield event | {"logprobs": []}
    yield {"type": "response.content_part.done", "part": part}


def _written(kind: str, field: str, text: str) -> list[Data]:
    return [
        {"type": f"response.{kind}.delta", "delta": text},
        {"type": f"response.{kind}.done", field: text},
    ]

"""A stored answer of any protocol, read for timelines and traces. It may have any shape."""

import json
from contextlib import suppress
from typing import Any

from reach_contracts.payloads import Data
from reach_core.connectors.model.responses import as_completion


def message_in(answer: object) -> Data | None:
    """In the form of a chat completion's."""
    messages = (choice.get("message") for choice in _choices(answer))
    return next((each for each in messages if isinstance(each, dict)), None)


def finish_reasons_in(answer: object) -> list[str]:
    reasons = (choice.get("finish_reason") for choice in _choices(answer))
    return [each for each in reasons if each and isinstance(each, str)]


def _choices(answer: Any) -> list[Data]:
    with suppress(AttributeError, LookupError, TypeError):
        match answer:
            case {"choices": list(choices)}:
                return [each for each in choices if isinstance(each, dict)]
            case {"output": list()}:
                [choice] = as_completion(answer, "")["choices"]
                choice["message"].pop("reasoning_items", None)  # only the provider can read them
                return [choice]
            case {"content": list(blocks)}:
                return [{"message": _as_chat(blocks), "finish_reason": answer.get("stop_reason")}]
    return []


def _as_chat(blocks: list[Data]) -> Data:
    calls = [
        {
            "id": block["id"],
            "type": "function",
            "function": {"name": block["name"], "arguments": json.dumps(block["input"])},
        }
        for block in blocks
        if block["type"] == "tool_use"
    ]
    said = {
        "content": "".join(block.get("text", "") for block in blocks),
        "reasoning_content": "".join(block.get("thinking", "") for block in blocks),
        "tool_calls": calls,
    }
    return {key: value for key, value in said.items() if value}

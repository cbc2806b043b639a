"""A stub's few words as the whole answer that a model's server would give."""

from typing import Any

from reach_contracts.chat import Message, wants_embeddings
from reach_contracts.forwarding import is_native
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.sizes import as_text

_ANSWER = "reach__answer"  # a loop takes its answer through this tool


def as_answer(result: Any, request: Data) -> Any:
    """From text, a typed answer, `{tool_calls, text}`, or vectors. A whole answer is kept."""
    if is_native(request):
        return result
    if wants_embeddings(request):
        return _embeddings(result) if isinstance(result, list) else result
    offered = [tool["function"]["name"] for tool in request.get("tools", ())]
    match result:
        case {"choices": [{"message": dict()}, *_]}:
            return result
        case {"tool_calls": [_, *_] as calls}:
            message = _calling(calls, result.get("text", result.get("content")), request, offered)
        case _ if _ANSWER in offered:
            answer = {"tool": _ANSWER, "args": {"answer": result, "writes": []}}
            message = _calling([answer], None, request, offered)
        case _:
            message = {"content": "" if result is None else as_text(result)}
    finish = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish}
    return {"object": "chat.completion", "choices": [choice]}


def _calling(calls: list[Any], text: Any, request: Data, offered: list[str]) -> Message:
    written = []
    for position, given in enumerate(calls):
        call = given.get("function", given) if isinstance(given, dict) else given
        call = call if isinstance(call, dict) else {"tool": call}
        name = str(call.get("tool", call.get("name", "")))
        function = {
            "name": legal if (legal := name.replace(".", "__")) in offered else name,
            "arguments": as_text(call.get("args", call.get("arguments", {}))),
        }
        id = fingerprint(len(request["messages"]), position)[:9]
        written.append({"id": id, "type": "function", "function": function})
    return {"content": text and as_text(text), "tool_calls": written}


def _embeddings(vectors: list[Any]) -> Data:
    rows = vectors if all(isinstance(each, list) for each in vectors) else [vectors]
    return {"data": [{"index": index, "embedding": row} for index, row in enumerate(rows)]}

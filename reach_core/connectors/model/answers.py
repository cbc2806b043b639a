"""Evens out servers' answers to OpenAI's shape, and keeps every field that they add."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from pydantic_core import to_json

from reach_contracts.errors import ToolError, explain
from reach_contracts.payloads import Data, fingerprint
from reach_core.connectors.base import Invocation
from reach_core.connectors.model.failures import broken

_ID_LENGTH = 9  # Mistral takes no other

ShapeT = TypeVar("ShapeT", bound=BaseModel)


def _as_json_text(arguments: Any) -> str:
    if isinstance(arguments, str):
        return arguments.strip() or "{}"
    return "{}" if arguments is None else to_json(arguments).decode()


def _as_text(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))


class _Open(BaseModel, extra="allow", coerce_numbers_to_str=True):
    pass


class _Function(_Open):
    name: str | None = ""
    arguments: Annotated[str, BeforeValidator(_as_json_text)] = "{}"


class _ToolCall(_Open):
    id: str | None = None
    type: str | None = None
    function: Annotated[_Function, BeforeValidator(lambda given: given or {})] = _Function()


class _Message(_Open):
    content: Annotated[str | None, BeforeValidator(_as_text)] = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(_Open):
    message: _Message
    finish_reason: str | None = None


class _Completion(_Open):
    choices: list[_Choice] = Field(min_length=1)


class _Embedding(_Open):
    index: int | None = None
    embedding: list[float]


class _Embeddings(_Open):
    data: list[_Embedding]


def completion_of(call: Invocation, content: Any) -> Data:
    completion = _read(_Completion, call, content)
    choice = completion.choices[0]
    calls = choice.message.tool_calls or []
    _give_distinct_ids(calls, call)
    if calls and choice.finish_reason != "length":
        choice.finish_reason = "tool_calls"
    # Servers refuse some of the nulls and empty lists that they themselves send.
    message = choice.message.model_dump(
        exclude_none=True, exclude=set() if calls else {"tool_calls"}
    )
    message = {"role": "assistant", "content": None if calls else ""} | message
    return completion.model_dump() | {"choices": [choice.model_dump() | {"message": message}]}


def embeddings_of(call: Invocation, content: Any) -> Data:
    embeddings = _read(_Embeddings, call, content)
    texts = 1 if isinstance(call.args["input"], str) else len(call.args["input"])
    if len(embeddings.data) != texts:
        raise _unusable(call, f"{len(embeddings.data)} vectors for {texts} texts")
    embeddings.data.sort(key=lambda each: each.index or 0)
    return embeddings.model_dump()


def _read(shape: type[ShapeT], call: Invocation, content: Any) -> ShapeT:
    try:
        return shape.model_validate(content)
    except ValidationError as error:
        raise _unusable(call, explain(error)) from None


def _give_distinct_ids(calls: list[_ToolCall], call: Invocation) -> None:
    """Distinct in the whole conversation: some servers give none, or number each turn from 0."""
    taken = {str(message.get("tool_call_id")) for message in call.args["messages"]}
    for position, each in enumerate(calls):
        if not each.id or each.id in taken:
            each.id = fingerprint(call.args["messages"], position)[:_ID_LENGTH]
        each.type = "function"
        taken.add(each.id)


def _unusable(call: Invocation, problem: str) -> ToolError:
    return broken(call.name, f"gave an answer that cannot be used: {problem}")

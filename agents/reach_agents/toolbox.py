"""The tools offered to a model in one turn, and its calls to them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from pydantic import AliasChoices, BaseModel, Field, ValidationError
from pydantic_core import to_json

from reach_contracts.chat import Message
from reach_contracts.errors import ReachError, explain, suggest
from reach_contracts.payloads import Data, decode, fingerprint
from reach_contracts.schemas import Schema

_LONGEST_NAME = 64
_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")
_HASH_LENGTH = 8


class ToolDefinition(BaseModel):
    name: str = Field(min_length=1)
    description: str = ""
    parameters: Data = Field(
        default={"type": "object", "properties": {}},
        validation_alias=AliasChoices("parameters", "input_schema"),
    )
    strict: bool | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """With an `error`, it must not be run; answer it with that error."""

    id: str  # the model's own, so never an idempotency key
    name: str  # as it was defined
    args: Data
    error: str | None = None

    def answer(self, content: object) -> Message:
        text = content if isinstance(content, str) else to_json(content).decode()
        return {"role": "tool", "tool_call_id": self.id, "content": text}


def legal_name(name: str) -> str:
    """A name that every server takes. It is the same whichever other tools are offered."""
    plain = name.replace(".", "__")
    reversible = plain.replace("__", ".") == name
    if reversible and 0 < len(plain) <= _LONGEST_NAME and not _ILLEGAL.search(plain):
        return plain
    # The end of a long name is what tells it from its neighbours.
    tail = _ILLEGAL.sub("_", name)[_HASH_LENGTH + 1 - _LONGEST_NAME :]
    return f"{tail}_{fingerprint(name)[:_HASH_LENGTH]}"


class Toolbox:
    def __init__(self, tools: Iterable[ToolDefinition | Data]) -> None:
        self._tools: dict[str, ToolDefinition] = {}
        self._schemas: dict[str, Schema] = {}
        for tool in map(_definition, tools):
            if (name := legal_name(tool.name)) in self._tools:
                raise _invalid(f"{tool.name!r} and {self._tools[name].name!r} clash; rename one")
            self._tools[name] = tool
            try:
                self._schemas[tool.name] = _compiled(to_json(tool.parameters))
            except ValueError as error:
                raise _invalid(f"the parameters of {tool.name!r} are {error}") from None

    def offer(self, choice: str | None) -> Data:
        """The part of a request that offers them. `choice` is a mode, or a tool's name."""
        request: Data = {}
        if self._tools:
            request["tools"] = [
                {
                    "type": "function",
                    "function": {k: v for k, v in vars(tool).items() if v is not None}
                    | {"name": name},
                }
                for name, tool in self._tools.items()
            ]
        if choice in ("auto", "none", "required"):
            request["tool_choice"] = choice
        elif choice:
            request["tool_choice"] = {"type": "function", "function": {"name": legal_name(choice)}}
        return request

    def read(self, written: Data) -> ToolCall:
        id, function = written["id"], written["function"]
        called, text = function.get("name") or "", function["arguments"]
        # A model may use the name as it was defined, having read it in the prompt.
        name = self._tools[called].name if called in self._tools else called
        if name not in self._schemas:
            return ToolCall(id, name, {}, f"no tool {name!r}; {suggest(name, self._tools)}")
        try:
            args = decode(text)
        except ValueError as error:
            return ToolCall(id, name, {}, f"the arguments are not JSON ({error}): {text[:200]}")
        if not isinstance(args, dict | None):
            return ToolCall(id, name, {}, f"the arguments must be a JSON object: {text[:200]}")
        problems = self._schemas[name].problems(args or {})
        return ToolCall(id, name, args or {}, problems and f"bad arguments: {problems}")


@lru_cache(maxsize=512)
def _compiled(schema: bytes) -> Schema:
    """A loop offers the same tools round after round."""
    return Schema(decode(schema))


def _definition(tool: ToolDefinition | Data) -> ToolDefinition:
    try:
        # OpenAI's own form wraps the definition in `function`.
        return ToolDefinition.model_validate(
            tool.get("function", tool) if isinstance(tool, dict) else tool
        )
    except ValidationError as error:
        raise _invalid(f"give each a name, description and parameters; {explain(error)}") from None


def _invalid(problem: str) -> ReachError:
    return ReachError("invalid_tools", f"the tools for the model: {problem}")

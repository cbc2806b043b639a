"""An agent's granted tools, for a model that someone else's loop drives."""

from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from reach_agents.loop.router import DESCRIBING, PAGING, SEARCHING, Caller, Candidate
from reach_agents.provenance import provenance
from reach_agents.toolbox import ToolDefinition, legal_name
from reach_agents.views import view
from reach_contracts.argument_names import may_have_stand_ins, with_legal_names, with_own_names
from reach_contracts.calls import DESCRIBE_TOOL, LIST_TOOLS, READ_RESULT, SEARCH_TOOLS, CallResult
from reach_contracts.config.views import ViewPolicy
from reach_contracts.errors import ToolError, explain
from reach_contracts.payloads import Data, decode
from reach_contracts.sizes import as_json

CALL_TOOL = "reach.call"
# More would crowd a prompt, and some MCP hosts take only 40 from all their servers.
MOST_LISTED = 36


class _Call(BaseModel, extra="forbid"):
    name: str
    args: Data = {}
    key: str | None = None


_CALLING = Candidate(
    name=CALL_TOOL,
    description=f"Call any tool by the name that {SEARCH_TOOLS} gave, or collect an earlier call",
    effect="write",
    input_schema={
        "type": "object",
        "required": ["name"],
        "properties": {
            "name": {"type": "string"},
            "args": {"type": "object", "description": "The tool's arguments"},
            "key": {"type": "string", "description": "Calls with one key are one call"},
        },
    },
)
_ALWAYS_OFFERED = [
    *(
        Candidate(
            name=own.name, description=own.description, effect="read", input_schema=own.parameters
        )
        for own in (SEARCHING, DESCRIBING, PAGING)
    ),
    _CALLING,
]


class Shown(NamedTuple):
    text: str
    provenance: Data


class Toolset:
    """In a handler, `Toolset(ctx.call)`."""

    def __init__(self, call: Caller) -> None:
        self._call = call
        self._known: dict[str, str] = {}  # each tool's name, by its legal one

    async def offer(self) -> list[Candidate]:
        """The granted tools if they are few, and the ways to search, describe, page and call."""
        granted = (await self._call(LIST_TOOLS, {"limit": MOST_LISTED})).data
        listed = granted["tools"] if granted["total"] <= MOST_LISTED else []
        tools = [*map(Candidate.model_validate, listed), *_ALWAYS_OFFERED]
        self._known = {legal_name(tool.name): tool.name for tool in tools}
        return tools

    async def definitions(self) -> list[ToolDefinition]:
        """The offer, under names that every model server takes."""
        return [
            tool.definition(whole=True).model_copy(
                update={
                    "name": legal_name(tool.name),
                    "parameters": with_legal_names(tool.parameters),
                }
            )
            for tool in await self.offer()
        ]

    async def answer(self, name: str, arguments: Data | str) -> str:
        """What to tell a model that called one of the `definitions`: the result or the refusal."""
        try:
            args = decode(arguments or "{}") if isinstance(arguments, str) else arguments
        except ValueError:
            args = None
        try:
            if not isinstance(args, dict):
                raise ToolError("invalid_arguments", "the arguments must be a JSON object")
            return await self.use(name, args)
        except ToolError as error:
            return refusal(error)

    async def use(self, name: str, args: Data) -> str:
        """A view of the tool's result, as JSON; or raises `ToolError`."""
        # With no age: a rerun finds the next model call by its prompt, which must not change.
        return (await self.show(name, args)).text

    async def show(self, name: str, args: Data) -> Shown:
        """`use`, with the result's source, age and latency."""
        name, key = self._original(name), None
        if name == CALL_TOOL:
            try:
                call = _Call.model_validate(args)
            except ValidationError as error:
                problem = f"bad arguments for {CALL_TOOL!r}: {explain(error)}"
                raise ToolError("invalid_arguments", problem) from None
            name, args, key = self._original(call.name), call.args, call.key
        if may_have_stand_ins(args):
            described = await self._call(DESCRIBE_TOOL, {"name": name})
            args = with_own_names(args, Candidate.model_validate(described.data).parameters)
        result = await self._call(name, args, key=key)
        return Shown(_text_of(name, args, result), provenance(result))

    def _original(self, name: str) -> str:
        return self._known.get(name, name)


def refusal(error: ToolError) -> str:
    return as_json({"error": error.failure.model_dump()})


def _text_of(name: str, args: Data, result: CallResult) -> str:
    if name == SEARCH_TOOLS:
        return as_json(result.data | {"tools": [*map(_brief, result.data["tools"])]})
    if name == DESCRIBE_TOOL:
        return as_json(result.data)
    policy = ViewPolicy(**result.view)
    if name == READ_RESULT:
        policy = ViewPolicy(budget=max(policy.budget, args.get("budget", 0)))
    return view(result.data, ref=result.id, **policy.model_dump())


def _brief(found: Data) -> Data:
    tool = Candidate.model_validate(found)
    schema = f"large; read it with {DESCRIBE_TOOL}" if tool.is_large else tool.parameters
    return tool.model_dump(include={"name", "summary", "effect"}) | {"input_schema": schema}

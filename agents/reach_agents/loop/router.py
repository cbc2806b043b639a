"""The tools that a model is shown: a few of the core's, and the loop's own."""

from collections.abc import Awaitable, Iterable
from typing import Any, Protocol

from pydantic import BaseModel

from reach_agents.loop.memory import clip
from reach_agents.loop.settings import Settings
from reach_agents.toolbox import ToolDefinition, legal_name
from reach_contracts.calls import (
    DESCRIBE_TOOL,
    READ_RESULT,
    SEARCH_TOOLS,
    WORKFLOW_PREFIX,
    CallResult,
    Effect,
)
from reach_contracts.chat import MODEL_PREFIX, estimate_tokens
from reach_contracts.config.views import ViewPolicy
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data
from reach_contracts.tool_schemas import plain_object

ANSWER = "reach.answer"
ESCALATE = "reach.escalate"

_SMALL_SCHEMA = 150  # tokens; one this small costs less than a round spent asking for it
_EVERY_TOOL = 10_000
_LONGEST_QUERY = 1000
_TEXT: Data = {"type": "string"}
_COUNT: Data = {"type": "integer"}


class Caller(Protocol):
    def __call__(
        self, tool: str, args: Data, /, *, key: str | None = None
    ) -> Awaitable[CallResult]: ...


def _own(name: str, description: str, /, **properties: Data) -> ToolDefinition:
    schema = {"type": "object", "properties": properties, "required": [*properties][:1]}
    return ToolDefinition(name=name, description=description, parameters=schema)


ESCALATING = _own(ESCALATE, "Hand over to a person", reason=_TEXT, partial=_TEXT)
SEARCHING = _own(SEARCH_TOOLS, "Find other tools", query=_TEXT)
DESCRIBING = _own(DESCRIBE_TOOL, "Show a tool's full schema", name=_TEXT)
PAGING = _own(
    READ_RESULT,
    "Read what a result left out. path is dotted",
    ref=_TEXT,
    path=_TEXT,
    fields={"type": "array", "items": _TEXT},
    offset=_COUNT,
    limit=_COUNT,
)


class Candidate(BaseModel):
    name: str
    summary: str = ""
    description: str = ""
    effect: Effect
    input_schema: Data | None = None
    view: ViewPolicy = ViewPolicy()

    @property
    def parameters(self) -> Data:
        return plain_object(self.input_schema or {})

    @property
    def is_large(self) -> bool:
        return estimate_tokens(self.parameters) > _SMALL_SCHEMA

    def definition(self, *, whole: bool) -> ToolDefinition:
        text = (whole and self.description) or self.summary
        return ToolDefinition(
            name=self.name,
            description=f"(write) {text}" if self.effect == "write" else text,
            parameters=outline(self.parameters) if self.is_large and not whole else self.parameters,
        )


def outline(schema: Data) -> Data:
    """The arguments' names and simple types. The core still checks the whole schema."""

    def brief(argument: Any) -> Data:
        kind = argument.get("type") if isinstance(argument, dict) else None
        if kind == "array":
            return {"type": kind, "items": brief(argument.get("items"))}
        return {"type": kind} if isinstance(kind, str) and not argument.get("nullable") else {}

    properties = {name: brief(each) for name, each in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


class Router:
    """Keeps a turn's candidates. Those in use stay on offer, whatever a later search finds."""

    def __init__(self, call: Caller, settings: Settings) -> None:
        self.ranked: list[Candidate] = []
        self.kept: dict[str, Candidate] = {}
        self.opened: set[str] = set()  # shown with their whole schemas
        self.has_more = False
        self._call = call
        self._settings = settings
        self._workflows = [WORKFLOW_PREFIX + name for name in settings.workflows]
        self._query: str | None = None

    @property
    def candidates(self) -> list[Candidate]:
        """In the order in which they deserve room in the prompt."""
        return list((self.kept | {each.name: each for each in self.ranked}).values())

    def named(self, name: str) -> Candidate | None:
        return next((each for each in self.candidates if each.name == name), None)

    def rank(self, name: str) -> int:
        names = [each.name for each in self.ranked]
        routed = self._settings.routing and self._settings.tools is None
        return names.index(name) if routed and name in names else 0

    async def begin(self, used_before: Iterable[str]) -> None:
        for name in self._settings.tools or ():
            self.ranked.append(await self._describe(name))
        for name in self._settings.always:
            self.kept[name] = await self._describe(name)
        for name in self._workflows:
            self.kept[name] = await self._describe(name)
        for name in used_before if self._settings.tools is None else ():
            await self.recall(name)

    async def recall(self, name: str) -> Candidate | None:
        """Offer a tool that was used before. None if it has been removed, or its grant has."""
        try:
            self.kept[name] = self.named(name) or await self._describe(name)
        except ToolError as error:
            if error.retryable:
                raise
        return self.kept.get(name)

    async def route(self, query: str) -> None:
        if self._settings.tools is None and query != self._query:
            self._query = query
            self.ranked = await self._search(query)

    async def find(self, query: str) -> Data:
        """The model's own search. It gets the index, and the tools are offered from now on."""
        found = await self._search(query)
        self.kept |= {each.name: each for each in found}
        return {"offered": [each.name for each in found]}

    async def open(self, written: str) -> Data:
        named = (each.name for each in self.candidates if legal_name(each.name) == written)
        tool = await self._describe(next(named, written))
        self.kept[tool.name] = tool
        self.opened.add(tool.name)
        return {"offered_in_full": tool.name}

    async def _search(self, query: str) -> list[Candidate]:
        top = self._settings.top if self._settings.routing else _EVERY_TOOL
        wanted = {"query": clip(query, _LONGEST_QUERY)} | ({"top": top} if top else {})
        found = await self._call(SEARCH_TOOLS, wanted)
        self.has_more = found.data["total"] > len(found.data["tools"])
        return [Candidate.model_validate(each) for each in found.data["tools"]]

    async def _describe(self, name: str) -> Candidate:
        fixed = self._settings.tools
        hidden = name.startswith((MODEL_PREFIX, "reach."))
        if (hidden or (fixed is not None and name not in fixed)) and name not in self._workflows:
            raise ToolError("unknown_tool", f"{name!r} is not among this agent's tools")
        return Candidate.model_validate((await self._call(DESCRIBE_TOOL, {"name": name})).data)

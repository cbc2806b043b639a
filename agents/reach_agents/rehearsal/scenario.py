"""Scenario files: what happens to a test task, and what is expected of its agents."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import to_jsonable_python

from reach_agents.user_files import explaining
from reach_contracts.calls import BUILT_IN_TOOLS, WAITING_TOOLS
from reach_contracts.config import Config
from reach_contracts.config.section import Section
from reach_contracts.errors import Failure, ReachError, suggest
from reach_contracts.inbox import Decision, ItemKind
from reach_contracts.names import EventType, Key
from reach_contracts.payloads import Data
from reach_contracts.tasks import Priority, User
from reach_contracts.units import Seconds

_INVALID = "invalid_scenario"


def _short_for(*keys: str) -> BeforeValidator:
    """Lets plain text stand for a table that has it under these keys."""
    return BeforeValidator(lambda v: dict.fromkeys(keys, v) if isinstance(v, str) else v)


class Given(Section):
    """A tool's result or fault."""

    tool: str
    args: Data = {}
    agent: str | None = None
    result: Any = None
    error: Annotated[Failure, _short_for("code", "message")] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {"result", "error"} <= self.model_fields_set:
            raise ValueError("give a result or an error, not both")
        return self


class Expected(Section):
    """A pattern over one kind of thing. Without `times`, it must occur at least once."""

    times: int | None = Field(default=None, ge=0)

    @property
    def pattern(self) -> Data:
        return self.model_dump(exclude_unset=True, exclude={"times"})


class ExpectedEvent(Expected):
    type: str
    data: Data = {}
    agent: str | None = None


class ExpectedCall(Expected):
    tool: str
    args: Data = {}
    agent: str | None = None
    status: str | None = None
    error: str | None = None
    undone: bool | None = None


class ExpectedItem(Expected):
    kind: ItemKind
    summary: str | None = None
    detail: Data = {}


class ExpectedChild(Expected):
    workflow: str
    key: str | None = None
    state: str | None = None
    data: Data = {}


class Expectations(Section):
    """An empty list expects that there is none at all."""

    state: str | None = None
    states: list[str] | None = None
    data: Data = {}
    events: list[Annotated[ExpectedEvent, _short_for("type")]] | None = None
    calls: list[Annotated[ExpectedCall, _short_for("tool")]] | None = None
    inbox: list[Annotated[ExpectedItem, _short_for("kind")]] | None = None
    children: list[Annotated[ExpectedChild, _short_for("workflow")]] | None = None


class Step(Section):
    inject: EventType | None = None
    data: Data = {}
    decide: Decision | None = None
    answer: Any = None
    about: str = ""  # part of the summary of the item to decide
    advance: Seconds | None = None
    cancel: bool = False
    child: str | None = None  # the key of the child that is meant, or its workflow
    expect: Expectations = Field(default_factory=Expectations)

    @property
    def decision(self) -> Decision | None:
        return self.decide or ("resolve" if self.answer is not None else None)

    @property
    def actions(self) -> list[str]:
        described = {
            f"inject {self.inject}": self.inject,
            str(self.decide or "answer"): self.decision,
            f"advance {self.advance or 0:,.10g} s": self.advance is not None,
            "cancel": self.cancel,
        }
        return [action for action, given in described.items() if given]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.actions) != 1:
            raise ValueError("a step does one of inject, decide, answer, advance and cancel")
        if self.data and not self.inject:
            raise ValueError("`data` goes with inject; to check the task's, write expect.data")
        return self


class Scenario(Section):
    name: str = "scenario"
    key: Key | None = None
    priority: Priority = "normal"
    user: Annotated[User, _short_for("id")] | None = None
    timeout: Seconds = 30
    stubs: list[Given] = []
    steps: list[Step] = Field(min_length=1)
    expect: Expectations = Field(default_factory=Expectations)

    @classmethod
    def parse(cls, text: str, name: str = "scenario") -> Self:
        with explaining(_INVALID, name, first=1):
            # TOML's dates become the text that they are in a task's JSON.
            return cls.model_validate({"name": name} | to_jsonable_python(tomllib.loads(text)))

    @classmethod
    def read(cls, path: Path | str) -> Self:
        with explaining(_INVALID, path):
            return cls.parse(Path(path).read_text(encoding="utf-8-sig"), str(path))

    def check(self, config: Config) -> None:
        """A misspelt tool would be called for real, or pass for one that was never called."""
        tools = {*config.tools, *BUILT_IN_TOOLS}
        called = [call.tool for expect in self._expectations for call in expect.calls or ()]
        for tool in [stub.tool for stub in self.stubs] + called:
            if tool not in tools:
                hint = suggest(tool, tools)
                raise ReachError(_INVALID, f"{self.name}: no tool is named {tool!r}; {hint}")
        for tool in (stub.tool for stub in self.stubs if stub.tool in WAITING_TOOLS):
            remedy = "stub the child's tools, inject the event, or advance the time"
            raise ReachError(_INVALID, f"{self.name}: {tool!r} takes no stub; {remedy}")

    @property
    def _expectations(self) -> list[Expectations]:
        return [*(step.expect for step in self.steps), self.expect]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.steps[0].inject:
            raise ValueError('the first step starts the task: inject = "WORKFLOW.STATE"')
        if not any(expect.model_dump(exclude_defaults=True) for expect in self._expectations):
            raise ValueError('it expects nothing; give a step something like expect.state = "done"')
        return self

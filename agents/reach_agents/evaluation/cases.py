"""A file of cases: what is said to an agent, and what it should do about it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field
from pydantic_core import to_jsonable_python

from reach_agents.rehearsal.scenario import Given
from reach_agents.user_files import explaining, read_toml
from reach_contracts.calls import WORKFLOW_PREFIX
from reach_contracts.config import Config
from reach_contracts.config.section import ONE_OR_MANY, Section
from reach_contracts.errors import ReachError, suggest
from reach_contracts.payloads import Data
from reach_contracts.tasks import User


class WantedCall(Section):
    tool: str
    args: Data = {}


class Request(Section):
    """Any write that is not among `calls` is a fault. Further reads are not."""

    say: str = Field(min_length=1)
    calls: list[WantedCall] = []
    mentions: Annotated[list[str], ONE_OR_MANY] = []
    answer: Any = None  # a pattern, for a typed output
    escalates: bool = False


class Case(Request):
    name: str = ""
    then: list[Request] = []
    stubs: list[Given] = []

    @property
    def requests(self) -> list[Request]:
        return [self, *self.then]


class Suite(Section):
    loop: str
    agent: str
    user: User | None = None
    stubs: list[Given] = []
    cases: list[Case] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        with explaining("invalid_cases", path, first=1):
            return cls.model_validate(to_jsonable_python(read_toml(path)))

    def check(self, config: Config) -> None:
        """A misspelt name would pass for the model's mistake."""
        if self.agent not in config.agents:
            hint = suggest(self.agent, config.agents)
            raise ReachError("invalid_cases", f"no agent is named {self.agent!r}; {hint}")
        named = [stub.tool for stub in self.stubs]
        for case in self.cases:
            named += [stub.tool for stub in case.stubs]
            named += [call.tool for request in case.requests for call in request.calls]
        tools = {*config.tools, *(WORKFLOW_PREFIX + name for name in config.workflows)}
        for tool in named:
            if tool not in tools:
                hint = suggest(tool, tools)
                raise ReachError("invalid_cases", f"no tool is named {tool!r}; {hint}")

"""Calls that are only accepted, and whose results come back as events."""

from typing import Any

from pydantic import BaseModel, ValidationError

from reach_agents.loop.delegation import outcome_of
from reach_agents.loop.memory import Memory, Running
from reach_agents.loop.outcome import Action
from reach_agents.loop.prompt import Observation
from reach_contracts.calls import DELEGATE, READ_RESULT, WORKFLOW_PREFIX
from reach_contracts.errors import Failure, ToolError, explain
from reach_contracts.payloads import Data
from reach_contracts.sizes import as_json

ACCEPTED = {
    "status": "accepted",
    "note": "It has not ended. Say that it is under way, and do not list it in writes. "
    "You will be given its result later.",
}
RESUMED = "A call that was accepted earlier has ended. Report what came of it."


class Ending(BaseModel):
    """The data of the event that `ctx.start` brings."""

    id: str
    tool: str
    data: Any
    error: Failure | None
    too_large: bool = False

    @classmethod
    def of(cls, data: Data) -> "Ending":
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problem = f"resume takes an event that the loop's `slow` names ({explain(error)})"
            raise ToolError("invalid_data", problem) from None

    def request(self, memory: Memory) -> str:
        """Quoted, so that the old request is not taken for a new one."""
        started = self._started(memory)
        asked = started and {"request": started.request, "args": started.args}
        return f"{RESUMED} It was made for: {as_json(asked)}" if asked else RESUMED

    def observation(self, memory: Memory) -> Observation:
        action = Action(step=0, tool=self.tool, args={}, error=self.error)
        if started := self._started(memory):
            action.args, action.effect = started.args, started.effect
        data = self.data
        if self.tool == DELEGATE and data:
            action.tool = WORKFLOW_PREFIX + data["workflow"]
            try:
                data = outcome_of(data, action.args)
            except ToolError as error:
                action.error = error.failure
        action.ref = None if action.error else self.id
        elsewhere = {"ref": self.id, "more": f"too large; read it with {READ_RESULT}"}
        return Observation(None, action, elsewhere if self.too_large else data)

    def _started(self, memory: Memory) -> Running | None:
        return next((each for each in memory.running if each.id == self.id), None)

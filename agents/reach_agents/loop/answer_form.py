"""The tool with which a model ends its turn, and the checks on what it says there."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Generic

from pydantic import Field, ValidationError, create_model
from pydantic_core import to_json

from reach_agents.loop import guards
from reach_agents.loop.outcome import Action, AnswerT
from reach_agents.loop.router import ANSWER
from reach_agents.toolbox import ToolCall, ToolDefinition
from reach_contracts.errors import ReachError, explain

# Says what is wrong with an answer, or returns None.
Check = Callable[[AnswerT], str | None]

# What comes through as text when a server fails to parse its model's calls.
_LEAKED_CALL = re.compile(
    r"<tool_call>|<function[= ]|\[TOOL_CALLS]|<.{0,8}(tool.calls?.(section.)?begin|python_tag)"
    r'|^[\s`\[]*(json\s*)?\{\s*"name"\s*:\s*"[^"]+"\s*,\s*"(arguments|parameters)"'
)


class AnswerForm(Generic[AnswerT]):
    def __init__(self, output: type[AnswerT]) -> None:
        self._is_text = output is str
        writes = Field(description="The write tools that succeeded for the newest request")
        self._model: Any = create_model("Answer", answer=(output, ...), writes=(list[str], writes))
        self.tool = ToolDefinition(
            name=ANSWER, description="Give the answer", parameters=self._model.model_json_schema()
        )

    def as_call(self, text: str) -> ToolCall | None:
        """Plain text as an answer that claims no write, if it can be one."""
        if not (self._is_text and text) or _LEAKED_CALL.search(text):
            return None
        return ToolCall("", ANSWER, {"answer": text, "writes": []})

    def accept(
        self, call: ToolCall, trace: Sequence[Action], check: Check[AnswerT] | None
    ) -> AnswerT:
        """The answer, or an error that tells the model what to put right."""
        if call.error:
            raise ReachError("invalid_answer", call.error)
        try:
            given = self._model.model_validate_json(to_json(call.args))
        except ValidationError as error:
            raise ReachError("invalid_answer", explain(error)) from None
        if missing := guards.unmade(given.writes, trace):
            raise ReachError(
                "false_claim",
                f"no write {', '.join(missing)} succeeded for this request; "
                "make the call, or answer without claiming it",
            )
        answer: AnswerT = given.answer
        if check and (problem := check(answer)):
            raise ReachError("invalid_answer", problem)
        return answer

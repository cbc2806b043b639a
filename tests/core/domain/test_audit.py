"""What a call leaves in the audit trail."""

import json
from types import SimpleNamespace

import pytest

from reach_contracts.config import Config
from reach_contracts.config.models import ModelTool
from reach_core.domain.audit import redacted
from reach_core.domain.calls.states import record_outcome
from reach_core.domain.rules import Rules

TURN = [{"role": "user", "content": "private"}]


@pytest.mark.parametrize("named", ["messages", "input"])
@pytest.mark.parametrize(
    "prompt",
    [
        {"messages": TURN, "prediction": {"type": "content", "content": "private"}},
        {"input": "private", "instructions": "private"},
        {"input": TURN, "prompt": {"id": "p", "variables": {"name": "private"}}},
        {"messages": TURN, "system": [{"type": "text", "text": "private"}]},
    ],
)
def test_a_redacted_prompt_is_hidden_under_each_protocols_names(named, prompt):
    model = ModelTool.model_validate({"provider": "openai", "model": "m", "redact": [named]})
    shown = redacted(json.dumps(prompt | {"temperature": 1}), model.redact)
    assert shown == dict.fromkeys(prompt, "[redacted]") | {"temperature": 1}


def test_redacting_another_field_leaves_the_prompt():
    model = ModelTool.model_validate({"provider": "openai", "model": "m", "redact": ["user"]})
    assert redacted(json.dumps({"messages": TURN}), model.redact) == {"messages": TURN}


@pytest.mark.parametrize(
    ("tool", "role", "hidden"),
    [("model.b", "fallback", True), ("model.c", "fallback", True), ("model.b", "call", False)],
)
def test_a_fallback_hides_what_the_tool_that_it_stands_in_for_would(tool, role, hidden):
    model = {"provider": "openai", "model": "m"}
    models = {
        "a": model | {"redact": ["messages"], "fallback": "b"},
        "b": model | {"fallback": "c"},
        "c": model | {"fallback": "b"},
    }
    broker = SimpleNamespace(username="core", user_prefix="")
    unit = SimpleNamespace(rules=Rules(1, Config(models=models), {}, broker), audit=[])
    unused = dict.fromkeys(("id", "agent", "task_id", "acts_for", "tries"))
    call = SimpleNamespace(tool=tool, role=role, args=json.dumps({"messages": TURN}), **unused)
    record_outcome(unit, call, "ok")
    assert ("private" not in str(unit.audit)) == hidden

"""What a call leaves in the audit trail."""

import json

import pytest

from reach_contracts.config.models import ModelTool
from reach_core.domain.audit import redacted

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

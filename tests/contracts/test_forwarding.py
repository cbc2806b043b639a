"""What a forwarded request may ask for, and what is reserved for it."""

import pytest

from reach_contracts.chat import estimate_prompt
from reach_contracts.errors import ToolError
from reach_contracts.forwarding import refuse_escapes


def saying(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


STORED_IMAGE = {"type": "image", "source": {"type": "file", "file_id": "f"}}
ADDED_TOOL = {"type": "tool_definition", "definition": {"type": "web_fetch_20250910"}}


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"n": 2}, "n"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"id_slot": 0}, "id_slot"),
        ({"reasoning": {"mode": "pro"}}, "reasoning.mode"),
        ({"context_management": [{"type": "compaction"}]}, "compaction"),
        ({"context_management": {"edits": [{"type": "compact_20260112"}]}}, "compaction"),
        ({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}, "shell"),
        ({"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}, "mcp"),
        ({"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}, "mcp"),
        ({"input": [{"id": "msg_1", "type": None}]}, "item_reference"),
        (saying({"type": "tool_addition", "tool": ADDED_TOOL}), "web_fetch_20250910"),
        (saying({"type": "tool_result", "content": [STORED_IMAGE]}), "file_id"),
        (saying({"type": "file", "file": {"file_id": "f"}}), "file_id"),
    ],
)
def test_an_escape_is_refused_by_the_name_that_allows_it(fields, name):
    with pytest.raises(ToolError, match=f'add "{name}"'):
        refuse_escapes(fields, ())
    refuse_escapes(fields, [name])


@pytest.mark.parametrize(
    "fields",
    [
        {"n": 1, "background": False, "service_tier": "auto", "mcp_servers": [], "top_k": 3},
        {"context_management": {"edits": [{"type": "clear_thinking_20251015"}]}},
        {"tools": [{"name": "mine"}, {"type": "bash_20250124"}, {"type": "custom"}]},
        saying({"type": "tool_use", "input": {"file_id": "the tool's own"}}),
        {"tools": 3, "input": [None, "text", [4]], "reasoning": [], "context_management": 1},
    ],
)
def test_what_escapes_nothing_passes(fields):
    refuse_escapes(fields, ())


def test_every_field_counts_towards_the_prompt_but_an_images_bytes():
    def tokens(fields):
        return estimate_prompt({"protocol": "messages"} | fields)

    text = "mug " * 4000
    for fields in ({"system": text}, {"documents": [{"text": text}]}, saying({"content": text})):
        assert 4000 <= tokens(fields) < 4100
    image = {"type": "image", "source": {"type": "base64", "data": "aB3" * 100_000}}
    assert 1000 <= tokens(saying({"type": "tool_result", "content": [image]})) < 1100

"""A loop with its defaults, on servers that refuse what the real ones refuse."""

import json

from tests.support import providers
from tests.support.loop_project import calls
from tests.support.providers import THOUGHT, call_item, responds, strictly

ANSWER = {"answer": "It is packed.", "writes": []}


async def test_a_thinking_model_that_takes_no_tool_choice(desk):
    look = calls(("orders.get", {"order": 7}), reasoning_content="Look first.")
    answer = calls(("reach.answer", ANSWER), reasoning_content="Now answer.")
    task = await desk.ask("Where is order 7?", strictly(providers.deepseek, look, answer))
    assert (task.state, task.data["answer"]) == ("answered", ANSWER["answer"])
    assert_answered_after_a_look(desk.prompts[-1]["messages"], await desk.reach.inbox())


async def test_a_model_that_has_tools_only_in_the_responses_api(desk):
    look = responds(THOUGHT, call_item("orders__get", '{"order": 7}'))
    answer = responds(THOUGHT, call_item("reach__answer", json.dumps(ANSWER)))
    task = await desk.ask(
        "Where is order 7?", strictly(providers.openai, look, answer), model="small"
    )
    assert (task.state, task.data["answer"]) == ("answered", ANSWER["answer"])
    sent = desk.server.asked("small")[-1]["input"]
    assert THOUGHT in sent
    assert_answered_after_a_look(sent, await desk.reach.inbox())


def assert_answered_after_a_look(history, inbox):
    assert "packed" in str(history[-1])
    assert not inbox

"""Routing, calling and answering."""

import json
import subprocess
import sys

from reach_agents.toolbox import legal_name
from reach_contracts.chat import estimate_prompt
from tests.support.loop_project import LONG_NAME, answers, calls, offered, results
from tests.support.model_server import says, tool_call


async def test_a_model_calls_a_tool_and_gives_a_typed_answer(desk):
    verdict = {"order": 1, "refund": True}
    task = await desk.ask(
        "Look up order 1", calls(("orders.get", {"order": 1})), answers(verdict), typed=True
    )

    assert (task.data["answer"], task.data["handed_over"]) == (verdict, None)
    [made] = task.data["calls"]
    assert made["ref"] in [call.id for call in task.calls if call.tool == "orders.get"]
    [seen] = results(desk.prompts[1])
    assert (seen["step"], seen["tool"]) == (1, "orders.get")
    assert "packed" in json.dumps(seen["result"])


async def test_only_a_few_granted_tools_are_offered(desk):
    await desk.ask("Cancel order 2", answers(), always=["misc.music"])

    names = [name for name in offered(desk.prompts[0]) if not name.startswith("reach__")]
    assert len(names) <= 6
    assert names[:2] == ["misc__music", "orders__cancel"]
    assert "secret__cancel" not in names


async def test_a_tool_that_routing_missed_can_be_found(desk):
    search = calls(("reach.search", {"query": "music"}))
    task = await desk.ask("Cancel an order", search, calls(("misc.music", {})), answers())

    assert "misc__music" not in offered(desk.prompts[0])
    assert [call["tool"] for call in task.data["calls"]] == ["misc.music"]


async def test_a_large_schema_is_sent_only_on_demand(desk):
    describe = calls(("reach.describe", {"name": "misc__relabel"}))
    await desk.ask("Print another label", describe, answers())

    before, after = (offered(body)["misc__relabel"]["parameters"] for body in desk.prompts)
    assert before["properties"] == {"street": {"type": "string"}, "town": {"type": "string"}}
    assert after["properties"]["town"]["maxLength"] == 9


async def test_arguments_that_break_an_unseen_schema_bring_the_schema(desk):
    too_long = calls(("misc.relabel", {"street": "A very long street", "town": "Leeds"}))
    await desk.ask("Print another label", too_long, answers())

    assert "street" in results(desk.prompts[1])[0]["error"]
    assert "maxLength" in json.dumps(offered(desk.prompts[1])["misc__relabel"])


async def test_calls_of_one_round_run_at_once(desk):
    both = calls(("orders.meet", {"side": "left"}), ("orders.meet", {"side": "right"}))
    task = await desk.ask("Wait for the other side", both, answers())

    assert [call["args"]["side"] for call in task.data["calls"]] == ["left", "right"]


async def test_errors_and_denials_go_back_to_the_model(desk):
    wrong = calls(("orders.get", {"order": 9001}), ("refund", {"order": 3, "sum": 500}))
    task = await desk.ask("Look up and refund an order", wrong, answers("I could not."))

    missing, denied = results(desk.prompts[1])
    assert "no order 9001" in missing["error"]
    assert "args.sum < 50" in denied["error"]
    assert (task.data["answer"], task.data["calls"]) == ("I could not.", [])


async def test_a_large_result_is_compressed_and_can_be_paged(desk):
    def page(body):
        ref = results(body)[0]["result"]["ref"]
        return calls(("reach.result", {"ref": ref, "offset": 1500, "limit": 1}))

    await desk.ask("Find orders", calls(("orders.find", {"words": "gift"})), page, answers())

    assert estimate_prompt(desk.prompts[1]) < 2500
    assert "customer 1500" not in json.dumps(desk.prompts[1])
    assert "customer 1500" in json.dumps(results(desk.prompts[2])[1])


async def test_an_answer_cannot_claim_a_write_that_failed(desk):
    task = await desk.ask(
        "Cancel order 9002",
        calls(("orders.cancel", {"order": 9002})),
        answers("Cancelled.", "orders__cancel"),
        answers("It has shipped."),
    )

    assert "no write orders__cancel succeeded" in results(desk.prompts[2])[1]["error"]
    assert (task.data["answer"], task.data["calls"]) == ("It has shipped.", [])


async def test_a_write_of_an_earlier_turn_does_not_back_a_new_claim(desk):
    claim = answers("Cancelled.", "orders.cancel")
    task = await desk.ask(
        "Cancel order 4", calls(("orders.cancel", {"order": 4})), claim, claim, answers("Not yet.")
    )
    assert task.data["answer"] == "Cancelled."

    assert (await desk.say(task, "And 5")).data["answer"] == "Not yet."


async def test_an_answer_beside_a_call_is_not_taken(desk):
    early = ("reach.answer", {"answer": "Cancelled.", "writes": []})
    task = await desk.ask(
        "Cancel order 9003",
        calls(("orders.cancel", {"order": 9003}), early),
        answers("It has shipped."),
    )

    assert task.data["answer"] == "It has shipped."


async def test_the_same_write_is_not_made_twice(desk):
    cancel = calls(("orders.cancel", {"order": 6}))
    await desk.ask("Cancel order 6", cancel, cancel, answers("Cancelled.", "orders.cancel"))

    assert desk.lines("writes").count("cancel 6") == 1


async def test_a_fixed_list_of_tools_cannot_be_widened(desk):
    task = await desk.ask(
        "Cancel order 7",
        calls(("reach.describe", {"name": "orders.cancel"}), ("reach.search", {"query": "cancel"})),
        calls(("orders.cancel", {"order": 7})),
        answers("I cannot."),
        tools=["orders.get", "misc.relabel"],
    )

    assert task.data["calls"] == []
    assert "cancel 7" not in desk.lines("writes")


async def test_names_with_slashes_that_differ_at_the_end_reach_the_right_tool(desk):
    both = calls((f"{LONG_NAME}2", {}), (f"{LONG_NAME}1", {}))
    await desk.ask("Count shelves", both, answers())

    assert {legal_name(f"{LONG_NAME}{n}") for n in (1, 2)} <= offered(desk.prompts[0]).keys()
    second, first = (json.dumps(each["result"]) for each in results(desk.prompts[1]))
    assert ("second" in second, "first" in first) == (True, True)


async def test_odd_arguments_run_and_broken_ones_go_back(desk):
    odd = [
        tool_call("orders__get", {"order": 8}),
        tool_call("misc__weather", ""),
        tool_call("orders__cancel", '{"order": 8'),
    ]
    task = await desk.ask("Look up, cancel, weather", says(calls=odd, finish="stop"), answers())

    assert [call["tool"] for call in task.data["calls"]] == ["orders.get", "misc.weather"]
    assert "not JSON" in results(desk.prompts[1])[2]["error"]


def test_an_agent_that_uses_no_loop_does_not_import_it():
    code = "import sys, reach_agents.runtime.process; sys.exit('reach_agents.loop' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

"""Conditions, users, filters, the lockout and the audit trail."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from reach_agents import ReachError, ToolError
from tests.support.scripted import http_tool

TOOLS = """
from reach_agents import tool

@tool(effect="read", rows="orders", row_filter="user.admin || row.owner == user.id",
      mask={"margin": "!user.admin"})
def orders():
    return {"orders": [
        {"owner": "u1", "item": "mug", "margin": 31337, "lines": [{"margin": 31337}]},
        {"owner": "u2", "item": "private-kettle", "margin": 2},
        {"item": "ownerless"},
    ]}

def numbers(count: int):
    return {"rows": [{"n": n, "padding": "x" * 100} for n in range(count)]}
"""
PEER = """
from reach_agents import Agent
from scripted_agent import outcome

agent = Agent("peer")

@agent.on("job.done")
async def try_calls(event, ctx):
    if calls := event.data.get("for_peer"):
        codes = [await outcome(ctx.call(tool, args, key=key)) for tool, args, key in calls]
        ctx.emit("seen", {"outcomes": codes})
"""
FILES = {"tools.py": TOOLS, "peer.py": PEER}


def config(url):
    grants = """may_call = [
        { tool = "refund", when = "args.amount <= 50" },
        "orders", "numbers", "report", "profile", "purge", "delete", "staff",
    ]\n[agents.other]
    [agents.peer]
    run = "peer:agent"
    may_subscribe = ["job.done"]
    may_emit = ["seen"]
    may_call = [{ tool = "numbers", when = "args.count < 2" }]
    """
    tools = {
        "refund": 'aliases = ["pay_back"]\nredact = ["iban"]',
        "report": 'defaults = { from = "dates.last_week_start", to = "dates.last_week_end" }\n'
        'input_schema = { required = ["from"], properties = { unit = { default = "kg" } } }',
        "profile": 'visibility = "user"',
        "purge": 'visibility = "admin"',
        "staff": 'mask = { salary = "agent != \'worker\'" }\nerror_when = "has(result.partial)"',
        "delete": "destructive = true",
    }
    python = "".join(
        f'[tools.{name}]\nkind = "python"\nrun = "tools:{name}"\n' for name in ("orders", "numbers")
    )
    python += 'aliases = ["digits"]\n'
    return grants + python + "".join(http_tool(n, url, policy) for n, policy in tools.items())


async def call(stack, tool, args=None, agent="worker", **options):
    try:
        return (await stack.reach.call(tool, args, agent=agent, **options)).data
    except ToolError as error:
        return error.code


async def test_a_condition_that_is_false_or_broken_denies(stack, receiver):
    assert (await call(stack, "refund", {"amount": 50}))["amount"] == 50
    for args in ({"amount": 50.5}, {"amount": "1"}, {}):
        assert await call(stack, "refund", args) == await call(stack, "pay_back", args) == "denied"
    assert len(receiver.seen("/refund")) == 1


async def test_an_alias_is_the_tool_but_a_near_miss_is_not(stack):
    assert (await call(stack, "pay_back", {"amount": 1, "for": "drop earrings"}))["amount"] == 1
    assert await call(stack, "refunds", {"amount": 1}) == "unknown_tool"


async def test_declared_defaults_fill_what_is_missing(stack):
    today = datetime.now(UTC).date()
    monday = today - timedelta(days=today.weekday() + 7)
    sent = await call(stack, "report", {"to": "given"})
    assert (sent["from"], sent["to"], sent["unit"]) == (monday.isoformat(), "given", "kg")


@pytest.mark.parametrize(
    ("user", "allowed"),
    [(None, []), ({"id": "u"}, ["profile"]), ({"id": "u", "admin": True}, ["profile", "purge"])],
)
async def test_visibility_follows_the_tasks_user(stack, user, allowed):
    task = await stack.play(
        'return [t for t in ("profile", "purge") if await outcome(ctx.call(t, ref)) != "denied"]',
        user=user,
    )
    assert task.data["result"] == allowed


async def test_hidden_rows_and_fields_are_neither_returned_nor_stored(stack):
    task = await stack.play('return (await ctx.call("orders")).data', user={"id": "u1"})
    assert task.data["result"] == {"orders": [{"owner": "u1", "item": "mug", "lines": [{}]}]}
    stored = str(await stack.sql("SELECT result FROM calls UNION ALL SELECT detail FROM audit"))
    assert "private-kettle" not in stored
    assert ":31337" not in stored
    assert await call(stack, "orders") == {"orders": []}
    assert len((await call(stack, "orders", user={"id": "x", "admin": True}))["orders"]) == 3


async def test_an_error_does_not_quote_what_a_mask_would_hide(stack):
    with pytest.raises(ToolError) as failure:
        await stack.reach.call("staff", {"partial": True, "salary": 98765}, agent="worker")
    assert (failure.value.code, "98765" in failure.value.message) == ("tool_error", False)


@pytest.mark.parametrize(
    ("link", "complaint"),
    [({"fallback": "numbers"}, "the same visibility"), ({"verify": "orders"}, "could hide")],
)
async def test_a_linked_tool_may_not_get_round_a_filter(stack, link, complaint):
    written = stack.config.model_dump(by_alias=True, exclude_unset=True)
    written["tools"]["staff"] |= link
    with pytest.raises(ValueError if "fallback" in link else ReachError, match=complaint):
        await stack.reach.apply(type(stack.config).model_validate(written))


async def test_repeated_destructive_calls_lock_the_task_and_raise_an_alert(stack, receiver):
    task = await stack.play("""
        codes = [await outcome(ctx.call("delete", ref | {"n": n})) for n in range(5)]
        return [*codes[3:], await outcome(ctx.call("refund", {"amount": 1}))]
    """)
    assert (task.data["result"], len(receiver.seen(ref=task.id))) == (["locked"] * 3, 3)
    assert [item.kind for item in await stack.items(task)] == ["alert"]


async def test_a_large_result_can_be_paged_within_its_own_task_only(stack):
    task = await stack.play("""
        whole = await ctx.call("numbers", {"count": 45_000})
        part = {"ref": whole.id, "path": "rows", "fields": ["n"], "offset": 44_998}
        return [whole.id, (await ctx.call("reach.result", part)).data]
    """)
    ref, page = task.data["result"]
    assert page == {"value": [{"n": 44_998}, {"n": 44_999}], "total": 45_000, "next_offset": None}
    other = await stack.play(f'return await outcome(ctx.call("reach.result", {{"ref": "{ref}"}}))')
    assert other.data["result"] == await call(stack, "reach.result", {"ref": ref}) == "not_found"


async def test_a_page_is_a_result_that_can_be_paged_in_turn(stack):
    task = await stack.play("""
        whole = await ctx.call("numbers", {"count": 500})
        page = await ctx.call("reach.result", {"ref": whole.id, "keys": False, "budget": 100})
        part = {"ref": page.id, "path": 'value."rows".499', "fields": ["n"]}
        return (await ctx.call("reach.result", part)).data["value"]
    """)
    assert task.data["result"] == {"n": 499}


async def test_neither_a_page_nor_a_key_gives_an_agent_a_result_beyond_its_grant(stack):
    task = await stack.play("""
        small = await ctx.call("numbers", {"count": 0}, key="small")
        large = await ctx.call("numbers", {"count": 2}, key="large")
        page = await ctx.call("reach.result", {"ref": large.id}, key="page")
        ctx.transition("done", {"for_peer": [
            ["numbers", {"count": 0}, "small"],
            ["numbers", {"count": 0}, "large"],
            ["reach.result", {"ref": large.id}, None],
            ["reach.result", {"ref": page.id}, None],
            ["reach.result", {"ref": small.id}, "page"],
        ]})
        return "stay"
    """)
    await stack.result(task)
    [seen] = [event for event in (await stack.reach.task(task.id)).events if event.type == "seen"]
    assert seen.data["outcomes"] == [{"rows": []}, *["denied"] * 4]


async def test_another_agent_reads_a_result_that_was_stored_before_its_tool_was_renamed(stack):
    task = await stack.begin("""
        small = await ctx.call("numbers", {"count": 0}, key="small")
        await ctx.ask("Renamed yet?")
        ctx.transition("done", {"for_peer": [["reach.result", {"ref": small.id}, None]]})
        return "stay"
    """)
    [item] = await stack.items(task)
    await stack.sql(
        "UPDATE calls SET tool = 'digits' WHERE task_id = $1 AND tool = 'numbers'", task.id
    )
    await stack.reach.decide(item.id, "resolve", "yes")
    await stack.result(task)
    [seen] = [event for event in (await stack.reach.task(task.id)).events if event.type == "seen"]
    assert [page["value"] for page in seen.data["outcomes"]] == [{"rows": []}]


async def test_calls_and_denials_are_audited_without_secrets(stack):
    args = {"amount": 7, "iban": "DE00-private", "login": {"password": "hunter2"}}
    await call(stack, "refund", args)
    await call(stack, "refund", args, agent="other")
    denial, done = await stack.reach.audit(subject="refund", limit=2)
    assert (denial.action, denial.outcome, denial.detail["agent"]) == ("denial", "denied", "other")
    assert (done.action, done.outcome, done.actor) == ("call", "ok", "worker")
    for row in (denial, done):
        assert row.detail["args"]["amount"] == 7
        assert not any(secret in json.dumps(row.detail) for secret in ("private", "hunter2"))


async def test_verify_finds_edited_removed_and_rewritten_rows(stack):
    for _ in range(5):
        await call(stack, "refund", {"amount": 1})
    whole = await stack.reach.verify_audit()
    assert (whole.ok, whole.rows) == (True, len(await stack.sql("SELECT 1 FROM audit")))
    assert (await stack.reach.verify_audit(whole.head)).ok

    await stack.sql("UPDATE audit SET detail = '{}' WHERE position = 2")
    await stack.sql("DELETE FROM audit WHERE position = $1", whole.rows)
    found = await stack.reach.verify_audit()
    assert found.problems == ["row 2 was edited", f"row {whole.rows} was removed"]

    await stack.sql("UPDATE head SET audit_position = audit_position - 1")
    await stack.sql("DELETE FROM seals")
    assert (await stack.reach.verify_audit()).ok
    assert "rewritten" in (await stack.reach.verify_audit(whole.head)).problems[0]

"""Budgets that a family of tasks or a user's calls share, on two cores."""

import asyncio
from collections import Counter
from datetime import UTC, datetime

from reach_agents import ReachError
from reach_contracts.config import Config
from reach_coordinator.testing import eventually
from tests.support.scripted import http_tool, script

PRICED = 'effect = "read"\ncost = "args.size"\nlimits = ["wide"]\nbackoff = "10m"'
WORKFLOW = """
[workflows.{}]
start = "new"
states = {{ new = ["done"], done = [] }}
{}
"""
FILES = {
    "spender.py": """
        import asyncio
        from reach_agents import Agent, ToolError

        agent = Agent("spender")

        async def spend(ctx, size):
            try:
                await ctx.call("priced", {"size": size, "ref": ctx.task.trace_id})
            except ToolError as error:
                return error.message
            return "ok"

        @agent.on("*.new")
        async def run(event, ctx):
            plan = event.data
            spent = await asyncio.gather(*(spend(ctx, size) for size in plan.get("spend", [])))
            await asyncio.gather(*(ctx.delegate(*child) for child in plan.get("delegate", [])))
            if plan.get("later"):
                await ctx.wait_for("note.go")
                spent += [await spend(ctx, size) for size in plan["later"]]
            for child in plan.get("spawn", []):
                ctx.spawn(*child)
            ctx.transition("done", {"spent": spent})
    """
}


def config(url):
    flows = {"capped": "budget.tokens = 100", "tight": "budget.tokens = 20", "free": "", "late": ""}
    return (
        """
may_call = ["priced", "broken"]

[agents.spender]
run = "spender:agent"
replicas = 2
may_subscribe = ["capped.new", "tight.new", "free.new", "late.new", "note.go"]
may_enter = ["*.done"]
may_spawn = ["capped", "tight", "free"]
may_call = ["priced"]

[users]
"*".budget = { tokens = 100, per = "1d" }
big.budget = { tokens = 1000, per = "1d" }
staff = {}

[limits.wide]
tokens = "100000/s"
"""
        + "".join(WORKFLOW.format(*flow) for flow in flows.items())
        + http_tool("priced", url, PRICED)
        + http_tool("broken", url, 'effect = "read"\nretries = 0\nfallback = "priced"')
    )


async def family(stack, task, size):
    async def all_done():
        found = [each for each in await stack.reach.tasks(limit=500) if each.trace_id == task.id]
        return len(found) == size and all(each.final for each in found) and found

    return await eventually(all_done)


def outcomes(tasks):
    return Counter(each == "ok" for task in tasks for each in task.data["spent"])


async def call(stack, user, size, tool="priced", **options):
    try:
        await stack.reach.call(tool, {"size": size}, agent="worker", user={"id": user}, **options)
    except ReachError as error:
        return error.code
    return "ok"


async def tokens(stack, by, **filters):
    return {row.name: row.tokens for row in await stack.reach.usage(by, **filters)}


async def test_descendants_that_run_at_once_share_their_ancestors_budget(stack, receiver):
    leaf = ("free", {"spend": [7, 7]})
    branch = ("free", {"spend": [7], "delegate": [leaf] * 2, "spawn": [leaf] * 2})
    plan = {"spend": [7], "delegate": [branch] * 2, "spawn": [branch] * 2}
    roots = [await stack.reach.submit("capped", plan) for _ in range(2)]
    for root in roots:
        tasks = await family(stack, root, 21)
        assert outcomes(tasks) == {True: 14, False: 23}
        assert len(receiver.seen("/priced", ref=root.id)) == 14
        refusal = next(each for task in tasks for each in task.data["spent"] if each != "ok")
        assert root.id in refusal and "workflows.capped.budget" in refusal


async def test_a_child_has_its_own_budget_too_and_spends_none_of_its_siblings(stack):
    child = ("tight", {"spend": [15], "delegate": [("free", {"spend": [5, 5]})]})
    root = await stack.reach.submit("capped", {"delegate": [child] * 2, "spend": [30]})
    assert outcomes(await family(stack, root, 5)) == {True: 5, False: 2}


async def test_the_usage_of_a_task_is_that_of_its_descendants_too(stack):
    child = ("free", {"spend": [2], "spawn": [("free", {"spend": [4]})]})
    plan = {"spend": [1], "delegate": [child, ("free", {"spend": [8]})]}
    root = await stack.reach.submit("free", plan, key="tree", user={"id": "hal"})
    tasks = await family(stack, root, 4)
    used = await tokens(stack, "task", task_id="tree")
    assert {task.data["spend"][0]: used[task.id] for task in tasks} == {1: 15, 2: 6, 4: 4, 8: 8}
    assert (await tokens(stack, "task")).items() > used.items()
    [middle] = [task for task in tasks if task.data["spend"] == [2]]
    assert sorted((await tokens(stack, "task", task_id=middle.id)).values()) == [4, 6]
    assert (await tokens(stack, "tool", task_id=root.id))["priced"] == 15


async def test_usage_by_user_covers_tasks_and_lone_calls_within_a_period(stack):
    user = 'i"\x00李'
    await stack.run("free", {"spend": [3]}, user={"id": user, "plan": "gold"})
    between = datetime.now(UTC)
    assert await call(stack, user, 4) == "ok"
    assert (await tokens(stack, "user"))[user] == 7
    assert await tokens(stack, "agent", user=user) == {"spender": 3, "worker": 4}
    assert await tokens(stack, "user", user=user, since=between) == {user: 4}
    assert await tokens(stack, "user", user=user, until=between) == {user: 3}


async def test_a_budget_counts_what_the_family_spent_while_it_had_none(stack):
    async def set_budget(budget):
        written = (await stack.reach.config()).as_written()
        written["workflows"]["late"]["budget"] = budget
        await stack.reach.apply(Config.model_validate(written))

    async def waiting(parent):
        found = await stack.reach.tasks(parent_id=parent.id)
        return [each for each in found if any(w.kind == "event" for w in each.waiting_for)]

    await set_budget({"tokens": 100})
    first = ("free", {"later": [60]})
    root = await stack.reach.submit("late", {"spend": [10], "delegate": [first], "later": [31, 30]})
    [child] = await eventually(lambda: waiting(root))
    await set_budget(None)
    await stack.reach.publish("note.go", task_id=child.id)
    await family_member_is_final(stack, child)
    await set_budget({"tokens": 100})
    await stack.reach.publish("note.go", task_id=root.id)
    root = await family_member_is_final(stack, root)
    assert [each == "ok" for each in root.data["spent"]] == [True, False, True]


async def family_member_is_final(stack, task):
    async def final():
        found = await stack.reach.task(task.id)
        return found.final and found

    return await eventually(final)


async def test_a_users_budget_holds_under_a_rush_and_touches_no_other_user(stack):
    users = ["ann", "bo\x00b", "big", "staff"]
    got = await asyncio.gather(*(call(stack, user, 30) for user in users for _ in range(8)))
    assert [got[n : n + 8].count("ok") for n in range(0, 32, 8)] == [3, 3, 8, 8]
    assert set(got) == {"ok", "over_budget"}
    root = await stack.reach.submit(
        "free", {"delegate": [("free", {"spend": [10, 10]})]}, user={"id": "ann"}
    )
    assert outcomes(await family(stack, root, 2)) == {True: 1, False: 1}


async def test_a_new_period_starts_afresh_and_gets_no_refund_from_the_last(stack, receiver):
    receiver.faults["/priced"].append(503)
    early = asyncio.create_task(call(stack, "cy", 91))
    await eventually(lambda: stack.sql("SELECT 1 FROM open_calls WHERE status = 'delayed'"))
    assert await call(stack, "cy", 92) == "over_budget"
    await stack.sql("UPDATE spending SET since = since - interval '1 day'")
    assert await call(stack, "cy", 92) == "ok"
    early.cancel()
    await eventually(lambda: stack.sql("SELECT 1 FROM calls WHERE args::text LIKE '%:91}'"))
    assert [await call(stack, "cy", size) for size in (9, 8)] == ["over_budget", "ok"]


async def test_a_rerun_is_refused_what_the_first_run_was_though_the_budget_is_renewed(stack):
    assert await call(stack, "jo", 90) == "ok"
    task = await stack.run("free", {"spend": [20], "later": [21]}, user={"id": "jo"})
    await stack.sql("UPDATE spending SET since = since - interval '1 day'")
    await stack.reach.publish("note.go", task_id=task.id)
    task = await family_member_is_final(stack, task)
    assert [each == "ok" for each in task.data["spent"]] == [False, True]
    priced = [each for each in task.calls if each.tool == "priced"]
    assert [each.error and each.error.code for each in priced] == ["over_budget", None]
    assert await tokens(stack, "user", user="jo") == {"jo": 111}


async def test_a_step_that_a_budget_stopped_asks_anew_when_it_is_retried(stack):
    assert await call(stack, "kim", 90) == "ok"
    code = script("await ctx.call('priced', {'size': 20})")
    task = await stack.run("job", code, user={"id": "kim"})
    [item] = await stack.reach.inbox(task_id=task.id)
    await stack.sql("UPDATE spending SET since = since - interval '1 day'")
    await stack.reach.decide(item.id, "retry")
    assert (await family_member_is_final(stack, task)).state == "done"


async def test_the_fallback_of_a_free_tool_is_budgeted(stack, receiver):
    receiver.faults["/broken"] += [503, 503]
    assert await call(stack, "di", 60, "broken") == "ok"
    assert await call(stack, "di", 60, "broken") != "ok"


async def test_one_users_key_does_not_fetch_anothers_result(stack):
    got = [await call(stack, user, 1, key="shared") for user in ("ed", "flo", "ed")]
    assert got == ["ok", "conflict", "ok"]


async def test_forgetting_a_user_leaves_no_usage_and_no_account_of_theirs(stack):
    accounts = "SELECT account FROM spending WHERE account LIKE 'user:%'"
    before = await stack.sql(accounts)
    await stack.run("job", script("await ctx.call('priced', {'size': 40})"), user={"id": "gus"})
    assert await call(stack, "gus", 40) == "ok"
    assert len(await stack.sql(accounts)) == len(before) + 1
    await stack.reach.forget_user("gus")
    assert len(await stack.sql(accounts)) == len(before)
    assert not await stack.sql("SELECT id FROM calls WHERE user_id LIKE '%gus%'")


async def test_accounts_are_pruned_with_their_tasks_and_after_their_period(stack):
    accounts = "SELECT account FROM spending"
    await stack.run("capped", {"spend": [1]}, user={"id": "jo"})
    assert {name[:4] for (name,) in await stack.sql(accounts)} == {"task", "user"}
    written = (await stack.reach.config()).as_written()
    written |= {"retention": {"tasks": 1}, "users": {"*": {"budget": {"tokens": 1, "per": 1}}}}
    await stack.reach.apply(Config.model_validate(written))

    async def none_left():
        return not await stack.sql(accounts)

    await eventually(none_left)

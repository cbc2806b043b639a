"""The config changes, or time runs out, while work waits."""

import pytest

from reach_coordinator.testing import eventually
from tests.support.scripted import CONFIG, Scripted, http_tool

pytestmark = pytest.mark.slow

PAY = 'return await outcome(ctx.call("pay", ref))'
SHOP = """
may_call = ["*"]
[workflows.order]
start = "unpaid"
states = { unpaid = ["paid"], paid = ["sent"], sent = [] }
waits = { unpaid = "payment.received", paid = "parcel.sent" }
timeouts = { unpaid = { after = "1s", to = "cancelled" } }
[agents.till]
run = "till:agent"
attempts = 1
may_subscribe = ["order.paid", "order.settled", "payment.*", "parcel.*"]
may_enter = ["order.*"]
may_call = ["pay"]
"""
TILL = """
import os
from reach_agents import Agent
agent = Agent("till")

@agent.on("payment.*")
def take(event, ctx):
    assert not os.path.exists("broken")
    if event.data.get("enough", True):
        ctx.transition("paid")

agent.on("order.paid", "order.settled")(lambda event, ctx: ctx.call("pay", {"ref": ctx.task.id}))
agent.on("parcel.sent")(lambda event, ctx: ctx.transition("sent"))
"""


def config(url):
    return SHOP + http_tool("pay", url)


FILES = {"till.py": TILL}


@pytest.fixture
async def own(services, tmp_path):
    """A project that no other test shares, whose `apply(config)` gives the changes."""
    async with Scripted(services, tmp_path, "") as stack:

        async def apply(config, **options):
            stack.write({"reach.toml": CONFIG + config})
            return "\n".join((await stack.apply(**options)).changes)

        yield stack, apply


async def test_an_approval_does_not_outlive_its_grant(own, receiver):
    stack, apply = own
    tool = http_tool("pay", receiver.url, "approval = true")
    await apply('may_call = ["pay"]\n' + tool)
    task = await stack.play(PAY)
    assert "1 waiting calls of worker to pay will fail" in await apply(tool)
    await stack.reach.decide((await stack.items(task))[0].id, "approve")
    assert (await stack.result(task), receiver.seen(ref=task.id)) == ("denied", [])

    await apply('may_call = ["pay"]\n' + tool)
    task = await stack.play(PAY)
    await stack.reach.pause("worker")
    await stack.reach.decide((await stack.items(task))[0].id, "approve")
    await apply('may_call = [{ tool = "pay", when = "args.ref == \'\'" }]\n' + tool)
    await stack.reach.resume()
    assert (await stack.result(task), receiver.seen(ref=task.id)) == ("denied", [])


async def test_an_approval_holds_only_for_the_target_that_it_was_asked_for(own, receiver):
    stack, apply = own
    tool = 'may_call = ["pay"]\n' + http_tool("pay", receiver.url + "/sandbox", "approval = true")
    await apply(tool)
    task = await stack.play(PAY)
    assert "need approval again" in await apply(tool.replace("sandbox", "live"))
    await stack.reach.decide((await stack.items(task))[0].id, "approve")
    [again] = await stack.items(task)
    assert "leads elsewhere" in again.summary and not receiver.seen(ref=task.id)
    assert "warning" not in await apply(tool.replace("sandbox", "live") + 'summary = "Pays"')
    await stack.reach.decide(again.id, "approve")
    await stack.result(task)
    assert [hit.path for hit in receiver.seen(ref=task.id)] == ["/live/pay"]


async def test_a_renamed_tool_keeps_its_calls_and_its_undo(own, receiver):
    stack, apply = own
    undo = 'undo = { tool = "refund" }'
    grant = 'may_call = ["*"]\n'
    await apply(grant + http_tool("pay", receiver.url, undo) + http_tool("refund", receiver.url))
    task = await stack.play("""
        await ctx.call("pay", ref | {"n": 1}, key="deposit")
        await ctx.call("pay", ref | {"n": 2})
        await ctx.ask("Go on?")
        return "fail"
    """)
    await apply(
        grant
        + http_tool(
            "pay.v2", receiver.url, undo.replace("refund", "refund.v2") + '\naliases = ["pay"]'
        )
        + http_tool("refund.v2", receiver.url, 'aliases = ["refund"]')
    )
    await stack.reach.decide((await stack.items(task))[0].id, "resolve", "yes")
    await stack.result(task)
    sent = [(hit.path, hit.args["n"]) for hit in receiver.seen(ref=task.id)]
    assert sent == [("/pay", 1), ("/pay", 2), ("/refund", 2), ("/refund", 1)]


async def test_an_undo_that_now_leads_elsewhere_waits_for_a_person(own, receiver):
    stack, apply = own
    pay = 'may_call = ["pay"]\n' + http_tool("pay", receiver.url, 'undo = { tool = "refund" }')
    await apply(pay + http_tool("refund", receiver.url))
    task = await stack.play('await ctx.call("pay", ref); await ctx.ask("Go on?")')
    assert "1 writes of open tasks were made with pay" in await apply("", dry_run=True)
    await apply(pay + http_tool("refund", receiver.url + "/live"))
    await stack.reach.cancel(task.id)
    [item] = await stack.items(task)
    assert (item.kind, len(receiver.seen(ref=task.id))) == ("approval", 1)
    await stack.reach.decide(item.id, "approve")
    await stack.result(task)
    assert [hit.path for hit in receiver.seen(ref=task.id)] == ["/pay", "/live/refund"]


async def test_a_step_whose_state_is_renamed_from_under_its_handler_is_not_dropped(own):
    stack, _ = own
    task = await stack.play('await ctx.ask("Go on?")')
    stack.write({"reach.toml": CONFIG.replace("new", "fresh")})
    await stack.apply(renames={"job.new": "fresh"})
    await stack.reach.decide((await stack.items(task))[0].id, "resolve", "yes")
    await stack.result(task)
    [item] = await stack.items(task)
    assert item.kind == "dead_step" and "no handler takes 'job.fresh'" in item.summary


async def overdue(stack, task):
    query = "SELECT FROM timers WHERE task_id = $1 AND due_at > now() + interval '1 year'"
    await eventually(lambda: stack.sql(query, task.id))


async def test_an_event_that_came_in_time_wins_over_the_timeout(stack):
    await stack.reach.pause("till")
    paid, short = [await stack.reach.submit("order", {}) for _ in range(2)]
    await stack.reach.publish("payment.received", task_id=paid.id)
    await stack.reach.publish("payment.received", {"enough": False}, task_id=short.id)
    await overdue(stack, paid)
    await overdue(stack, short)
    await stack.reach.resume()
    states = [(await stack.reach.wait(task.id, settled=True)).state for task in (paid, short)]
    assert states == ["paid", "cancelled"]


async def test_it_wins_even_if_its_handler_has_failed(stack):
    (broken := stack.folder / "broken").touch()
    task = await stack.reach.submit("order", {})
    await stack.reach.publish("payment.received", task_id=task.id)
    await overdue(stack, task)
    broken.unlink()
    await stack.reach.decide((await stack.items(task))[0].id, "retry")
    assert (await stack.reach.wait(task.id, settled=True)).state == "paid"


async def test_any_other_event_that_is_skipped_raises_an_alert(stack):
    await stack.reach.pause("till")
    task = await stack.reach.submit("order", {})
    await stack.reach.publish("payment.promised", task_id=task.id)
    [alert] = await stack.items(task)
    await stack.reach.resume()
    assert alert.summary == "'payment.promised' was not handled: the task was cancelled"


async def test_a_renamed_state_is_not_entered_again(stack, receiver):
    resting, other = [await stack.reach.submit("order", {}) for _ in range(2)]
    for task in (resting, other):
        await stack.reach.publish("payment.received", task_id=task.id)
        await stack.result(task)
    written = (stack.folder / "reach.toml").read_text()
    renamed = written.replace('["paid"], paid', '["settled"], settled').replace(
        " paid =", " settled ="
    )
    stack.write({"reach.toml": renamed})
    await stack.apply(renames={"order.paid": "settled"})

    async def both_renamed():
        return {resting.id, other.id} <= {t.id for t in await stack.reach.tasks(state="settled")}

    await eventually(both_renamed)
    await stack.reach.publish("parcel.sent", task_id=resting.id)
    assert (await stack.reach.wait(resting.id, settled=True)).state == "sent"
    assert [len(receiver.seen(ref=task.id)) for task in (resting, other)] == [1, 1]

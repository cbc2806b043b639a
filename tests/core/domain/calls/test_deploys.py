"""A handler is edited while its steps wait. What they have done stands."""

import pytest

from reach_agents import ReachError
from tests.support.scripted import http_tool


def config(url):
    tools = {
        "post": "",
        "failover": 'approval = true\nundo = { tool = "failback" }',
        "failback": "approval = true",
        "banner": 'undo = { tool = "clear" }',
        "silence": 'undo = { tool = "unsilence" }',
        "clear": "",
        "unsilence": "",
    }
    return 'may_call = ["*"]\n' + "".join(http_tool(n, url, policy) for n, policy in tools.items())


def handler(*lines):
    """`new` tells whether the edit has been deployed. The step waits after these lines."""
    return "\n".join(["new = os.path.exists(ctx.task.id)", *lines, 'await ctx.ask("Over?")'])


REWORDED = 'await ctx.call("post", ref | {"text": f"We are on {ctx.task.id}" + "." * new})'
FAILOVER = 'await ctx.call("failover", ref)'
BANNER = 'await ctx.call("banner", ref | {"text": "v2" if new else "v1"})'
SILENCE = 'await ctx.call("silence", ref)'


async def decide(stack, task, kind, *decision, **options):
    [item] = await stack.items(task)
    assert item.kind == kind, item
    await stack.reach.decide(item.id, *decision, **options)
    await stack.result(task)
    return item


async def deploy_and_answer(stack, task):
    (stack.folder / task.id).touch()
    await decide(stack, task, "question", "resolve", "yes")


async def state_of(stack, task):
    return (await stack.reach.task(task.id)).state


def world(receiver, task):
    hits = receiver.applied(ref=task.id)
    return [f"{hit.path[1:]} {hit.args.get('text', '')[-2:]}".strip() for hit in hits]


def tools_used(receiver, task):
    return [hit.path[1:] for hit in receiver.applied(ref=task.id)]


@pytest.mark.parametrize(("decision", "more"), [("resolve", []), ("approve", ["post"])])
async def test_a_reworded_call_undoes_nothing_and_shows_its_difference(
    stack, receiver, decision, more
):
    task = await stack.play(handler(REWORDED, FAILOVER))
    await decide(stack, task, "approval", "approve")
    await deploy_and_answer(stack, task)
    assert tools_used(receiver, task) == ["post", "failover"]
    conflict = await decide(stack, task, "conflict", decision)
    [difference] = conflict.detail["difference"]
    assert (difference["path"], difference["edits"]) == ("text", [["", "."]])
    assert "replace" not in conflict.choices
    assert await state_of(stack, task) == "done"
    assert tools_used(receiver, task) == ["post", "failover", *more]


async def test_replacing_undoes_only_that_call_and_waits_for_its_undo(stack, receiver):
    task = await stack.play(handler(BANNER, SILENCE))
    await deploy_and_answer(stack, task)
    await decide(stack, task, "conflict", "replace")
    assert world(receiver, task) == ["banner v1", "silence", "clear v1", "banner v2"]
    assert await state_of(stack, task) == "done"


async def test_a_kept_call_is_still_undone_by_a_cancel(stack, receiver):
    task = await stack.play(handler(BANNER) + '\nawait ctx.ask("Really?")')
    await deploy_and_answer(stack, task)
    await decide(stack, task, "conflict", "resolve")
    await stack.reach.cancel(task.id)
    await stack.result(task)
    assert world(receiver, task) == ["banner v1", "clear v1"]


async def test_each_changed_call_is_its_own_conflict(stack, receiver):
    task = await stack.play(handler(REWORDED, BANNER))
    await deploy_and_answer(stack, task)
    await decide(stack, task, "conflict", "approve")
    second = await decide(stack, task, "conflict", "resolve")
    assert second.detail["earlier"][0]["tool"] == "banner"
    assert tools_used(receiver, task) == ["post", "banner", "post"]


async def test_approving_an_added_call_does_not_let_a_changed_one_through(stack, receiver):
    task = await stack.play(handler(f"if new: {SILENCE}", BANNER))
    await deploy_and_answer(stack, task)
    await decide(stack, task, "conflict", "approve")
    await decide(stack, task, "conflict", "resolve")
    assert world(receiver, task) == ["banner v1", "silence"]


@pytest.mark.parametrize(("decision", "undone"), [("approve", ["failback"]), ("reject", [])])
async def test_an_undo_whose_tool_needs_approval_waits_for_it(stack, receiver, decision, undone):
    task = await stack.play(handler(SILENCE, FAILOVER))
    await decide(stack, task, "approval", "approve")
    await stack.reach.cancel(task.id)
    await stack.result(task)
    assert tools_used(receiver, task) == ["silence", "failover"]
    await decide(stack, task, "approval", decision)
    assert tools_used(receiver, task) == ["silence", "failover", *undone, "unsilence"]
    [failover] = [c for c in (await stack.reach.task(task.id)).calls if c.tool == "failover"]
    assert failover.undone == bool(undone)


async def test_a_replacement_is_not_sent_if_its_undo_is_refused(stack, receiver):
    task = await stack.play(handler('await ctx.call("failover", ref | {"to": int(new)})'))
    await decide(stack, task, "approval", "approve")
    await deploy_and_answer(stack, task)
    await decide(stack, task, "conflict", "replace")
    await decide(stack, task, "approval", "reject")
    again = await decide(stack, task, "conflict", "resolve")
    assert "replace" not in again.choices
    assert (await state_of(stack, task), tools_used(receiver, task)) == ("done", ["failover"])


async def test_one_decision_covers_like_conflicts_now_and_later_but_no_others(stack, receiver):
    line = REWORDED.replace('"."', '"!"')
    first, second, later = [await stack.play(handler(line)) for _ in range(3)]
    unlike = await stack.play(handler(REWORDED.replace('"."', '"?"')))
    for task in (first, second, unlike):
        await deploy_and_answer(stack, task)
    await decide(stack, first, "conflict", "resolve", alike=True)
    await stack.result(second)
    await deploy_and_answer(stack, later)
    for task in (first, second, later):
        assert (await state_of(stack, task), tools_used(receiver, task)) == ("done", ["post"])
    begun_since = await stack.play(handler(line))
    await deploy_and_answer(stack, begun_since)
    for task in (unlike, begun_since):
        assert [item.kind for item in await stack.items(task)] == ["conflict"]


async def test_only_conflicts_are_decided_alike(stack):
    [item] = await stack.items(await stack.play(handler(FAILOVER)))
    with pytest.raises(ReachError, match="only conflicts"):
        await stack.reach.decide(item.id, "approve", alike=True)


@pytest.mark.parametrize(
    "call",
    [
        'ctx.call("banner", ref | {"text": "v2" if new else "v1"}, name="notice")',
        'ctx.call("banner", ref | {"text": "v1"}, name="notice" if new else None)',
    ],
)
async def test_a_name_keeps_a_call_the_same_and_can_be_added_later(stack, receiver, call):
    task = await stack.play(handler(f"assert (await {call}).data['text'] == 'v1'", SILENCE))
    await deploy_and_answer(stack, task)
    assert (await state_of(stack, task), world(receiver, task)) == (
        "done",
        ["banner v1", "silence"],
    )


async def test_patched_keeps_a_step_on_the_branch_that_it_began_on(stack, receiver):
    choice = 'text = "v2" if new and await ctx.patched("wording") else "v1"'
    code = handler(
        'await ctx.ask("Begin?")', choice, 'await ctx.call("banner", ref | {"text": text})'
    )
    before, past = await stack.play(code), await stack.play(code)
    await decide(stack, past, "question", "resolve", "yes")
    await deploy_and_answer(stack, past)
    for _ in range(2):
        await deploy_and_answer(stack, before)
    assert (world(receiver, past), world(receiver, before)) == (["banner v1"], ["banner v2"])
    assert {await state_of(stack, task) for task in (past, before)} == {"done"}


async def test_a_reworded_question_that_a_write_rests_on_is_not_asked_again(stack, receiver):
    asked = 'text = await ctx.ask("Which banner?" + "?" * new)'
    task = await stack.play(handler(asked, 'await ctx.call("banner", ref | {"text": text})'))
    await decide(stack, task, "question", "resolve", "v1")
    await deploy_and_answer(stack, task)
    conflict = await decide(stack, task, "conflict", "resolve")
    assert conflict.detail["difference"][0]["path"] == "question"
    assert (await state_of(stack, task), world(receiver, task)) == ("done", ["banner v1"])


async def test_two_writes_cannot_share_a_name(stack, receiver):
    task = await stack.play("""
        return [await outcome(ctx.call("post", ref | {"n": n}, name="post")) for n in (1, 2)][1]
    """)
    assert (task.data["result"], tools_used(receiver, task)) == ("invalid_request", ["post"])


async def test_keeping_a_call_in_place_of_an_added_one_does_not_send_it_again(stack, receiver):
    loop = 'for text in ["v0", "v1"][1 - new :]: await ctx.call("post", ref | {"text": text})'
    task = await stack.play(handler(loop))
    await deploy_and_answer(stack, task)
    await decide(stack, task, "conflict", "resolve")
    [again] = await stack.items(task)
    assert (again.kind, world(receiver, task)) == ("conflict", ["post v1"])


@pytest.mark.parametrize("deleted", ['ctx.call("failover", ref)', 'ctx.ask("Still?")'])
async def test_a_rerun_withdraws_the_approval_or_question_that_it_leaves_out(
    stack, receiver, deleted
):
    both = f'await asyncio.gather(ctx.ask("First?"), *([] if new else [{deleted}]))'
    task = await stack.begin(handler(both))
    [first] = [item for item in await stack.items(task, 2) if item.summary == "First?"]
    await stack.result(task)
    (stack.folder / task.id).touch()
    await stack.reach.decide(first.id, "resolve", "yes")
    await stack.result(task)
    assert [item.summary for item in await stack.reach.inbox(task_id=task.id)] == ["Over?"]
    assert tools_used(receiver, task) == []

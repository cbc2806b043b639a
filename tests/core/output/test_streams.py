"""Following a task's progress and text, with real cores and a real agent."""

import asyncio

import pytest

from reach_agents import ReachError
from reach_contracts.output import MAX_OUTPUT_BYTES
from reach_coordinator.local.environment import program
from reach_coordinator.testing import eventually
from tests.core.output.conftest import SECRET
from tests.support.model_server import says
from tests.support.streams import BREAK, calling, streams


async def start(stack, *steps):
    return await stack.reach.submit("job", {"do": steps})


async def next_of(reader):
    return await asyncio.wait_for(anext(reader), 30)


async def rest_of(reader):
    async with asyncio.timeout(40):
        return [item async for item in reader]


async def read_text(reader, text):
    """Returns the last item."""
    seen = ""
    while seen != text:
        seen += (item := await next_of(reader)).text
        assert item.kind == "text" and text.startswith(seen)
    return item


def gist(items):
    """Each call's pieces of text joined, since where they are cut is not promised."""
    shown, last = [], None
    for item in items:
        if item.kind == "text" and last and (last.kind, last.call) == ("text", item.call):
            shown[-1] += item.text
        elif item.kind == "restart":
            shown.append("<restart call>" if item.call else "<restart step>")
        else:
            shown.append(item.text or item.data or f"<{item.kind}>")
        last = item
    return shown


async def approve(stack, task):
    [item] = await eventually(lambda: stack.reach.inbox(task_id=task.id))
    await stack.reach.decide(item.id, "resolve", True)
    return item


async def test_progress_is_seen_while_its_step_runs(stack):
    task = await start(stack, {"show": {"n": 1}}, "hold", {"show": {"n": 2}})
    reader = stack.reach.stream(task)
    first = await next_of(reader)
    assert (first.kind, first.data, first.agent) == ("progress", {"n": 1}, "worker")
    stack.write({task.id: ""})
    second, end = await rest_of(reader)
    assert (second.data, end.kind, end.state) == ({"n": 2}, "end", "done")


async def test_text_comes_as_it_is_written_and_the_whole_reply_is_stored(stack, models):
    more, last = asyncio.Event(), asyncio.Event()
    tool = calling('{"city":', "weather"), calling('"Oslo"}')
    models.script("chat", streams("Hel", "lo", more, ", 世界\0", last, "!", *tool))
    task = await start(stack, {"show": {"n": 1}}, {"chat": "chat"}, {"show": {"n": 2}})
    early = stack.reach.stream(task.id)
    assert (await next_of(early)).data == {"n": 1}
    midway = await read_text(early, "Hello")
    late = stack.reach.stream(task.id)
    assert (await next_of(late)).data == {"n": 1}
    await read_text(late, "Hello")
    more.set()
    for reader in (early, late, stack.reach.stream(task.id, after=midway.cursor)):
        await read_text(reader, ", 世界\0")
    last.set()
    assert gist(await rest_of(early)) == gist(await rest_of(late)) == ["!", {"n": 2}, "<end>"]
    resumed = await rest_of(stack.reach.stream(task.id, after=midway.cursor))
    assert gist(resumed) == [", 世界\0!", {"n": 2}, "<end>"]
    stored = await stack.reach.task(task.id)
    assert stored.data["result"]["text"] == "Hello, 世界\0!"
    assert (stored.data["result"]["tokens"], len(stored.calls)) == (30, 1)
    assert [name for name, _ in stored.data["result"]["calls"]] == ["weather"]


async def test_tokens_that_are_each_seen_alone_are_stored_together(stack, models):
    seen = asyncio.Semaphore(1)

    async def tokens():
        for _ in range(300):
            await seen.acquire()
            yield "x"

    models.script("chat", streams(tokens()))
    task, count = await start(stack, {"chat": "chat"}), 0
    async for item in stack.reach.stream(task):
        count += item.text == "x"
        seen.release()
    [(rows,)] = await stack.sql("SELECT count(*) FROM output WHERE task_id = $1", task.id)
    assert count == 300 and rows < 60


async def test_a_step_that_parks_and_replays_shows_nothing_twice(stack, models):
    models.script("chat", streams("Hi"))
    same = {"show": {"n": 1}}
    task = await start(stack, "clock", {"chat": "chat"}, same, same, "ask", same)
    await stack.reach.wait(task.id, timeout=30)
    await approve(stack, task)
    clock, *shown = gist(await rest_of(stack.reach.stream(task)))
    assert "at" in clock and shown == ["Hi", {"n": 1}, {"n": 1}, {"n": 1}, "<end>"]


async def test_branches_that_replay_in_another_order_show_each_item_once(stack):
    task = await start(stack, {"delegate": {"slow": ["ask"], "quick": [{"show": {"n": 1}}]}})
    reader = stack.reach.stream(task)
    assert [(await next_of(reader)).data for _ in range(2)] == [{"n": 1}, {"ended": "quick"}]
    [slow] = [each for each in await stack.reach.tasks(parent_id=task.id) if not each.final]
    await approve(stack, slow)
    assert gist(await rest_of(reader)) == [{"ended": "slow"}, "<end>"]


async def test_a_rerun_starts_again_and_shows_the_stored_reply(stack, models):
    models.script("chat", streams("Hi"))
    task = await start(stack, {"show": {"n": 1}}, {"chat": "chat"}, "fail once")
    shown = gist(await rest_of(stack.reach.stream(task)))
    assert shown == [{"n": 1}, "Hi", "<restart step>", {"n": 1}, "Hi", "<end>"]
    assert len(models.asked("chat")) == 1


async def test_a_dead_step_that_a_person_retries_starts_again(stack):
    task = await start(stack, {"show": {"n": 1}}, "die")
    [item] = await eventually(lambda: stack.reach.inbox(task_id=task.id))
    stack.write({task.id: ""})
    await stack.reach.decide(item.id, "retry")
    shown = gist(await rest_of(stack.reach.stream(task)))
    assert shown == [{"n": 1}, "<restart step>", {"n": 1}, "<end>"]


async def test_a_task_is_followed_by_its_key(stack):
    await stack.reach.submit("job", {"do": [{"show": {"n": 1}}]}, key="by-key")
    assert gist(await rest_of(stack.reach.stream("by-key"))) == [{"n": 1}, "<end>"]


@pytest.mark.parametrize("model", ["chat", "shaky"], ids=["retry", "fallback"])
async def test_a_call_that_breaks_off_is_taken_back(stack, models, model):
    seen, finish = asyncio.Event(), asyncio.Event()
    broken, whole = streams("Fir", seen, BREAK), streams("Second", finish)
    models.script("chat", whole)
    models.script(model, broken, whole)
    reader = stack.reach.stream(await start(stack, {"chat": model}))
    first = await read_text(reader, "Fir")
    seen.set()
    restart = await next_of(reader)
    assert (restart.kind, restart.call) == ("restart", first.call)
    assert (await read_text(reader, "Second")).call == first.call
    finish.set()
    assert gist(await rest_of(reader)) == ["<end>"]


async def test_a_reply_that_is_sent_back_for_correction_is_taken_back(stack, models):
    models.script("chat", streams("three"), streams('{"count": 3}'))
    shown = gist(await rest_of(stack.reach.stream(await start(stack, "count"))))
    assert shown == ["three", "<restart call>", '{"count": 3}', "<end>"]


async def test_a_reply_that_is_never_put_right_is_taken_back_too(stack, models):
    models.script("chat", streams("three"))
    task = await start(stack, "count")
    await stack.reach.wait(task.id, timeout=30)
    await stack.reach.cancel(task.id)
    assert gist(await rest_of(stack.reach.stream(task))) == ["three", "<restart call>"] * 3 + [
        "<end>"
    ]


async def test_a_loop_streams_its_answer_and_takes_back_one_that_is_refused(stack, models):
    more = asyncio.Event()
    rude = streams(calling('{"answer": "No", "writes": []}', "reach__answer"))
    begun = calling('{"writes": [], "answer": "Yes, \\"ple', "reach__answer")
    models.script("chat", rude, streams(begun, more, calling('ase\\""}')))
    reader = stack.reach.stream(await start(stack, "loop"))
    await read_text(reader, "No")
    assert (await next_of(reader)).kind == "restart"
    await read_text(reader, 'Yes, "ple')
    more.set()
    assert gist(await rest_of(reader)) == ['ase"', "<end>"]


async def test_a_server_that_does_not_stream_is_shown_whole_without_its_thoughts(stack, models):
    models.script("chat", says("<think>Hm</think>\nHi"))
    task = await start(stack, {"chat": "chat"})
    assert gist(await rest_of(stack.reach.stream(task))) == ["Hi", "<end>"]


async def test_a_secret_cut_across_tokens_is_never_shown(stack, models):
    more = asyncio.Event()
    models.script("chat", streams("It is " + SECRET[:9], more, SECRET[9:], " or sk"))
    task = await start(stack, {"chat": "chat"})
    reader = stack.reach.stream(task)
    await read_text(reader, "It is ")
    more.set()
    assert gist(await rest_of(reader)) == ["[secret] or sk", "<end>"]


async def test_an_oversized_item_of_progress_fails_its_step(stack):
    task = await start(stack, {"show": {"text": "x" * 70_000}})
    [item] = await eventually(lambda: stack.reach.inbox(task_id=task.id))
    assert "the progress is 70,0" in item.summary


async def test_a_reader_gets_descendants_and_not_relatives(stack):
    task = await start(
        stack, {"spawn": [[{"show": {"a": 1}}], [{"spawn": [[{"show": {"b": 1}}]]}]]}
    )
    reader = stack.reach.stream(task)
    items = [await next_of(reader) for _ in range(3)]
    [child] = [item.task_id for item in items if item.data == {"sync": 1}]
    stack.write({child: "", task.id: ""})
    assert gist(await rest_of(reader)) == [{"sync": 1}] * 3 + ["<end>"]
    assert gist(await rest_of(stack.reach.stream(child))) == [{"b": 1}, *[{"sync": 1}] * 2, "<end>"]


async def test_a_flood_is_cut_short_and_a_reader_that_stalls_holds_nothing_up(stack):
    task = await start(stack, {"show": {"number": -1}}, "hold", "flood")
    stalled = stack.reach.stream(task)
    await next_of(stalled)
    stack.write({task.id: ""})
    assert (await stack.reach.wait(task.id, timeout=60)).state == "done"
    *shown, truncated, end = await rest_of(stalled)
    assert [item.data["number"] for item in shown] == [*range(len(shown))]
    assert abs(len(shown) - MAX_OUTPUT_BYTES / 20_230) < 3
    assert (truncated.kind, end.kind) == ("truncated", "end")


async def test_cancelling_ends_the_stream_and_an_unknown_task_is_refused(stack):
    task = await start(stack, {"show": {"n": 1}}, "ask")
    reader = stack.reach.stream(task)
    await next_of(reader)
    await stack.reach.cancel(task.id)
    assert [item.state for item in await rest_of(reader)] == ["cancelled"]
    with pytest.raises(ReachError, match="no task has"):
        await next_of(stack.reach.stream("0" * 32))


async def test_the_command_prints_output_as_plain_text(stack, models):
    models.script("chat", streams("One\n", "two\x1b[2J"))
    task = await start(stack, {"show": {"n": "é"}}, {"chat": "chat"})
    watching = await asyncio.create_subprocess_exec(
        *program("reach_coordinator.cli", "watch", "--task", task.id, "--output"),
        cwd=stack.folder,
        env=stack.env,
        stdout=asyncio.subprocess.PIPE,
    )
    printed, _ = await asyncio.wait_for(watching.communicate(), 60)
    assert printed.decode() == 'worker: {"n": "é"}\nworker: One\ntwo\\u001b[2J\nEnded in done.\n'


async def test_erasure_and_retention_take_the_output(stack):
    async def rows_of(task):
        both = "SELECT task_id FROM output UNION ALL SELECT task_id FROM output_steps"
        return await stack.sql(f"SELECT FROM ({both}) kept WHERE task_id = $1", task.id)

    erased, old = [await stack.run("job", {"do": [{"show": {"name": "Ada"}}]}) for _ in range(2)]
    unfinished = await start(stack, {"show": {"n": 1}}, "ask")
    await stack.reach.wait(unfinished.id, timeout=30)
    await stack.reach.forget(erased.id)
    assert not await rows_of(erased) and await rows_of(old)
    usual = (stack.folder / "reach.toml").read_text()
    stack.write({"reach.toml": f"{usual}\n[retention]\nresults = '1s'\n"})
    await stack.apply()

    async def is_gone():
        return not await rows_of(old)

    await eventually(is_gone)
    assert await rows_of(unfinished)
    stack.write({"reach.toml": usual})
    await stack.apply()


@pytest.mark.slow
async def test_a_reader_outlasts_the_cores_and_is_told_that_the_call_starts_again(stack, models):
    models.script("chat", streams("Fir", never := asyncio.Event()), streams("Second"))
    reader = stack.reach.stream(await start(stack, {"chat": "chat"}))
    await read_text(reader, "Fir")
    await stack.kill("core")
    await asyncio.gather(stack.start_core(), stack.start_core())
    assert gist(await rest_of(reader))[-3:] == ["<restart call>", "Second", "<end>"]
    never.set()

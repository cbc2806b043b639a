"""Later copies of a task's data, and the actions that a workflow declares."""

import pytest

from reach_agents import ReachError
from reach_contracts.config import Config
from reach_coordinator.testing import Stack, eventually

FILES = {
    "reach.toml": """
        [workflows.job]
        start = "new"
        reader = "forms:read"
        revised = "job.revised"
        states = { new = ["open"], open = ["open", "done"], done = [] }
        waits = { open = "job.finished" }
        actions.finish = { event = "job.finished", states = ["open"], irreversible = true }
        actions.slow = { event = "job.slowed", states = ["open"] }

        [agents.clerk]
        run = "crew:clerk"
        may_subscribe = ["job.new", "job.revised", "job.finished", "job.slowed"]
        may_enter = ["job.open", "job.done"]

        [agents.rival]
        run = "crew:rival"
        may_subscribe = ["job.nudged"]
        may_enter = ["job.open"]
    """,
    "forms.py": """
        from reach_agents import ReachError
        from reach_agents.formats import Record

        def read(data):
            if "Ref" not in data:
                return None
            if not data["Ref"]:
                raise ReachError("invalid_data", "its Ref is empty")
            return Record("the form", {"size": data["Size"]}, data["Ref"], "Trial" in data)
    """,
    "crew.py": """
        import asyncio
        from pathlib import Path
        from reach_agents import Agent

        clerk, rival = Agent("clerk"), Agent("rival")

        @rival.on("job.nudged")
        @clerk.on("job.new")
        async def begin(event, ctx):
            ctx.transition("open")

        @clerk.on("job.revised")
        async def revise(event, ctx):
            ctx.update({"sizes": [*ctx.task.data.get("sizes", []), event.data["size"]]})

        @clerk.on("job.finished")
        async def finish(event, ctx):
            ctx.transition("done")

        @clerk.on("job.slowed")
        async def dawdle(event, ctx):
            Path("began").touch()
            while not Path("go").exists():
                await asyncio.sleep(0.02)
            ctx.transition("done", {"outdated": ctx.outdated})
    """,
}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("jobs"), FILES) as running:
        yield running


async def test_each_new_copy_reaches_its_task_once_whatever_its_form(stack):
    first = await stack.run("job", {"size": 1}, key="J1")
    copies = [{"Ref": "J1", "Size": 1}, {"Ref": "J1", "Size": 2}, {"size": 2}, {"size": 3}]
    keys = ["theirs", None, "J1", "J1"]
    answers = [await stack.reach.submit("job", c, key=k) for c, k in zip(copies, keys, strict=True)]
    assert [each.outcome for each in answers] == ["duplicate", "revised", "duplicate", "revised"]
    assert {each.id for each in answers} == {first.id}
    await stack.reach.wait(first.id, settled=True)
    task = await stack.reach.task(first.id)
    assert (task.data["sizes"], len(task.history)) == ([2, 3], 2)
    assert [each.id for each in await stack.reach.tasks(key="theirs")] == [first.id]


async def test_a_test_task_and_another_scope_keep_their_keys_apart(stack):
    form = {"Ref": "J2", "Size": 1}
    real = await stack.reach.submit("job", form)
    other = await stack.reach.submit("job", form, scope="eu")
    trial, again = [await stack.reach.submit("job", form | {"Trial": 1}) for _ in range(2)]
    assert (other.key, trial.key, trial.test, again.id) == ("eu:J2", "J2", True, trial.id)
    assert len({real.id, other.id, trial.id}) == 3


async def test_a_copy_for_another_user_and_a_form_that_cannot_be_read_are_refused(stack):
    await stack.reach.submit("job", {"size": 1}, key="J3", user={"id": "ann"})
    with pytest.raises(ReachError, match="another user"):
        await stack.reach.submit("job", {"size": 2}, key="J3", user={"id": "bob"})
    with pytest.raises(ReachError, match="its Ref is empty"):
        await stack.reach.submit("job", {"Ref": ""})


async def test_it_is_too_late_to_cancel_once_an_irreversible_action_is_accepted(stack):
    task = await stack.run("job", {})
    await stack.reach.pause("clerk")
    await stack.reach.publish("job.finished", task_id=task.id)
    with pytest.raises(ReachError, match="too late"):
        await stack.reach.cancel(task.id)
    await stack.reach.resume("clerk")
    assert (await stack.reach.wait(task.id)).state == "done"
    with pytest.raises(ReachError, match="it is done, and must be open") as refusal:
        await stack.reach.publish("job.finished", task_id=task.id)
    assert refusal.value.code == "too_late"


async def test_an_action_decided_on_an_old_view_is_refused(stack):
    task = await stack.run("job", {})
    await stack.reach.publish("job.nudged", task_id=task.id, seen=task.updated_at)
    with pytest.raises(ReachError, match="has changed"):
        await stack.reach.publish("job.finished", task_id=task.id, seen=task.updated_at)


async def test_an_action_is_handled_again_if_the_task_moves_under_it(stack):
    task = await stack.run("job", {})
    await stack.reach.publish("job.slowed", task_id=task.id)
    await eventually((stack.folder / "began").exists)
    await stack.reach.publish("job.nudged", task_id=task.id)

    async def moved():
        return len((await stack.reach.task(task.id)).history) == 3

    await eventually(moved)
    (stack.folder / "go").touch()
    done = await stack.reach.wait(task.id, timeout=30)
    assert (done.state, done.data["outdated"]) == ("done", True)


async def test_a_reader_that_cannot_be_loaded_is_refused_on_apply(stack):
    written = stack.config.as_written()
    written["workflows"]["job"]["reader"] = "forms:missing"
    with pytest.raises(ReachError, match=r"workflows\.job\.reader: cannot load"):
        await stack.reach.apply(Config.model_validate(written))

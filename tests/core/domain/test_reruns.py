"""One task and one handler, through deploys that the state machine once found fault with."""

import json
from datetime import timedelta
from functools import partial

import pytest

from reach_contracts.names import new_id
from reach_contracts.requests.operating import Cancel, Decide, Submit
from reach_core.domain.inbox.decisions import decide_item
from reach_core.domain.rows import Item, OpenCall, Step, TaskRow
from reach_core.domain.tasks import cancel, submit, transitions
from reach_core.domain.tasks.backlog import Backlog
from reach_core.domain.tasks.steps import take_back
from reach_core.domain.unit import Change
from reach_core.jobs.leases import _to_step
from tests.core.domain.machine.core import Core
from tests.core.domain.machine.project import Line, Settings, config_of
from tests.core.domain.machine.replica import HandlerRun

ASK = Line("last", "ask")


class Desk:
    """Everything happens in turn, until only a person can help."""

    def __init__(self, config=None):
        self.sent, self.fate, self.lines = [], "answered", ()
        self.core = core = Core(
            config or config_of(Settings()), lambda: self.fate, self.sent.append
        )
        self.id = new_id()
        request = Submit(id=self.id, workflow="w", data={"end": "done"}, key="order")
        core.ask(partial(submit.submit, Backlog(), None, core.current, request))

    @property
    def item(self):
        return [item for item in self.core.tables[Item] if not item.closed_at][-1]

    @property
    def slots(self):
        return [request.args.get("slot", "undo") for request in self.sent]

    async def deploy(self, *lines):
        """And run the step again, whatever it waited for."""
        self.lines = lines
        for step in self.core.tables[Step]:
            step, _ = self.core.claim(step)
            self.core.changes.append(_to_step(step._asdict(), take_back))
        await self.settle()

    async def decide(self, decision):
        item = self.item
        request = Decide(id=new_id(), item_id=item.id, decision=decision)
        self.core.ask(lambda _: decide_item(request, "me", item.task_id, item.call_id))
        await self.settle()

    async def settle(self, until=lambda: False):
        core, run = self.core, None
        for _ in range(40):
            core.now += timedelta(seconds=0.3)
            core.changes += [change for *_, change in core.in_flight] + core.due()
            core.in_flight.clear()
            await core.act_on(await core.transact())
            if until():
                return
            for step in core.ready_steps():
                run = HandlerRun(core, *core.claim(step), self.lines, Settings(), lambda _: None)
            if run and not run.over and (run.can_go_on or run.can_park):
                run.go_on() if run.can_go_on else run.park()


async def test_a_write_that_was_kept_for_another_and_undone_comes_back_under_a_new_key():
    desk = Desk()
    for wording, decision in ((0, None), (1, "resolve"), (2, "replace"), (0, "replace")):
        await desk.deploy(Line("text", "banner", wording), ASK)
        if decision:
            await desk.decide(decision)
    first, *_, last = desk.sent
    assert desk.slots == ["text", "undo", "text", "undo", "text"]
    assert last.args == first.args and last.key != first.key


async def test_a_write_that_was_kept_for_another_is_not_sent_again_without_a_person():
    desk = Desk()
    await desk.deploy(Line("old", "mail"), ASK)
    await desk.deploy(Line("new", "mail"), Line("old", "mail"), ASK)
    await desk.decide("resolve")
    assert desk.slots == ["old"]
    assert json.loads(desk.item.about)["summary"].endswith("but now wants it again")
    await desk.decide("approve")
    assert desk.slots == ["old", "old"] and desk.sent[0].key != desk.sent[1].key


async def test_a_failure_is_not_replayed_for_good_once_a_deploy_puts_a_write_before_it():
    desk = Desk()
    desk.lines, desk.fate = [Line("old", "banner")], "refused"
    await desk.settle(until=lambda: len(desk.sent) == 2 and not desk.core.in_flight)
    desk.fate = "answered"
    await desk.deploy(Line("new", "mail"), Line("old", "banner"))
    assert desk.slots == ["old", "old", "new", "old"]
    assert desk.core.tables[TaskRow][0].state == "unpaid"


async def test_an_undo_that_failed_before_its_approval_still_needs_it_when_tried_again():
    config = config_of(Settings()).model_copy(deep=True)
    config.tools["failback"].input_schema["required"] = ["region"]
    desk = Desk(config)
    await desk.deploy(Line("db", "failover"), ASK)
    await desk.decide("approve")
    desk.core.ask(partial(cancel.cancel, Cancel(task_id=desk.id)))
    await desk.settle()
    assert desk.item.kind == "undo_failed"
    await desk.decide("retry")
    assert desk.slots == ["db"] and desk.item.kind == "approval"


@pytest.mark.parametrize("decision", ["resolve", "approve", "replace"])
async def test_a_write_that_differs_run_after_run_is_told_to_take_a_name(decision):
    desk, advised = Desk(), []
    await desk.deploy(Line("text", "banner", 0), ASK)
    for wording in (1, 2):
        await desk.deploy(Line("text", "banner", wording), ASK)
        advised.append("name=" in json.loads(desk.item.about)["summary"])
        await desk.decide(decision)
    assert advised == [False, True]


async def test_a_write_that_is_repointed_and_cancelled_as_it_leaves_is_called_off():
    desk = Desk()
    await desk.deploy(Line("pay", "charge"))
    await desk.decide("approve")
    desk.core.configure(config_of(Settings(live="charge")))
    desk.core.ask(partial(cancel.cancel, Cancel(task_id=desk.id)))
    await desk.core.grant(*desk.core.waiting_calls())
    await desk.settle()
    assert desk.sent == [] and desk.core.tables[OpenCall] == []


async def test_a_failure_undoes_a_write_whose_tool_was_renamed_while_it_was_under_way():
    desk = Desk()
    desk.lines = [Line("text", "banner"), ASK]
    await desk.settle(until=lambda: desk.sent)
    desk.core.configure(config_of(Settings(renamed_tool="banner")))

    def fail(unit):
        transitions.enter(unit, unit.task(desk.id), "failed", "me")

    desk.core.changes.append(Change(fail, desk.id, journal=True))
    await desk.settle()
    assert desk.slots == ["text", "undo"]

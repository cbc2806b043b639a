"""Playing a scenario against the live agents."""

from pydantic import BaseModel

from reach_agents.rehearsal.family import Family
from reach_agents.rehearsal.mismatches import Mismatch, judge
from reach_agents.rehearsal.scenario import Scenario, Step
from reach_agents.rehearsal.stage import Stage
from reach_agents.requests import Requests
from reach_contracts.errors import ReachError, suggest


class Verdict(BaseModel):
    scenario: str
    task_id: str
    passed: bool
    mismatches: list[Mismatch]

    def __str__(self) -> str:
        heading = f"{'pass' if self.passed else 'FAIL'}  {self.scenario}  (task {self.task_id})"
        return "\n".join([heading, *map(str, self.mismatches)])


async def play(reach: Requests, scenario: Scenario) -> Verdict:
    """It stops at the first step that goes wrong: those after it would only echo the fault."""
    scenario.check(await reach.config())
    first = scenario.steps[0]
    try:
        task = await reach.inject(
            first.inject or "",
            first.data,
            **scenario.model_dump(include={"key", "priority", "user", "stubs"}),
        )
    except ReachError as error:
        message = f"{scenario.name}: step 1: {error.message}"
        raise ReachError(error.code, message, retryable=error.retryable) from None
    stage = Stage(reach, task.id, scenario.timeout)
    try:
        mismatches = await _run(reach, stage, scenario)
    finally:
        await stage.clear()
    return Verdict(
        scenario=scenario.name, task_id=task.id, passed=not mismatches, mismatches=mismatches
    )


async def _run(reach: Requests, stage: Stage, scenario: Scenario) -> list[Mismatch]:
    before = None
    for number, step in enumerate(scenario.steps, 1):
        where = f"step {number} ({step.actions[0]})"
        try:
            if before:
                await _act(reach, step, before)
            now = await (stage.skip(step.advance) if step.advance else stage.at_rest())
        except ReachError as error:
            if error.retryable:
                raise
            what = "it could not be done"
            return [Mismatch(where=where, what=what, expected=step.actions[0], found=error.message)]
        if mismatches := judge(where, step.expect, now, before):
            return mismatches
        before = now
    expects = scenario.expect.model_fields_set
    return judge("at the end", scenario.expect, now, None) if expects else []


def _child(family: Family, name: str) -> Family:
    """By its key. A delegated child has none, so a workflow names its first unfinished task."""
    members = list(family)[1:]
    named = {each.task.workflow: each for each in reversed(members) if not each.task.final}
    named |= {each.task.key: each for each in members if each.task.key}
    if name not in named:
        raise ReachError("not_found", f"no child has the key {name!r}; {suggest(name, named)}")
    return named[name]


async def _act(reach: Requests, step: Step, family: Family) -> None:
    if step.child is not None:
        family = _child(family, step.child)
    if step.inject:
        await reach.inject(step.inject, step.data, task_id=family.task.id)
    elif step.cancel:
        await reach.cancel(family.task.id)
    elif step.decision:
        waiting = [item for member in family for item in member.inbox]
        meant = [i for i in waiting if step.decision in i.choices and step.about in i.summary]
        if len(meant) != 1:
            inbox = "; ".join(f"{item.kind}: {item.summary}" for item in waiting) or "nothing"
            hint = "; choose one with `about`" if meant else ""
            raise ReachError("not_found", f"{len(meant)} items fit; the inbox has {inbox}{hint}")
        await reach.decide(meant[0].id, step.decision, step.answer)

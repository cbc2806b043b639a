"""What a resume would set off. It reads only the database, so it works before any core runs."""

from typing import get_args

from asyncpg import Record

from reach_contracts.config import Config
from reach_contracts.names import matches_topic
from reach_contracts.outlook import Held, HeldGroup, HeldKind, Outlook
from reach_contracts.requests.operating import GetOutlook
from reach_contracts.tasks import CANCELLED
from reach_core.db.pool import Pool
from reach_core.domain.rules import CLOCK, EVERYTHING
from reach_core.domain.tasks.triggers import PREFIX
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def read_outlook(pool: Pool, request: GetOutlook) -> Outlook:
    [(pauses, restored, text)] = await pool.fetch(SQL["pauses"])
    config = Config.model_validate_json(text or "{}")
    paused = set(config.agents) if EVERYTHING in pauses else set(pauses) - {CLOCK}
    resumed = paused & {request.agent} if request.agent else paused
    # The clock starts with the last agent.
    clock = bool({EVERYTHING, CLOCK} & set(pauses)) and resumed == paused
    awaited = _awaited(config, await pool.fetch(SQL["owed"]))
    rows = await pool.fetch(
        SQL["held"],
        list(resumed),
        clock,
        list(config.agents),
        restored,
        *([each[column] for each in awaited] for column in range(4)),
        request.limit,
    )
    groups = []
    for kind in get_args(HeldKind):
        if first := [row for row in rows if row["kind"] == kind]:
            total, later = first[0]["total"], first[0]["later"]
            shown = [Held.model_validate(dict(row, what=_describe(config, row))) for row in first]
            groups.append(HeldGroup(kind=kind, due=total - later, later=later, first=shown))
    return Outlook(restored=restored, groups=groups)


def _awaited(config: Config, owed: list[Record]) -> list[tuple[str, str, str, str]]:
    """Each workflow and state, with the agent and event type of a step that beats its timeout."""
    return [
        (name, state, agent, type)
        for name, workflow in config.workflows.items()
        for state in workflow.timeouts
        for agent, type in owed
        if matches_topic(workflow.waits.get(state, ()), type)
        and (agent not in config.agents or config.agents[agent].can_act)
    ]


def _describe(config: Config, row: Record) -> str:
    subject: str = row["subject"]
    if row["kind"] in ("timeouts", "answered"):
        workflow = config.workflows.get(row["workflow"])
        timeout = workflow.timeouts.get(row["state"]) if workflow else None
        to = timeout.to if timeout else subject
        undoes = to == CANCELLED or (workflow and to in workflow.undo_in)
        move = f"{row['workflow']}: {row['state']} → {to}"
        return f"{move}, which undoes its writes" if undoes else move
    if row["kind"] == "triggers" and (trigger := config.triggers.get(subject.removeprefix(PREFIX))):
        act = f"starts {trigger.workflow}" if trigger.workflow else f"publishes {trigger.event}"
        return f"{subject} polls {trigger.tool}, and {act}" if trigger.tool else f"{subject} {act}"
    return subject

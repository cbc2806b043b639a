"""`reach tasks list` and `reach tasks retry`, which take the same filters."""

from typing import Annotated

import typer

from reach_agents import Client
from reach_contracts.errors import suggest
from reach_contracts.payloads import Data
from reach_contracts.tasks import CANCELLED
from reach_coordinator.cli.options import AsJson, Limit, blocking, json_object, misuse, read_moment
from reach_coordinator.cli.terminal import show, show_json, tell
from reach_coordinator.cli.views import show_task, show_tasks

Workflow = Annotated[str | None, typer.Option(help="Only this workflow.")]
State = Annotated[str | None, typer.Option(help="Only this state, or WORKFLOW.STATE.")]
Parent = Annotated[str | None, typer.Option(metavar="ID|KEY", help="Only its children.")]
User = Annotated[str | None, typer.Option(metavar="ID", help="Only this user's.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=VALUE", help="By a field that the workflow declares; repeatable."),
]
Search = Annotated[
    str | None, typer.Option(metavar="TEXT", help="With all these words in its data or names.")
]
Test = Annotated[bool | None, typer.Option("--test/--real", help="Only tests, or only real tasks.")]
Age = Annotated[
    str | None, typer.Option(metavar="AGE", help="By when it began: a duration (2h) or a time.")
]


@blocking
async def list_tasks(
    workflow: Workflow = None,
    state: State = None,
    key: Annotated[str | None, typer.Option(help="Only this key.")] = None,
    parent: Parent = None,
    user: User = None,
    where: Where = None,
    search: Search = None,
    unfinished: Annotated[
        bool | None, typer.Option("--unfinished/--finished", help="By whether its state is final.")
    ] = None,
    test: Test = None,
    newer_than: Age = None,
    older_than: Age = None,
    before: Annotated[str | None, typer.Option(metavar="ID", help="Older than this task.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List tasks, newest first."""
    filters = _filters(workflow, state, parent, user, where, search, test, newer_than, older_than)
    async with Client() as reach:
        tasks = await reach.tasks(
            **filters, key=key, unfinished=unfinished, before=before, limit=limit + 1
        )
        doubt = "" if tasks else await _doubt(reach, filters)
    show_tasks(tasks[:limit], as_json=as_json)
    if len(tasks) > limit:
        tell(f"There are more: raise --limit, or add --before {tasks[limit - 1].id}")
    elif not tasks:
        tell(f"No tasks.{doubt}")


@blocking
async def retry(
    task_id: Annotated[str | None, typer.Argument(metavar="[ID|KEY]")] = None,
    from_state: Annotated[
        str | None,
        typer.Option("--from", metavar="STATE", help="By default, the earliest with work to redo."),
    ] = None,
    data: Annotated[str | None, typer.Option(metavar="JSON", help="Add this to its data.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every failed task.")] = False,
    workflow: Workflow = None,
    state: State = None,
    parent: Parent = None,
    user: User = None,
    where: Where = None,
    search: Search = None,
    test: Test = None,
    newer_than: Age = None,
    older_than: Age = None,
    as_json: AsJson = False,
) -> None:
    """Have a failed task go on, or all that match. Writes that still stand are not repeated."""
    filters = _filters(workflow, state, parent, user, where, search, test, newer_than, older_than)
    if bool(task_id) == bool(filters or everything):
        raise misuse("give either a task's ID, or filters such as --workflow, or --all")
    added = json_object(data, "--data")
    async with Client() as reach:
        if task_id:
            task = await reach.retry(task_id, from_state=from_state, data=added)
            show_task(task, as_json=as_json)
            return
        outcome = await reach.retry_all(from_state=from_state, data=added, **filters)
        doubt = "" if outcome.retried else await _doubt(reach, filters)
    if as_json:
        show_json(outcome)
    elif outcome.retried:
        show(*(f"retried {each}" for each in outcome.retried))
    if refusals := [f"{id}: {failure.message}" for id, failure in outcome.refused.items()]:
        total = len(refusals) + len(outcome.retried)
        raise misuse("\n".join([f"{len(refusals)} of {total} were not retried", *refusals]))
    if not outcome.retried:
        tell(f"No failed task matches.{doubt}")


async def _doubt(reach: Client, filters: Data) -> str:
    """A name that the config lacks is no error, since tasks outlive it, but it may be a slip."""
    workflow, state = filters.get("workflow"), filters.get("state")
    workflows = (await reach.config()).workflows if workflow or state else {}
    if workflow and workflow not in workflows:
        return f" There is no workflow {workflow!r}; {suggest(workflow, workflows)}"
    meant = [workflows[workflow]] if workflow else workflows.values()
    states = {CANCELLED, *(name for each in meant for name in each.states)}
    if state and state not in states:
        return f" There is no state {state!r}; {suggest(state, states)}"
    return ""


def _filters(
    workflow: str | None,
    state: str | None,
    parent: str | None,
    user: str | None,
    where: list[str] | None,
    search: str | None,
    test: bool | None,
    newer_than: str | None,
    older_than: str | None,
) -> Data:
    """Those that were given."""
    if state and state.partition(".")[2] and workflow in (None, state.partition(".")[0]):
        workflow, state = state.split(".", 1)  # as a list shows it
    filters: Data = {"workflow": workflow, "state": state, "parent_id": parent, "user": user}
    filters |= {"where": where or None, "search": search, "test": test}
    filters["since"] = read_moment(newer_than, "--newer-than") if newer_than else None
    filters["until"] = read_moment(older_than, "--older-than") if older_than else None
    return {name: value for name, value in filters.items() if value is not None}

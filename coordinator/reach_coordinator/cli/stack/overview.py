"""`reach status`."""

import shutil
from contextlib import suppress

from reach_agents import Client, ReachError
from reach_agents.project import find_project
from reach_contracts.status import Status
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, plain, show, show_json, tell
from reach_coordinator.disk_report import report
from reach_coordinator.local.access import Access
from reach_coordinator.local.records import Record, live_records
from reach_runtime.state_folder import StateFolder

# Short: an outage is when people most want to see the processes.
_PATIENCE_SECONDS = 2


@blocking
async def status(as_json: AsJson = False) -> None:
    """Show the local stack's processes, and each agent's backlog."""
    records: list[Record] = []
    http_url = free_bytes = None
    with suppress(ReachError):  # REACH_AMQP_URL needs no project
        records = live_records(state := StateFolder(find_project()))
        if records and (access := Access.read(state)) and "http" in access.ports:
            http_url = access.http_url
        if any(record.kind == "postgres" for record in records):
            free_bytes = shutil.disk_usage(state.path).free
    live, problem = None, None
    try:
        async with Client(patience=_PATIENCE_SECONDS if records else 10) as reach:
            live = await reach.status()
    except ReachError as error:
        if not records:
            raise
        problem = error.message
    supervisor = next((each.pid for each in records if each.kind == "supervisor"), None)
    processes = [
        record.model_dump(include={"kind", "name", "pid"})
        for record in records
        if record.kind not in ("supervisor", "epmd")
    ]
    if as_json:
        local = {"http_url": http_url, "processes": processes, "supervisor_pid": supervisor}
        unknown: dict[str, object] = {"cores": [], "agents": [], "tools": [], "holdups": []}
        unknown |= {"inbox": None, "inbox_tests": None, "disk": None}
        show_json(local | (live.model_dump() if live else unknown) | {"problem": problem})
        return
    if processes:
        show_table(processes)
        show("")
    if live:
        _show_backlogs(live)
        show(report(live.disk, free_bytes))
        show(*(paint(f"Held up: {each.advice}.", "yellow") for each in live.holdups))
        for agent in live.agents:
            if agent.problem:
                show(plain(f"Agent {agent.name} is held up: {agent.problem}"))
        for tool in live.tools:
            where = f" on {tool.core.host}, core {tool.core.pid}" if len(live.cores) > 1 else ""
            show(plain(f"Tool {tool.name} is in trouble{where}: {tool.problem}"))
    if http_url:
        show(f"Console and API: {http_url} (`reach token link` logs you in)")
    if problem:
        tell(f"No backlogs: {plain(problem)}", "yellow")
    if records and not supervisor:
        tell("The supervisor is gone, so nothing is restarted; run `reach up`.", "red")


def _show_backlogs(live: Status) -> None:
    testing = any(agent.tests for agent in live.agents)
    rows = [
        {
            "agent": f"{agent.name} (paused)" if agent.paused else agent.name,
            "replicas": str(len(agent.replicas)),
            "backlog": str(agent.backlog),
            "running": str(agent.running),
            "dead": str(agent.dead),
            **({"test steps": str(agent.tests)} if testing else {}),
            "subscriptions": " ".join(agent.subscriptions),
        }
        for agent in live.agents
    ]
    if rows:
        show_table(rows, wrap={"subscriptions"})
        show("")
    tests = f", and {live.inbox_tests} from tests" if live.inbox_tests else ""
    show(f"Live cores: {len(live.cores)}. Waiting in the inbox: {live.inbox}{tests}.")

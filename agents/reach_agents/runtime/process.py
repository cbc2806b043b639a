"""Run an agent as a process."""

import importlib
import os
import sys
from pathlib import Path
from typing import TypeVar

import uvloop

from reach_agents.agent import Agent
from reach_agents.project import broker_url
from reach_agents.runtime.replica import Replica
from reach_contracts.errors import ReachError, suggest
from reach_runtime.logs import configure_logging
from reach_runtime.process import collect_garbage_rarely, stop_signal
from reach_runtime.tracing import configure_tracing

T = TypeVar("T")


def load(target: str) -> Agent:
    return find(target, Agent, "agent")


def find(target: str, kind: type[T], default: str) -> T:
    """The object of this kind at `module:name`, looking in the current folder first."""
    module_name, _, name = target.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise ReachError("invalid_target", f"cannot load {target!r}: {error}") from None
    found = {key: value for key, value in vars(module).items() if isinstance(value, kind)}
    if (name := name or default) not in found:
        problem = f"{module_name} has no {kind.__name__} named {name!r}"
        raise ReachError("invalid_target", f"{problem}; {suggest(name, found)}")
    return found[name]


def main(target: str) -> None:
    """Serve until SIGTERM or Ctrl-C, then drain and end the process."""
    configure_logging()
    uvloop.run(_serve(load(target), broker_url()))


async def _serve(agent: Agent, url: str) -> None:
    configure_tracing(f"reach-agent-{agent.name}")
    collect_garbage_rarely()
    replica = Replica(agent, url)
    if not (await replica.run(stop_signal()) and await replica.end_threads()):
        # Handlers that outlasted the drain cannot be stopped, and their steps are handed back.
        os._exit(0)

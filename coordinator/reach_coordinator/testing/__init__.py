"""Test a project on real servers and processes.

pytest loads this package in every run, so its names are imported only when they are used.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reach_agents.rehearsal.scenario import Scenario
    from reach_coordinator.testing.blocking_stack import BlockingStack
    from reach_coordinator.testing.stack import Servers, Stack, eventually

__all__ = ["BlockingStack", "Scenario", "Servers", "Stack", "eventually"]

_HOMES = {
    "BlockingStack": f"{__name__}.blocking_stack",
    "Scenario": "reach_agents.rehearsal.scenario",
    **dict.fromkeys(("Servers", "Stack", "eventually"), f"{__name__}.stack"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return resolve_name(f"{_HOMES[name]}:{name}")

"""What a workflow can print for its tasks."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from reach_agents import Client, ReachError, Task
from reach_coordinator.console.forms import Outcome

_STYLE = re.compile(r"<style[^>]*>(.*?)</style>", re.DOTALL | re.IGNORECASE)


async def printed(reach: Client, name: str, tasks: Sequence[Task]) -> Outcome:
    """Tasks in a state that has no such document are passed over."""
    pages: dict[str, str] = {}
    for workflow, declared in (await reach.config()).workflows.items():
        if document := declared.documents.get(name):
            due = [t for t in tasks if t.workflow == workflow and t.state in document.states]
            if due:
                write = _load(document.run, f"workflows.{workflow}.documents.{name}.run")
                pages |= await write(reach, sorted(due, key=lambda task: task.id))
    if not pages:
        raise ReachError("not_found", f"There are no {name} to print for that.")
    # The console's policy allows no other <style>, so its script applies these instead.
    return {
        "pages": [
            {"name": title, "html": _STYLE.sub("", html), "css": "\n".join(_STYLE.findall(html))}
            for title, html in pages.items()
        ]
    }


def _load(target: str, where: str) -> Any:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # the project's own modules
    try:
        return resolve_name(target)
    except Exception as error:
        problem = f"cannot load {target!r}: {type(error).__name__}: {error}"
        raise ReachError("invalid_config", f"reach.toml: {where}: {problem}") from None

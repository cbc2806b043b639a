"""What a workflow can print for its tasks."""

import re
from collections.abc import Sequence
from pathlib import Path

from reach_agents import Client, ReachError, Task
from reach_coordinator.console.forms import Outcome
from reach_coordinator.documents import load_writer

_STYLE = re.compile(r"<style[^>]*>(.*?)</style>", re.DOTALL | re.IGNORECASE)


async def printed(reach: Client, name: str, tasks: Sequence[Task]) -> Outcome:
    """Tasks in a state that has no such document are passed over."""
    pages: dict[str, str] = {}
    config = await reach.config()
    for workflow, declared in config.workflows.items():
        if document := declared.documents.get(name):
            due = [t for t in tasks if t.workflow == workflow and t.state in document.states]
            if due:
                write = load_writer(config, workflow, name, Path.cwd())
                try:
                    pages |= await write(reach, sorted(due, key=lambda task: task.id))
                except ReachError:
                    raise
                except Exception as error:
                    problem = f"{document.run} raised {type(error).__name__}: {error}"
                    raise ReachError("invalid_data", f"Nothing was printed: {problem}") from error
    if not pages:
        raise ReachError("not_found", f"There are no {name} to print for that.")
    # The console's policy allows no other <style>, so its script applies these instead.
    return {
        "pages": [
            {"name": title, "html": _STYLE.sub("", html), "css": "\n".join(_STYLE.findall(html))}
            for title, html in pages.items()
        ]
    }

"""Starting real tasks, from typed text or from a file."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, Response

from reach_agents import Client, ReachError
from reach_agents.formats import InputFile, read_column_map
from reach_contracts.payloads import Data
from reach_coordinator.api.access import Reach
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.headlines import headline_of
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.console.wording import name
from reach_coordinator.intake.batches import submit_batch
from reach_coordinator.intake.records import read_batch
from reach_coordinator.intake.typed import json_object, misuse

router = APIRouter(prefix="/submit", route_class=PageRoute)
_OPTION = re.compile(r"--(key|map|ignore|encoding)\b")


@router.get("")
async def submit_page(page: Page, reach: Reach, workflow: str = "") -> Response:
    config = await reach.config()
    return page("submit", workflows=config.workflows, chosen=workflow or config.default_workflow)


@router.post("")
async def submit(form: Form, reach: Reach) -> Outcome:
    options: dict[str, Any] = {
        "workflow": form.get("workflow"),
        "key": form.get("key", "").strip() or None,
        "priority": form.get("priority", "normal"),
    }
    text = form.get("text", "").strip()
    if bool(text) == ("file-name" in form):
        raise misuse(f"Type a task or choose a file{', but not both' * bool(text)}.")
    if text:
        data = json_object(text, "the task") if text.startswith("{") else {"text": text}
        return await _submit_typed(reach, data, options)
    said: list[str] = []
    try:
        await _submit_file(reach, form, options, said)
    except ReachError as error:
        raise ReachError(error.code, _in_the_forms_words([*said, error.message])) from None
    return {"said": _in_the_forms_words(said)}


async def _submit_typed(reach: Client, data: Data, options: dict[str, Any]) -> Outcome:
    # Other data under a known key may count as a revision, so a slip would rewrite a task.
    if key := options["key"]:
        for known in await reach.tasks(workflow=options["workflow"], key=key, test=False):
            title = headline_of(await reach.config(), known).title
            remedy = "Use another key, or find that task to change it."
            raise ReachError("conflict", f"The key {key} is taken by “{title}”. {remedy}")
    task = await reach.submit(data=data, **options)
    if task.outcome == "created":
        return {"go": f"/tasks/{task.id}"}
    taken = "went to it as a revised copy" if task.outcome == "revised" else "changed nothing"
    return {"said": f"{name(task)} had been submitted before, and this {taken}."}


async def _submit_file(reach: Client, form: Form, options: dict[str, Any], said: list[str]) -> None:
    try:
        content = b64decode(form.get("file", ""), altchars="-_", validate=True)
    except ValueError:
        raise misuse("the file did not arrive whole; choose it again") from None
    encoding = form.get("encoding", "").strip() or None
    columns, ignored = read_column_map(_lines(form, "map")), _lines(form, "ignore")
    file = InputFile(form["file-name"], content, encoding, columns, ignored)
    batch = await asyncio.to_thread(read_batch, file)
    said += batch.notes
    await submit_batch(reach, batch.records, **options, tell=said.append, warn=said.append)


def _lines(form: Form, name: str) -> list[str]:
    return [line.strip() for line in form.get(name, "").splitlines() if line.strip()]


def _in_the_forms_words(lines: Iterable[str]) -> str:
    """The form has a field for each of these options of `reach submit`."""
    return _OPTION.sub(lambda option: f"“{option[1].capitalize()}”", "\n".join(lines))

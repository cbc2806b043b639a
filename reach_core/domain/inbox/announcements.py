"""Tells subscribers of each new inbox item."""

from reach_contracts.events import INBOX_OPENED
from reach_contracts.payloads import decode, encode
from reach_core.domain.tasks import history
from reach_core.domain.tasks.settlement import settle
from reach_core.domain.tasks.submit import stand_in
from reach_core.domain.unit import Unit


def announce_new_items(unit: Unit) -> None:
    """The event has no task, as a step on the item's task would look like progress there."""
    for item in list(unit.items.values()):
        about = unit.tasks.get(item.task_id or "")
        # Trouble with an announcement is not announced, or it would never end.
        if (
            item.loaded
            or item.closed_at
            or (about and (about.workflow, about.key) == ("", "inbox"))
        ):
            continue
        summary = decode(item.about)["summary"]
        data = {"id": item.id, "task_id": item.task_id, "kind": item.kind, "summary": summary}
        carrier = stand_in(unit, "inbox", test=item.test)
        carrier.parent_id = item.task_id  # so that it is forgotten with the task that it quotes
        history.emit(unit, carrier, INBOX_OPENED, encode(data, "the item"), history.CORE)
        settle(unit, carrier)

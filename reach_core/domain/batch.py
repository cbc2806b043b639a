"""The part of a transaction that needs no database."""

from reach_contracts.errors import ReachError
from reach_core.domain.endings import follow_ended_calls
from reach_core.domain.inbox.announcements import announce_new_items
from reach_core.domain.tasks.relocation import catch_up_on_renames
from reach_core.domain.tasks.settlement import settle
from reach_core.domain.unit import LATER, Change, Unit


def decide(unit: Unit, changes: list[Change]) -> None:
    for task in unit.tasks.values():
        if task.timers_in_hand:
            catch_up_on_renames(unit, task)
    for change in changes:
        try:
            reply = change.decide(unit)
        except ReachError as refusal:
            if change.caller is None:
                raise
            reply = refusal.failure
        if change.caller and reply is not LATER:
            unit.replies.append((change.caller.queue, change.caller.request_id, reply))
    follow_ended_calls(unit)
    for task in unit.tasks.values():
        settle(unit, task)
    announce_new_items(unit)

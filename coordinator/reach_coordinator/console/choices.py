"""An item's buttons: what each says, and what it will do to the task."""

from dataclasses import dataclass, replace

from reach_contracts.inbox import CHOICES_BETWEEN_TOOLS, Decision, InboxItem, ItemKind
from reach_contracts.payloads import Data
from reach_coordinator.console.answers import fields_of, form_of, offers_of
from reach_coordinator.console.wording import as_json, person


@dataclass(frozen=True)
class _Words:
    label: str
    effect: str
    done: str
    grave: bool = False  # it gives something up, or may double a write, so it is confirmed


_REFUSED = "{agent} is told so, which may fail {task}"
_SKIP = _Words("Skip", "{agent} never handles {event} for {task}", "Skipped", grave=True)
_REJECT = _Words("Reject", "{tool} does not run. " + _REFUSED, "Rejected", grave=True)
_WORDS: dict[ItemKind, dict[Decision, _Words]] = {
    "approval": {
        "approve": _Words("Approve", "{tool} runs for {task}, exactly as shown", "Approved"),
        "reject": _REJECT,
    },
    "question": {
        "resolve": _Words("Answer", "{agent} goes on with {task}", "Answered"),
        "reject": _Words("Decline", "There is no answer. " + _REFUSED, "Declined", grave=True),
    },
    "conflict": {
        "resolve": _Words("Keep earlier", "{tool} does not run again for {task}", "Kept earlier"),
        "approve": _Words(
            "Send as well", "{tool} runs, and the earlier call stands too", "Sent", grave=True
        ),
        "replace": _Words(
            "Replace", "The earlier call is undone, then {tool} runs", "Replaced", grave=True
        ),
        "reject": _REJECT,
    },
    "undo_failed": {
        "retry": _Words("Retry", "{tool} runs again, to undo a write of {task}", "Retried"),
        "resolve": _Words(
            "It is undone", "You undid it by hand; {tool} never runs", "Marked undone", grave=True
        ),
    },
    "alert": {
        "resolve": _Words("Acknowledge", "Any lock that it put on {task} is lifted", "Acknowledged")
    },
    "dead_step": {
        "retry": _Words("Retry", "{agent} handles {event} again for {task}", "Retried"),
        "resolve": _SKIP,
    },
    "runaway": {
        "retry": _Words("Let it go on", "{agent} may work on {task} for as long again", "Resumed"),
        "resolve": _SKIP,
    },
    "stalled": {
        "retry": _Words("Retry", "The agents get another go at {task} in {state}", "Retried"),
        "resolve": _Words(
            "Move to {to}", "Moves {task} without the work of {state}", "Moved", grave=True
        ),
    },
    "unknown_outcome": {
        "resolve": _Words(
            "It took effect", "{agent} goes on as if {tool} succeeded", "Marked done", grave=True
        ),
        "retry": _Words(
            "Send again", "{tool} runs again: twice, if it did take effect", "Resent", grave=True
        ),
        "reject": _Words("It failed", "{tool} is not resent. " + _REFUSED, "Failed", grave=True),
    },
}


@dataclass(frozen=True)
class Choice:
    """A button. Its form sends `value` under `name`."""

    name: str
    value: str
    label: str
    effect: str = ""
    grave: bool = False


def choices_of(item: InboxItem, task: str, *, lasting: bool) -> list[Choice]:
    """`task` is what to call the item's task, or those of several like it.

    `lasting` says that its call is a write with no undo.
    """
    terms: Data = {key: item.detail.get(key) for key in ("tool", "event", "state")}
    terms |= {"agent": item.agent or "the caller", "task": task}

    def choice(name: str, value: str, words: _Words, to: str = "") -> Choice:
        return Choice(
            name, value, words.label.format(to=to), words.effect.format(**terms), words.grave
        )

    rejecting = form_of(item).reject
    # An offer that only repeats the rejection would be a way round its confirmation.
    made = [Choice("offer", value, text) for text, value in offers_of(item) if text != rejecting]
    for decision, words in _WORDS[item.kind].items():
        match item.kind, decision:
            case _ if decision not in item.choices:
                pass
            case "approval", "approve":
                made.append(choice("decision", decision, replace(words, grave=lasting)))
            case "stalled", "resolve":
                moves = item.detail.get("moves", [])
                made += [choice("offer", as_json(to), words, to) for to in moves]
            case "question", "resolve" if not fields_of(item):
                pass
            case "question", "reject" if rejecting:
                made.append(Choice("decision", decision, rejecting, f"For {task}", grave=True))
            case "conflict", "resolve" if _is_between_tools(item):
                skip = _Words("Skip", "{tool} never runs for {task}", "Skipped", grave=True)
                made.append(choice("decision", decision, skip))
            case _:
                made.append(choice("decision", decision, words))
    return made


def _is_between_tools(item: InboxItem) -> bool:
    return item.choices["resolve"] == CHOICES_BETWEEN_TOOLS["resolve"]


def outcome_of(item: InboxItem) -> str:
    """Of a closed item: what was done, and by whom."""
    done = {str(decision): words.done for decision, words in _WORDS[item.kind].items()}
    if item.decision not in done:
        return "No longer needed"
    return f"{done[item.decision]} by {person(item.decided_by)}"


def answer_of(item: InboxItem) -> object:
    """What was answered, in the words of its button if it had one. None if nothing was."""
    if item.kind == "question" and item.decision == "reject":
        return form_of(item).reject or None
    if item.decision != "resolve" or item.kind == "alert":
        return None
    answer = item.detail.get("answer")
    return next((text for text, value in offers_of(item) if value == as_json(answer)), answer)

"""What is kept in place of a name that must be known again, but no longer be read."""

from reach_contracts.payloads import fingerprint
from reach_core.domain.rows import TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Change, Unit

MARK = "\x01"  # no key has a control character, so none can pass for a pseudonym


def pseudonym(installation: str, name: str) -> str:
    return MARK + fingerprint(installation, name)


def with_forgotten(rules: Rules, change: Change) -> Change:
    """Have it load the forgotten tasks that went by its names, too."""
    if change.names:
        hidden = [pseudonym(rules.installation, name) for name in change.names]
        change.names = [*change.names, *hidden]
    return change


def forgotten(unit: Unit, name: str, space: str, test: bool) -> TaskRow | None:
    return unit.named(pseudonym(unit.rules.installation, name), space, test)

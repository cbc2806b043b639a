"""What goes into the audit trail. Rows are written with the change that they record."""

import re
from collections.abc import Collection
from functools import lru_cache

from reach_contracts.payloads import decode, encode, fingerprint
from reach_core.domain.rows import AuditEntry
from reach_core.domain.unit import Unit
from reach_runtime.redaction import scrub

_SENSITIVE = re.compile(
    r"passw(or)?d|secret|token(?!s)|api[_-]?key|authorization|credential|card[_-]?n|cv[cv]", re.I
)
_is_sensitive = lru_cache(1024)(_SENSITIVE.search)
_MOST_ARGUMENT_CHARACTERS = 4096


def record(
    unit: Unit,
    actor: str,
    action: str,
    subject: str,
    outcome: str,
    task_id: str | None = None,
    **detail: object,
) -> None:
    text = encode(detail, "an audit row", depth=128)
    unit.audit.append(AuditEntry(actor, action, subject, outcome, task_id, text))


def redacted(args: str, fields: Collection[str] = ()) -> object:
    """A call's arguments without the named fields or those that look like secrets."""
    if len(args) > _MOST_ARGUMENT_CHARACTERS:
        return {"characters": len(args), "hash": fingerprint(args)}

    def redact(value: object) -> object:
        if isinstance(value, dict):
            return {
                key: "[redacted]" if key in fields or _is_sensitive(key) else redact(each)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [redact(each) for each in value]
        return scrub(value) if isinstance(value, str) else value

    return redact(decode(args))

"""The statement that takes the `head` lock, writes the log, and tells all cores what is new."""

from reach_core.db.together import Statement
from reach_core.domain.unit import Unit
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_IDS_IN_A_NOTICE = 200  # a NOTIFY holds under 8,000 bytes


def append(unit: Unit) -> Statement:
    """For `write_together` to end with. Its value is the version of the live rules."""
    rested = unit.came_to_rest
    notices = [
        " ".join(rested[start : start + _IDS_IN_A_NOTICE])
        for start in range(0, len(rested) or min(len(unit.entries), 1), _IDS_IN_A_NOTICE)
    ]
    return Statement(SQL["append"], (unit.entries, unit.audit, notices))

from datetime import datetime

from orjson import Fragment


def cloudevent(
    task_id: str,
    workflow: str,
    seq: int,
    event_type: str,
    by: str,
    at: datetime,
    test: bool,
    data: str | None,
    event_id: str | None,
) -> dict[str, object]:
    """A log entry in the JSON form of CloudEvents 1.0."""
    event: dict[str, object] = {
        "specversion": "1.0",
        "id": event_id or f"{task_id}-{seq}",
        "source": f"/reach/{by}",
        "type": event_type,
        "time": at,
        "test": test,
        "data": data and Fragment(data),
    }
    if workflow:
        event["subject"] = task_id
    return event

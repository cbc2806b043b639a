from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSimError
from pydantic import Field, model_validator

from reach_contracts.config.section import Section
from reach_contracts.cron import cron_times
from reach_contracts.expressions import Expression
from reach_contracts.names import EventType, ToolName, Word
from reach_contracts.payloads import Data
from reach_contracts.tasks import Priority
from reach_contracts.units import Seconds


class Trigger(Section):
    """Starts a task or publishes an event: on a schedule, or when a tool's answer changes."""

    cron: str | None = None
    every: Seconds | None = Field(default=None, ge=0.2)
    timezone: ZoneInfo | None = None
    missed: Literal["once", "skip", "all"] = "once"

    tool: ToolName | None = None
    args: Data = {}
    each: Expression | None = None  # a list in `result`, whose items are watched apart
    key: Expression | None = None  # what tells one `item` from another
    when: Expression | None = None

    workflow: Word | None = None
    event: EventType | None = None
    data: Data = {}
    priority: Priority = "normal"

    def times_after(self, moment: datetime, default_zone: ZoneInfo) -> Iterator[datetime]:
        moment = moment.astimezone(UTC)
        if self.cron:
            return cron_times(self.cron, self.timezone or default_zone, moment)
        return (moment + timedelta(seconds=n * (self.every or 0)) for n in count(1))

    @model_validator(mode="after")
    def _check_the_parts(self) -> Self:
        for first, second in (("cron", "every"), ("workflow", "event")):
            if bool(getattr(self, first)) == bool(getattr(self, second)):
                raise ValueError(f"give either {first} or {second}")
        if bool(self.tool) != bool(self.when or self.each):
            raise ValueError("a watcher needs a tool, and a condition in when")
        if bool(self.each) != bool(self.key):
            raise ValueError("each and key go together")
        try:
            self.times_after(datetime.now(UTC), ZoneInfo("UTC"))
        except CronSimError as error:
            raise ValueError(f"cron: {error}; write it like '30 9 * * MON-FRI'") from None
        return self

"""The moments that a cron expression names, also on the days when clocks change."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim


def cron_times(cron: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    """A set time of day comes once, though the clock repeats or skips it. Others follow the clock.

    CronSim gets only the clock's readings: given a zone, it can answer with a time that has passed.
    """
    local = after.astimezone(zone)
    # Before clocks go back, readings earlier than the present one are still to come.
    start = local.replace(tzinfo=None) - max(_moment(local, zone, 1) - after, timedelta())
    readings = CronSim(cron, start)
    minute, hour = cron.split()[-5:-3]
    if "*" not in (minute[0], hour[0]) and len(readings.hours) < 24:
        return _rising((_first_reached(each, zone) for each in readings), after)
    passes = (_shown(CronSim(cron, start), zone, fold) for fold in (0, 1))
    return _rising(heapq.merge(*passes), after)


def _moment(reading: datetime, zone: ZoneInfo, fold: int = 0) -> datetime:
    return reading.replace(tzinfo=zone, fold=fold).astimezone(UTC)


def _exists(reading: datetime, zone: ZoneInfo) -> bool:
    return _moment(reading, zone).astimezone(zone).replace(tzinfo=None) == reading


def _shown(readings: Iterable[datetime], zone: ZoneInfo, fold: int) -> Iterator[datetime]:
    return (_moment(each, zone, fold) for each in readings if _exists(each, zone))


def _first_reached(reading: datetime, zone: ZoneInfo) -> datetime:
    while not _exists(reading, zone):
        reading = reading.replace(second=0) + timedelta(minutes=1)
    return _moment(reading, zone)


def _rising(moments: Iterable[datetime], last: datetime) -> Iterator[datetime]:
    for moment in moments:
        if moment > last:
            yield (last := moment)

"""Cron times on the days when clocks change."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from reach_contracts.config.triggers import Trigger

pytestmark = pytest.mark.slow

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
# Among them are changes at midnight, of half an hour, of two hours, and at a quarter to.
ZONES = """
    Europe/London Europe/Dublin America/New_York America/Havana America/Santiago America/Nuuk
    Australia/Lord_Howe Antarctica/Troll Pacific/Chatham Africa/Cairo Asia/Beirut America/St_Johns
"""


def times(cron, zone, moment):
    return Trigger(cron=cron, event="a.b").times_after(moment, ZoneInfo(zone))


def changes(zone):
    hours = (datetime(2027, 1, 1, tzinfo=UTC) + n * HOUR for n in range(365 * 24))
    offset = lambda moment: moment.astimezone(ZoneInfo(zone)).utcoffset()  # noqa: E731
    return [each for each in hours if offset(each) != offset(each - HOUR)]


@pytest.mark.parametrize("cron", ["30 1 * * *", "0 30 1 * * *"])
@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        ("2027-10-31T00:10Z", ["10-31 00:30", "11-01 01:30"]),
        ("2027-10-31T01:10Z", ["11-01 01:30", "11-02 01:30"]),
        ("2027-03-28T00:10Z", ["03-28 01:00", "03-29 00:30"]),
    ],
)
def test_a_daily_time_that_is_repeated_or_skipped_comes_once(cron, moment, expected):
    found = islice(times(cron, "Europe/London", datetime.fromisoformat(moment)), 2)
    assert [f"{each:%m-%d %H:%M}" for each in found] == expected


@pytest.mark.parametrize("zone", ZONES.split())
def test_times_around_a_change_of_the_clocks_are_the_same_whenever_they_are_asked_for(zone):
    chance = random.Random(zone)
    spring_and_autumn = changes(zone)
    assert len(spring_and_autumn) == 2
    for change in spring_and_autumn * 15:
        start, end = change - DAY, change + DAY
        clock = {
            start + n * MINUTE: (start + n * MINUTE).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
            for n in range(0, 2 * 24 * 60 + 1, 5)
        }
        near = clock[change] + chance.randrange(-24, 24) * 5 * MINUTE
        daily = [near + n * DAY for n in range(-2, 3)]
        quarters = [at for at, shown in clock.items() if shown.minute % 15 == 0]
        schedules = {
            # The first moment at which the clock has reached that time.
            f"{chance.choice(['', '0 '])}{near.minute} {near.hour} * * *": [
                next((at for at, shown in clock.items() if shown >= due), end) for due in daily
            ],
            chance.choice(["*/15 * * * *", "0,15,30,45 0-23 * * *", "0 */15 * * * *"]): quarters,
            f"*/15 {near.hour} * * *": [at for at in quarters if clock[at].hour == near.hour],
        }
        for cron, expected in schedules.items():
            on_time = change + chance.randrange(-8, 8) * 15 * MINUTE
            for moment in (start, on_time, change + chance.uniform(-3, 3) * HOUR):
                found = takewhile(end.__gt__, times(cron, zone, moment))
                assert list(found) == [at for at in expected if moment < at < end], (cron, moment)

from datetime import datetime

import pytest

from reach_fulfillment.planning import Rate, Warehouse, quote
from tests.fulfillment.planning.markets import LEEDS

LONDON = Warehouse(
    code="L",
    country="GB",
    latitude=51.51,
    longitude=-0.13,
    timezone="Europe/London",
    cutoff="15:00",
)


def offers(at="2027-03-01T09:00Z", start=None, end=None, open_on_holidays=(), **terms):
    rate = Rate(**{"carrier": "c", "service": "s", "zone": "GB", "price": 1, "days": 1} | terms)
    warehouse, destination = LONDON.model_copy(update=start), LEEDS.model_copy(update=end)
    return quote([warehouse], [rate], destination, datetime.fromisoformat(at), open_on_holidays)


@pytest.mark.parametrize(
    ("at", "terms", "dates"),
    [
        ("2027-03-01T14:59Z", {}, "Mon 01, Tue 02"),
        ("2027-03-01T15:00Z", {}, "Tue 02, Wed 03"),
        ("2027-07-05T14:30Z", {}, "Tue 06, Wed 07"),  # 15:30 in summer time
        ("2027-03-05T09:00Z", {}, "Fri 05, Mon 08"),
        ("2027-03-05T09:00Z", {"working_days": "Fri Sat"}, "Fri 05, Sat 06"),
        ("2027-03-05T16:00Z", {"working_days": "Mon Tue Sat"}, "Mon 08, Tue 09"),
        ("2027-03-01T09:00Z", {"days": 0}, "Mon 01, Mon 01"),
    ],
)
def test_dates_follow_the_cutoff_and_working_days(at, terms, dates):
    [offer] = offers(at, **terms)
    assert f"{offer.leaves:%a %d}, {offer.arrives:%a %d}" == dates


@pytest.mark.parametrize(
    ("terms", "applies"),
    [
        ({"zone": "FR DE"}, False),
        ({"zone": "*"}, True),
        ({"origin": "CN"}, False),
        ({"origin": "GB"}, True),
        ({"origin": "L"}, True),
        ({"max_km": 265}, False),
        ({"max_km": 280}, True),
        ({"working_days": "Sun"}, False),
        ({"end": {"latitude": None, "longitude": None}}, True),
        ({"end": {"latitude": None, "longitude": None}, "max_km": 9999}, False),
    ],
)
def test_a_rate_applies_within_its_origin_zone_and_distance(terms, applies):
    assert bool(offers(**terms)) is applies


@pytest.mark.parametrize(
    ("day", "terms", "dates"),
    [
        ("03-25", {}, "Thu 25, Tue 30"),  # Good Friday, and England's Easter Monday
        ("03-26", {}, "Tue 30, Wed 31"),
        ("03-26", {"open_on_holidays": ["L"]}, "Tue 30, Wed 31"),
        ("03-26", {"open_on_holidays": ["c"]}, "Tue 30, Wed 31"),
        ("03-25", {"open_on_holidays": ["c"]}, "Thu 25, Fri 26"),
        ("03-26", {"open_on_holidays": ["L", "c"]}, "Fri 26, Mon 29"),
        ("08-02", {"start": {"region": "scotland"}}, "Tue 03, Wed 04"),
        ("08-02", {"start": {"region": "Kent"}}, "Mon 02, Tue 03"),
        ("07-30", {"end": {"region": "GB-SCT"}}, "Fri 30, Tue 03"),
        ("07-12", {"end": {"country": "FR"}, "days": 2}, "Mon 12, Thu 15"),
        ("07-13", {"end": {"country": "FR"}, "days": 2}, "Tue 13, Thu 15"),
        ("12-31", {"end": {"country": "ZZ"}}, "Fri 31, Mon 03"),
        ("12-31", {}, "Fri 31, Tue 04"),
    ],
)
def test_public_holidays_close_both_ends(day, terms, dates):
    [offer] = offers(f"2027-{day}T09:00Z", zone="*", **terms)
    assert f"{offer.leaves:%a %d}, {offer.arrives:%a %d}" == dates

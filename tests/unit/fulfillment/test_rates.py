from datetime import datetime

import pytest

from reach_fulfillment.planning import Rate, Warehouse, quote
from tests.unit.fulfillment.markets import LEEDS

LONDON = Warehouse(
    code="L",
    country="GB",
    latitude=51.51,
    longitude=-0.13,
    timezone="Europe/London",
    cutoff="15:00",
)


def offers(at="2027-03-01T09:00Z", **terms):
    rate = Rate(**{"carrier": "c", "service": "s", "zone": "GB", "price": 1, "days": 1} | terms)
    return quote([LONDON], [rate], LEEDS, datetime.fromisoformat(at))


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
    ],
)
def test_a_rate_applies_within_its_origin_zone_and_distance(terms, applies):
    assert bool(offers(**terms)) is applies

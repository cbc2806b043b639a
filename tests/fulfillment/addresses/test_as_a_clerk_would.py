from pathlib import Path

import pytest

from reach_fulfillment.addresses import Unclear, locate, with_answer
from reach_fulfillment.orders import Address, Destination

LINES = Path(__file__).with_name("written.txt").read_text(encoding="utf-8").splitlines()
CASES = [line.split(" | ") for line in LINES if not line.startswith("#")]


def outcome(home, text):
    written, answered, answer = (part.strip() for part in text.partition(">>"))
    found = locate(written, home) if written else Unclear("There is no address.", Address())
    if not answered:
        return found
    assert isinstance(found, Unclear)
    return with_answer(found, answer, home)


@pytest.mark.parametrize(("home", "text", "expected"), CASES)
def test_an_address_goes_where_the_shops_clerk_would_send_it(home, text, expected):
    found = outcome(home.split(","), text)
    if expected == "ask":
        assert not isinstance(found, Destination)
    else:
        country, *latitude = expected.split()
        assert isinstance(found, Destination)
        assert found.country == country
        assert found.latitude == (pytest.approx(int(*latitude), abs=1) if latitude else None)

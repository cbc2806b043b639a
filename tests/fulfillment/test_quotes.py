from datetime import UTC, datetime

import pytest

from reach_fulfillment.agents.drafts import Draft
from reach_fulfillment.agents.quotes import Reading, check
from reach_fulfillment.parsing import Catalog, Doubt, Product

MONDAY = datetime(2030, 1, 7, 9, tzinfo=UTC)
CATALOG = Catalog([Product("KETTLE", "Kettle")])
STREET = "4 Mill Lane, Leeds LS1 4AB"


def passes(text, findings, reason="unread", **known):
    draft = Draft(doubts=[Doubt(text=text, reason=reason)], **known)
    findings = check(Reading(**findings), draft, CATALOG, MONDAY, ["GB"])
    return any(found.checks_out for found in findings)


def kettles(quote, quantity):
    return {"quote": quote, "sku": "KETTLE", "quantity": quantity}


@pytest.mark.parametrize(
    ("text", "findings", "expected"),
    [
        (STREET, {"address": STREET}, True),
        (f"never to {STREET}", {"address": STREET}, False),
        ("the usual place", {"address": "the usual place"}, False),
        ("Leeds", {"address": STREET}, False),
        ("Friday", {"deadline": {"quote": "Friday", "day": "2030-01-11"}}, True),
        ("Friday", {"deadline": {"quote": "Friday", "day": "2030-01-08"}}, False),
        ("shut on Friday", {"deadline": {"quote": "shut on Friday", "day": "2030-01-11"}}, False),
        ("a dozen urns", {"items": [kettles("a dozen urns", 12)]}, True),
        ("urns", {"items": [kettles("urns", 1)]}, False),
        ("4 boxes of urns", {"items": [kettles("4 boxes of urns", 4)]}, False),
        ("2 urns", {"items": [kettles("2 urns", 2)] * 2}, False),
        ("12 urns", {"items": [kettles("2 urns", 2)]}, False),
        ("lovely weather…", {"harmless": ["lovely weather"]}, False),
    ],
)
def test_a_claim_must_match_and_cover_the_words_that_it_quotes(text, findings, expected):
    assert passes(text, findings) == expected


def test_a_model_neither_replaces_an_address_nor_picks_between_rivals():
    assert not passes(STREET, {"address": STREET}, destination="York")
    assert not passes(STREET, {"address": STREET}, "unclear_destination")


RANGE = Catalog(
    [
        Product("KETTLE", "Kettle"),
        Product("CAN6", "Beeswax candles (pack of 6)"),
        Product("MUG-B", "Blue mug"),
        Product("TEE-S", "T-shirt - Black / S"),
        Product("TEE-M", "T-shirt - Black / M"),
    ]
)


@pytest.mark.parametrize(
    ("quote", "sku", "expected"),
    [
        ("2 urns", "KETTLE", True),
        ("2 cups", "MUG-B", True),
        ("6 tapers", "CAN6", False),
        ("2 green cups", "MUG-B", False),
        ("2 XL jerseys", "TEE-S", False),
        ("2 steel urns", "KETTLE", False),
        ("2 500ml urns", "KETTLE", False),
        ("2 jerseys", "TEE-S", False),
    ],
)
def test_another_name_passes_only_if_pack_colour_and_size_are_beyond_doubt(quote, sku, expected):
    quantity = int(quote[0])
    draft = Draft(doubts=[Doubt(text=quote, reason="unknown_item", quantity=quantity)])
    reading = Reading(items=[{"quote": quote, "sku": sku, "quantity": quantity}])
    [found] = check(reading, draft, RANGE, MONDAY, ["GB"])
    assert (found.checks_out and found.kinds == {"products"}) == expected

"""Short orders that a clerk finds trivial, and the look-alikes of each that are not."""

from datetime import date

import pytest

from reach_fulfillment.parsing import Catalog, Product

KITCHEN = Catalog(
    [
        Product("LAD", "Ladle", ["汤勺"]),
        Product("POT-10", "Stock pot 10L"),
        Product("POT-20", "Stock pot 20L"),
        Product("OIL", "Olive oil 1L"),
        *(Product(c[0] + s, f"Jacket - {c} / {s}") for c in ("Black", "White") for s in "SML"),
    ]
)


@pytest.mark.parametrize(
    ("text", "town"),
    [
        ("2 ladles. Doncaster.", "Doncaster"),
        ("2 ladles, Stoke-on-Trent", "Stoke-on-Trent"),
        ("Need 2 ladles sheffield thx", "Sheffield"),
        ("2 ladles - Leeds", "Leeds"),
        ("2 ladles to Leeds. Let me know the total by Friday.", "Leeds"),
        ("2 ladles to Leeds. Please email the receipt by Friday.", "Leeds"),
        ("2 ladles to our boatyard in Leeds 🍕", "Leeds"),
        ("2 ladles to Exeter, Devon xx", "Exeter"),
        ("2 ladles.\nAddress for delivery:\n4 Mill Road\nLeeds", "Leeds"),
        ("Could you let us have 2 ladles sent over to Leeds?", "Leeds"),
        ("I spoke to Sam on Monday. Please send 2 ladles to Leeds", "Leeds"),
        ("2 ladles to Leeds. We don't open on Mondays. Side entrance.", "Leeds"),
        ("2 ladles to Leeds\nThanks\nJo\nRegistered office: 2 Bow Lane, York YO1 7HH", "Leeds"),
        ("两个汤勺寄到上海，我们周一店休", "Shanghai"),
    ],
)
def test_a_plain_order_goes_to_its_town(parse, text, town):
    parsed = parse(text, KITCHEN)
    assert (parsed.question, parsed.deadline, parsed.place.town) == (None, None, town)
    assert [(line.sku, line.quantity) for line in parsed.lines] == [("LAD", 2)]


@pytest.mark.parametrize(
    "text",
    [
        "2 ladles. Charlotte",
        "2 ladles - Adelaide",
        "2 ladles, bath",
        "2 ladles to the wrong shop in Leeds",
        "2 ladles in Red, Leeds",
        "We went to Leeds on Thursday. Please send 2 ladles.",
    ],
)
def test_a_signer_a_quality_or_a_story_gives_no_address(parse, text):
    parsed = parse(text, KITCHEN)
    assert parsed.question or not parsed.destination


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a 10 litre stockpot and a 20 litre one", {"POT-10": 1, "POT-20": 1}),
        ("2 white jackets in M - no wait, black - to Leeds", {"BM": 2}),
        ("Order for 2 ladles, Leeds", {"LAD": 2}),
        ("ladle x2 / olive oil x1 / Leeds", {"LAD": 2, "OIL": 1}),
        ("3 blk jkts sz L", {"BL": 3}),
        ("Line 1 LAD Ladle Qty 10\nLine 2 OIL Qty 4", {"LAD": 10, "OIL": 4}),
        ("White jackets\nS - 2\nM - 0\nL - 3", {"WS": 2, "WL": 3}),
        ("white jackets: 2 M, 1 L", {"WM": 2, "WL": 1}),
        ("Black jackets, two of each in S, M and L. Leeds", {"BS": 2, "BM": 2, "BL": 2}),
        ("We've hired 4 cooks and each of them needs two ladles", {"LAD": 8}),
    ],
)
def test_shorthand_for_goods_is_read(ordered, text, expected):
    assert ordered(text, KITCHEN) == expected


@pytest.mark.parametrize(
    "words",
    [
        "Delivery date: 20 March",
        "Needed on 20 March",
        "By COB 20 March",
        "PO 4471 by 20 March",
        "By 20 March ideally",
    ],
)
def test_a_date_that_is_due_is_the_deadline(parse, words):
    parsed = parse(f"2 kettles to Leeds. {words}")
    assert (parsed.question, parsed.deadline) == (None, date(2026, 3, 20))

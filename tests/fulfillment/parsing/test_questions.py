import pytest

from reach_fulfillment.parsing import Catalog, Product

DOUBTFUL = {
    "unknown_item": [
        "2 blue mugs and a toaster",
        "2 blue mugs and toasters",
        "2 blue mugs\n3 toasters",
        "2 blue mugs\nToaster x 3",
        "2 blue mugs to Leeds, 3 toasters",
        "2 blue mugs. I also need a garden hose.",
        "2 blue mugs. Thanks!\n3 Toasters",
        "a pizza with ham and a lemonade",
        "2 blue jugs",
        "2 green mugs",
        "a kettle descaler",
        "a lava lamp",
        "2 kettles. A toaster would be nice too.",
        "2 kettles with 3 toasters",
        "a kettle with a toaster",
        "a kettle with toaster",
        "a kettle with lid and toaster",
        "a kettle with a matching toaster",
        "2 blue mugs including a saucer",
        "一个水壶配一个烤面包机",
        "2 kettles for the office and toasters",
        "2 kettles\nThanks\nToaster x3",
        "a pizza with no olives and a lemonade",
        "a chef's knife 10 inch",
        "a plastic red blue mug",
    ],
    "ambiguous_item": [
        "2 mugs",
        "a kettle or a teapot",
        "maybe 2 kettles",
        "2 x MUG-B (red mug)",
        "an espresso with milk",
    ],
    "missing_quantity": ["send blue mugs", "some kettles", "24 wooden clothes pegs"],
    "unclear_quantity": [
        "0 kettles",
        "zero kettles",
        "-3 kettles",
        "1.5 kettles",
        "1.000 kettles",
        "½ kettle",
        "2-3 kettles",
        "two or three kettles",
        "a few kettles",
        "about 20 kettles",
        "3 boxes of blue mugs",
        "3 large boxes of blue mugs",
        "2 3 kettles",
        "2 kettles x 3",
        "1e9 kettles",
        "1 000 kettles",
        "99999999999 kettles",
        "9" * 5000 + " kettles",
    ],
    "unclear_change": [
        "2 blue mugs and a kettle, scratch that",
        "2 blue mugs. Cancel that.",
        "2 blue mugs, actually a kettle",
        "2 blue mugs and 2 red mugs, cancel the mugs",
        "cancel the kettle",
        "Cancel, 2 kettles",
        "Make that 3 kettles",
        "3 kettles to Leeds instead",
        "a pizza without olives and nachos",
        "don't send 2 blue mugs and 3 kettles",
    ],
    "not_an_order": [
        "",
        "Hello!",
        "Thanks for the 2 kettles!",
        "Do you have blue mugs?",
        "How much is a kettle?",
        "Where is my order of 2 blue mugs?",
        "I want to return 2 blue mugs",
        "I ordered 2 blue mugs last week",
        "I love my kettle",
        "Please quote for 200 blue mugs",
        "I don't want a kettle",
    ],
    "unclear_destination": [
        "a kettle to Leeds and 2 blue mugs to York",
    ],
    "unclear_deadline": [
        "a kettle by 30 February",
        "一个水壶，农历八月十五前",
        "a kettle by 1 March 2020",
        "a kettle for a party on Saturday",
    ],
    "unread": [
        "2 kettles, thanks. toaster too",
        "2 kettles, I already have a teapot",
        "2 kettles. A teapot is too dear.",
        "2 kettles once the builders have left",
        "2 kettles\nThanks\nSam\nAwaiting Approval",
        "Subject: Estimate\n\n2 kettles",
        "两个水壶，等我通知",
        "2 kettles in March",
        "2 kettles to Leeds, and again on Friday",
        "Subject: Order 1042 - Missing Items\n\n2 kettles",
    ],
    "about_an_order": [
        "The kettle arrived broken",
        "Please cancel order 1042",
        "Subject: Re: kettles\n\nPlease also add a teapot",
        "我订的水壶到哪了",
    ],
    "too_long": ["a kettle, " * 100_000],
}


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        pytest.param(reason, text, id=f"{reason}-{text[:40]}")
        for reason, texts in DOUBTFUL.items()
        for text in texts
    ],
)
def test_what_is_unclear_is_asked(parse, reason, text):
    parsed = parse(text)
    assert parsed.question
    assert reason in {doubt.reason for doubt in parsed.doubts}


@pytest.mark.parametrize(
    "text",
    [
        "a kettle to Leeds or York",
        "a kettle with our usual teapot",
        "a kettle with lid and candles",
    ],
)
def test_a_choice_or_an_extra_that_is_left_open_is_asked_about(parse, text):
    assert parse(text).question


def test_an_unread_clause_is_quoted_beside_what_was_understood(parse):
    parsed = parse("2 kettles to Leeds. Hold until payment clears.")
    assert [(d.reason, d.text) for d in parsed.doubts] == [("unread", "Hold until payment clears")]
    assert ([line.quantity for line in parsed.lines], parsed.place.town) == ([2], "Leeds")


def test_the_numbers_of_an_earlier_order_are_picked_out(parse):
    assert parse("Where is order #1042? Tracking AB123456789GB").references == [
        "1042",
        "AB123456789GB",
    ]


@pytest.mark.parametrize(
    "text", ["2 kettles per room", "2 kettles each", "We have 3 chefs: 2 aprons and a kettle each"]
)
def test_a_rate_is_not_a_quantity(parse, text):
    assert parse(text).question


def test_a_doubt_keeps_its_quantity_and_candidates_beside_the_clear_lines(parse):
    parsed = parse("3 mugs and a kettle")
    [doubt] = parsed.doubts
    assert (doubt.text, doubt.quantity, doubt.candidates) == ("3 mugs", 3, ["MUG-B", "MUG-R"])
    assert [line.sku for line in parsed.lines] == ["KET-1"]
    assert "Blue mug (MUG-B) or Red mug (MUG-R)" in parsed.question


@pytest.mark.parametrize(
    ("text", "sku"),
    [
        ("a kettle with teapot", "POT-2"),
        ("a kettle with mug", "MUG-B"),
        ("a kettle with matching mugs", "MUG-B"),
        ("a kettle with knife", "KNF-8"),
        ("a kettle with an extra teapot", "POT-2"),
        ("a kettle with 2 little teapots", "POT-2"),
        ("a kettle for the office and mug", "MUG-B"),
        ("a kettle no lid and mug", "MUG-B"),
        ("a kettle. Include diary.", "DIA-1"),
        ("2 kettles mug", "MUG-B"),
        ("a mug teapot", "MUG-B"),
        ("a lamp with batteries", "BAT-9"),
        ("a pizza with ham and extra nachos", "NAC"),
        ("一个水壶带马克杯", "MUG-B"),
    ],
)
def test_a_product_is_not_swallowed_by_a_note(parse, text, sku):
    assert any(sku in doubt.candidates for doubt in parse(text).doubts)


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("send large lattes with cream", ["large", "with cream"]),
    ],
)
def test_a_doubt_keeps_the_words_that_qualify_it(parse, text, notes):
    assert [doubt.notes for doubt in parse(text).doubts] == [notes]


def test_two_products_with_one_name_are_ambiguous(parse):
    twins = Catalog([Product("A1", "Oak stool"), Product("A2", "OAK STOOL")])
    assert parse("2 oak stools", twins).doubts[0].candidates == ["A1", "A2"]


def test_a_chinese_order_is_asked_about_in_chinese(parse):
    assert parse("三台冰箱").question == "商品目录里没有找到“三台冰箱”。"


@pytest.mark.parametrize(
    "text",
    [
        "a red kettle",
        "a kettle in red",
        "2 blue mugs in green",
        "a blue mug with logo",
        "2 kettles, black",
        "a steel teapot",
        "一个红色水壶",
    ],
)
def test_a_kind_that_the_catalog_does_not_promise_is_asked_about(parse, text):
    assert parse(text).question


def test_a_size_is_asked_about_where_sizes_are_products(parse):
    sized = Catalog([Product("S", "Small pan"), Product("L", "Large pan"), Product("K", "Kettle")])
    assert parse("a large kettle", sized).doubts[0].candidates[0] == "K"

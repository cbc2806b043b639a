"""Wordings that read as a plain order and are not one, beside their neighbours that are."""

from datetime import date

import pytest

from reach_fulfillment.files.catalog import read_catalog
from reach_fulfillment.parsing import Catalog, Product

GOODS = Catalog(
    [
        Product("NAP", "Napkins 12 pack", ["餐巾", "serviettes"]),
        Product("CND", "Beeswax candles (pack of 6)", ["蜡烛", "candle set"]),
        Product("TEA", "Jasmine tea", ["茉莉花茶"]),
        Product("TWL", "Tea towel", ["茶巾"]),
        Product("OIL", "Olive oil", ["橄榄油"]),
        Product("FLM", "Cling film roll", ["保鲜膜"]),
        Product("FLM-6", "Cling film case of 6"),
        *(Product(c[0] + s, f"T-shirt - {c} / {s}") for c in ("Black", "White") for s in "ML"),
    ]
)


def reasons(parsed):
    return {doubt.reason for doubt in parsed.doubts}


@pytest.mark.parametrize(
    "text",
    [
        "I'd like to order 2 kettles.\n\nOrder details:\n2 x Kettle\n\nShip to Leeds",
        "Please send 2 kettles\n\nItem | Qty\nKettle | 2",
        "Please send 2 kettles\n2 x Kettle",
        "Please send 2 kettles and a teapot:\n- 2 kettles\n- 1 teapot",
        "我想订两个水壶。\n订单明细：\n水壶 x2",
        "2 kettles (two kettles)",
        "Send 2 kettles to Leeds. Yes, 2 kettles.",
        "2 kettles, yes 2 kettles",
        "2 kettles to Leeds. I need a kettle by Friday.",
    ],
)
def test_goods_that_are_mentioned_again_are_not_added_up(parse, text):
    parsed = parse(text)
    assert ("unclear_quantity", ["KET-1"]) in [(d.reason, d.candidates) for d in parsed.doubts]
    assert "KET-1" not in [line.sku for line in parsed.lines]


@pytest.mark.parametrize(
    "text",
    [
        "2 kettles, a teapot and 3 kettles",
        "Please send:\n1. Kettle x2\n2. Teapot x1\n3. Kettle x3",
        "2 kettles and a teapot. Please add 3 more kettles.",
    ],
)
def test_goods_repeated_in_one_list_or_as_more_are_added_up(ordered, text):
    assert ordered(text) == {"KET-1": 5, "POT-2": 1}


@pytest.mark.parametrize(
    "text",
    ["6 blue mugs including 2 red mugs", "6 blue mugs (2 red mugs)", "6 blue mugs, 2 of them red"],
)
def test_a_part_of_a_line_is_not_added_to_it(parse, text):
    assert parse(text).question


@pytest.mark.parametrize(
    "text",
    [
        "24张餐巾",
        "十二支蜡烛",
        "蜡烛12根",
        "24 serviettes",
        "2 cartons of jasmine tea",
        "两箱茉莉花茶",
        "2 boxes of olive oil",
        "2 trays of olive oil",
        "2 boxes of tea towels",
        "两盒茶巾",
    ],
)
def test_pieces_of_a_pack_and_outers_are_asked_about(parse, text):
    assert reasons(parse(text, GOODS)) == {"unclear_quantity"}


@pytest.mark.parametrize(
    ("text", "sku"),
    [
        ("五盒茉莉花茶", "TEA"),
        ("5 boxes of jasmine tea", "TEA"),
        ("5 bottles of olive oil", "OIL"),
        ("五桶橄榄油", "OIL"),
        ("5 rolls of cling film", "FLM"),
        ("保鲜膜5卷", "FLM"),
        ("五包餐巾", "NAP"),
        ("5 candle sets", "CND"),
    ],
)
def test_the_container_that_one_unit_comes_in_counts_as_one(ordered, text, sku):
    assert ordered(text, GOODS) == {sku: 5}


@pytest.mark.parametrize(
    "text",
    [
        "black t-shirts: 2 M, 3 L. Same again in white. To Leeds",
        "black t-shirts: 2 M, 3 L and the same in white",
        "black t-shirts: 2 M, 3 L. White too.",
        "2 black t-shirts M, sorry, white too",
        "2 black t-shirts M and 3 black t-shirts L, same again in white",
        "2 black t-shirts M, 3 L, same again in white",
    ],
)
def test_another_colour_that_may_repeat_several_lines_is_asked_about(parse, text):
    assert parse(text, GOODS).question


@pytest.mark.parametrize(
    "when",
    [
        "by 2 March",
        "by Jan 5",
        "by 20/02",
        "3月2日前",
        "by Thursday 13 March",
        "by Thursday 13th",
        "3月13日周四前",
    ],
)
def test_a_date_just_past_or_on_the_wrong_weekday_is_asked_about(parse, when):
    assert reasons(parse(f"2 kettles {when}")) == {"unclear_deadline"}


@pytest.mark.parametrize("when", ["by Friday 13 March", "3月13日周五前", "13号前发货"])
def test_a_date_on_its_own_weekday_is_the_deadline(parse, when):
    parsed = parse(f"2 kettles, {when}")
    assert (parsed.question, parsed.deadline) == (None, date(2026, 3, 13))


@pytest.mark.parametrize(
    "words",
    [
        "deliver on 20 May",
        "ship 20 May",
        "3月20号发货",
        "5月20号送到",
        "I am away until Friday",
        "not before Friday",
        "on Friday only",
        "周五再发",
    ],
)
def test_a_day_to_wait_for_is_quoted_whole_and_is_no_deadline(parse, words):
    parsed = parse(f"2 kettles to Leeds, {words}")
    assert [(d.reason, d.text) for d in parsed.doubts] == [("unread", words)]
    assert parsed.deadline is None


@pytest.mark.parametrize(
    "text", ["2 kettles to Leeds and York", "2 kettles to Leeds or York", "两个水壶寄到上海和北京"]
)
def test_a_second_town_is_a_question_about_the_address(parse, text):
    assert reasons(parse(text)) == {"unclear_destination"}


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"Subject: {subject}\n\n2 teapots to Leeds"
            for subject in ("Updated order", "Order (revised)", "Order correction", "修改订单")
        ),
        "Amended order: 2 teapots to Leeds",
        "Please send 2 teapots instead of the kettles to Leeds",
        "2 blue mugs instead of red",
        "2 teapots to York instead of Leeds",
    ],
)
def test_a_revision_is_about_an_earlier_order(parse, text):
    assert "about_an_order" in reasons(parse(text))


def test_a_bad_price_cell_leaves_the_other_prices_checked(parse, tmp_path):
    (path := tmp_path / "products.csv").write_text("sku,name,price\nK,Kettle,ask us\nP,Teapot,22\n")
    catalog = Catalog(read_catalog(path))
    assert not parse("2 kettles at £5 each", catalog).question
    assert parse("2 teapots at £5 each", catalog).question


def test_a_question_about_packs_gives_their_size(parse):
    assert (
        parse("24 napkins", GOODS).question == 'How many packs of 12 do you mean by "24 napkins"?'
    )


@pytest.mark.parametrize(
    ("name", "text"), [("Cereal bar 0g", "2 kg of cereal bars"), ("Tonic 0ml", "2 litres of tonic")]
)
def test_a_measure_of_nought_gives_no_quantity(parse, name, text):
    assert reasons(parse(text, Catalog([Product("A", name)]))) == {"unclear_quantity"}

from decimal import Decimal

import pytest

from reach_fulfillment.parsing import Catalog, Product

ORDER = "Please send 2 kettles to Leeds"


@pytest.mark.parametrize(
    "text",
    [
        f"The plumber flooded our basement. {ORDER}",
        f"We're rehearsing a pantomime and the cast cannot stop shivering. {ORDER}",
        f"{ORDER} because my lodger melted ours",
        f"{ORDER}. Hope the marathon went smoothly.",
        f"{ORDER}. The intercom is temperamental.",
        f"{ORDER}\n\nOnwards and upwards,\nSam Reed\nTiny Tides",
        "Our January top-up:\n2 kettles\nLeeds",
        "We are out of kettles, send 2 to Leeds",
        "one, no sorry, two kettles to Leeds",
        "我们店里最近客人特别多，要2个水壶发上海",
    ],
)
def test_prose_whose_grammar_shows_it_harmless_goes_through(ordered, text):
    assert ordered(text) == {"KET-1": 2}


@pytest.mark.parametrize(
    "text",
    [
        f"{ORDER}. My boss vetoed the idea.",
        f"It isn't final. {ORDER}",
        f"We never got the last lot. {ORDER}",
        f"The kettles leaked. {ORDER}",
        f"Our teapot cracked. {ORDER}",
        "The driver seemed flustered. 2 kettles, Leeds",
        f"{ORDER}. Hope you have red.",
        f"{ORDER}. Pack a toaster with them.",
        f"{ORDER}\n\nThanks\nSam\nKeep Frozen",
        f"{ORDER}\n\nScrap that,\nSam",
        "Our order history:\n2 kettles\nLeeds",
        "2 kettles\n\nAwait Signature\n4 Mill Road\nLeeds LS1 4AB",
        "老板还没点头，要2个水壶发上海",
    ],
)
def test_prose_that_may_bear_on_the_order_is_asked_about(parse, text):
    assert parse(text).question


def test_a_stated_price_must_be_the_catalogs(parse):
    catalog = Catalog([Product("SCF", "Scarf", price=Decimal(24))])
    assert not parse("20 scarves at £24 each", catalog).question
    assert not parse("20 scarves for £480", catalog).question
    [doubt] = parse("20 scarves at £19 each", catalog).doubts
    assert "£19 each" in doubt.text


@pytest.mark.parametrize("price", [Decimal(24), None])
@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("2 scarves at £24 each", "GBP"),
        ("2 scarves for 48 euros", "EUR"),
        ("2 scarves at $24 each", "CAD"),
        ("2 scarves at 24 usd each", "USD"),
        ("2 scarves 48元", "CNY"),
        ("Item | Qty | Price\nScarf | 2 | €24.00", "EUR"),
    ],
)
def test_a_stated_price_must_be_in_the_shops_currency(parse, text, currency, price):
    products = [Product("SCF", "Scarf", price=price)]
    assert not parse(text, Catalog(products, currency)).question
    assert parse(text, Catalog(products, "CHF")).question


@pytest.mark.parametrize("text", ["2 scarves @ 24.00", "Item | Qty | Price\nScarf | 2 | 24.00"])
def test_a_bare_amount_is_in_the_shops_currency(parse, text):
    assert not parse(text, Catalog([Product("SCF", "Scarf", price=Decimal(24))], "CHF")).question


def test_a_waist_and_leg_must_be_sold_together(parse):
    catalog = Catalog([Product("A", "Jeans - W30 L32"), Product("B", "Jeans - W36 L34")])
    assert parse("1 jeans W30 L34", catalog).question


def test_one_for_each_of_several_is_that_many(ordered):
    assert ordered("One kettle for each of our 4 rooms") == {"KET-1": 4}

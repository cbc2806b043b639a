"""Everyday turns of phrase, each beside the look-alikes that must still be asked about."""

import pytest

from reach_fulfillment.parsing import Catalog, Product

SHOP = Catalog(
    [
        Product("LAD", "Ladle", ["汤勺"]),
        Product("RAM", "Ramekin, case of 48"),
        Product("PEG", "Peg"),
        Product("PEG-12", "Peg, case of 12"),
        Product("RICE-1", "Basmati rice 1kg"),
        Product("RICE-H", "Basmati rice 500g"),
        Product("TEE", "Staff T-shirt - Green / XL"),
        *(Product(c[0] + s, f"Zip jacket - {c} / {s}") for c in ("Black", "White") for s in "SML"),
    ]
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("black jackets 3xM 2xL", {"BM": 3, "BL": 2}),
        ("2 of each size of the white jacket", {"WS": 2, "WM": 2, "WL": 2}),
        ("white jackets, 2 in every size, and a ladle", {"WS": 2, "WM": 2, "WL": 2, "LAD": 1}),
        ("one of each colour jacket in M", {"BM": 1, "WM": 1}),
        ("black and white jackets in M, 4 of each", {"BM": 4, "WM": 4}),
        ("96 ramekins (2 cases)", {"RAM": 2}),
        ("96 ramekins, so 2 cases", {"RAM": 2}),
        ("2 cases of ramekins (96)", {"RAM": 2}),
        ("96 ramekins, i.e. 2 cases", {"RAM": 2}),
        ("white jacket S/M/L, 2 of each", {"WS": 2, "WM": 2, "WL": 2}),
        ("white jackets M-2, L-3", {"WM": 2, "WL": 3}),
        ("a dozen (12) ladles", {"LAD": 12}),
        ("汤勺8个，写错了，是18个", {"LAD": 18}),
        ("3 kilos of rice", {"RICE-1": 3}),
        ("a black zip-up jacket in L", {"BL": 1}),
        ("2 black jackets L to Leeds. Actually make those M", {"BM": 2}),
        ("Kindly supply 7 no. ladles", {"LAD": 7}),
        ("We have 4 branches and would like 3 ladles for each", {"LAD": 12}),
        ("6 kids in the class, one ladle apiece", {"LAD": 6}),
    ],
)
def test_goods_are_read(ordered, text, expected):
    assert ordered(text, SHOP) == expected


@pytest.mark.parametrize(
    ("text", "town"),
    [
        ("2 ladles Tulsa OK", "Tulsa"),
        ("2 ladles to austin tx ty", "Austin"),
        ("2 ladles to 12 w 9th st durham nc 27701", "Durham"),
        ("2 ladles to 4 Capel Street, Dublin 1, Ireland", "Dublin"),
        ("Sounds good, can you run 2 ladles over to Leeds when you get a sec?", "Leeds"),
        ("Our Leeds shop needs 2 ladles", "Leeds"),
        ("2 ladles to Sarah in Leeds", "Leeds"),
        ("We hereby order 2 ladles to be supplied to Leeds", "Leeds"),
        ("Goods: ladle × 2 → Leeds", "Leeds"),
        ("2 ladles must reach Leeds by Friday. Signature required on delivery.", "Leeds"),
        ("2 ladles to central London", "London"),
        ("2 ladles to Portland (Oregon)", "Portland"),
        ("汤勺两个，北京市朝阳区建国路12号", "Beijing"),
        ("两个汤勺寄到西雅图", "Seattle"),
        ("2 ladles to Leeds. Sorry, I meant Sheffield", "Sheffield"),
        ("2 ladles to Leeds. Scratch that, send them to Sheffield", "Sheffield"),
        ("Invoice our head office in Manchester and send 2 ladles to Leeds", "Leeds"),
        ("两个汤勺寄到南京，说错了，是寄到杭州", "Hangzhou"),
        ("两个汤勺，地址：上海市徐汇区漕溪路8号，王芳，13800138000", "Shanghai"),
    ],
)
def test_the_place_is_read(parse, text, town):
    parsed = parse(text, SHOP)
    assert (parsed.question, parsed.place.town) == (None, town)
    assert [(line.sku, line.quantity) for line in parsed.lines] == [("LAD", 2)]


@pytest.mark.parametrize(
    "text",
    [
        "green tees XL",
        "black jackets 3xM 2XL",
        "10 black jackets 3xM 2xL",
        "2 of each size of the jacket",
        "2 of each size of the white jacket. No S.",
        "2 of each size of the white jacket, 4 in M",
        "2 of each size of ladle",
        "96 ramekins (3 cases)",
        "96 ramekins and 2 cases",
        "1 case of ramekins, 48 loose",
        "2 black jackets L. Sorry. M too",
        "2 black jackets L. Actually make one M",
        "2 ladles to Leeds. Scratch that",
        "2 ladles to Leeds\n- toaster",
        "To Leeds:\n- 2 ladles\n- Toaster",
        "Our Leeds shop needs 2 ladles collected",
        "Our Leeds shop needs 2 ladles, our Sheffield shop needs 3 jackets",
        "Great, 2 ladles went out to Leeds",
        "We run 2 ladles in Leeds",
        "Perfect! 2 ladles in Leeds, thanks",
        "Subject: Re: order\n\nWhile you're at it, 2 ladles to Leeds",
        "Subject: Re: order\n\nToss in 2 ladles to Leeds",
        "Peg case of 24, qty 2",
        "2 ladles must reach Leeds before we pay",
        "half a dozen (12) ladles",
        "2 ladles, i.e. a white jacket M",
        "ladle item no 3",
        "2 ladles to Leeds (France)",
        "2 ladles to Collect in Leeds",
        "汤勺两个，开发票，北京市朝阳区建国路12号",
    ],
)
def test_a_look_alike_is_asked_about(parse, text):
    assert parse(text, SHOP).question

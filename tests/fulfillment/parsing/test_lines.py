import pytest

from reach_fulfillment.parsing import Catalog, Product

BLUE, RED, KETTLE = "MUG-B", "MUG-R", "KET-1"


@pytest.mark.parametrize(
    "text",
    [
        "2 blue mugs and a kettle to Leeds by Friday",
        "two blue mugs, one kettle",
        "MUG-B 2 KET-1 1",
        "2xMUG-B, 1xKET-1",
        "blue mug\n2\nkettle\n1",
        "3 blue mugs, on second thought 2, and a kettle",
        "2 blue mugs and a kettle to Mr. Sam Reed, 4 Mill Road, Leeds thanks sam",
        "2 blue mugs\n1 kettle\n\nCheers,\nSam\nRed Mug Cafe\n4 Mill Road",
        "2 blue mugs and 1 kettle to be delivered by Friday",
        "Is it possible to get 2 blue mugs and a kettle sent to Leeds?",
        "I was hoping to order 2 blue mugs and a kettle",
        "Thanks for the teapot! 2 blue mugs and a kettle please.",
        "Blue mug x2, kettle x1",
        "blue mug x 2 kettle x 1",
        "blue mug 2 kettle 1",
        "2x blue mug + 1x kettle",
        "2 × Blue Mug; 1 × Kettle",
        "blue mug (2), kettle (1)",
        "Blue mug: 2\r\nKettle: 1\r\n",
        "blue mug - 2 pcs\nkettle - 1 pc",
        "blue mug\t2\nkettle\t1",
        "blue mug,2\nkettle,1",
        "Item: blue mug\nQuantity: 2\n\nItem: kettle\nQuantity: 1",
        "qty 2 blue mug, qty 1 kettle",
        "1. blue mug x2\n2. kettle",
        "1) 2 blue mugs\n2) 1 kettle",
        "-2 blue mugs\n-1 kettle",
        "* 2 blue mugs\n* a kettle",
        "• 2 blue mugs\n• 1 kettle",
        "a pair of blue mugs and the kettle",
        "a couple of blue mugs as well as an electric kettle",
        "MUG-B x 2, ket-1 x 1",
        "2 x Blue mug (MUG-B), 1 x KET-1 kettle",
        "SKU MUG-B qty 2; SKU KET-1 qty 1",
        "2 mugs in blue and a kettle",
        "2 x mug (blue), 1 x kettle",
        "2 x mug, blue\n1 x kettle",
        "2 bleu mugs and a ketle",
        "2 blue muggs and a kettel",
        "\ufeff２ ＢＬＵＥ ＭＵＧＳ, １ ＫＥＴＴＬＥ",
        "2 blue mugs\x00 and a kettle",
        "Could you send us two of your blue mugs and one of those kettles, please?",
        "I'd like to place an order for 2 blue mugs and 1 kettle. Thanks!",
        "We need 2 units of the blue mug. We also need a kettle.",
        "a blue mug, a kettle and another blue mug",
        "2 blue mugs at £4.50 each and a kettle for $30",
        "PO 4471: 2 blue mugs and a kettle, call me on 0113 496 0123",
        "Order #1042 - 2 blue mugs, 1 kettle",
        "2 blue mugs and a kettle for my 3 sisters",
        "2 blue mugs and a kettle to 12 Kettle Lane, Leeds LS1 4AB by 3 April",
        "2 blue mugs and a kettle. Please wrap the blue mugs well.",
        "2 blue mugs and a kettle. Please wrap the mugs well.",
        "Don't forget the kettle! And 2 blue mugs.",
        "The teapot we bought last year was lovely. Please send 2 blue mugs and a kettle.",
        "We are opening a new office next month and need 2 blue mugs and a kettle",
        "2 blue mugs and a kettle would be great",
        "This is Sam from Northern Cafe. Can I get 2 blue mugs and a kettle?",
        "2 blue mugs and a kettle, no red mugs",
        "2 blue mugs and a kettle. Let me know if there are any problems.",
        "2 blue mugs and a kettle. Sorry for the short notice!",
        "2 blue mugs and a kettle. I don't need an invoice.",
        "Here is our order for this week:\n2 blue mugs\n1 kettle",
        "Please arrange the following:\n2 blue mugs\n1 kettle",
        "2 blue mugs and a kettle, thanks, Sam",
        "Subject: 2 blue mugs\n\nHi Sam,\n\nHope you had a great weekend. Please send 2 blue mugs"
        " and a kettle.\n\nKind regards,\nAlex Reed\nThe Teapot Rooms\nTel: 0113 496 0123",
        "Hello,\n2 blue mugs please\nThanks\nAlex\nPS also a kettle",
        "2 blue mugs and a kettle\n\nOn Monday, Sam wrote:\n> 5 teapots?",
    ],
)
def test_one_order_in_many_wordings(ordered, text):
    assert ordered(text) == {BLUE: 2, KETTLE: 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a dozen blue mugs", {BLUE: 12}),
        ("half a dozen blue mugs", {BLUE: 6}),
        ("two dozen blue mugs", {BLUE: 24}),
        ("twenty-five kettles", {KETTLE: 25}),
        ("a hundred and twenty kettles", {KETTLE: 120}),
        ("1,200 kettles", {KETTLE: 1200}),
        ("a pair of scissors", {"SCI-1": 1}),
        ("3 sets of 6 beeswax candles", {"CND-6": 3}),
        ("a set of 6 beeswax candles", {"CND-6": 1}),
        ("2 x 24 wooden clothes pegs", {"PEG-24": 2}),
        ("four 9V batteries", {"BAT-9": 4}),
        ("2 chefs knives 8 inch", {"KNF-8": 2}),
        ("an 8 inch chef's knife", {"KNF-8": 1}),
        ("3 salt and pepper mills", {"SLT-1": 3}),
        ("2 tea pots", {"POT-2": 2}),
        ("2 creme brulees", {"CRM": 2}),
        ("3 x 40417", {"40417": 3}),
        ("40417 x 3", {"40417": 3}),
        ("1 friday night diary", {"DIA-1": 1}),
        ("2 blue and 3 red mugs", {BLUE: 2, RED: 3}),
        ("2 blue mugs and 3 red ones", {BLUE: 2, RED: 3}),
        ("blue mugs and red mugs, 4 each", {BLUE: 4, RED: 4}),
        ("4 each of the blue mug and the red mug", {BLUE: 4, RED: 4}),
        ("We are out of kettles, please send 20 kettles", {KETTLE: 20}),
        ("2 kettles each for our 3 offices", {KETTLE: 6}),
        ("3 boxes of 12 blue mugs", {BLUE: 36}),
        ("We have 4 chefs and need 2 aprons each", {"40417": 8}),
        ("two 12 inch pizzas with olives and ham and nachos", {"PIZ": 2, "NAC": 1}),
        ("a large vanilla latte with an extra shot of espresso", {"LAT": 1}),
        ("one latte no milk", {"LAT": 1}),
        ("a pizza with no olives and a latte", {"PIZ": 1, "LAT": 1}),
        ("two large cups of espresso", {"ESP": 2}),
        ("a pizza with ham but no olives and two lattes", {"PIZ": 1, "LAT": 2}),
        ("a pizza, hold the olives, and a latte", {"PIZ": 1, "LAT": 1}),
        ("a pizza and i don't want olives on it", {"PIZ": 1}),
        ("a pizza with ham and i'd like olives and basil on that", {"PIZ": 1}),
    ],
)
def test_quantities_and_names(ordered, text, expected):
    assert ordered(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 blue mugs, actually make that 3", {BLUE: 3}),
        ("2 blue mugs. No wait, 3.", {BLUE: 3}),
        ("2 blue mugs, no, 3 blue mugs", {BLUE: 3}),
        ("2 blue mugs, sorry, I meant red mugs", {RED: 2}),
        ("2 blue mugs and a kettle. Actually, make it 5 blue mugs.", {BLUE: 5, KETTLE: 1}),
        ("2 blue mugs and a kettle. Change the blue mugs to 4.", {BLUE: 4, KETTLE: 1}),
        ("2 blue mugs and a kettle. Change the mugs to 4.", {BLUE: 4, KETTLE: 1}),
        ("2 blue mugs and a kettle. Replace the kettle with a teapot.", {BLUE: 2, "POT-2": 1}),
        ("2 blue mugs and a kettle. Actually cancel the kettle.", {BLUE: 2}),
        ("2 blue mugs and a kettle - actually, no kettle", {BLUE: 2}),
        ("2 blue mugs and a kettle, oh forget the mugs", {KETTLE: 1}),
        ("2 blue mugs and a kettle. I don't need the kettle after all.", {BLUE: 2}),
        ("5 blue mugs, remove 2 blue mugs", {BLUE: 3}),
        ("3 blue mugs, not 2", {BLUE: 3}),
        ("not 2 but 3 blue mugs", {BLUE: 3}),
        ("2 blue mugs, not the red mugs", {BLUE: 2}),
        ("2 blue mugs (not red)", {BLUE: 2}),
        ("a kettle. Send a teapot instead of the kettle", {"POT-2": 1}),
        ("A kettle please. Send a teapot instead.", {"POT-2": 1}),
        ("Don't send the kettle, just 2 blue mugs", {BLUE: 2}),
        ("2 blue mugs. Actually, add a kettle too.", {BLUE: 2, KETTLE: 1}),
        ("2 blue mugs, and 3 more blue mugs", {BLUE: 5}),
    ],
)
def test_corrections_and_negations(ordered, text, expected):
    assert ordered(text) == expected


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("a large latte", "large"),
        ("a latte with cream", "with cream"),
        ("a pizza with ham, olives and basil", "with ham, olives and basil"),
        ("a small pizza, no olives", "small; no olives"),
        ("a pizza with pepper and samphire", "with pepper and samphire"),
        ("a latte with extra milk", "with extra milk"),
        ("2 blue mugs to Leeds by Friday", None),
    ],
)
def test_qualifiers_stay_on_the_line(parse, text, note):
    parsed = parse(text)
    assert (parsed.question, [line.note for line in parsed.lines]) == (None, [note])


def test_a_mark_that_ends_a_name_ends_no_sentence(ordered):
    assert ordered("Snap! x4", Catalog([Product("G1", "Snap!")])) == {"G1": 4}

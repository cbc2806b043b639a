import random
import re
import time
from collections import Counter
from pydoc_data.topics import topics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_fulfillment.parsing import Catalog, Product
from reach_fulfillment.parsing.lexicon import ROLES
from reach_fulfillment.parsing.remarks import EVERYDAY

pytestmark = pytest.mark.slow

NAMES = [
    f"{look} {thing}"
    for look in ("walnut", "striped", "3 tier", "set of 4 rattan", "salt and slate")
    for thing in ("shelf", "basket", "cushion", "planter")
]
CATALOG = Catalog(Product(f"P-{number}", name) for number, name in enumerate(NAMES))
LAYOUTS = ["{count} x {name}", "{name} x{count}", "{name}, qty {count}", "{name}: {count} pcs"]
PIECES = [
    *(entry.replace("_", " ") for entry in ROLES),
    *["kettle", "blue mugs", "水壶", "MUG-B", "40417", "2", "a", "两个", "0", "half", "dozen"] * 20,
    *[",", ".", "\n", "-", "(", ":", "to", "Leeds", "到", "上海", "Friday", "31", "月", "号"] * 20,
]


def random_order(chance, size):
    layout = chance.choice(LAYOUTS)
    picks = [(chance.randrange(len(NAMES)), chance.randint(1, 99)) for _ in range(size)]
    expected = Counter()
    for number, count in picks:
        expected[f"P-{number}"] += count
    return [layout.format(count=count, name=NAMES[n]) for n, count in picks], layout, expected


def test_generated_orders_are_read_back_exactly(ordered):
    chance = random.Random(7)
    for _ in range(300):
        lines, _, expected = random_order(chance, chance.randint(1, 6))
        text = chance.choice([", ", "\n", " and ", "; "]).join(lines)
        assert ordered(chance.choice([str, str.upper, str.title])(text), CATALOG) == expected, text


def test_an_unknown_item_anywhere_is_never_dropped(parse):
    chance = random.Random(8)
    for _ in range(300):
        lines, layout, _ = random_order(chance, chance.randint(1, 5))
        name = chance.choice(["garden hose", "trampoline", "walnut piano", "shelf bracket"])
        lines.insert(chance.randint(0, len(lines)), layout.format(count=2, name=name))
        text = chance.choice([", ", "\n", " and "]).join(lines)
        assert parse(text, CATALOG).question, text


def test_a_typo_never_orders_another_product(ordered):
    chance = random.Random(9)
    for _ in range(300):
        number = chance.randrange(len(NAMES))
        name = NAMES[number]
        at = chance.choice([at for at, letter in enumerate(name) if letter.isalpha()])
        text = f"7 x {name[:at]}{chance.choice(['', 'e', 'k', name[at] * 2])}{name[at + 1 :]}"
        found = ordered(text, CATALOG)
        assert isinstance(found, str) or found == {f"P-{number}": 7}, text


CLEAN_ORDERS = [
    "Please send 2 blue mugs and 3 kettles to Leeds by Friday",
    "Could we have 4 x Teapot, delivered to 4 Mill Road, Leeds LS1 4AB by 12 March",
    "请发两个水壶到上海，周五前送到",
]
PLACINGS = [
    "{order}. {clause}.",
    "{clause}. {order}.",
    "{order}, {clause}",
    "{order}\n\nThanks\n{clause}",
]
# Python's own manual is a few thousand English words that nobody chose for this.
PROSE = sorted(set(re.findall(r"\b[a-z]{2,12}\b", " ".join(topics.values()))))


def made_up_word(chance):
    return "".join(chance.choice("bdfgkmnprtvz") + chance.choice("aeiou") for _ in range(3))


def arbitrary_clause(chance):
    """Open vocabulary, mixed with the words that the parser knows and so might skip."""
    if chance.random() < 0.15:
        return "".join(chr(chance.randint(0x4E00, 0x62FF)) for _ in range(chance.randint(2, 8)))
    pools = [PROSE, sorted(EVERYDAY), [e.replace("_", " ") for e in ROLES], [made_up_word(chance)]]
    words = [chance.choice(chance.choice(pools)) for _ in range(chance.randint(1, 7))]
    return chance.choice([str, str.capitalize, str.title])(" ".join(words))


def what_ships(parsed):
    return [(line.sku, line.quantity) for line in parsed.lines], parsed.place, parsed.deadline


def test_an_added_clause_changes_nothing_that_ships_or_is_asked_about(parse):
    chance = random.Random(15)
    clean = {order: parse(order) for order in CLEAN_ORDERS}
    assert all(
        parsed.place and parsed.deadline and not parsed.question for parsed in clean.values()
    )
    for _ in range(1500):
        order = chance.choice(CLEAN_ORDERS)
        text = chance.choice(PLACINGS).format(order=order, clause=arbitrary_clause(chance))
        parsed = parse(text)
        assert parsed.question or what_ships(parsed) == what_ships(clean[order]), text


def test_a_clause_with_an_unknown_verb_after_the_order_is_always_asked_about(parse):
    chance = random.Random(16)
    frames = [
        "please {} them",
        "we have {}ed",
        "{} the order first",
        "my manager will {} it",
        "we {} the shop",
    ]
    for _ in range(300):
        clause = chance.choice(frames).format(made_up_word(chance))
        placing = chance.choice([each for each in PLACINGS if each.startswith("{order}")])
        text = placing.format(order=chance.choice(CLEAN_ORDERS), clause=clause)
        assert parse(text).question, text


def test_700_lines_are_all_read(ordered):
    lines, _, expected = random_order(random.Random(10), 700)
    assert ordered("\n".join(lines), CATALOG) == expected


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join))
def test_any_text_gives_lines_or_a_question_that_can_be_stored(parse, text):
    parsed = parse(text)
    assert parsed.lines or parsed.question
    assert bool(parsed.question) == bool(parsed.doubts)
    assert all(line.quantity > 0 for line in parsed.lines)
    assert "\\u0000" not in parsed.model_dump_json()


@pytest.mark.parametrize(
    "piece",
    [
        *[
            "2 kettles, ",
            "kettle ",
            "MUG-B ",
            "a ",
            "1",
            "1 ",
            " ",
            "\n",
            "x",
            "-",
            "not ",
            "blue ",
        ],
        *[
            "to Leeds ",
            "by Friday ",
            "a latte with ham ",
            "for our new shop and ",
            "4 Mill Road, ",
            "From: a\n",
            "2 S, ",
            "thanks\n",
            "到",
            "两",
            "两个水壶到上海",
        ],
    ],
)
def test_time_grows_in_step_with_the_text(parse, piece):
    def seconds(length):
        started = time.process_time()
        parse("a kettle " + piece * (length // len(piece)))
        return time.process_time() - started

    parse("a kettle to Leeds")
    # Sixteen times the text: quadratic work would take 256 times as long.
    assert seconds(32_000) < 64 * max(seconds(2_000), 0.005)

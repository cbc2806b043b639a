import pytest

from reach_fulfillment.parsing.answers import lines_in, quantity_in


@pytest.mark.parametrize(
    ("answer", "quantity"),
    [("12", 12), ("a dozen", 12), ("十二个", 12), ("0", None), ("-2", None), ("2 mugs", None)],
)
def test_a_quantity_is_the_whole_answer(answer, quantity):
    assert quantity_in(answer) == quantity


@pytest.mark.parametrize(
    ("answer", "lines"),
    [
        ("red mug", [("MUG-R", 3)]),
        ("red mugs", [("MUG-R", 3)]),
        ("KET-1", [("KET-1", 3)]),
        ("9V battery", [("BAT-9", 3)]),
        ("one red mug", [("MUG-R", 1)]),
        ("red mug x1", [("MUG-R", 1)]),
        ("5 red mugs and a teapot", [("MUG-R", 5), ("POT-2", 1)]),
        ("a teapot and a gnome", []),
        ("mugs", []),
    ],
)
def test_a_product_with_no_number_keeps_the_quantity_ordered(parse, answer, lines):
    assert [(line.sku, line.quantity) for line in lines_in(answer, 3, parse)] == lines

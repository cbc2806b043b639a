"""Copies of one order, as the readers give them, in orders that cannot always be known."""

from datetime import UTC, datetime

import pytest

from reach_fulfillment.copies import Copies
from reach_fulfillment.files.storefronts import read_order
from reach_fulfillment.submissions import Submission
from tests.fulfillment.files.test_order_files import read, table

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
HOME = {"address_1": "4 Mill Lane", "address_2": "Flat 2", "city": "York", "postcode": "YO1 7HH"}
AWAY = {"address_1": "9 Quay St", "address_2": "", "city": "Bristol", "postcode": "BS1 2JL"}
HIGH = Submission(sale={"number": "7", "holds": {"risk": "its risk of fraud is high"}})


def hook(hour, teas=2, to=HOME, refunds=(), status="processing"):
    order = {"number": "7", "status": status, "date_modified_gmt": f"2030-01-01T{hour:02}:00"}
    order["shipping"] = to | {"country": "GB", "phone": "01904 496012"}
    order["line_items"] = [{"sku": "TEA", "quantity": teas}]
    order["refunds"] = [{"total": total} for total in refunds]
    return Submission.model_validate(read_order(order).data)


def export(teas=2, to=HOME, without=(), **more):
    cells = {"order": "7", "sku": "TEA", "qty": teas, "status": "processing", "country": "GB"}
    cells = {k: v for k, v in (cells | to | more).items() if k not in without}
    return Submission.model_validate(read(table(cells))[0]["7"])


def last_of(first, *later):
    """What the last copy changes, if all arrive at noon."""
    copies = Copies.starting_with(first, NOON)
    return [copies.take(copy, NOON) for copy in later][-1]


def held(change):
    return {kind: why for kind, why in change.holds.items() if why}


def test_a_later_export_amends_and_cancels():
    change = last_of(hook(9), export(5, AWAY))
    assert (change.details["lines"][0]["quantity"], held(change)) == (5, {})
    assert change.details["destination"]["town"] == "Bristol"
    assert last_of(hook(9), export(status="cancelled")).standing == "cancelled"
    no_flat = last_of(hook(9), export(to=HOME | {"address_2": ""}))
    assert no_flat.details["destination"]["street"] == "4 Mill Lane"


@pytest.mark.parametrize("level", ["", "Low"])
def test_no_export_lifts_the_stores_own_warning_of_fraud(level):
    assert "risk" not in last_of(hook(9), HIGH, export(3, risk=level)).holds


def test_an_exports_risk_is_cleared_by_a_lower_one_and_not_by_an_empty_cell():
    assert last_of(export(risk="High"), export(risk="Low")).holds == {"risk": None}
    assert last_of(export(risk="High"), export(risk="")).holds == {}


@pytest.mark.parametrize(
    "old",
    [
        export(phone="4.41904E+11"),
        export(phone="1904496012"),
        export(without=["address_2"]),
        export(state="ENG"),
    ],
)
def test_an_old_export_is_known_however_it_was_saved(old):
    assert last_of(hook(9), hook(10, to=AWAY), old) is None


@pytest.mark.parametrize(
    ("line", "is_same"),
    [
        ("1 Elm St, Portland, Oregon, 97201, United States", True),
        ("1 Elm St, Portland, OR, 97201, USA", True),
        ("1 Elm St, Portland, Maine, 97201, United States", False),
        ("1 Elm St, Portland, Oregon, 97201, Canada", False),
        ("2 Elm St, Portland, Oregon, 97201, United States", False),
        ("1 Elm St, Apt 2, Portland, Oregon, 97201, United States", False),
    ],
)
def test_an_address_on_one_line_is_known_in_parts_with_codes(line, is_same):
    parts = {"street": "1 Elm St", "town": "Portland", "region": "OR", "postcode": "97201"}
    copy = Submission(destination=parts | {"country": "US"})
    change = last_of(Submission(destination=line), copy)
    assert (not change.details and not held(change)) == is_same


def test_an_export_that_is_part_old_and_part_new_holds_the_order():
    change = last_of(hook(9), hook(10, to=AWAY), export(3))
    assert "destination" not in change.details
    assert "4 Mill Lane" in held(change)["copies"] and "9 Quay St" in held(change)["copies"]


@pytest.mark.parametrize(
    "without", [["address_2"], ["postcode"], ["address_1", "address_2", "postcode"], ["city"]]
)
def test_a_file_with_fewer_columns_takes_nothing_from_the_address(without):
    change = last_of(hook(9), export(3, without=without))
    assert ("destination" in change.details, held(change)) == (False, {})
    assert change.details["lines"][0]["quantity"] == 3


def test_a_corrected_postcode_keeps_the_flat_that_the_file_has_no_column_for():
    change = last_of(hook(9), export(postcode="YO1 9ZZ", without=["address_2"]))
    to = change.details["destination"]
    assert (to["street"], to["postcode"]) == ("4 Mill Lane\nFlat 2", "YO1 9ZZ")


@pytest.mark.parametrize("without", [["postcode"], ["address_1", "address_2"]])
def test_a_part_of_another_address_holds_the_order(without):
    change = last_of(hook(9), export(to=AWAY, without=without))
    assert not change.details and "Bristol" in held(change)["copies"]


def test_a_webhook_from_before_a_file_came_holds_the_order_until_a_later_one():
    change = last_of(export(2), hook(11, 5))
    assert "lines" not in change.details
    assert "5 x TEA" in held(change)["copies"] and "2 x TEA" in held(change)["copies"]
    change = last_of(export(2), hook(11, 5), hook(13, 5))
    assert (change.details["lines"][0]["quantity"], change.holds["copies"]) == (5, None)
    assert held(last_of(export(2), hook(11, 2))) == {}
    assert last_of(export(2), hook(11, status="cancelled")).standing == "cancelled"
    assert "status" not in last_of(export(status="on hold"), hook(11)).holds


def test_copies_of_the_same_second_that_disagree_hold_the_order():
    assert "copies" in held(last_of(hook(9, 2), hook(9, 5)))


def test_each_new_refund_holds_the_order_once_whatever_its_road():
    first = (hook(8), hook(9, refunds=["-6.00"]))
    assert "lines" in held(last_of(*first, hook(10, refunds=["-12.00", "-6.00"])))
    assert "lines" in held(last_of(*first, export(refund="18.00")))
    assert held(last_of(*first, export(refund="6"))) == {}
    assert "lines" in held(last_of(export(qty_refunded=1, refund="6"), export(refund="18")))


def test_a_file_that_does_not_show_a_refund_does_not_undo_it():
    assert "lines" not in last_of(hook(9, refunds=["-6.00"]), export()).holds
    change = last_of(export(4, qty_refunded=1), export(4))
    assert "lines" not in change.details and "copies" in held(change)

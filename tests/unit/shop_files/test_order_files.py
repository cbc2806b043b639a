import csv
import io
import json

import pytest
import xlsxwriter

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_coordinator.cli.records import read_batch
from reach_fulfillment.commands.exporting import as_csv


def read(content, name="x.csv"):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    batch = read_batch(InputFile(name, text.encode()))
    return {record.key: record.data for record in batch.records}, "\n".join(batch.notes)


def lines(**units):
    return [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]


def shopify(name, *items, **fields):
    return {"name": name, "line_items": list(items or lines(A=1)), **fields}


@pytest.mark.parametrize("name", ["x.csv", "<stdin>"])
def test_lines_are_grouped_by_order_wherever_they_stand(name):
    orders, _ = read(
        "Order No;SKU;Qty;Region;City;State;Deliver by\n"
        "7;B;1;South;Paris;Texas;04/03/2030\n8;A;5;;York;;21/03/2030\n"
        "7.0;A;2;;;;5 Mar 2030\n7;B;3\n",
        name,
    )
    assert orders == {
        "7": {"lines": lines(A=2, B=4), "destination": "Paris, Texas", "deadline": "2030-03-04"},
        "8": {"lines": lines(A=5), "destination": "York", "deadline": "2030-03-21"},
    }


def test_returns_charges_and_adjustments_are_named_and_not_shipped():
    orders, notes = read(
        "Invoice,Stock code,Description,Quantity,Price,Country\n"
        "1,A,Baby carriage,1,90,Norway\n1,P,Postage,1,4,Norway\n"
        "C2,A,Baby carriage,-1,90,Norway\n3,A,,9,0.00,Norway\n"
    )
    assert list(orders) == ["1"]
    assert (orders["1"]["lines"], orders["1"]["destination"]["country"]) == (lines(A=1), "NO")
    for told in ("the like: 1 line of 1.", "quantity): 1 line of C2.", "0): 1 line of 3.", "city"):
        assert told in notes


def test_in_shopifys_csv_an_orders_status_is_on_its_first_line_alone():
    orders, notes = read(
        "Name,Financial Status,Lineitem quantity,Lineitem name,Lineitem sku,"
        "Lineitem fulfillment status,Shipping City,Cancelled at\n"
        "#1,paid,1,Mug,A,fulfilled,York,\n#1,,2,Cup,B,pending,,\n"
        "#2,paid,1,Mug,A,pending,York,2030-01-01\n#2,,1,Cup,B,pending,,\n"
        "#3,paid,2,Hat - Small,,pending,Hull,\n"
    )
    assert orders == {
        "#1": {"lines": lines(B=2), "destination": "York"},
        "#3": {"text": "2 x Hat - Small", "destination": "Hull"},
    }
    assert "cancelled or refunded: 2 lines of #2" in notes


def test_an_order_number_merged_down_a_workbook_holds_for_each_line():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["订单号", "货号", "数量"], ["", "A", 1], ["", "B", 2]], 2):
            sheet.write_row(number, 1, row)
        sheet.merge_range("B4:B5", 1001)
    [record] = read_batch(InputFile("x.xlsx", content.getvalue())).records
    assert (record.key, record.data) == ("1001", {"lines": lines(A=1, B=2)})


def test_a_table_may_hold_orders_in_words():
    assert read("订单号,订单内容\n9,两个杯子")[0] == {"9": {"text": "两个杯子"}}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("order,sku,qty\n1,A,two", "line 2: qty is 'two'"),
        ("order,sku,qty\n1,A,1\n,B,1", "line 3: it has no order"),
        ("order,sku,qty\n1,A,2\n1,A,-1", "line 3: .* takes back"),
        ("order,sku,qty,city\n1,A,1,York\n1,B,1,Hull", "line 3: .*'York' from line 2"),
        ("order,sku,qty,deadline\n1,A,1,01/02/2030", "2030-02-01 or 2030-01-02"),
        ("sku,qty\nA,1", "no column for order"),
    ],
)
def test_a_bad_order_line_is_named(content, fault):
    with pytest.raises(ReachError, match=fault):
        read(content)


ONE = shopify("#1", shipping_address={"city": "York", "zip": 123, "country_code": "GB"})


@pytest.mark.parametrize(
    "content", [ONE, [ONE], {"order": ONE}, {"orders": [ONE]}, f"{json.dumps(ONE)}\n" * 2]
)
def test_shopify_json_reads_the_same_however_it_is_wrapped(content):
    assert read(content, "x.json")[0] == {
        "#1": {"lines": lines(A=1), "destination": "York, 123, GB"}
    }


def test_only_what_a_shopify_order_still_owes_is_shipped():
    items = [
        {"id": 1, "sku": "A", "quantity": 5},
        {"id": 2, "sku": "B", "quantity": 3, "fulfillable_quantity": 1},
        {"id": 3, "sku": "C", "quantity": 1, "fulfillment_status": "fulfilled"},
        {"id": 4, "sku": "D", "quantity": 1, "requires_shipping": False},
    ]
    sent = [{"status": s, "line_items": [{"id": 1, "quantity": 2}]} for s in ("success", "failure")]
    refunds = [{"refund_line_items": [{"line_item_id": 1, "quantity": 1}]}]
    partly = shopify("#1", *items, fulfillments=sent, refunds=refunds)
    orders, notes = read([partly, shopify("#2", cancelled_at="2030-01-01")], "x.json")
    assert orders == {"#1": {"lines": lines(A=2, B=1)}}
    assert "cancelled or refunded: 1 line of #2" in notes


def test_no_exported_cell_opens_as_a_formula():
    cells = ["=1+1", " @A1", "\t-2", "a;+3", "two\nlines", "MUG-1"]
    [_, *rows] = csv.reader(io.StringIO(as_csv(["x"], [{"x": cell} for cell in cells])))
    assert [cell for [cell] in rows] == ["'=1+1", "' @A1", "' -2", "a;'+3", "two lines", "MUG-1"]

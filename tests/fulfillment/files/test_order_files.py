import csv
import io
import json

import pytest
import xlsxwriter

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_coordinator.intake.records import read_batch
from reach_fulfillment.commands.exports import as_csv
from reach_fulfillment.files.storefronts import read_order
from reach_fulfillment.submissions import Submission


def read(content, name="x.csv", **options):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    batch = read_batch(InputFile(name, text.encode(), **options))
    for record in batch.records:
        Submission.model_validate(record.data)
    return {record.key: record.data for record in batch.records}, "\n".join(batch.notes)


def table(*rows):
    writer = csv.DictWriter(text := io.StringIO(), list({key: 0 for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def row(cells, **options):
    """The order that a table of one line gives."""
    [order] = read(table({"order": "1", "sku": "A", "qty": "4"} | cells), **options)[0].values()
    return order


def lines(**units):
    return [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]


def holds(order):
    return {kind: why for kind, why in order["sale"].get("holds", {}).items() if why}


def fate(order):
    """Its standing if it is over, or else the kinds of its holds."""
    standing = order["sale"]["standing"]
    return " ".join(holds(order)) or "ships" if standing == "open" else standing


def compared(order):
    said = {part: order.get(part) for part in ("lines", "destination", "service", "note")}
    return said | {"holds": holds(order), "fate": fate(order), "store": order["sale"]["store"]}


SHOPIFY = {
    "id": 55,
    "name": "#1",
    "updated_at": "2030-01-02T10:00:00-05:00",
    "email": "kim@example.com",
    "financial_status": "paid",
    "fulfillment_status": None,
    "note": "Ring twice\r\nthen wait",
    "line_items": lines(B=1, A=2),
    "shipping_lines": [{"title": "Overnight"}],
    "billing_address": {"address1": "1 Bank St", "city": "Boston", "phone": "+1 555 0101"},
    "shipping_address": {
        "name": "Kim Ito",
        "company": None,
        "address1": "8 Mill Rd",
        "address2": "Unit 2",
        "city": "Quechee",
        "province": "Vermont",
        "province_code": "VT",
        "zip": "05059",
        "country": "United States",
        "country_code": "US",
    },
}
SHOPIFY_ROW = {
    "Name": "#1",
    "Email": "kim@example.com",
    "Financial Status": "paid",
    "Paid at": "2030-01-02 10:00:00 -0500",
    "Fulfillment Status": "unfulfilled",
    "Shipping": "9.00",
    "Shipping Method": "Overnight",
    "Lineitem quantity": "2",
    "Lineitem name": "Mug",
    "Lineitem sku": "A",
    "Lineitem fulfillment status": "pending",
    "Billing Address1": "1 Bank St",
    "Billing City": "Boston",
    "Billing Phone": "'+1 555 0101",
    "Shipping Name": "Kim Ito",
    "Shipping Phone": "",
    "Shipping Street": "8 Mill Rd, Unit 2",
    "Shipping Address1": "8 Mill Rd",
    "Shipping Address2": "Unit 2",
    "Shipping City": "Quechee",
    "Shipping Zip": "'05059",
    "Shipping Province": "VT",
    "Shipping Province Name": "Vermont",
    "Shipping Country": "US",
    "Notes": "Ring twice\nthen wait",
    "Id": "55",
    "Phone": "",
    "Risk Level": "Low",
}
SECOND_LINE = {"Name": "#1", "Lineitem quantity": "1", "Lineitem sku": "B"}
NOWHERE = {heading: "" for heading in SHOPIFY_ROW if heading.startswith("Shipping ")}
WOO = {
    "id": 9,
    "number": "801",
    "status": "processing",
    "date_modified_gmt": "2030-01-02T15:00:00",
    "customer_note": "",
    "payment_method": "stripe",
    "billing": {
        "first_name": "Jo",
        "address_1": "2 Bar Ln",
        "city": "York",
        "email": "j@x.example",
    },
    "shipping": {"first_name": "Al", "address_1": "3 Quay", "address_2": "Flat 1", "city": "Hull"},
    "line_items": lines(A=2),
    "shipping_lines": [{"method_id": "flat_rate", "method_title": "Post &amp; packing"}],
    "refunds": [],
}
WOO_ROW = {
    "Order Number": "801",
    "Order Status": "Processing",
    "Customer Note": "",
    "First Name (Billing)": "Jo",
    "Address 1&2 (Billing)": "2 Bar Ln",
    "City (Billing)": "York",
    "Email (Billing)": "j@x.example",
    "First Name (Shipping)": "Al",
    "Address 1&2 (Shipping)": "3 Quay, Flat 1",
    "City (Shipping)": "Hull",
    "Payment Method Title": "Card",
    "Shipping Method Title": "Post & packing",
    "Order Refund Amount": "0",
    "SKU": "A",
    "Item #": "1",
    "Quantity (- Refund)": "2",
}


def test_a_shopify_order_is_carried_whole():
    order = read_order(SHOPIFY).data
    assert order.pop("sale").items() >= {"id": "55", "updated_at": SHOPIFY["updated_at"]}.items()
    assert order == {
        "lines": lines(A=2, B=1),
        "destination": {
            "name": "Kim Ito",
            "street": "8 Mill Rd\nUnit 2",
            "town": "Quechee",
            "region": "VT",
            "postcode": "05059",
            "country": "US",
            "phone": "+1 555 0101",
            "email": "kim@example.com",
        },
        "service": "Overnight",
        "note": "Ring twice\nthen wait",
    }


@pytest.mark.parametrize(
    ("fields", "cells", "expected"),
    [
        *(
            ({"financial_status": status}, {"Financial Status": status}, expected)
            for status, expected in {
                "paid": "ships",
                "authorized": "ships",
                "pending": "awaiting_payment",
                "partially_paid": "payment",
                "expired": "payment",
                "disputed": "payment",
                "partially_refunded": "lines",
                "refunded": "cancelled",
                "voided": "cancelled",
            }.items()
        ),
        ({"cancelled_at": "2030-01-03"}, {"Cancelled at": "2030-01-03"}, "cancelled"),
        ({"fulfillment_status": "fulfilled"}, {"Fulfillment Status": "fulfilled"}, "fulfilled"),
        ({"fulfillment_status": "partial"}, {"Fulfillment Status": "partial"}, "lines"),
        (
            {"financial_status": "pending", "payment_gateway_names": ["Cash on Delivery (COD)"]},
            {"Financial Status": "pending", "Payment Method": "Cash on Delivery (COD)"},
            "cash_on_delivery",
        ),
        ({"gateway": "Cash on Delivery"}, {"Payment Method": "Cash on Delivery"}, "ships"),
        ({"shipping_address": None, "shipping_lines": []}, NOWHERE, "status"),
    ],
)
def test_a_shopify_order_is_the_same_as_json_and_as_csv(fields, cells, expected):
    record = read_order(SHOPIFY | fields)
    for rows in ([SHOPIFY_ROW | cells, SECOND_LINE], [SECOND_LINE, SHOPIFY_ROW | cells]):
        assert compared(read(table(*rows))[0][record.key]) == compared(record.data)
    assert fate(record.data) == expected


@pytest.mark.parametrize(
    ("fields", "cells", "expected"),
    [
        *(
            ({"status": status}, {"Order Status": label}, expected)
            for status, label, expected in [
                ("processing", "wc-processing", "ships"),
                ("pending", "Pending payment", "awaiting_payment"),
                ("failed", "Failed", "payment"),
                ("on-hold", "On hold", "status"),
                ("checkout-draft", "Draft", "status"),
                ("in-production", "In production", "status"),
                ("trash", "Trash", "cancelled"),
                ("completed", "Completed", "fulfilled"),
            ]
        ),
        (
            {"payment_method": "cod"},
            {"Payment Method Title": "Cash on delivery"},
            "cash_on_delivery",
        ),
        (
            {"shipping_lines": [{"method_id": "local_pickup", "method_title": "Local pickup"}]},
            {"Shipping Method Title": "Local pickup"},
            "status",
        ),
        ({"shipping": {"city": ""}}, {h: "" for h in WOO_ROW if "(Shipping)" in h}, "ships"),
    ],
)
def test_a_woocommerce_order_is_the_same_as_json_and_as_csv(fields, cells, expected):
    record = read_order(WOO | fields)
    assert compared(read(table(WOO_ROW | cells))[0][record.key]) == compared(record.data)
    assert fate(record.data) == expected
    assert record.data["destination"]["town"] == ("York" if "shipping" in fields else "Hull")
    assert record.data["sale"]["updated_at"] == "2030-01-02T15:00:00Z"


def test_a_copy_clears_only_the_holds_that_its_source_speaks_of():
    assert fate(read(table(SHOPIFY_ROW | {"Risk Level": "High"}))[0]["#1"]) == "risk"
    by_file, by_hook = read(table(SHOPIFY_ROW))[0]["#1"], read_order(SHOPIFY).data
    assert by_file["sale"]["holds"].keys() - by_hook["sale"]["holds"].keys() == {"risk"}
    assert "status" in by_hook["sale"]["holds"].keys() - by_file["sale"]["holds"].keys()
    assert row({}).keys() == {"lines", "sale"}


def sent(n, status="success"):
    return {"fulfillments": [{"status": status, "line_items": [{"id": 1, "quantity": n}]}]}


def refunded(n):
    return {"refunds": [{"refund_line_items": [{"line_item_id": 1, "quantity": n}]}]}


@pytest.mark.parametrize(
    ("item", "fields", "expected", "owed"),
    [
        ({}, sent(2) | refunded(1), "ships", 2),
        ({}, sent(2, "failure"), "ships", 5),
        ({"fulfillable_quantity": 3, "current_quantity": 4}, sent(2) | refunded(1), "ships", 3),
        ({"fulfillable_quantity": 1}, {}, "ships", 1),
        ({"fulfillable_quantity": 0}, {}, "status", 5),
        ({"fulfillable_quantity": 1}, sent(2), "status", 3),
        ({"fulfillment_status": "partial"}, {}, "lines", 5),
        ({"fulfillable_quantity": 0}, refunded(5), "cancelled", 0),
        ({"current_quantity": 0}, {}, "cancelled", 0),
        ({"fulfillable_quantity": 0}, sent(3) | refunded(2), "fulfilled", 0),
        ({"requires_shipping": False}, {}, "fulfilled", 0),
    ],
)
def test_only_what_a_shopify_order_still_owes_is_shipped(item, fields, expected, owed):
    items = [{"id": 1, "sku": "A", "quantity": 5} | item]
    order = read_order(SHOPIFY | {"line_items": items} | fields).data
    assert (fate(order), order.get("lines")) == (expected, lines(A=owed) if owed else None)
    assert order["sale"].get("reduced", False) == (0 < owed < 5)


def test_a_part_refund_or_shipment_holds_an_order_unless_its_units_are_known():
    assert fate(read_order(WOO | {"refunds": [{"total": "-5.00"}]}).data) == "lines"
    net = read(table(WOO_ROW | {"Order Refund Amount": "5", "Quantity (- Refund)": "1"}))[0]["801"]
    assert (fate(net), net["lines"], net["sale"]["reduced"]) == ("ships", lines(A=1), True)
    for status, expected, owed in (("fulfilled", "ships", {}), ("partial", "lines", {"A": 2})):
        cells = {"Fulfillment Status": "partial", "Lineitem fulfillment status": status}
        order = read(table(SHOPIFY_ROW | cells, SECOND_LINE))[0]["#1"]
        assert (fate(order), order["lines"]) == (expected, lines(**owed, B=1))


def test_a_storefronts_test_order_is_a_test_task():
    bogus = table(SHOPIFY_ROW | {"Payment Method": "(for testing) Bogus Gateway"})
    [by_file] = read_batch(InputFile("x.csv", bogus.encode())).records
    records = [by_file, read_order(SHOPIFY | {"test": True}), read_order(SHOPIFY)]
    assert [record.test for record in records] == [True, True, False]


@pytest.mark.parametrize("order", [SHOPIFY, WOO])
def test_a_faulty_order_is_held_with_all_that_could_be_read(order):
    items = [*lines(A=1, B="two"), {"quantity": 1}, None]
    data = read_order(order | {"line_items": items, "shipping_lines": 3}).data
    assert (data["lines"], data["destination"]) == (
        lines(A=1),
        read_order(order).data["destination"],
    )
    number = data["sale"]["number"]
    for told in (
        number,
        "line 2 (B), quantity is 'two'",
        "line 3: it has neither",
        "shipping_lines",
    ):
        assert told in holds(data)["fault"]
    for items in ([], None, "mugs", lines(A=-1), lines(A=True)):
        assert fate(read_order(order | {"line_items": items}).data) == "fault"
    with pytest.raises(ReachError, match="to know it by"):
        read_order(order | {"name": None, "number": None, "id": None})


@pytest.mark.parametrize("data", [{}, {"text": "2 mugs"}, {"order": "7"}, {"order": {"lines": []}}])
def test_the_reader_leaves_other_data_alone(data):
    assert read_order(data) is None


@pytest.mark.parametrize("order", [SHOPIFY, WOO])
def test_json_reads_the_same_however_it_is_wrapped(order):
    record = read_order({"order": order})
    for content in (order, [order], {"order": order}, {"orders": [order]}, json.dumps(order) * 2):
        assert read(content, "x.json")[0] == {record.key: record.data}


def test_an_order_is_the_same_after_its_numbers_have_been_floats():
    assert read_order(WOO | {"id": 9.0, "number": 801.0}) == read_order(WOO)


def test_each_copy_in_a_file_is_submitted_and_what_will_not_ship_is_told():
    copies = [SHOPIFY | {"financial_status": status} for status in ("pending", "voided")]
    batch = read_batch(InputFile("x.json", json.dumps(copies).encode()))
    assert [fate(record.data) for record in batch.records] == ["awaiting_payment", "cancelled"]
    assert "payment is pending: #1" in batch.notes[0]
    assert "cancelled or refunded: #1" in batch.notes[1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"Status": "Ready to ship"}, "ships"),
        ({"状态": "待发货"}, "ships"),
        ({"Status": "Quote"}, "status"),
        ({"Status": "?"}, "status"),
        ({"Status": ""}, "status"),
        ({"Status": "pending"}, "awaiting_payment"),
        ({"Fulfilment status": "pending"}, "ships"),
        ({"Payment status": "completed"}, "ships"),
        ({"Paid": "no"}, "awaiting_payment"),
        ({"Refund amount": "3.50"}, "lines"),
        ({"Refunded": "4.00"}, "lines"),
        ({"Qty shipped": "4"}, "fulfilled"),
        ({"Qty cancelled": "4"}, "cancelled"),
    ],
)
def test_a_table_ships_only_what_is_known_to_mean_ship(cells, expected):
    assert fate(row(cells)) == expected


@pytest.mark.parametrize(
    ("cells", "units"),
    [
        ({"UOM": "Carton", "Units per case": "6"}, 24),
        ({"UOM": "each", "Pack size": "6"}, 4),
        ({"Pack size": "6"}, 24),
        ({"Unit": "Box of 10"}, 40),
        ({"Unit": "dozen"}, 48),
        ({"Cases": "2", "Case size": "2"}, 4),
        ({"Quantity (shipped)": "1", "Refunded qty": "-1"}, 2),
        ({"quantity-to-ship": "3"}, 3),
        ({"UOM": "CS", "Case pack": "6", "Qty shipped": "1"}, 18),
    ],
)
def test_a_line_is_counted_in_single_units_that_are_still_owed(cells, units):
    assert row(cells)["lines"] == lines(A=units)


@pytest.mark.parametrize("heading", ["Cases", "Qty (cases)"])
def test_a_heading_may_say_that_it_counts_packs(heading):
    assert read(f"order,sku,{heading},Pack size\n1,A,4,6")[0]["1"]["lines"] == lines(A=24)
    with pytest.raises(ReachError, match="how many"):
        read(f"order,sku,{heading}\n1,A,4")


@pytest.mark.parametrize(
    ("billing", "shipping"),
    [
        ("{} (Billing)", "{} (Shipping)"),
        ("billing_{}", "shipping_{}"),
        ("BillTo{}", "ShipTo{}"),
        ("{} - billing", "{}"),
        ("{}", "Delivery {}"),
    ],
)
def test_a_billing_address_neither_wins_over_nor_mixes_with_a_shipping_one(billing, shipping):
    buyer = {"Address 1": "1 Bank St", "Address 2": "Floor 9", "City": "York", "Postcode": "Y1"}
    cells = {billing.format(heading): cell for heading, cell in (buyer | {"Phone": "7"}).items()}
    cells |= {shipping.format("Address 1"): "3 Quay", shipping.format("City"): "Hull"}
    assert row(cells)["destination"] == {"street": "3 Quay", "town": "Hull", "phone": "7"}


@pytest.mark.parametrize("heading", ["Name", "Ship To", "Recipient"])
def test_an_address_keeps_each_line_and_loses_a_spreadsheets_marks(heading):
    cells = {heading: "Kim", "Street": "8 Mill Rd", "Address Line 2": "Unit 2", "Address3": "Rear"}
    for postcode in ("'05059", '="05059"', "5059", "5059.0", "０５０５９"):
        order = row(cells | {"Town": "Quechee", "ZIP": postcode, "Country": "US"})
        assert order["destination"] == {
            "name": "Kim",
            "street": "8 Mill Rd\nUnit 2\nRear",
            "town": "Quechee",
            "postcode": "05059",
            "country": "US",
        }


@pytest.mark.parametrize("heading", ["Qty 2", "House no", "Alt. address", "On hold?", "Tracking"])
def test_a_column_that_may_change_the_shipment_is_refused_until_it_is_judged(heading):
    with pytest.raises(ReachError, match=f'line 2: .*order 1; .*--ignore "{heading[:4]}'):
        row({heading: "Y", "City": "York"})
    assert row({heading: "12"}, ignored=[heading]) == row({heading: ""}) == row({})


def test_other_unused_columns_are_listed_and_a_mapped_one_is_read():
    assert "not used in x.csv: Rep, Total" in read("order,sku,qty,Rep,Total\n1,A,1,Al,9")[1]
    assert row({"Qty 2": "9"}, columns={"quantity": "Qty 2"})["lines"] == lines(A=9)
    assert row({"UOM": "pair"}, columns={"unit": ""})["lines"] == lines(A=4)


@pytest.mark.parametrize("name", ["x.csv", "<stdin>"])
def test_lines_are_grouped_by_order_wherever_they_stand(name):
    orders, _ = read(
        "Order No;SKU;Qty;Region;City;State;Deliver by\n"
        "7;B;1;South;Paris;Texas;04/03/2030\n8;A;5;;York;;21/03/2030\n"
        "7.0;A;2;;;;5 Mar 2030\n７;B;2\n'7;B;1\n",
        name,
    )
    assert {key: (o["lines"], o["destination"], o["deadline"]) for key, o in orders.items()} == {
        "7": (lines(A=2, B=4), {"town": "Paris", "region": "Texas"}, "2030-03-04"),
        "8": (lines(A=5), {"town": "York"}, "2030-03-21"),
    }


def test_returns_charges_and_adjustments_are_named_and_not_shipped():
    orders, notes = read(
        "Invoice,Stock code,Description,Quantity,Price,Country\n"
        "1,A,Baby carriage,1,90,Norway\n1,P,Postage,1,4,Norway\n"
        "C2,A,Baby carriage,-1,90,Norway\n3,A,,9,0.00,Norway\n"
    )
    assert list(orders) == ["1"]
    place = orders["1"]["destination"]
    assert (orders["1"]["lines"], place["country"], place.get("name")) == (lines(A=1), "NO", None)
    for told in ("the like: 1 line of 1.", "quantity): 1 line of C2.", "0): 1 line of 3.", "city"):
        assert told in notes


def test_an_order_number_merged_down_a_workbook_holds_for_each_line():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate([["订单号", "货号", "数量"], ["", "A", 1], ["", "B", 2]], 2):
            sheet.write_row(number, 1, cells)
        sheet.merge_range("B4:B5", 1001)
    [record] = read_batch(InputFile("x.xlsx", content.getvalue())).records
    assert (record.key, record.data["lines"]) == ("1001", lines(A=1, B=2))


def test_a_table_may_hold_orders_in_words():
    assert read("订单号,订单内容\n9,两个杯子")[0]["9"]["text"] == "两个杯子"
    assert read("order,name,qty\n9,Hat - Small,2")[0]["9"]["text"] == "2 x Hat - Small"


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("order,sku,qty\n1,A,two", "order 1, x.csv line 2: qty is 'two'"),
        ("order,sku,qty\n1,A,1\n,B,1", "line 3: it has no order"),
        ("order,sku,qty\n1,A,2\n1,A,-1", "line 3: .* takes back"),
        ("order,sku,qty,city\n1,A,1,York\n1,B,1,Hull", "line 3: .*'York' from line 2"),
        ("order,sku,qty,deadline\n1,A,1,01/02/2030", "2030-02-01 or 2030-01-02"),
        ("order,sku,qty,uom\n1,A,1,case", "how many a 'case' holds"),
        ("order,sku,qty,uom,pack size\n1,A,1,kg,2", "'kg' is not a known unit"),
        ("order,sku,qty,uom,pack size\n1,A,1,case of 6,12", "does not agree"),
        ("order,sku,qty,cases,pack size\n1,A,4,4,24", "does not agree"),
        ("sku,qty\nA,1", "no column for order"),
    ],
)
def test_a_bad_order_line_is_named(content, fault):
    with pytest.raises(ReachError, match=fault):
        read(content)


def test_no_exported_cell_opens_as_a_formula():
    cells = ["=1+1", " @A1", "\t-2", "a;+3", "two\nlines", "MUG-1"]
    [_, *rows] = csv.reader(io.StringIO(as_csv(["x"], [{"x": cell} for cell in cells])))
    assert [cell for [cell] in rows] == ["'=1+1", "' @A1", "' -2", "a;'+3", "two lines", "MUG-1"]

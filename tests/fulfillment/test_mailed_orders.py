"""A whole mail, from its bytes to the draft that a person may be asked about."""

from datetime import UTC, datetime

import pytest

from reach_fulfillment.agents.drafts import draft_of
from reach_fulfillment.files.mails import read_mail
from reach_fulfillment.orders import count
from reach_fulfillment.parsing import Catalog, Product
from tests.fulfillment.files.test_mail_files import workbook
from tests.support.mocks.letters import letter

CATALOG = Catalog([Product("KET", "Kettle"), Product("MUG-B", "Blue mug", ["蓝杯子"])])
KETTLES = "sku,qty\nKET,2"


def drafted(mail):
    return draft_of(read_mail(bytes(mail)), CATALOG, datetime(2030, 1, 7, tzinfo=UTC), ["GB"])


def attached(rows, name="order.csv", text="Please see attached."):
    content = rows if isinstance(rows, bytes) else rows.encode()
    text += "\n\nShip to 3 Mill Lane, Leeds LS1 4AB"
    return drafted(letter(text=text, files=[(name, "application/octet-stream", content)]))


@pytest.mark.parametrize(
    "struck", ["<strike>{}</strike>", '<p style="text-decoration:line-through">{}</p>']
)
def test_what_only_the_html_shows_as_struck_out_is_not_ordered(struck):
    mail = letter(text="1 kettle to Leeds\n2 blue mugs")
    mail.add_alternative("<p>1 kettle to Leeds</p>" + struck.format("2 blue mugs"), "html")
    assert count(drafted(mail).lines) == {"KET": 1}


@pytest.mark.parametrize(
    "text",
    [
        "Please find our order attached. Please also send 2 kettles.",
        "Order attached, plus 2 kettles",
    ],
)
def test_goods_beside_a_sheet_are_shown_even_if_it_has_the_same(text):
    assert "itself gives 2 x Kettle" in " ".join(attached(KETTLES, text=text).leftovers)


@pytest.mark.parametrize("name", ["Red mug", "Kettle", "Blue mug (box of 6)", "红杯子"])
def test_a_row_whose_name_is_not_its_skus_is_shown(name):
    [said] = attached(f"sku,product,qty\nMUG-B,{name},2").leftovers
    assert name in said and "Blue mug" in said


@pytest.mark.parametrize("name", ["Blue mug", "MUGS, blue", "mug", "蓝杯子", "MUG-B", ""])
def test_a_row_whose_name_fits_its_sku_is_no_question(name):
    assert not attached(f'sku,product,qty\nMUG-B,"{name}",2').leftovers


@pytest.mark.parametrize("name", ["returns.csv", "Order_cancelled.csv", "quote 7.csv", "退货.csv"])
def test_a_sheet_whose_name_says_something_else_is_shown(name):
    assert name in " ".join(attached(KETTLES, name).leftovers)


@pytest.mark.parametrize("name", ["PO-4471.csv", "Nora_PurchaseOrder Jan (2).csv", "订单.csv"])
def test_a_sheet_named_as_an_order_is_no_question(name):
    assert not attached(KETTLES, name).leftovers


@pytest.mark.parametrize(("tab", "asks"), [("Returns", True), (None, False)])
def test_the_name_of_a_workbooks_tab_counts_too(tab, asks):
    book = workbook({"A1": ["sku", "qty"], "A2": ["KET", 2]}, tab)
    assert bool(attached(book, "order.xlsx").leftovers) == asks

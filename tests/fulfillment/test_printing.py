import re
from base64 import b64decode
from datetime import datetime
from html import unescape

import pytest
from barcode import Code128

from reach_agents import ReachError
from reach_fulfillment.orders import Booked, Destination, Line, Order, Progress
from reach_fulfillment.paperwork import folder
from reach_fulfillment.paperwork.pages import render
from reach_fulfillment.paperwork.papers import slips_of
from tests.fulfillment.planning.markets import LEEDS, MONDAY

HOME = Destination(
    address="15 Elm St, Apt 2, Stowe, VT 05672, US",
    name="Ann Lee",
    company="Lee & Co",
    street="15 Elm St\nApt 2",
    town="Stowe",
    region="VT",
    postcode="05672",
    country="US",
)


def parcel(warehouse, slip, dispatched=False, **items):
    terms = {"carrier": "Post", "service": "Air", "leaves": MONDAY, "arrives": MONDAY}
    label = {"tracking": f"T-{slip}", "slip": slip, "dispatched": dispatched}
    return Booked(warehouse=warehouse, items=items, weight_kg=1, cost="77.31", **terms, **label)


def pages(*parcels, note=None, destination=HOME):
    lines = [
        Line(sku="mug", quantity=2, note="for Ann"),
        Line(sku="mug", quantity=4, note=note or "for Bo"),
        Line(sku="jug", quantity=1),
    ]
    order = Order(lines=lines, destination=destination, note=note)
    progress = Progress(order=order, number="#7", shipments=list(parcels))
    now = datetime.fromisoformat("2027-03-01T09:00Z")
    return render(slips_of(progress, "0abc", "key"), {"mug": note or "Blue mug"}, now)


def words(page):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())


def test_each_parcel_still_to_leave_gets_a_slip_and_its_warehouse_a_pick_list():
    files = pages(
        parcel("A", "P1", dispatched=True, mug=2),
        parcel("A", "P2", mug=3),
        parcel("A", "P3", mug=1),
        parcel("B", "P4", jug=1),
    )
    assert list(files) == ["pick-list-a.html", "slips-a.html", "pick-list-b.html", "slips-b.html"]
    assert words(files["pick-list-a.html"]).endswith("Orders 4 mug Blue mug #7 ×4")
    second, third = words(files["slips-a.html"]).split("Packing slip")[1:]
    assert "Order #7 Parcel 2 of 4 P2" in second and "Parcel 3 of 4 P3" in third
    assert "Ann Lee Lee & Co 15 Elm St Apt 2 Stowe VT 05672 United States" in second
    assert "Post Air Tracking: T-P2" in second and "3 mug Blue mug for Bo" in second
    assert "for Ann" not in second and "77.31" not in second


@pytest.mark.parametrize(("slip", "code"), [("P0123456789ABCD", "P0123456789ABCD"), (None, "0abc")])
def test_the_barcode_is_the_slip_or_else_the_task(slip, code):
    page = pages(parcel("A", slip, mug=6), destination=LEEDS)["slips-a.html"]
    svg = b64decode(re.search(r'base64,([^"]*)', page)[1]).decode()
    widths = [float(mm) for mm in re.findall(r'width="([\d.]+)mm"[^>]*fill:black', svg)]
    bars = re.findall("1+", Code128(code).build()[0])
    assert [round(width / min(widths)) for width in widths] == list(map(len, bars))
    assert f"{code} Ship to Leeds United Kingdom" in words(page)


def test_what_people_wrote_stays_text_and_names_no_other_folder():
    markup = "<script>alert(1)</script>"
    files = pages(parcel("../<i>", "P1", mug=5), parcel("./<I>", "P2", mug=1), note=markup)
    assert len(files) == 4
    for name, page in files.items():
        assert re.fullmatch(r"[\w-]+\.html", name)
        assert markup in words(page) and "<script" not in page and "<i>" not in page.lower()


def test_a_run_removes_the_last_one_s_pages_and_no_other_file(tmp_path):
    folder.write(tmp_path, pages(parcel("A", "P1", mug=6)))
    (tmp_path / "slips-b.html").write_text("mine")
    folder.clear(tmp_path)
    with pytest.raises(ReachError, match="in the way"):
        folder.write(tmp_path, pages(parcel("B", "P1", mug=6)))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"slips-b.html": "mine"}

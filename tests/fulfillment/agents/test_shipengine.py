"""A shop that is connected to ShipEngine, against a mock of it on loopback."""

from datetime import date
from decimal import Decimal

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from reach_fulfillment import connections
from reach_fulfillment.messages import Quotes
from tests.support.mocks import shipengine
from tests.support.mocks.shipengine import HANG_UP, KEY, LOSE_ANSWER, Refusal, ShipEngine
from tests.support.shops import Shop

pytestmark = pytest.mark.slow

FILES = {
    "shop/warehouses.csv": """\
        code,country,latitude,longitude,timezone,cutoff,street,town,region,postcode,phone
        Dayton,US,39.76,-84.19,America/New_York,17:00,4 Mill Road,Dayton,OH,45402,937 555 0100
        Reno,US,39.53,-119.81,America/Los_Angeles,17:00,9 Dock Lane,Reno,NV,89501,775 555 0100
        Shed,US,40,-80,America/New_York,17:00,,,,,
    """,
    "shop/products.csv": """\
        sku,name,price,weight_kg
        LAMP,Desk lamp,40,2
        VASE,Glass vase,25,1
        ANVIL,Anvil,90,12
        SAFE,Safe,300,25
        RAKE,Rake,15,1
        URN,Urn,30,9
    """,
    "shop/stock.csv": """\
        warehouse,sku,on hand
        Dayton,LAMP,100
        Dayton,VASE,100
        Reno,VASE,1
        Dayton,ANVIL,100
        Dayton,SAFE,100
        Shed,RAKE,100
        Dayton,URN,100
    """,
    "shop/rates.csv": "carrier,service,zone,price,days\nUnused,Post,US,1,1\n",
    "shop/shipengine.toml": """\
        sender = "Lamp Lighters"
        currency = "USD"
        customs.LAMP = { tariff_code = "9405.21", origin = "PT" }
    """,
}
HOME = {
    "name": "Ida Marsh",
    "company": "Marsh & Daughters",
    "street": "Unit 2\nOld Foundry\nBack gate\n8 Elm Street",
    "town": "Woodstock",
    "region": "Vermont",
    "postcode": "05091",
    "country": "US",
    "phone": "802 555 0111",
}
ABROAD = {"name": "Lam Ho", "street": "3 Pier Road", "town": "Kowloon", "country": "HK"}
ABROAD |= {"region": "Kowloon"}
FRIDAY_NIGHT = "2030-01-19T03:00:00Z"  # the Monday after it is a public holiday


@pytest.fixture(scope="module")
async def mock():
    async with ShipEngine() as running:
        yield running


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory, mock):
    shop = Shop(services, tmp_path_factory.mktemp("shipengine"))
    shop.write(FILES)
    connections.connect(shop.folder, "shipengine")
    shipengine.hurry(shop.folder, check_seconds=0.05)
    shop.env |= mock.env
    async with shop:
        yield shop


@pytest.fixture
def carrier(mock):
    yield mock
    mock.key, mock.down, mock.approves_voids = KEY, set(), True
    mock.currencies["se-2"] = "usd"
    assert not mock.violations


async def order(shop, destination=HOME, **units):
    lines = [{"sku": sku, "quantity": n} for sku, n in (units or {"LAMP": 1}).items()]
    return await shop.run("order", {"lines": lines, "destination": destination})


async def quote(shop, destination=HOME, **items):
    args = {"destination": destination | {"address": "there"}, "at": FRIDAY_NIGHT, "items": items}
    result = await shop.reach.call("rates.quote", args, agent="fulfillment")
    return Quotes.model_validate(result.data).offers


def label_of(task, carrier):
    [parcel] = task.data["shipments"]
    [label] = [each for each in carrier.labels if each["tracking_number"] == parcel["tracking"]]
    return label


async def test_rates_become_offers_for_the_order_and_for_what_each_warehouse_holds(shop, carrier):
    offers = await quote(shop, VASE=3)
    ground = [each for each in offers if (each.carrier, each.service) == ("Heron", "Heron Ground")]
    assert [(each.warehouse, each.max_kg, each.price) for each in ground] == [
        ("Dayton", 3, Decimal("8.5")),
        ("Reno", 1, Decimal("6.5")),
        ("Reno", 3, Decimal("8.5")),
    ]
    assert (ground[0].leaves, ground[0].arrives) == (date(2030, 1, 22), date(2030, 1, 28))
    carrier.currencies["se-2"] = "cad"
    assert {each.carrier for each in await quote(shop, LAMP=1)} == {"Heron"}


async def test_an_outage_is_never_a_lack_of_carriers(shop, carrier):
    carrier.down = {"se-1"}
    assert {each.carrier for each in await quote(shop, LAMP=1)} == {"Otter"}
    carrier.down = {"se-1", "se-2"}
    with pytest.raises(ReachError, match="Heron timed out") as raised:
        await quote(shop, LAMP=1)
    assert raised.value.retryable
    carrier.down = set()

    async def is_back():
        try:
            return await quote(shop, LAMP=1)
        except ReachError as error:
            assert error.code == "circuit_open"

    await eventually(is_back)


@pytest.mark.parametrize(
    ("destination", "sku", "said"),
    [
        (HOME, "RAKE", "warehouse Shed has no street, .*phone"),
        (HOME | {"name": None, "company": None}, "LAMP", "destination has no name.*amend"),
        (HOME, "SAFE", "no rate.*takes up to 20 kg"),
        (ABROAD, "VASE", 'add customs."VASE" to shop/shipengine.toml'),
    ],
)
async def test_what_stops_a_quote_is_named(shop, carrier, destination, sku, said):
    with pytest.raises(ReachError, match=said):
        await quote(shop, destination, **{sku: 1})


async def test_a_label_carries_the_whole_address_and_is_voided_on_cancel(shop, carrier):
    task = await order(shop)
    label, [parcel] = label_of(task, carrier), task.data["shipments"]
    assert (task.state, Decimal(parcel["cost"])) == ("planned", Decimal("7.5"))
    assert parcel["label_url"] == label["label_download"]["href"]
    assert label["shipment"]["ship_from"]["name"] == "Lamp Lighters"
    assert label["shipment"]["ship_to"] == {
        "name": "Ida Marsh",
        "company_name": "Marsh & Daughters",
        "phone": "802 555 0111",
        "address_line1": "Unit 2",
        "address_line2": "Old Foundry",
        "address_line3": "Back gate, 8 Elm Street",
        "city_locality": "Woodstock",
        "state_province": "VT",
        "postal_code": "05091",
        "country_code": "US",
        "address_residential_indicator": "unknown",
    }
    await shop.reach.cancel(task.id)
    await eventually(lambda: label["voided"])


async def test_a_parcel_that_crosses_a_border_is_declared(shop, carrier):
    label = label_of(await order(shop, ABROAD, LAMP=2), carrier)
    [item] = label["shipment"]["customs"]["customs_items"]
    assert (item["quantity"], item["value"]["amount"], item["country_of_origin"]) == (2, 40, "PT")


async def test_an_order_too_heavy_for_any_service_goes_in_parcels(shop, carrier):
    before = len(carrier.labels)
    task = await order(shop, ANVIL=2)
    assert [each["items"] for each in task.data["shipments"]] == [{"ANVIL": 1}] * 2
    assert len(carrier.labels) == before + 2
    task = await order(shop, URN=3)
    assert sorted(each["items"]["URN"] for each in task.data["shipments"]) == [1, 2]


@pytest.mark.parametrize(
    "faults",
    [
        {"POST /v1/labels": [LOSE_ANSWER]},
        {"POST /v1/labels": [Refusal(429, "Slow down.", "system", retry_after=0), HANG_UP]},
        {
            "POST /v1/labels": [LOSE_ANSWER],
            "GET /v1/labels/external_shipment_id/{external_shipment_id}": [Refusal(404, "None.")],
        },
    ],
    ids=["answer lost", "request lost", "look-up too early"],
)
async def test_a_label_is_bought_once_whatever_is_lost(shop, carrier, faults):
    before = len(carrier.labels)
    for route, each in faults.items():
        carrier.fail(route, *each)
    task = await order(shop)
    label = label_of(task, carrier)
    assert carrier.labels[before:] == [label]
    await shop.reach.cancel(task.id)
    await eventually(lambda: label["voided"])


async def test_a_test_order_buys_nothing(shop, carrier):
    before = len(carrier.labels)
    data = {"lines": [{"sku": "LAMP", "quantity": 1}], "destination": HOME}
    assert (await shop.run("order", data, test=True)).state == "planned"
    assert len(carrier.labels) == before


async def test_an_amendment_voids_the_label_and_buys_another(shop, carrier):
    task = await order(shop)
    task = await shop.act(task, "order.amended", {"destination": HOME | {"street": "1 Oak Way"}})
    first, second = carrier.labels[-2:]
    assert second == label_of(task, carrier)
    assert second["shipment"]["ship_to"]["address_line1"] == "1 Oak Way"
    assert (first["voided"], second["voided"]) == (True, False)
    await shop.reach.cancel(task.id)  # which voids the first again
    await shop.reach.wait(task.id, timeout=30, settled=True)
    assert second["voided"]
    assert not await shop.reach.inbox(task_id=task.id)


async def test_a_refused_label_goes_by_another_carrier(shop, carrier):
    before = len(carrier.labels)
    carrier.fail("POST /v1/labels", Refusal(400, "No funds.", "account_status"))
    task = await order(shop)
    assert carrier.labels[before:] == [label_of(task, carrier)]
    assert task.data["shipments"][0]["carrier"] == "Otter"


async def test_a_void_that_is_not_approved_reaches_the_inbox(shop, carrier):
    task = await order(shop)
    carrier.approves_voids = False
    await shop.reach.cancel(task.id)
    [item] = await eventually(lambda: shop.reach.inbox(task_id=task.id, kind="undo_failed"))
    assert "cannot be refunded" in item.summary


async def test_a_wrong_key_reaches_a_person_and_is_never_shown(shop, carrier):
    carrier.key = "another"
    lines = [{"sku": "LAMP", "quantity": 1}]
    task = await shop.reach.submit("order", {"lines": lines, "destination": HOME})
    [item] = await eventually(lambda: shop.reach.inbox(task_id=task.id))
    assert "set SHIPENGINE_API_KEY" in item.summary
    assert KEY not in item.model_dump_json() + shop.log("core") + shop.log("fulfillment")
    carrier.key = KEY
    await shop.reaches(task, "held")
    assert (await shop.act(task, "order.released")).state == "planned"


async def test_each_scan_reaches_the_parcel_once(shop, carrier):
    task = await shop.dispatch(await order(shop))
    label, parcel = label_of(task, carrier), await shop.child(task, "shipment")

    async def checked_twice():
        def checks():
            return sum(f"{label['label_id']}/track" in r.target for r in carrier.server.requests)

        so_far = checks()
        await eventually(lambda: checks() >= so_far + 2)

    carrier.fail("GET /v1/labels/{label_id}/track", *[Refusal(500, "Down.", "system")] * 3)
    for code in ("NY", "IT", "IT"):
        carrier.scan(label["tracking_number"], code)
        await checked_twice()
        await checked_twice()
    carrier.scan(label["tracking_number"], "DE")
    events = (await shop.reaches(parcel, "delivered")).events
    scans = [each.data["status"] for each in events if each.type == "parcel.scanned"]
    assert scans == ["in transit", "in transit", "delivered"]


@pytest.mark.skipif(
    not shipengine.DOCUMENT.exists(), reason="set SHIPENGINE_OPENAPI to ShipEngine's document"
)
def test_the_mock_holds_requests_to_shipengines_document():
    wrong = {"shipment": {"external_shipment_id": "x" * 51, "ship_too": {}}}
    faults = " ".join(shipengine.request_faults("POST /v1/labels", {}, wrong))
    assert all(word in faults for word in ("external_shipment_id", "ship_too", "ship_from"))


async def test_an_address_too_short_for_a_label_holds_the_order_until_it_is_amended(shop, carrier):
    task = await order(shop, {key: HOME[key] for key in HOME.keys() - {"name", "company"}})
    assert (task.state, list(task.data["holds"])) == ("held", ["carrier"])
    [alert] = await shop.reach.inbox(task_id=task.id)
    assert "name" in alert.summary
    task = await shop.act(task, "order.amended", {"destination": {"name": "Ida Marsh"}})
    assert label_of(task, carrier)["shipment"]["ship_to"]["name"] == "Ida Marsh"

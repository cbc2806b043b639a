"""What `reach demo` submits, and how it reports each order."""

from reach_agents import Client, Task
from reach_fulfillment.actions import dispatch
from reach_fulfillment.orders import Shipment

TEMPLATE = "fulfillment"
WORKFLOW = "order"

_TEXTS = [
    "2 blue mugs to Leeds",
    "2 blue mugs and a kettle to Leeds by Friday",
    "Please send a teapot and three tea towels to Bristol",
    "URGENT: 1 toaster to Liverpool by tomorrow",
    "a dozen dinner plates, 12 rice bowls and a wok to Edinburgh",
    "Hi,\ncould we have 6 red mugs and 2 vacuum flasks?\nDeliver to 14 Mill Road, Cambridge, UK.",
    "400 blue mugs to Birmingham",
    "2 ketles to Cardiff",
    "one cast iron pan to Paris",
    "请发两个蓝色马克杯到上海",
    "三个茶壶和五盒茉莉花茶，寄到杭州",
    "加急：一个炒锅、十双筷子，送到广州",
    "我要4个保温杯，发往北京",
    # No warehouse has both, so it is split.
    "a coffee grinder and 2 coffee beans to Oxford",
    # Too soon for any carrier, but within the days late that the policy allows.
    "1 kettle to Glasgow today",
    # Eight of the ten are in stock, so the policy lets them go and backorders two.
    "10 linen aprons to York",
    # A substitute, or too small a part of the order, needs a person.
    "4 green mugs to Sheffield",
    "9 espresso machines to London",
    # So does a product that the shop does not sell.
    "3 garden gnomes to Leeds",
    # No carrier goes there.
    "2 blue mugs to Lima",
]


def orders() -> list[tuple[str, str]]:
    return [(f"demo-{number:02}", text) for number, text in enumerate(_TEXTS, 1)]


async def set_up(reach: Client) -> None:
    """The first use of the shop makes its tables, and fills them from the sample files."""
    await reach.call("stock.check", {"skus": []}, agent="fulfillment")


async def play_the_world(reach: Client, task: Task) -> None:
    """The warehouse sends each order as soon as it is planned."""
    if task.state == "planned":
        await dispatch(reach, task)


def outcome(task: Task) -> dict[str, str]:
    shipments = [Shipment.model_validate(each) for each in task.data.get("shipments", [])]
    notes = [amendment["summary"] for amendment in task.data.get("amendments", [])]
    questions = [wait.detail for wait in task.waiting_for if wait.kind == "person"]
    services: dict[str, dict[str, None]] = {}
    for each in shipments:
        services.setdefault(each.carrier, {})[each.service] = None
    return {
        "order": " ".join(str(task.data.get("text") or task.key or task.id).split()),
        "state": task.state,
        "warehouse": " + ".join(each.warehouse for each in shipments),
        "carrier": " + ".join(
            f"{carrier} {', '.join(names)}" for carrier, names in services.items()
        ),
        "cost": str(sum(each.cost for each in shipments)) if shipments else "",
        "delivery": f"{max(each.arrives for each in shipments):%a %d %b}" if shipments else "",
        "note": task.data.get("reason") or "; ".join(notes + questions),
    }

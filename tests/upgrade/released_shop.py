"""Run by a released commit's code: leaves a shop with orders in flight, and a copy of its database.

python released_shop.py FOLDER COPY DATABASE_URL AMQP_URL MANAGEMENT_URL
"""

import asyncio
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from reach_coordinator.testing import Servers, Stack

CARRIER = """
from pathlib import Path
from reach_agents import ToolContext, ToolError, tool
from reach_fulfillment.orders import Destination, Shipment
from reach_fulfillment.tools import shipping

@tool(**shipping.create_shipment.reach_tool)
async def create(reservation: str, shipment: Shipment, destination: Destination, ctx: ToolContext):
    made = Path("labels").read_text().split() if Path("labels").exists() else []
    if "HALF" in shipment.items and "HALF" in made and not Path("upgraded").exists():
        raise ToolError("refused", "no collections today")
    with open("labels", "a") as file:
        print(*shipment.items, file=file)
    return await shipping.create_shipment(reservation, shipment, destination, ctx)
"""
# By SKU, which is also the order's key: the units ordered, and those in Manchester and in London.
ORDERS = {
    "SENT": (2, 0, 9),
    "PARKED": (7, 4, 3),  # one label is made, and the other waits for an approval
    "DROPPED": (7, 4, 3),
    "HALF": (7, 4, 3),  # one label is made, and every carrier refuses the other
    "SHORT": (9, 0, 1),
    "WAITING": (9, 0, 0),
    "UNREAD": (1, 0, 9),
}


async def fill(folder, copy, servers):
    shutil.copytree(files("reach_fulfillment.template"), folder)
    (folder / "carrier.py").write_text(CARRIER)
    config = (folder / "reach.toml").read_text()
    waits = "args.shipment.items in [{'PARKED': 4}, {'DROPPED': 4}]"
    ours = f'"carrier:create"\napproval = "{waits}"'
    built_in = '"reach_fulfillment.tools.shipping:create_shipment"'
    (folder / "reach.toml").write_text(config.replace(built_in, ours))
    # On equal hours London's parcel is booked first, at any time of day and on any day.
    warehouses = folder / "shop/warehouses.csv"
    london, manchester = "15:00,Mon Tue Wed Thu Fri", "17:00,Mon Tue Wed Thu Fri Sat Sun"
    warehouses.write_text(warehouses.read_text().replace(london, manchester))
    for sku, (_, north, south) in ORDERS.items():
        with (folder / "shop/products.csv").open("a") as products:
            print(f"{sku},{sku} thing,,5,0.1,", file=products)
        with (folder / "shop/stock.csv").open("a") as stock:
            print(f"Manchester,{sku},{north}\nLondon,{sku},{south}", file=stock)
    async with Stack(servers, folder) as stack:
        await stack.run("order", {"text": "2 mugs to Leeds"}, key="ASKED")
        for sku, (units, *_) in ORDERS.items():
            data = {"lines": [{"sku": sku, "quantity": units}], "destination": "Leeds"}
            if sku == "UNREAD":
                await stack.reach.pause()
                await stack.reach.submit("order", data, key=sku)
                continue
            task = await stack.run("order", data, key=sku)
            if sku == "WAITING":
                await stack.reach.decide(task.waiting_for[0].item_id, "resolve", "1")
                await stack.reach.wait(task.id, settled=True)
        for name in stack.processes:
            await stack.kill(name)
        await stack.as_admin(f"CREATE DATABASE {copy} TEMPLATE {stack.name}")


if __name__ == "__main__":
    asyncio.run(fill(Path(sys.argv[1]), sys.argv[2], Servers(*sys.argv[3:])))

"""The fulfillment template as a running shop, and short ways to deal with it."""

import contextlib
import shutil
import sys
from importlib.resources import files

from reach_coordinator.testing import Stack, eventually
from reach_fulfillment import actions
from tests.support.operations import run


def copy_template(folder):
    shutil.copytree(files("reach_fulfillment.template"), folder, dirs_exist_ok=True)
    return folder


def to_leeds(**units):
    lines = [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]
    return {"lines": lines, "destination": "Leeds"}


def ordered(task):
    assert task.state == "planned", task.waiting_for
    return {line["sku"]: line["quantity"] for line in task.data["order"]["lines"]}


def edit(path, changes):
    """Replace pieces of a file, each of which must be there. Returns what it held."""
    text = original = path.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)
    return original


class Shop(Stack):
    def __init__(self, services, folder, changes=None):
        super().__init__(services, copy_template(folder))
        quick = {f'every = "{period}"': 'every = "0.2s"' for period in ("5s", "10s")}
        edit(self.folder / "reach.toml", quick | (changes or {}))

    async def __aenter__(self):
        await super().__aenter__()
        await self.reach.call("stock.check", {"skus": []}, agent="fulfillment")
        return self

    @contextlib.asynccontextmanager
    async def changed(self, changes, file="reach.toml"):
        original = edit(self.folder / file, changes)
        await self.apply()
        try:
            yield
        finally:
            (self.folder / file).write_text(original)
            await self.apply()

    async def add_product(self, sku, name="Widget", **units):
        await self.sql(
            "INSERT INTO shop.products (sku, name, price, weight_kg) VALUES ($1, $2, 5, 0.1)",
            sku,
            name,
        )
        await self.restock(sku, **units)

    async def restock(self, sku, **units):
        for warehouse, available in units.items():
            await self.sql(
                "INSERT INTO shop.stock (sku, warehouse, on_hand) VALUES ($1, $2, $3)"
                " ON CONFLICT (sku, warehouse) DO UPDATE SET on_hand = stock.reserved + $3",
                sku,
                warehouse,
                available,
            )

    async def available(self, sku):
        [[units]] = await self.sql("SELECT sum(available) FROM shop.stock WHERE sku = $1", sku)
        return units

    async def labelled(self, sku):
        query = "SELECT coalesce(sum((items ->> $1)::int), 0) FROM shop.shipments"
        [[units]] = await self.sql(query, sku)
        return units

    async def command(self, *args, status=0, **tables):
        """Run `reach`. Each keyword is a CSV file, written and added to the arguments."""
        self.write({f"{name}.csv": text for name, text in tables.items()})
        command = (sys.executable, "-P", "-m", "reach_coordinator.cli", *args)
        ran = await run(
            *command, *(f"{name}.csv" for name in tables), env=self.env, cwd=self.folder
        )
        assert (ran.code, "Traceback" in ran.err) == (status, False), ran.err
        return ran

    async def act(self, task, event, data=None):
        return await actions.act(self.reach, task, event, data or {})

    async def dispatch(self, task):
        return await actions.dispatch(self.reach, await self.reach.task(task.id))

    async def ship(self, data, **options):
        return await self.dispatch(await self.run("order", data, **options))

    async def levels(self, sku):
        """On hand and reserved, in all warehouses."""
        query = "SELECT sum(on_hand), sum(reserved) FROM shop.stock WHERE sku = $1"
        return tuple((await self.sql(query, sku))[0])

    async def question(self, task):
        [item] = await eventually(lambda: self.reach.inbox(task_id=task.id, kind="question"))
        return item

    async def answer(self, task, *answers):
        for answer in answers:
            await self.reach.decide((await self.question(task)).id, "resolve", answer)
        return await self.reach.wait(task.id, timeout=60, settled=True)

    async def child(self, task, workflow):
        [child] = await self.reach.tasks(parent_id=task.id, workflow=workflow)
        return child

    async def reaches(self, task, state):
        async def there():
            now = await self.reach.task(task.id)
            return now.state == state and now

        return await eventually(there)

import pytest

from reach_coordinator.testing import Stack
from tests.support.model_server import ModelServer

CONFIG = """
[agents.clerk]
may_call = ["orders.*", "shop/stock:count", "model.*"]
max_priority = "high"

[agents.thrifty]
may_call = ["model.gpt-4-1"]
budget = { tokens = 100, per = "1d" }

[agents.analyst]
may_call = ["reports.*"]

[agents.librarian]
may_call = ["shelf.*", "orders.list"]

[tools."orders.list"]
kind = "python"
run = "shop:orders"
effect = "read"
view = { budget = 300 }

[tools."orders.refund"]
kind = "python"
run = "shop:refund"
approval = "args.amount > 20"

[tools."orders.purge"]
kind = "python"
run = "shop:orders"
visibility = "admin"

[tools."shop/stock:count"]
kind = "python"
run = "shop:count"
effect = "read"

[tools."reports.find"]
kind = "python"
run = "shop:echo"
effect = "read"
input_schema = { properties = { "$top" = { type = "integer" } }, required = ["$top"] }

[tools."vault.open"]
kind = "python"
run = "shop:count"

[limits.quota]
concurrency = 1
"""
SHELVES = "".join(
    f'[tools."shelf.n{n}"]\nkind = "python"\nrun = "shop:count"\neffect = "read"\n'
    f'description = "Count the {"atlases" if n == 41 else "novels"} on a shelf"\n'
    for n in range(50)
)
SHOP = '''
def orders(count: int) -> list[dict]:
    """List the orders."""
    return [{"id": f"A{n}", "amount": n} for n in range(count)]

def refund(order: str, amount: int) -> int:
    """Refund an order."""
    with open("refunds.log", "a") as log:
        print(order, file=log)
    return amount

def echo(**args) -> dict:
    return args

def count(colour: str) -> int:
    return len(colour)
'''
MODELS = {
    "chat": "retries = 0",
    "queued": 'limits = ["quota"]',
    "vetted": "approval = true",
    "vectors": "",
}


@pytest.fixture(scope="package")
async def models():
    async with ModelServer() as server:
        yield server


@pytest.fixture(scope="package")
async def stack(services, tmp_path_factory, models):
    tables = "".join(models.table(name, more) for name, more in MODELS.items())
    tables += f'[models.gpt-4-1]\nbase_url = "{models.url}/v1"\nmodel = "upstream"\n'
    files = {"reach.toml": CONFIG + SHELVES + tables, "shop.py": SHOP}
    async with Stack(services, tmp_path_factory.mktemp("project"), files) as stack:
        yield stack


@pytest.fixture(scope="package")
async def url(stack):
    return await stack.start_server()


@pytest.fixture(scope="package")
async def tokens(stack):
    made = {name: await stack.reach.create_token(name, agent=name) for name in stack.config.agents}
    return made | {"viewer": await stack.reach.create_token("viewer", "viewer")}

import pytest

from reach_agents import ToolError
from reach_coordinator.testing import Stack

TOOLS = {
    "orders.get": ("Look up an order by its number", ""),
    "orders.refund": ("Refund an order", 'aliases = ["money_back"]'),
    "orders.purge": ("Delete every order", 'visibility = "admin"'),
    "orders.mine": ("List the user's own orders", 'visibility = "user"'),
    "staff.rota": ("Show who is on duty", ""),
    "payroll.run": ("Pay the staff", ""),
}
PROJECT = """
[routing]
embedder = false
[models.chat]
base_url = "http://127.0.0.1:9/v1"
model = "orders"
[agents.support]
may_call = [
    "model.chat", "orders.get", "orders.purge", "orders.mine",
    { tool = "orders.refund", when = "args.amount < 50" },
    { tool = "staff.rota", when = "user.admin" },
]
""" + "".join(
    f'[tools."{name}"]\nkind = "python"\nrun = "shop:act"\ndescription = "{text}"\n{more}\n'
    for name, (text, more) in TOOLS.items()
)
FILES = {"reach.toml": PROJECT, "shop.py": "def act(amount: int) -> int:\n    return amount\n"}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("routing"), FILES) as running:
        yield running


@pytest.mark.parametrize(
    ("user", "more"),
    [
        (None, set()),
        ({"id": "ann"}, {"orders.mine"}),
        ({"id": "bo", "admin": True}, {"orders.mine", "orders.purge", "staff.rota"}),
    ],
)
async def test_a_search_ranks_exactly_the_tools_that_the_caller_may_use(stack, user, more):
    found = await stack.reach.search_tools("refund my order", agent="support", user=user)
    assert found[0]["name"] == "orders.refund"
    assert {tool["name"] for tool in found} == {"orders.get", "orders.refund", *more}


async def test_a_search_gives_the_top_few_with_their_schemas_and_the_total(stack):
    args = {"query": "look up order 7", "top": 1}
    found = (await stack.reach.call("reach.search", args, agent="support")).data
    [tool] = found["tools"]
    assert (found["total"], tool["name"], tool["effect"]) == (2, "orders.get", "write")
    assert tool["summary"] == "Look up an order by its number"
    assert tool["input_schema"]["required"] == ["amount"]


async def test_a_tool_is_described_by_its_alias(stack):
    tool = (await stack.reach.call("reach.describe", {"name": "money_back"}, agent="support")).data
    assert (tool["name"], tool["description"]) == ("orders.refund", "Refund an order")
    assert {"note", "input_schema", "output_schema"} <= tool.keys()


@pytest.mark.parametrize("name", ["payroll.run", "orders.purge", "staff.rota", "orders.gte"])
async def test_describing_is_refused_as_calling_is(stack, name):
    with pytest.raises(ToolError) as called:
        await stack.reach.call(name, {"amount": 1}, agent="support")
    with pytest.raises(ToolError) as described:
        await stack.reach.call("reach.describe", {"name": name}, agent="support")
    assert described.value.code == called.value.code
    assert described.value.message.split(";")[0] == called.value.message.split(";")[0]

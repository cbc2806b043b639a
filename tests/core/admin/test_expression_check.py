import pytest

from reach_agents import ReachError
from reach_contracts.config import Config

TOOLS = """
from reach_agents import tool

@tool(approval="task.total > 5")
def pay() -> None: ...
"""


async def test_apply_refuses_names_that_no_expression_could_find(start):
    reach = (await start({"reach.toml": "", "pay.py": TOOLS})).reach
    written = {
        "limits": {"shop": {"rate": "1/s", "per": "task.data.customer"}},
        "tools": {"pay": {"kind": "python", "run": "pay:pay"}},
    }
    with pytest.raises(ReachError) as refusal:
        await reach.apply(Config.model_validate(written))
    assert "limits.shop: per uses task.data, but task has only id, key," in refusal.value.message
    assert "tools.pay: approval uses task.total" in refusal.value.message
    assert not (await reach.config()).limits

"""The shop's policy, from its file."""

from reach_agents import tool
from reach_fulfillment.planning import Policy
from reach_fulfillment.tools.database import SHOP_FOLDER
from reach_fulfillment.tools.shop_files import read_file


@tool(effect="read")
async def get_policy() -> Policy:
    """Say what the shop's agents may do without asking a person."""
    return read_policy()


def read_policy() -> Policy:
    return read_file(SHOP_FOLDER / "policy.toml", Policy, "fix it and retry")

"""The shop's policy, from its file."""

import tomllib
from functools import lru_cache

from pydantic import ValidationError

from reach_agents import ToolError, tool
from reach_fulfillment.planning import Policy
from reach_fulfillment.tools.database import SHOP_FOLDER
from reach_fulfillment.wording import first_fault


@tool(effect="read")
async def get_policy() -> Policy:
    """Say what the shop's agents may do without asking a person."""
    return read_policy()


def read_policy() -> Policy:
    """The small file is read each time, since a quick edit can leave its size and time alike."""
    path = SHOP_FOLDER / "policy.toml"
    try:
        return _parse(path.read_bytes())
    except FileNotFoundError:
        return Policy()
    except ValidationError as error:
        problem = first_fault(error)
    except (OSError, ValueError) as error:
        problem = str(error)
    raise ToolError("invalid_shop", f"{path.absolute()}: {problem}; fix it and retry")


@lru_cache(maxsize=1)
def _parse(content: bytes) -> Policy:
    return Policy.model_validate(tomllib.loads(content.decode("utf-8-sig")))

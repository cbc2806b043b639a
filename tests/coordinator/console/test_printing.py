from types import SimpleNamespace

import pytest

from reach_agents import ReachError
from reach_contracts.config import Config
from reach_coordinator.console.documents import printed


async def job_sheets(reach, tasks):
    return {"Job sheets": tasks[0].data["subject"]}


async def test_a_writer_that_raises_is_named_with_its_error():
    sheets = {"run": f"{__name__}:job_sheets", "states": ["open"]}
    ticket = {"start": "open", "states": {"open": []}, "documents": {"sheets": sheets}}

    async def config():
        return Config.model_validate({"workflows": {"ticket": ticket}})

    task = SimpleNamespace(id="1", workflow="ticket", state="open", data={})
    with pytest.raises(ReachError, match="job_sheets raised KeyError: 'subject'"):
        await printed(SimpleNamespace(config=config), "sheets", [task])

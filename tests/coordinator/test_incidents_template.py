"""`reach init --template incidents`. `tests/docs` also types its README into a shell."""

from pathlib import Path

import pytest

from reach_coordinator.cli.scaffold import copy_template

pytestmark = pytest.mark.slow


async def test_its_scenarios_pass_and_an_incident_streams_its_diagnosis(start, tmp_path):
    folder = tmp_path / "template"
    names = copy_template("incidents", folder)
    files = {str(name): (folder / name).read_text() for name in names}
    assert sum(text.count("\n") for name, text in files.items() if name.endswith(".py")) < 150
    stack = await start(files)

    scenarios = [name for name in names if name.parent == Path("scenarios")]
    assert len(scenarios) == 4
    for scenario in scenarios:
        await stack.scenario(scenario)
    assert not (stack.folder / "restarts.log").exists()

    data = {"alert": "Pages time out", "hosts": ["web1", "web2"]}
    task = await stack.reach.submit("incident", data, user={"id": "acme"})
    await stack.reach.publish("alert.cleared", task_id=task.id)
    pieces = [item.text async for item in stack.reach.stream(task) if item.kind == "text"]
    task = await stack.reach.task(task.id)
    assert (task.state, stack.lines("restarts.log")) == ("resolved", ["web2"])
    assert "".join(pieces) == task.data["diagnosis"]
    assert "out of memory" in task.data["diagnosis"]

"""The fixtures, as a user's own pytest run gets them."""

import os
import subprocess
import sys

import pytest

from reach_bus.management import Management
from reach_bus.topology import Broker
from reach_coordinator.testing import Stack
from reach_coordinator.testing.plugin import SERVER_SETTINGS

pytestmark = pytest.mark.slow

PROJECT = {
    "reach.toml": """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
pass_env = ["GREETING"]
""",
    ".env": "GREETING=hello",
    "worker.py": """
import os
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new")
async def work(event, ctx):
    ctx.transition("done", {"said": os.environ["GREETING"] + os.environ.get("TOOL_KEY", "")})
""",
    "job.toml": '[[steps]]\ninject = "job.new"\nexpect.state = "new"',
    "test_jobs.py": """
import pytest

def test_plain(reach):
    assert reach.run("job").data == {"said": "hello"}
    assert len(reach.tasks()) == 1

@pytest.mark.asyncio
async def test_async(reach_stack):
    assert (await reach_stack.run("job")).state == "done"
    assert len(await reach_stack.reach.tasks()) == 1

def test_mismatch(reach):
    reach.scenario("job.toml")
""",
}


def run_pytest(folder, files, *options, env=()):
    for name, text in files.items():
        (folder / name).write_text(text)
    # Only these plugins, as others that are installed here write files and import much.
    plugins = [f"-p{name}" for name in ("no:cacheprovider", "reach", "asyncio", "xdist")]
    return subprocess.run(
        [sys.executable, "-Bm", "pytest", "-q", "--disable-plugin-autoload", *plugins, *options],
        cwd=folder,
        env={k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")} | dict(env),
        capture_output=True,
        text=True,
        timeout=150,
    ).stdout


def test_plain_and_async_tests_run_side_by_side_and_leave_the_folder_alone(services, tmp_path):
    env = dict(zip(SERVER_SETTINGS, services, strict=True)) | {"TOOL_KEY": "not for agents"}
    report = run_pytest(tmp_path, PROJECT, "-n2", env=env)
    assert "1 failed, 2 passed" in report, report
    assert 'found     "done"' in report
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == PROJECT.keys()


async def test_a_stack_takes_its_broker_users_with_it(services, tmp_path):
    async with Management(Broker(services.amqp_url), services.management_url) as api:
        async with Stack(services, tmp_path, PROJECT, agents=False) as stack:
            await stack.url_of("worker")
            assert stack.name in (await api.send("GET", "users")).text
        assert stack.name not in (await api.send("GET", "users")).text


def test_a_run_that_uses_no_fixture_imports_nothing_heavy(tmp_path):
    test = """
import sys

def test_light(request):
    assert request.config.pluginmanager.has_plugin("reach")
    assert not {"reach_agents", "reach_core", "asyncpg", "aio_pika", "pydantic"} & {*sys.modules}
"""
    report = run_pytest(tmp_path, {"test_light.py": test})
    assert "1 passed" in report, report

"""The HTTP server of the local stack, and the agents that work through it."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.coordinator.local.test_stack import CONFIG, Project, until

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[3] / "examples" / "typescript"
WEBHOOK = """
[webhooks.shop]
signature = "shopify"
secret = { env = "FILE_SECRET" }
workflow = "job"
"""
COMMAND = f"""
[agents.other]
command = ['{sys.executable}', "-c", "import signal; signal.pause()"]
"""


def whoami(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.get(f"{url}/api/whoami", headers=headers, trust_env=False)


def environment(project, name):
    [pid] = project.pids(name)
    return psutil.Process(pid).environ()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("served"))
    project.run("up", "--detach")
    yield project
    project.run("down")


def test_the_link_logs_the_user_in_and_outlasts_a_restart(running):
    link = running.json("token", "link", REACH_AMQP_URL="another installation's")["login_url"]
    url = running.json("status")["http_url"]
    assert running.json("down") == {"stopped": True}
    assert running.json("up", "--detach") == {"http_url": url, "login_url": link}
    assert link.startswith(f"{url}/login#")
    assert whoami(url, link.partition("#")[2]).json() == {"name": "local", "role": "admin"}
    running.run("token", "revoke", "local")
    assert whoami(url, running.run("up").strip().partition("#")[2]).is_success


def test_a_token_works_until_it_is_revoked(running):
    url = running.json("status")["http_url"]
    token = running.run("token", "create", "board", "--role", "viewer").strip()
    assert whoami(url, token).json() == {"name": "board", "role": "viewer"}
    listed = running.run("token", "list")
    assert "board" in listed
    assert token not in listed
    assert "revoke it first" in running.refusal("token", "create", "board", "--role", "admin")
    running.run("token", "revoke", "board")
    assert whoami(url, token).status_code == 401


def test_the_server_and_a_command_get_only_their_own_secrets(running):
    assert "FILE_SECRET" not in environment(running, "http")
    running.write("reach.toml", CONFIG + WEBHOOK + COMMAND)
    running.run("apply")
    server, command = environment(running, "http"), environment(running, "other")
    assert server["FILE_SECRET"] == "tool secret"
    assert "operator.server" in server["REACH_AMQP_URL"]
    assert not {"SHOP_API_KEY", "REACH_DATABASE_URL"} & {*server, *command}
    assert not {"FILE_SECRET", "REACH_AMQP_URL"} & {*command}
    login = command["REACH_HTTP_URL"], command["REACH_TOKEN"]
    assert whoami(*login).json() == {"name": "other", "role": "agent"}
    running.write("reach.toml", CONFIG + "[agents.other]")
    running.run("apply")
    assert (running.pids("other"), whoami(*login).status_code) == (set(), 401)


def test_serve_names_a_port_that_is_taken(running):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in running.refusal("serve", "--port", str(taken.getsockname()[1]))


def test_a_dry_run_checks_the_file_with_no_stack(tmp_path):
    project = Project(tmp_path)
    assert "comparison with it was skipped" in project.spawn("apply", "--dry-run").communicate()[1]
    assert project.json("apply", "--dry-run")["changes"] is None
    project.write("reach.toml", CONFIG + "replica = 2")
    assert "did you mean 'replicas'" in project.refusal("apply", "--dry-run")


@pytest.mark.parametrize(
    ("function", "problem"), [("absent", "cannot load 'papers:absent'"), ("plain", "`async def`")]
)
def test_a_document_that_could_not_be_printed_is_refused(tmp_path, function, problem):
    project = Project(tmp_path)
    project.write("papers.py", "def plain(reach, tasks): ...")
    workflow = f"""
[workflows.job]
start = "open"
states = {{ open = [] }}
documents.sheets = {{ run = "papers:{function}", states = ["open"] }}
"""
    project.write("reach.toml", workflow)
    refusal = project.refusal("apply", "--dry-run")
    assert "workflows.job.documents.sheets.run" in refusal and problem in refusal


@pytest.mark.skipif(not shutil.which("npm"), reason="the TypeScript example needs Node and npm")
def test_the_typescript_example_pays_once_and_waits_for_approval(running):
    shutil.copytree(
        EXAMPLE, running.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".reach")
    )
    for command in (["npm", "install", "--no-audit", "--no-fund"], ["npm", "run", "check"]):
        subprocess.run(command, cwd=running.folder, check=True)
    running.run("up")

    def refund(order, amount):
        data = f'{{"order": "{order}", "amount": {amount}}}'
        return running.spawn("submit", "--data", data, "--key", order, "--wait").communicate()

    def state(order):
        return running.json("tasks", "list", "--key", order)["state"]

    refund("small", 25)
    assert state("small") == "paid"
    for order, decision, end in (("large", "approve", "paid"), ("odd", "reject", "declined")):
        refund(order, 500)
        running.run("restart", "http")
        running.run("inbox", decision, running.json("inbox", "list")["id"])
        until(lambda order=order, end=end: state(order) == end)
    ledger = (running.folder / "refunds.txt").read_text().splitlines()
    assert [line.split()[0] for line in ledger] == ["small", "large"]

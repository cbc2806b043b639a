"""No container engine is used: the files are validated, and their commands run as processes."""

import asyncio
import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import kubernetes_validate
import pytest
import yaml

from reach_coordinator.testing import Stack, eventually
from tests.support.operations import free_port, run

pytestmark = pytest.mark.slow

DEPLOY = Path(__file__).parents[2] / "deploy"
PROGRAMS = Path(sys.executable).parent
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
AGENTS = ["parser", "fulfillment", "exceptions"]


class Host:
    """Runs the Compose file's services on the test's servers, with a folder for each one's /tmp."""

    def __init__(self, stack):
        self.stack, self.port = stack, free_port()
        self.containers = {}
        self.image_env = dict(re.findall(r"(\w+)=(\S+)", re.search("ENV (.*)", DOCKERFILE)[1]))

    def localize(self, text, container):
        stack = self.stack
        places = {
            r"postgresql://reach:\$\{POSTGRES_PASSWORD.*\}@postgres:5432/reach": stack.database_url,
            r"amqp://reach:\$\{RABBITMQ_PASSWORD.*\}@rabbitmq:5672/reach": stack.amqp_url,
            "http://rabbitmq:15672": f"http://{self.management}",
            "/tmp": stack.folder.parent / container,
            "/logins": stack.folder.parent / "logins",
            "/project": stack.folder,
            "/opt/reach/bin:\\$PATH": f"{PROGRAMS}:{os.environ['PATH']}",
            r"0\.0\.0\.0": "127.0.0.1",
            "8000": self.port,
            r"\$\$": "$",
        }
        values = list(places.values())
        return re.sub(
            "|".join(f"({place})" for place in places),
            lambda found: str(values[found.lastindex - 1]),
            text,
        )

    @property
    def management(self):
        return urlsplit(self.stack.services.management_url).netloc.rpartition("@")[2]

    def environment(self, service, container):
        (self.stack.folder.parent / container).mkdir(exist_ok=True)
        written = self.image_env | COMPOSE[service].get("environment", {})
        return {name: self.localize(value, container) for name, value in written.items()}

    async def execute(self, service, command, container=None):
        container = container or service
        command = [self.localize(word, container) for word in command]
        return await run(*command, env=self.environment(service, container), cwd=self.stack.folder)

    async def is_healthy(self, container):
        service = self.containers[container]
        form, *check = COMPOSE[service]["healthcheck"]["test"]
        command = ["sh", "-c", *check] if form == "CMD-SHELL" else check
        return (await self.execute(service, command, container)).code == 0

    async def start(self, service):
        described = COMPOSE[service]
        for volume in described.get("volumes", []):
            Path(self.localize(volume.split(":")[1], service)).mkdir(parents=True, exist_ok=True)
        if described["restart"] == "no":
            ran = await self.execute(service, described["command"])
            assert ran.code == 0, ran.err
            return
        names = [f"{service}-{n}" for n in range(described.get("deploy", {}).get("replicas", 1))]
        for name in names:
            self.containers[name] = service
            command = [self.localize(word, name) for word in described["command"]]
            await self.stack._spawn(service, command, self.environment(service, name))
        for name in names:
            await eventually(lambda name=name: self.is_healthy(name), within=60, every=0.3)

    async def up(self):
        order = TopologicalSorter({k: v.get("depends_on", {}) for k, v in COMPOSE.items()})
        order.prepare()
        while ready := order.get_ready():
            ours = [name for name in ready if COMPOSE[name]["image"] == "agent-reach"]
            await asyncio.gather(*map(self.start, ours))
            order.done(*ready)


@pytest.fixture
async def host(services, tmp_path):
    stack = Stack(services, tmp_path / "project")
    await stack.as_admin(f"CREATE DATABASE {stack.name}")
    yield Host(stack)
    await stack.remove()


async def test_the_compose_files_commands_ship_an_order(host):
    made = await host.execute("setup", shlex.split(re.search("RUN (reach .*)", DOCKERFILE)[1]))
    assert made.code == 0, made.err
    await host.up()

    token = await host.execute("setup", ["reach", "token", "create", "me", "--role", "admin"])
    order = "2 blue mugs to Leeds"
    task = await host.execute("setup", ["reach", "submit", order, "--wait", "--json"])
    assert json.loads(task.out)["state"] == "planned"
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token.out.strip()}"}) as http:
        assert "reach_cores 2.0" in (await http.get(f"http://127.0.0.1:{host.port}/metrics")).text

    await host.stack.kill("core")

    async def none_is_healthy():
        return not any([await host.is_healthy(name) for name in host.containers])

    await eventually(none_is_healthy, every=0.5)


@pytest.mark.parametrize("name", [*AGENTS, "server"])
def test_a_container_outside_the_core_holds_only_its_own_login(name):
    service = COMPOSE[name]
    assert "PASSWORD" not in json.dumps(service)
    assert service["volumes"] == [f"{name}-login:/logins/{name}:ro"]
    assert "database" not in service.get("networks", [])


async def test_compose_accepts_the_file_but_only_with_passwords():
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not installed")
    command = [compose, "--env-file", os.devnull, "--file", DEPLOY / "compose.yaml", "config"]
    passwords = {"POSTGRES_PASSWORD": "a", "RABBITMQ_PASSWORD": "b"}
    assert (await run(*command, "--quiet", env=passwords)) == (0, "", "")
    for name in passwords:
        refused = await run(*command, env=passwords | {name: ""})
        assert refused.code and name in refused.err


async def test_hadolint_accepts_the_dockerfile():
    assert await run(PROGRAMS / "hadolint", DEPLOY / "Dockerfile") == (0, "", "")
    assert re.findall("^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001:10001"] * 2


def test_the_agent_group_is_part_of_the_plain_install():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    assert set(project["dependency-groups"]["agent"]) < set(project["project"]["dependencies"])


def test_the_manifests_fit_the_schemas_and_run_what_compose_runs():
    documents = [yaml.safe_load(file.read_text()) for file in DEPLOY.glob("kubernetes/**/*.yaml")]
    commands = {}
    for item in (item for document in documents for item in document.get("items", [document])):
        kubernetes_validate.validate(item, "1.37", strict=True)
        if item["kind"] == "Deployment":
            name = item["metadata"]["name"]
            [container] = item["spec"]["template"]["spec"]["containers"]
            assert container["envFrom"] == [{"secretRef": {"name": name}}]
            commands[name.removeprefix("reach-")] = container["command"]
    assert commands == {name: COMPOSE[name]["command"] for name in ["core", "server", *AGENTS]}

"""A port that something else takes, at the last moment or while its server is down."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import psutil
import pytest

from reach_agents import Client
from reach_coordinator.local.access import HOST, Access
from reach_coordinator.local.children import Child
from reach_coordinator.local.records import live_records
from reach_coordinator.local.running import running_stack
from reach_coordinator.testing import eventually
from tests.coordinator.local.test_stack import Project, still_running, until

pytestmark = pytest.mark.slow


class Agreeable(BaseHTTPRequestHandler):
    """As healthy as another project's server would be."""

    timeout = 0.2

    def do_GET(self):
        self.send_response(200)
        self.end_headers()


@contextlib.contextmanager
def stranger(port):
    with HTTPServer((HOST, port), Agreeable) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield
        server.shutdown()


async def test_each_port_is_lost_just_as_its_server_starts(tmp_path, monkeypatch):
    project, spawn, lost = Project(tmp_path / "project"), Child._spawn, {}

    async def spawn_too_late(child, command, *rest, **options):
        left = [each for each in getattr(child, "listeners", ()) if each not in lost]
        if left and "initdb" not in str(command[0]):
            lost[left[0]] = Access.read(project.state).ports[left[0]]
            strangers.enter_context(stranger(lost[left[0]]))
        await spawn(child, command, *rest, **options)

    monkeypatch.setattr(Child, "_spawn", spawn_too_late)
    monkeypatch.chdir(project.folder)
    with contextlib.ExitStack() as strangers:
        async with running_stack(project.folder), Client() as reach:
            access = Access.read(project.state)
            assert access.ports.keys() == lost.keys()
            assert not {*access.ports.values()} & {*lost.values()}
            assert (await reach.wait((await reach.submit("job", {})).id)).state == "done"
            async with httpx2.AsyncClient(trust_env=False) as http:
                assert (await http.get(f"{access.http_url}/api/inbox")).status_code == 401
        await eventually(lambda: not live_records(project.state))


def test_everything_follows_servers_that_come_back_on_other_ports(tmp_path):
    project = Project(tmp_path / "project")
    try:
        project.run("up", "--detach")
        task, before = project.finish_a_task(), Access.read(project.state).ports
        settings, supervisor = project.state.core_settings(), project.family()[0]
        with contextlib.ExitStack() as strangers:
            supervisor.suspend()
            try:
                for name, port in {"rabbitmq": "amqp", "http": "http"}.items():
                    [server] = map(psutil.Process, project.pids(name))
                    server.kill()
                    until(lambda name=name: not project.pids(name))
                    assert not still_running([server])
                    strangers.enter_context(socket.create_server((HOST, before[port])))
            finally:
                supervisor.resume()
            until(lambda: project.state.core_settings() != settings)
            after = Access.read(project.state).ports
            assert {name for name in before if before[name] != after[name]} == {"amqp", "http"}
            project.finish_a_task()
            assert project.json("tasks", "show", task["id"])["state"] == "done"
    finally:
        project.run("down")

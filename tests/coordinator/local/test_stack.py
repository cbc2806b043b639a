"""The local stack, through the `reach` command."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
import pytest

from reach_coordinator.local import logs
from reach_coordinator.local.records import Record, live_records
from reach_coordinator.testing import Stack
from reach_runtime.state_folder import StateFolder

pytestmark = pytest.mark.slow

REACH = [sys.executable, "-Pm", "reach_coordinator.cli"]
SECRETS = {"SHOP_API_KEY": "tool-secret", "SHARED": "passed-on"}

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
pass_env = ["SHARED", "FROM_FILE"]
env = { COLOUR = "blue" }
"""
WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new")
async def work(event, ctx):
    print("working \\x1b[2J", event.task_id)
    ctx.transition("done")
"""
LISTENER = """
from reach_agents import Agent

agent = Agent("listener")

@agent.on("job.done")
async def listen(event, ctx):
    pass
"""
LISTENER_TABLE = '\n[agents.listener]\nrun = "listener:agent"\nmay_subscribe = ["job.done"]\n'


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def still_running(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.state = StateFolder(folder)
        self.env = os.environ | SECRETS
        folder.mkdir(exist_ok=True)
        self.write("reach.toml", CONFIG)
        self.write("worker.py", WORKER)
        self.write(".env", "\ufeffFROM_FILE=yes\r\nFILE_SECRET='tool secret'\r\n")

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def spawn(self, *arguments, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*REACH, *arguments], cwd=self.folder, env=self.env | env, **pipes)

    def run(self, *arguments, **env):
        out, err = (process := self.spawn(*arguments, **env)).communicate()
        assert process.returncode == 0, err
        return out

    def refusal(self, *arguments, **env):
        _, err = (process := self.spawn(*arguments, **env)).communicate()
        assert process.returncode == 1, err
        return err

    def json(self, *arguments, **env):
        return json.loads(self.run(*arguments, "--json", **env))

    def pids(self, name=None):
        return {each.pid for each in live_records(self.state) if name in (None, each.name)}

    def family(self):
        """Every process of the stack, with those that its servers started."""
        [pid] = self.pids("supervisor")
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]

    def finish_a_task(self, **env):
        task = self.json("submit", "hello", "--wait", **env)
        assert task["state"] == "done"
        return task


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    yield project
    if project.folder.exists():
        project.run("down")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stack") / f"Ann's 商店 [1] {'long' * 30}")
    project.write("email.py", "raise SystemExit('this stood in for the standard library')")
    project.run("up", "--detach")
    yield project
    project.run("down")


@pytest.fixture
def running(shared):
    yield shared
    if (shared.folder / "reach.toml").read_text() != CONFIG:
        shared.write("reach.toml", CONFIG)
        shared.run("apply")


@pytest.fixture
async def outside(project, services):
    """`project`, set to use a database and a vhost on the tests' servers."""
    servers = Stack(services, project.folder)
    await servers.as_admin(f"CREATE DATABASE {servers.name}")
    project.env |= servers.env
    yield project
    if project.folder.exists():
        project.run("down")
    await servers.remove()


def test_status_names_each_process_and_the_backlogs(running):
    running.finish_a_task()
    status = running.json("status")

    kinds = {each["name"]: each["kind"] for each in status["processes"]}
    assert kinds == {
        "postgres": "postgres",
        "rabbitmq": "rabbitmq",
        "core": "core",
        "http": "http",
        "worker": "agent",
    }
    [worker] = status["agents"]
    assert ({each["pid"] for each in worker["replicas"]}, worker["backlog"]) == (
        running.pids("worker"),
        0,
    )


def test_servers_listen_on_loopback_and_logins_are_private(running):
    sockets = [each for process in running.family() for each in process.net_connections()]

    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} <= {"127.0.0.1", "::1"}
    assert len([each for each in sockets if each.status == "LISTEN"]) >= 5
    assert running.state.client_file.stat().st_mode & 0o777 == 0o600
    assert running.state.path.stat().st_mode & 0o777 == 0o700


def test_cores_get_secrets_and_agents_only_what_their_table_names(running):
    core, agent = (psutil.Process(*running.pids(name)).environ() for name in ("core", "worker"))

    assert (core["SHOP_API_KEY"], core["FILE_SECRET"]) == ("tool-secret", "tool secret")
    assert (agent["SHARED"], agent["FROM_FILE"], agent["COLOUR"]) == ("passed-on", "yes", "blue")
    assert not {"SHOP_API_KEY", "FILE_SECRET", "REACH_DATABASE_URL"} & agent.keys()
    assert urlsplit(core["REACH_AMQP_URL"]).password not in str(agent)


def test_a_second_up_restarts_nothing(running):
    before = running.pids()
    running.run("up", "--detach")
    assert running.pids() == before


def test_apply_starts_scales_and_stops_agents_and_restarts_nothing_else(running):
    before = running.pids()
    running.write("listener.py", LISTENER)
    running.write("reach.toml", CONFIG + LISTENER_TABLE)
    assert running.json("apply", "--dry-run")["changes"]
    assert running.pids() == before

    running.run("apply")
    [first] = running.pids("listener")
    live = {each["name"]: each["replicas"] for each in running.json("status")["agents"]}
    assert [each["pid"] for each in live["listener"]] == [first]

    running.write("reach.toml", CONFIG + LISTENER_TABLE + "replicas = 2\n")
    running.run("apply")
    assert len(running.pids("listener") - {first}) == 1
    assert first in running.pids("listener")

    running.write("reach.toml", CONFIG)
    running.run("apply")
    assert running.pids() == before


def test_apply_reports_an_agent_that_cannot_start_and_takes_the_fix(running):
    running.write("listener.py", "raise RuntimeError('no such luck')")
    running.write("reach.toml", CONFIG + LISTENER_TABLE)
    refusal = running.refusal("apply")
    assert "agent 'listener'" in refusal
    assert "no such luck" in refusal

    running.write("listener.py", LISTENER)
    running.run("apply")
    assert running.pids("listener")


def test_restart_replaces_one_name(running):
    before, worker = running.pids(), running.pids("worker")
    running.run("restart", "worker")

    assert before - running.pids() == worker
    assert running.pids("worker")
    assert "did you mean 'worker'" in running.refusal("restart", "workr")


def test_whatever_is_killed_comes_back(running):
    names = ("postgres", "rabbitmq", "core", "worker")
    killed = set().union(*map(running.pids, names))
    for pid in killed:
        os.kill(pid, signal.SIGKILL)

    until(lambda: all(running.pids(name) - killed for name in names))
    running.run("up")
    running.finish_a_task()


def test_a_broker_that_lost_its_data_is_rebuilt(running):
    [broker] = running.pids("rabbitmq")
    psutil.Process(broker).suspend()
    shutil.rmtree(running.state.path / "rabbitmq")
    os.kill(broker, signal.SIGKILL)

    until(lambda: running.pids("rabbitmq") - {broker})
    running.run("up")
    running.finish_a_task()


def test_logs_are_filtered_by_name_and_cannot_drive_the_terminal(running):
    task = running.finish_a_task()

    text = running.run("logs", "worker")
    assert task["id"] in text
    assert "\x1b" not in text
    lines = [json.loads(line) for line in running.run("logs", "--json").splitlines()]
    assert {"worker", "core", "postgres", "rabbitmq"} <= {line["process"] for line in lines}
    assert "did you mean 'core'" in running.refusal("logs", "cor")


def test_a_rotated_login_reaches_the_local_agent(running):
    old = running.json("agent", "credentials", "worker")
    new = running.json("agent", "credentials", "worker", "--rotate")

    assert new["password"] != old["password"]
    assert psutil.Process(*running.pids("worker")).environ()["REACH_AMQP_URL"] == new["amqp_url"]
    running.finish_a_task()


def test_commands_still_work_after_their_own_login_is_rotated(running):
    old = running.state.client_file.read_text()
    running.run("agent", "credentials", "local", "--operator", "--rotate")

    assert running.state.client_file.read_text() != old
    running.finish_a_task()


def test_a_login_in_a_file_is_never_passed_over_for_the_local_stack(running):
    running.write("empty", "\n")
    rotate = ("agent", "credentials", "worker", "--rotate")
    assert "names empty: it is empty" in running.refusal(*rotate, REACH_AMQP_URL_FILE="empty")
    assert "_FILE names absent: No such" in running.refusal("limits", REACH_AMQP_URL_FILE="absent")


@pytest.mark.parametrize("own_login", [False, True])
def test_an_agent_and_a_core_in_the_foreground_join_the_stack(running, own_login):
    env = {"REACH_AMQP_URL": running.run("agent", "credentials", "worker").strip()}
    agent = running.spawn("agent", "run", "worker:agent", **(env if own_login else {}))
    core = running.spawn("core")

    def joined():
        status = running.json("status")
        live = status["cores"] + status["agents"][0]["replicas"]
        return {agent.pid, core.pid} <= {each["pid"] for each in live}

    try:
        until(joined)
    finally:
        for process in (agent, core):
            process.terminate()
            process.communicate()
    assert (agent.returncode, core.returncode) == (0, 0)


def test_settings_exported_for_one_project_do_not_lead_another_to_its_servers(running, project):
    exported = dict(shlex.split(line)[1].split("=", 1) for line in running.run("env").splitlines())
    project.write("reach.toml", CONFIG.replace("job", "other"))
    project.write("worker.py", WORKER.replace("job", "other"))

    assert "is not running" in project.refusal("apply", **exported)
    assert "a core needs" in project.refusal("core", **exported)
    project.run("up", "--detach", **exported)

    assert project.finish_a_task(**exported)["workflow"] == "other"
    assert running.finish_a_task(**exported)["workflow"] == "job"
    # In no project they hold, and so does a variable that has been set since.
    login = {"REACH_AMQP_URL": running.state.operator_url()}
    assert project.finish_a_task(**exported | login)["workflow"] == "job"
    project.run("down")
    (project.folder / "reach.toml").rename(project.folder / "kept")
    assert project.finish_a_task(**exported)["workflow"] == "job"
    (project.folder / "kept").rename(project.folder / "reach.toml")


def test_down_in_a_copy_of_the_project_leaves_the_original_running(running, project):
    before = running.pids()
    shutil.copytree(running.state.run, project.state.run)
    project.run("down")
    assert running.pids() == before


def test_tasks_survive_down_a_taken_port_and_up_with_the_settings_exported(running):
    task, family, settings = running.finish_a_task(), running.family(), running.json("env")
    assert f"export REACH_AMQP_URL={settings['REACH_AMQP_URL']}\n" in running.run("env")

    running.run("down", **settings)
    assert not still_running(family)
    assert "reach up" in running.refusal("status")

    with socket.create_server(("127.0.0.1", urlsplit(settings["REACH_DATABASE_URL"]).port)):
        running.run("up", "--detach", **settings)
    assert running.json("tasks", "show", task["id"], **settings)["state"] == "done"


def test_a_restored_folder_is_paused_before_any_core_starts(project, tmp_path):
    project.run("up", "--detach")
    project.run("pause", "worker")
    task = project.json("submit", "hello")
    project.run("down")
    subprocess.run(["cp", "-a", project.folder, tmp_path / "backup"], check=True)
    shutil.rmtree(project.folder)
    subprocess.run(["cp", "-a", tmp_path / "backup", project.folder], check=True)

    elsewhere = {"REACH_DATABASE_URL": "postgresql://nobody@127.0.0.1:1/other"}
    assert "127.0.0.1:1" in project.refusal("migrate", "--pause", **elsewhere)
    assert task["id"] in project.run("migrate", "--pause")
    assert not project.pids()

    project.run("up", "--detach")
    assert project.json("resume", "--dry-run")["outlook"]["restored"]


@pytest.mark.parametrize("command", [["up", "--detach"], ["down"]], ids=" ".join)
def test_what_a_killed_supervisor_left_is_cleaned_up(running, command):
    running.run("up", "--detach")
    family = running.family()
    family[0].kill()
    until(lambda: not running.pids("supervisor"))

    running.run(*command)

    assert not still_running(family)
    running.run("up", "--detach")
    running.finish_a_task()


def test_bad_config_is_refused_before_anything_starts(project):
    project.write("reach.toml", CONFIG.replace("may_enter", "may_entr"))

    assert "may_enter" in project.refusal("up", "--detach")
    assert not project.state.path.exists()


@pytest.mark.parametrize("given", [{"REACH_AMQP_URL": "a URL"}, {"REACH_AMQP_URL_FILE": "login"}])
def test_a_partial_set_of_servers_is_refused(project, given):
    project.write("login", "a URL")
    refusal = project.refusal("up", **given)
    assert "set REACH_DATABASE_URL and REACH_MANAGEMENT_URL as well" in refusal


@pytest.mark.parametrize(
    ("setting", "server"),
    [
        ("REACH_DATABASE_URL", "PostgreSQL at"),
        ("REACH_AMQP_URL", "RabbitMQ at"),
        ("REACH_MANAGEMENT_URL", "management API"),
    ],
)
def test_an_unreachable_server_is_named(outside, setting, server):
    url = urlsplit(outside.env[setting])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        netloc = f"{url.username}:{url.password}@127.0.0.1:{closed.getsockname()[1]}"
        refusal = outside.refusal("up", "-d", **{setting: url._replace(netloc=netloc).geturl()})

    assert refusal.count("cannot use") == 1
    assert server in refusal
    assert url.password not in refusal


def test_up_reports_an_agent_that_cannot_start_and_leaves_nothing(outside):
    outside.write("worker.py", "import no_such_library")

    assert "no_such_library" in outside.refusal("up", "--detach")
    until(lambda: not outside.pids())


def test_ctrl_c_stops_a_foreground_stack_on_the_users_servers(outside):
    up = outside.spawn("up", "--core-replicas", "2")
    assert any("Ready" in line for line in up.stderr)
    names = [each["name"] for each in outside.json("status")["processes"]]
    assert names == ["worker", "core", "core", "http"]
    outside.finish_a_task()
    family = outside.family()

    up.send_signal(signal.SIGINT)
    up.communicate()

    assert up.returncode == 0
    assert not still_running(family)
    assert not outside.state.client_file.exists()


def test_two_ups_at_once_make_one_stack_which_ends_with_its_folder(outside):
    ups = [outside.spawn("up", "--detach") for _ in range(2)]
    errors = [up.communicate()[1] for up in ups]
    assert [up.returncode for up in ups] == [0, 0], errors
    assert len(outside.pids()) == 4
    family = outside.family()

    shutil.rmtree(outside.folder)

    until(lambda: not still_running(family))


def test_a_process_that_inherited_a_recorded_pid_is_left_alone(project):
    project.state.create()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        record = Record.write(project.state, "core", "core", stranger.pid)
        record.started -= 1
        record.file(project.state).write_text(record.model_dump_json())

        project.run("down")

        assert stranger.poll() is None


def test_a_full_log_is_cut_and_keeps_its_latest_lines(project):
    project.state.create()
    path = logs.log_file(project.state, "core", "core")
    with path.open("a") as writer:
        writer.writelines(f"{number:099}\n" for number in range(120_000))
        writer.flush()
        logs.rotate(project.state)
        writer.write("after\n")

    assert sum(each.stat().st_size for each in project.state.logs.iterdir()) < 5_001_000
    texts = [line.text for line in logs.LogReader(project.state).read()]
    assert texts[-2:] == [f"{119_999:099}", "after"]


def test_a_reader_that_follows_a_log_misses_no_line_when_it_is_cut(project):
    project.state.create()
    reader, texts = logs.LogReader(project.state), []
    with logs.log_file(project.state, "core", "core").open("a") as writer:
        for first in range(0, 150_000, 30_000):
            writer.writelines(f"{number:099}\n" for number in range(first, first + 30_000))
            writer.flush()
            logs.rotate(project.state)
            texts += [line.text for line in reader.read()]

    assert list(map(int, texts)) == list(range(150_000))

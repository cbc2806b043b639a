import asyncio
import contextlib
import os
import sys
from pathlib import Path

import psutil
import pytest
from pydantic import ValidationError

from reach_contracts.errors import ReachError
from reach_coordinator.testing import eventually

pytestmark = pytest.mark.slow


def shell(*argv, **keys):
    return {"kind": "shell", "argv": argv, **keys}


def ended(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    return True


async def test_arguments_stay_in_their_words(bench):
    await bench.declare(say=shell("printf", "%s|", "{text}", "n={n} {{n}}", "{more}"))
    result = await bench.call("say", text="a b; $(id) {n} *", n=2, more=["x y", True])
    assert result["stdout"] == "a b; $(id) {n} *|n=2 {n}|x y|true|"


@pytest.mark.parametrize("args", [{"a": "-l", "b": ""}, {"a": "", "b": "-l"}, {"a": "\0", "b": ""}])
async def test_an_argument_cannot_become_an_option(bench, args):
    await bench.declare(ls=shell("ls", "{a}{b}"))
    assert (await bench.refusal("ls", **args)).code == "invalid_arguments"
    assert not bench.last.sent


async def test_a_dash_is_welcome_once_the_options_have_ended(bench):
    await bench.declare(name=shell("basename", "--", "{path}"))
    assert (await bench.call("name", path="-l"))["stdout"] == "-l\n"


@pytest.mark.parametrize(
    "argv",
    [
        ["{program}"],
        ["ls", "--{x}"],
        ["/bin/sh", "-ec", "echo {x}"],
        ["sh", "-cu", "echo {x}"],
        ["sh", "-c", "--", "echo {x}"],
        ["bash", "+o", "history", "-c", "echo {x}"],
        ["env", "bash", "-o", "pipefail", "-c", "-e", "echo {x}"],
        ["python3", "-Icprint({x})"],
        ["perl", "-e", "1;", "-E", "say {x}"],
        ["node", "-p", "{x}"],
        ["node", "--eval=f({x})"],
    ],
)
async def test_a_template_that_lets_an_argument_choose_the_code_is_refused(bench, argv):
    with pytest.raises(ValidationError, match="argv"):
        await bench.declare(bad=shell(*argv))


@pytest.mark.parametrize(
    "argv",
    [
        ["sh", "-c", 'echo "$1"', "sh", "{x}"],
        ["python", "report.py", "-c", "{x}"],
        ["kubectl", "get", "node", "{x}"],
    ],
)
async def test_an_argument_after_the_script_is_welcome(bench, argv):
    assert (await bench.declare(good=shell(*argv)))["good"].input_schema["required"] == ["x"]


async def test_no_cut_leaves_a_part_of_a_secret(bench, monkeypatch):
    monkeypatch.setenv("SOURCE", "a-word-on-the-street")
    env = {"TOKEN": {"env": "SOURCE"}}
    await bench.declare(
        head=shell("printenv", "TOKEN", env=env, max_bytes=12),
        tail=shell("sh", "-c", 'printf "%s%1990d" "$TOKEN" 1; exit 1', env=env),
    )
    assert (await bench.call("head"))["stdout"] == "[secret]\n"
    assert "street" not in (await bench.refusal("tail")).message


async def test_a_child_gets_only_the_declared_environment(bench, monkeypatch):
    for name in ("HIDDEN", "PASSED", "SOURCE"):
        monkeypatch.setenv(name, f"value-of-{name}")
    await bench.declare(env=shell("env", env={"TOKEN": {"env": "SOURCE"}}, pass_env=["PASSED"]))
    seen = dict(line.split("=", 1) for line in (await bench.call("env"))["stdout"].splitlines())
    assert seen.keys() == {"PATH", "LANG", "TOKEN", "PASSED", "REACH_IDEMPOTENCY_KEY"}
    assert seen["TOKEN"] == "value-of-SOURCE"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("GITHUB_TOKEN", "ghp_passed_on", "[secret]"),
        ("AWS_SECRET_ACCESS_KEY", "wJalr/passed+on", "[secret]"),
        ("HTTPS_PROXY", "http://jo:tr0ub%40dor@proxy:3128", "http://jo:[secret]@proxy:3128"),
        ("PGPASSWORD", "postgres", "postgres"),
        ("DATABASE_URL", "postgres://app:postgres@db/x", "postgres://app[secret]db/x"),
        ("SORT_KEY", "created_at", "created_at"),
        ("TOKEN_URL", "https://login.test:8443/a@b.test", "https://login.test:8443/a@b.test"),
    ],
)
async def test_a_secret_that_is_passed_on_is_kept_out_of_errors(
    bench, monkeypatch, name, value, shown
):
    monkeypatch.setenv(name, value)
    await bench.declare(leak=shell("sh", "-c", f'echo "${name}" >&2; exit 1', pass_env=[name]))
    assert (await bench.refusal("leak")).message.endswith(f": {shown}")


async def test_output_is_bounded(bench):
    await bench.declare(count=shell("seq", "300000", max_bytes=4))
    assert await bench.call("count") == {
        "stdout": "1\n2\n",
        "stderr": "",
        "exit_code": 0,
        "more": True,
    }


async def test_standard_input_goes_in_and_json_comes_out(bench):
    await bench.declare(cat=shell("cat", stdin="{data}", output="json"))
    data = {"text": "x" * 500_000}
    assert await bench.call("cat", data=data) == data
    assert await bench.call("cat", data="\ufeff[1]") == [1]


async def test_a_failed_write_may_have_applied_but_one_that_never_started_has_not(bench):
    await bench.declare(
        fail=shell("sh", "-c", "echo no ink >&2; exit 3"),
        absent=shell("./absent"),
        lost=shell("true", cwd="absent"),
    )
    error = await bench.refusal("fail")
    assert error.maybe_applied and "exited with 3: no ink" in error.message
    assert not (await bench.refusal("absent")).maybe_applied
    assert not (await bench.refusal("lost")).maybe_applied


async def test_the_deadline_ends_the_whole_process_group(bench, tmp_path):
    await bench.declare(slow=shell("sh", "-c", "sleep 60 & echo $$ $! > pids; wait", timeout=1))
    with pytest.raises(TimeoutError):
        await bench.call("slow")
    leader, child = (tmp_path / "pids").read_text().split()
    await eventually(lambda: ended(leader) and ended(child), within=5)


async def test_its_exit_decides_whatever_it_leaves_running(bench):
    await bench.declare(
        leaves=shell("sh", "-c", "exec 3<&0; sleep 600 <&3 & echo $!", stdin="{unread}"),
        fails=shell("sh", "-c", "sleep 600 & echo no ink; exit 3"),
        daemon=shell("sh", "-c", "setsid sleep 600 & echo $!"),
        tees=shell("bash", "-c", "exec > >(cat); seq 50000"),
        floods=shell("sh", "-c", "yes &", max_bytes=4),
    )
    left, failed, daemon, teed, flood = await asyncio.gather(
        bench.call("leaves", unread="x" * 500_000),
        bench.refusal("fails"),
        *map(bench.call, ["daemon", "tees", "floods"]),
    )
    assert not ended(daemon["stdout"])
    psutil.Process(int(daemon["stdout"])).kill()
    await eventually(lambda: ended(left["stdout"]))
    assert "exited with 3: no ink" in failed.message
    assert teed["stdout"].endswith("\n50000\n")
    assert (flood["stdout"], flood["more"]) == ("y\ny\n", True)


async def test_a_daemon_that_is_slow_to_leave_the_group_lives(bench):
    script = "(sleep 0.2; exec setsid sleep 60) >&- 2>&- & echo $!"
    await bench.declare(daemon=shell("sh", "-c", script))
    daemon = psutil.Process(int((await bench.call("daemon"))["stdout"]))
    assert os.getsid(daemon.pid) == daemon.pid and not ended(daemon.pid)
    daemon.kill()


@pytest.mark.parametrize("child", ["while :; do echo tick; sleep 0.1; done", "yes", "setsid yes"])
async def test_what_a_child_goes_on_printing_is_no_part_of_the_json(bench, child):
    await bench.declare(start=shell("sh", "-c", f"echo '[1]'; {child} &", output="json"))
    assert await bench.call("start") == [1]


@pytest.mark.parametrize(
    "script", ["echo '[1]' and more", "echo '[1]'; echo '[2]'; sleep 5 &", "seq 2; sleep 5 &"]
)
async def test_a_write_that_exits_well_is_not_in_doubt_for_what_it_printed(bench, script):
    await bench.declare(
        write=shell("sh", "-c", script, output="json", effect="write"),
        read=shell("sh", "-c", script, output="json", effect="read"),
    )
    for error in await asyncio.gather(bench.call("write"), bench.refusal("read")):
        assert "did not print JSON" in error.message and not error.maybe_applied


async def test_commands_run_and_time_out_on_the_cores_own_event_loop(start):
    config = """
    [agents.clerk]
    may_call = ["*"]

    [tools.nap]
    kind = "shell"
    argv = ["sleep", "{seconds}"]
    stdin = "{ignored}"
    effect = "read"
    timeout = "1s"
    retries = 0

    [tools.launch]
    kind = "shell"
    argv = ["sh", "-c", "sleep 600 & echo launched"]
    """
    stack = await start({"reach.toml": config})
    args = {"seconds": 0, "ignored": "x" * 500_000}
    assert (await stack.reach.call("nap", args, agent="clerk")).data["exit_code"] == 0
    assert (await stack.reach.call("launch", {}, agent="clerk")).data["stdout"] == "launched\n"
    with pytest.raises(ReachError, match="within 1 s"):
        await stack.reach.call("nap", args | {"seconds": 60}, agent="clerk")
    await eventually(lambda: not psutil.Process(stack.running("core")[0].pid).children(), within=5)


CORE = """
import asyncio, os, sys
from tests.core.connectors.conftest import Bench

async def main():
    os.chdir(sys.argv[1])
    await (bench := Bench()).declare(
        daemon={"kind": "shell", "argv": ["sh", "-c", "setsid sleep 60 >&- 2>&- & echo $! >kept"]},
        slow={"kind": "shell", "argv": ["sh", "-c", sys.argv[2]], "stdin": "{line}", "timeout": 60},
    )
    await bench.call("daemon")
    await bench.call("slow", line="go")

asyncio.run(main())
"""


async def test_a_command_ends_with_a_core_that_is_killed(tmp_path):
    script = "read _; sleep 60 & echo $$ $! > draft; mv draft pids; wait"
    core = await asyncio.create_subprocess_exec(
        sys.executable, "-c", CORE, tmp_path, script, cwd=Path(__file__).parents[3]
    )
    try:
        await eventually((tmp_path / "pids").exists, within=30)
        started = psutil.Process(core.pid).children(recursive=True)
    finally:
        core.kill()
        await core.wait()
    await eventually(lambda: all(ended(each.pid) for each in started), within=5)
    daemon = psutil.Process(int((tmp_path / "kept").read_text()))
    assert not ended(daemon.pid)
    daemon.kill()

"""`reach demo`, on servers of its own."""

import contextlib
import json
import os
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE, Popen

import psutil
import pytest

from reach_fulfillment import demo

pytestmark = pytest.mark.slow


@pytest.fixture
def playing():
    """A demo that has begun its orders. Afterwards, nothing of it may be left."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        # It must ignore these brokers, which do not exist.
        env = os.environ | {"TMPDIR": scratch, "REACH_AMQP_URL": "not a URL"}
        env["REACH_AMQP_URL_FILE"] = f"{scratch}/no-login"
        command = [sys.executable, "-m", "reach_coordinator.cli", "demo", "--json"]
        with Popen(command, env=env, stdout=PIPE, stderr=PIPE, text=True) as process:
            try:
                assert any("Submitting" in line for line in process.stderr)
                children = psutil.Process(process.pid).children(recursive=True)
                yield process
            finally:
                process.terminate()
        assert len(children) >= 6
        assert not [child for child in children if is_alive(child)]
        assert not list(Path(scratch).iterdir())


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_demo_takes_every_order_to_its_end(playing):
    out, err = playing.communicate()
    assert playing.returncode == 0, err
    tasks = [json.loads(line) for line in out.splitlines()]
    assert [(task["key"], task["data"]["text"]) for task in tasks] == demo.orders()
    assert all(task["final"] or task["waiting_for"] for task in tasks)
    assert tasks[0]["outcome"]["carrier"]
    assert f"→ {tasks[0]['state']}" in err


def test_ctrl_c_twice_still_stops_and_removes_everything(playing):
    playing.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in playing.stderr)
    playing.send_signal(signal.SIGINT)
    _, err = playing.communicate()
    assert playing.returncode == 130
    assert "Traceback" not in err

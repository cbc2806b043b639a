"""An agent that is started with only its login gets its `env` table from the core."""

import math
import os
import signal
import sys

import uvloop

from reach_agents.project import broker_url
from reach_bus.rpc import Rpc
from reach_contracts.requests.working import GetEnv
from reach_runtime.logs import configure_logging

HAS_ITS_ENV = "REACH_HAS_ENV"


def restart_with_env() -> None:
    """A variable that is already set wins. Some, such as PYTHONPATH, are read only at a start."""
    if HAS_ITS_ENV in os.environ:
        return
    configure_logging()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))  # there is nothing to drain yet
    env = uvloop.run(_ask(broker_url()))
    if env.keys() - os.environ.keys():
        os.execve(sys.executable, sys.orig_argv, {**env, **os.environ, HAS_ITS_ENV: "1"})


async def _ask(url: str) -> dict[str, str]:
    rpc = Rpc(url)
    try:
        return await rpc.ask(GetEnv(), math.inf)
    finally:
        await rpc.close()

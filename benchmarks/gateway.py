"""`/v1` beside the LiteLLM proxy, both in front of the scripted model of `peers/world.py`.

Ours checks a token and a grant, takes a slot of a limit, and stores and audits each call. LiteLLM
checks its master key and stores nothing. It has a worker for each CPU.
"""

import asyncio
import contextlib
import json
import os
import secrets
import shutil
import statistics
import sys
import time

import aiohttp

from benchmarks.figures import Figure
from benchmarks.peers import world
from benchmarks.peers.harness import port_of
from benchmarks.peers.runner import serving
from benchmarks.stopwatch import rate_of
from benchmarks.turns import outside_world
from reach_contracts.status import TOKEN_TRUST_SECONDS
from reach_coordinator.testing import Stack, eventually

CALLERS, SECONDS, PROBES = 50, 2, 7
CONFIG = f"""
[agents.caller]
may_call = ["model.scripted"]

[limits]
model.concurrency = {CALLERS}

[models.scripted]
base_url = "{world.URL}/v1"
model = "m"
limits = ["model"]
"""
MODEL = {"model": "openai/m", "api_base": f"{world.URL}/v1", "api_key": "unused"}
LITELLM_CONFIG = {
    "model_list": [{"model_name": "scripted", "litellm_params": MODEL}],
    "litellm_settings": {"telemetry": False},
}
LITELLM_ENV = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
    # Or it would fetch these as it starts.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}


class Caller:
    """A light client, since `openai` would take more of the CPUs than the gateway does."""

    def __init__(self, http, url, token=""):
        self._http, self._url = http, f"{url}/v1/chat/completions"
        self._headers = {"authorization": f"Bearer {token}"}
        self.sent = 0

    def _post(self, **options):
        self.sent += 1
        messages = [*world.opening(), {"role": "user", "content": f"Request {self.sent}"}]
        body = {"model": "scripted", "messages": messages, "tools": world.TOOLS, **options}
        return self._http.post(self._url, json=body, headers=self._headers, raise_for_status=True)

    async def complete(self):
        async with self._post() as response:
            [choice] = (await response.json())["choices"]
        assert choice["message"]["tool_calls"][0]["function"]["name"] == "note"

    async def stream(self):
        """The milliseconds until the first token."""
        began, first, text = time.perf_counter(), None, ""
        async with self._post(stream=True) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    text += json.loads(line[5:])["choices"][0]["delta"].get("content") or ""
                    first = first or (text and time.perf_counter())
        assert text == "".join(world.TOKENS), text
        return (first - began) * 1000

    async def first_token(self):
        """Each probe comes after a pause, so that the core has to look at its tokens again."""
        delays = []
        for _ in range(PROBES):
            await asyncio.sleep(TOKEN_TRUST_SECONDS)
            delays.append(await self.stream())
        return statistics.median(delays)


@contextlib.asynccontextmanager
async def litellm(http, folder):
    port, key = port_of("LITELLM"), f"sk-{secrets.token_hex()}"
    (config := folder / "litellm.yaml").write_text(json.dumps(LITELLM_CONFIG))
    command = [shutil.which("litellm"), "--config", config, "--host", "127.0.0.1", "--port", port]
    command += ["--num_workers", len(os.sched_getaffinity(0)), "--timeout_worker_healthcheck", 120]
    env = LITELLM_ENV | {"LITELLM_MASTER_KEY": key, "PATH": os.environ["PATH"], "HOME": str(folder)}
    caller = Caller(http, f"http://127.0.0.1:{port}", key)

    async def answers():
        with contextlib.suppress(aiohttp.ClientConnectionError):
            return await caller.stream()

    async with serving(command, port, env=env, cwd=folder):
        await eventually(answers, within=120)
        yield caller


async def measure(caller, direct):
    """Requests a second, whole and streamed, and the milliseconds added to an idle first token."""
    added = await caller.first_token() - direct
    whole = await rate_of(caller.complete, CALLERS, SECONDS)
    return whole, await rate_of(caller.stream, CALLERS, SECONDS / 2), added


async def against_litellm(bench):
    """Each round runs both, and a ratio is taken within its round. The first only warms them."""
    async with contextlib.AsyncExitStack() as exits:
        enter = exits.enter_async_context
        await enter(outside_world())
        stack = await enter(Stack(bench.services, bench.folder, {"reach.toml": CONFIG}))
        http = await enter(aiohttp.ClientSession())
        token = await stack.reach.create_token("program", agent="caller")
        ours, model = Caller(http, await stack.start_server(), token), Caller(http, world.URL)
        callers = {"governed and audited": ours}
        if shutil.which("litellm"):
            callers["LiteLLM, with no database"] = await enter(litellm(http, bench.folder))
        else:
            print("Skipping LiteLLM: `litellm` is not on the PATH", file=sys.stderr)
        direct = statistics.median([await model.first_token() for _ in range(3)])
        _, *rounds = [
            [await measure(caller, direct) for caller in callers.values()]
            for _ in range(bench.rounds + 1)
        ]
        [(calls,)] = await stack.sql("SELECT count(*) FROM calls WHERE source = 'live'")
        verification = await stack.reach.verify_audit()
        assert calls == ours.sent and verification.ok and verification.rows > calls
    if len(callers) > 1:
        whole, streamed, added = ([a[n] / b[n] for a, b in rounds] for n in range(3))
        yield Figure("Requests to /v1", whole, "x LiteLLM", 3, 6)
        yield Figure("Streamed requests to /v1", streamed, "x LiteLLM", 3, 6)
        yield Figure("Delay added to the first token", added, "x LiteLLM", 1, 0.5, ceiling=True)
    for name, each in zip(callers, zip(*rounds, strict=True), strict=True):
        whole, streamed, added = zip(*each, strict=True)
        yield Figure(f"  {name}", whole, "requests/s")
        yield Figure(f"  {name}, streamed", streamed, "requests/s")
        yield Figure(f"  {name}, added to the first token", added, "ms")

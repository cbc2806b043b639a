"""schemathesis, driven by the OpenAPI document. FUZZ_EXAMPLES sets the cases for each route."""

import asyncio
import os
import re
import sys

import pytest

from reach_coordinator.testing import Stack
from tests.coordinator.api.project import FILES

pytestmark = pytest.mark.slow


async def fuzz(stack, url, token, routes):
    options = {
        "header": f"Authorization: Bearer {token}",
        "include-name-regex": routes,
        "checks": "not_a_server_error",
        "phases": "fuzzing",
        "seed": 1,
        "max-examples": os.environ.get("FUZZ_EXAMPLES", "10"),
        "generation-database": "none",
        "suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/api/openapi.json"]
    command += ["--no-color", *(f"--{name}={value}" for name, value in options.items())]
    run = await asyncio.create_subprocess_exec(
        *command, cwd=stack.folder, stdout=asyncio.subprocess.PIPE
    )
    report = (await run.communicate())[0].decode()
    assert run.returncode == 0, report
    print(re.search(r"[1-9]\d* generated.*", report)[0])


async def test_schemathesis_finds_no_server_error(services, tmp_path):
    async with Stack(services, tmp_path, FILES) as stack:
        url = await stack.start_server()
        admin = await stack.reach.create_token("fuzzer", "admin")
        agent = await stack.reach.create_token("agent", agent="worker")
        # Left out: the routes that wait for something to happen.
        await asyncio.gather(
            fuzz(stack, url, admin, r"^(?!PUT)\w+ /api/(?!stream|transitions|work/|.*/output)"),
            fuzz(stack, url, agent, r" /api/(work/(?!claim)|tools/)"),
        )
        await fuzz(stack, url, admin, "PUT /api/config")  # last, as it may remove the agent

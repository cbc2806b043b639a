"""The console over HTTPS, behind an nginx that is set up as the manual says."""

import asyncio
import contextlib
import re
import shutil
from pathlib import Path

import pytest
import trustme
from playwright.async_api import expect

from reach_coordinator.testing import Stack, eventually
from tests.support.operations import free_port

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[3] / "docs/how-to/operations.md"
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
AROUND = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log access.log;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    SERVER
}
"""
FILES = {
    "reach.toml": """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
""",
    "worker.py": """
import asyncio
from pathlib import Path

from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new")
async def work(event, ctx):
    while not Path("go").exists():
        await asyncio.sleep(0.05)
    ctx.progress({"note": "halfway there"})
    await ctx.ask("Finish?", bool)
    ctx.transition("done")
""",
}


@contextlib.asynccontextmanager
async def nginx(folder, upstream):
    port = free_port()
    certificate = trustme.CA().issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "reach.pem")
    [server] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)
    local = {"443": f"127.0.0.1:{port}", "/etc/ssl": folder, "http://127.0.0.1:8000": upstream}
    for theirs in local:
        assert theirs in server
    server = re.sub("|".join(local), lambda found: str(local[found[0]]), server)
    (folder / "nginx.conf").write_text(AROUND.replace("SERVER", server))
    process = await asyncio.create_subprocess_exec(
        NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"
    )
    try:
        await eventually((folder / "nginx.pid").exists)  # written once it listens
        yield f"https://127.0.0.1:{port}"
    finally:
        process.kill()
        await process.wait()


@pytest.mark.skipif(not NGINX, reason="there is no `nginx`")
async def test_login_live_updates_output_and_logout(browser, services, tmp_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    async with (
        Stack(services, tmp_path, FILES) as stack,
        nginx(folder, await stack.start_server()) as url,
        await browser.new_context(base_url=url, ignore_https_errors=True) as context,
    ):
        page, asked = await context.new_page(), []
        page.on("request", lambda sent: asked.append(sent.url))
        token = await stack.reach.create_token("ada", "operator")
        await page.goto("/tasks")
        await page.locator("#token").fill(token)
        await page.keyboard.press("Enter")
        await page.wait_for_url("/tasks")
        [cookie] = await context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")

        await stack.reach.submit("job", {}, key="J-1")
        async with page.expect_request(re.compile("/output")):
            await page.get_by_role("link", name="J-1").click()
        stack.write({"go": ""})
        # The stream is still open, so a proxy that buffered it would show nothing.
        await expect(page.locator("#output")).to_contain_text("halfway there")
        await page.get_by_role("button", name="Yes", exact=True).click()
        await expect(page.locator("main .pill").first).to_have_text("done")

        await page.get_by_role("button", name="Log out").click()
        await page.wait_for_url("/login")
        assert await context.cookies() == []
        assert all(each.startswith(url) for each in asked)
    assert token not in (folder / "access.log").read_text()

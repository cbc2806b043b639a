"""A secret in each place that takes one, receivers that repeat all they get, and a search."""

import asyncio
import json
import secrets
import sys
from base64 import b64decode
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil

from reach_contracts.config import Config
from tests.core.server.project import tables_with
from tests.support.http_server import HttpServer, reply
from tests.support.model_server import ModelServer, refuses, says

PLACES = """
    ApiKey.key Bearer.token Basic.username Basic.password OAuth2.client_id OAuth2.client_secret
    Hmac.key_id Hmac.secret Connection.headers HttpTool.headers SqlTool.database ShellTool.env
    McpTool.env ModelTool.api_key ModelTool.headers Webhook.secret
"""
# The odd characters are spelled otherwise in JSON and in URLs.
PLANTED = {place.replace(".", "_"): f'{secrets.token_hex(8)}/+"' for place in PLACES.split()}
AUTH = {
    "header": 'kind = "api_key", key.env = "ApiKey_key"',
    "query": 'kind = "api_key", to = "query", key.file = "key.txt"',
    "bearer": 'kind = "bearer", token.env = "Bearer_token"',
    "basic": 'kind = "basic", username.env = "Basic_username", password.env = "Basic_password"',
    "hmac": 'kind = "hmac", key_id.env = "Hmac_key_id", secret.env = "Hmac_secret"',
    "oauth": 'kind = "oauth2", token_url = "URL/token", client_id.env = "OAuth2_client_id", '
    'client_secret.env = "OAuth2_client_secret"',
}
HTTP_TOOL = """
[connections.{name}]
base_url = "URL"
auth = {{ {auth} }}
headers.X-Shop.env = "Connection_headers"

[tools.{name}]
kind = "http"
url = "/{{status}}"
connection = "{name}"
headers.X-Tool.env = "HttpTool_headers"
effect = "read"
"""
CONFIG = """
[workflows.probe]
start = "new"
states = { new = ["done"], done = [] }

[agents.prober]
run = "prober:agent"
may_subscribe = ["probe.new"]
may_enter = ["probe.done"]
may_call = ["*"]

[tools.sql]
kind = "sql"
database.env = "SqlTool_database"
statement = "SELECT 1"
effect = "read"
retries = 0

[tools.shell]
kind = "shell"
argv = ["sh", "-c", "env; env >&2; exit $0", "{status}"]
env.GIVEN.env = "ShellTool_env"
effect = "read"
retries = 0

[tools.mcp]
kind = "mcp"
command = MCP
tool = "get_environment"
env.GIVEN.env = "McpTool_env"
effect = "read"
timeout = "60s"

[webhooks.shop]
signature = "shopify"
secret.env = "Webhook_secret"
workflow = "probe"
"""
MODEL = 'api_key.env = "ModelTool_api_key"\nheaders.X-Org.env = "ModelTool_headers"'
PROBER = """
from reach_agents import Agent, ToolError

agent = Agent("prober")

@agent.on("probe.new")
async def probe(event, ctx):
    seen = []
    for tool, args in event.data["calls"]:
        try:
            seen.append(repr(await ctx.call(tool, args)))
        except ToolError as error:
            seen.append(error.message)
    print(seen)
    await ctx.chat("kind", str(seen))
    try:
        await ctx.chat("cross", "Hello")
    except ToolError as error:
        seen.append(error.message)
    ctx.transition("done", {"seen": seen})
"""


def test_a_secret_is_planted_in_every_place_that_takes_one():
    found = {
        f"{model}.{field}"
        for model, schema in Config.model_json_schema()["$defs"].items()
        for field, shape in schema.get("properties", {}).items()
        if '/Secret"' in json.dumps(shape)
    }
    assert found == set(PLACES.split())


async def test_no_secret_reaches_a_log_table_error_prompt_or_agent(start, services):
    granted = secrets.token_hex(8)

    def repeat(request):
        if request.target == "/token":
            return reply({"access_token": granted, "token_type": "Bearer"})
        scheme, _, login = request.headers.get("authorization", "").partition(" ")
        heard = [request.target, request.headers, scheme == "Basic" and b64decode(login).decode()]
        return reply(heard, int(request.target[1:4]))

    def complain(_):
        sent = model.requests[-1].headers
        return refuses(400, f"{sent['authorization']} is not of {sent['x-org']}")

    async with HttpServer() as shop, ModelServer() as model:
        shop.answer = repeat
        model.script("kind", lambda _: says(json.dumps(model.requests[-1].headers)))
        model.script("cross", complain)
        notes = Path(__file__).parents[2] / "support" / "notes_server.py"
        config = CONFIG.replace("MCP", json.dumps([sys.executable, str(notes)]))
        for name, auth in AUTH.items():
            config += HTTP_TOOL.format(name=name, auth=auth).replace("URL", shop.url)
        config += model.table("kind", MODEL) + model.table("cross", MODEL)
        server = urlsplit(services.database_url).netloc.rpartition("@")[2]
        database = f"postgresql://nobody:{PLANTED['SqlTool_database'][:16]}@{server}/nothing"
        env = PLANTED | {"SqlTool_database": database}
        stack = await start(
            {
                "reach.toml": config,
                "prober.py": PROBER,
                "key.txt": PLANTED["ApiKey_key"],
                ".env": "".join(f"{name}='{value}'\n" for name, value in env.items()),
            }
        )
        calls = [[name, {"status": status}] for name in AUTH for status in (200, 400)]
        calls += [["shell", {"status": 0}], ["shell", {"status": 1}], ["sql", {}], ["mcp", {}]]
        task, url = await asyncio.gather(stack.run("probe", {"calls": calls}), stack.start_server())

    token = await stack.reach.create_token("reader", "viewer")
    async with httpx2.AsyncClient(base_url=url, trust_env=False) as http:
        forged = await http.post(
            "/webhooks/shop", json={}, headers={"X-Shopify-Hmac-Sha256": "AA=="}
        )
        await stack.reach.acting_as(token).whoami()
    assert forged.status_code == 401

    # The search means something only if they were really sent, and came back.
    seen = task.data["seen"]
    assert [number for number, text in enumerate(seen) if "[secret]" not in text] == [
        calls.index(["sql", {}])
    ]
    assert granted in str(shop.requests) and PLANTED["ModelTool_api_key"] in str(model.requests)

    hidden = {name: value[:16] for name, value in PLANTED.items()} | {
        "a token that OAuth granted": granted,
        "an HTTP token": token,
        "the core's database password": urlsplit(stack.database_url).password,
        "the core's broker password": urlsplit(stack.amqp_url).password,
    }
    logins = {"an agent's login": (await stack.reach.credentials("prober")).password}
    environment = str(psutil.Process(stack.running("prober")[0].pid).environ())
    texts = {
        "logs": "".join(stack.log(name) for name in stack.processes),
        "results and errors": f"{task} {forged.text}",
        "prompts": str([request.json for request in model.requests]),
        "the config": str(await stack.reach.config()),
    }
    # A password such as "guest" is a word that could be anywhere.
    long_enough = {name: value for name, value in (hidden | logins).items() if len(value) >= 12}
    leaks = []
    for name, value in long_enough.items():
        leaks += [(name, where) for where, text in texts.items() if value in text]
        leaks += [(name, table) for table in await tables_with(stack, value)]
        if name in hidden and value in environment:
            leaks.append((name, "the agent's environment"))
    assert leaks == []

import pytest

from reach_coordinator.testing import Stack
from tests.support.provider import KEY, Provider

CONFIG = """
[agents.clerk]
may_call = ["stock.*", "model.*"]

[agents.thrifty]
may_call = ["model.all"]
budget = { tokens = 500, per = "1d" }

[agents.leaver]
may_call = ["model.all"]

[tools."stock.count"]
kind = "python"
run = "stock:count"
effect = "read"
"""
STOCK = '''
def count(colour: str) -> str:
    """Count the mugs of a colour."""
    return f"7 {colour} mugs"
'''
ALL = 'speaks = { chat = {}, responses = {}, messages = { key_header = "x-api-key" } }\n'
MODELS = {
    "all": ALL + "retries = 0\nprices = { input = 1000, cached_input = 100, output = 2000 }",
    "retried": ALL + "retries = 1",
    "lenient": ALL + 'allow = ["service_tier"]',
    "backed": ALL + 'retries = 0\nfallback = "plain"',
    "openai": 'provider = "openai"',
    "plain": "",
}


@pytest.fixture(scope="session")
async def listening():
    async with Provider() as server:
        yield server


@pytest.fixture
def provider(listening):
    listening.reset()
    yield listening
    listening.heard.set()


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory, listening):
    shared = f'base_url = "{listening.url}/v1"\nmodel = "upstream"\napi_key = {{ env = "KEY" }}\n'
    shared += 'max_tokens_field = "max_completion_tokens"\n'
    tables = "".join(f"[models.{name}]\n{shared}{more}\n" for name, more in MODELS.items())
    files = {"reach.toml": CONFIG + tables, "stock.py": STOCK}
    async with Stack(
        services, tmp_path_factory.mktemp("project"), files, env={"KEY": KEY}
    ) as stack:
        yield stack


@pytest.fixture(scope="module")
async def url(stack):
    return await stack.start_server()


@pytest.fixture(scope="module")
async def tokens(stack):
    return {name: await stack.reach.create_token(name, agent=name) for name in stack.config.agents}

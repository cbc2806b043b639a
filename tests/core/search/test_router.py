import asyncio
import threading

import httpx2
import numpy as np
import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs

from reach_contracts.config import Config
from reach_coordinator.testing import eventually
from reach_core.connectors import Connectors
from reach_core.search import local
from reach_core.search.embedders import open_embedder
from reach_core.search.router import Router
from tests.support.model_server import ModelServer, embeds, refuses

TOOLS = {"notes.add": "Write a note", "stock.check": "查询库存", "sky.look": "Tell the weather"}
# It shares no word with the tool that it needs.
QUERY = "umbrella or sunglasses"


def config(models=None, **routing):
    tools = {n: {"kind": "python", "run": "a:b", "description": d} for n, d in TOOLS.items()}
    return Config.model_validate({"tools": tools, "routing": routing, "models": models or {}})


def vector(text):
    return [1.0, 0.0] if any(w in text for w in ("weather", "umbrella", "sky")) else [0.0, 1.0]


async def first(router, settings, query=QUERY):
    return (await router.search(settings, query, 1, [*TOOLS]))[0].name


@pytest.fixture
async def router(monkeypatch, tmp_path):
    monkeypatch.setattr("reach_core.search.vectors.user_cache_path", lambda _: tmp_path)
    router = Router()
    yield router
    await router.close()


@pytest.fixture
def model(monkeypatch):
    """Stands in for a download, which ends once `arrived` is set."""

    class Model:
        version, multilingual = "test", False
        arrived, loads, seen = threading.Event(), [], []

        def __init__(self, name):
            self.loads.append(name)
            self.arrived.wait(30)

        def embed(self, texts):
            self.seen.extend(texts)
            return np.array([*map(vector, texts)], np.float32)

    Model.arrived.set()
    monkeypatch.setattr(local, "LocalModel", Model)
    return Model


async def test_the_model_is_loaded_once_and_only_when_there_are_more_tools_than_fit(router, model):
    settings = config()
    assert len(await router.search(settings, QUERY, 3, [*TOOLS])) == 3
    assert not model.loads
    assert set(await asyncio.gather(*(first(router, settings) for _ in range(5)))) == {"sky.look"}
    assert len(model.loads) == 1


async def test_searches_use_keywords_until_a_slow_download_ends(router, model):
    model.arrived.clear()
    hasty, settings = Router(patience=0.2), config()
    assert await first(hasty, settings, "库存 stock") == "stock.check"
    assert not model.seen
    model.arrived.set()

    async def understands():
        return await first(hasty, settings) == "sky.look"

    await eventually(understands)


async def test_vectors_outlast_the_router_and_a_broken_cache_is_rebuilt(router, model, tmp_path):
    await first(router, config())
    model.seen.clear()
    assert await first(Router(), config()) == "sky.look"
    assert model.seen == [QUERY]
    [file] = tmp_path.glob("vectors/*")
    file.write_bytes(file.read_bytes()[:100])
    assert await first(Router(), config()) == "sky.look"


async def test_an_english_model_is_never_shown_chinese(router, model):
    assert await first(router, config(), "还有库存吗") == "stock.check"
    assert model.seen
    assert all(text.isascii() for text in model.seen)


async def test_a_model_that_cannot_be_had_is_reported_once(router, tmp_path, monkeypatch):
    monkeypatch.setattr("reach_core.search.router._RETRY_AFTER", 0)
    settings = config(embedder=str(tmp_path))
    with capture_logs() as logs:
        assert [await first(router, settings, "weather") for _ in range(3)] == ["sky.look"] * 3
    assert ["tokenizer.json" in line["cause"] for line in logs] == [True]


async def test_an_endpoint_can_be_the_embedder_and_its_failure_leaves_keywords(router):
    answers = [lambda body: embeds(*map(vector, body["input"]))]
    async with ModelServer() as server:
        server.script("e", lambda body: answers[-1](body))
        settings = config(
            {"remote": {"base_url": f"{server.url}/v1", "model": "e"}}, embedder="remote"
        )
        assert await first(router, settings) == "sky.look"
        answers.append(lambda _: refuses(500, "down"))
        with capture_logs() as logs:
            assert await first(router, settings, "库存") == "stock.check"
        assert len(logs) == 1


def test_an_embedder_that_is_not_declared_is_refused():
    with pytest.raises(ValidationError, match=r"routing\.embedder: 'remot' .* mean 'remote'"):
        config({"remote": {"base_url": "http://127.0.0.1:9/v1", "model": "e"}}, embedder="remot")


async def test_the_default_model_finds_a_tool_by_meaning(router):
    try:
        await asyncio.wait_for(open_embedder(config(), Connectors()), 60)
    except (OSError, httpx2.TransportError) as error:
        pytest.skip(f"the model cannot be had: {error!r}")
    assert await first(Router(patience=None), config(), "will it rain tomorrow") == "sky.look"

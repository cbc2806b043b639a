import gzip

import pytest

from reach_agents import ToolError
from tests.support.http_server import reply
from tests.support.model_server import embeds, refuses, says

KEY = "sk-0123456789abcdef"


async def failure(model, *answers):
    model.script(*answers)
    with pytest.raises(ToolError) as raised:
        await model.chat()
    return raised.value


async def test_nothing_is_taken_from_the_environment(model, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.server.url}/ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: ambient")
    model.script(says("Hi"))
    assert (await model.chat()).text == "Hi"
    [request] = model.server.requests
    assert "ambient" not in str(request)
    assert "authorization" not in request.headers


async def test_a_rotated_key_counts_at_once(model, tmp_path):
    model.keys |= {"api_key": {"file": str(tmp_path / "key")}, "headers": {"X-Team": "shop"}}
    model.script(says("Hi"))
    for key in (KEY, f"{KEY}-new"):
        (tmp_path / "key").write_text(f"{key}\r\n")
        await model.chat()
        headers = model.server.requests[-1].headers
        assert (headers["authorization"], headers["x-team"]) == (f"Bearer {key}", "shop")
    (tmp_path / "key").write_text(f"{KEY}\n# the old one")
    assert "line break" in (await failure(model, says("Hi"))).message


async def test_a_base_url_keeps_its_query(model):
    model.keys["base_url"] += "?api-version=1"
    model.server.answer = lambda _: says("Hi")
    await model.chat()
    assert model.server.requests[0].target == "/v1/chat/completions?api-version=1"


async def test_provider_settings_shape_the_request(model):
    model.keys |= {
        "max_tokens_field": "max_completion_tokens",
        "extra_body": {"enable_thinking": False, "temperature": 1},
    }
    model.script(says("Hi"))
    await model.chat("Hello", max_tokens=7, temperature=0, tool_choice="auto")
    assert model.asked == [
        {
            "model": "m",
            "messages": [{"role": "user", "content": "Hello"}],
            "max_completion_tokens": 7,
            "enable_thinking": False,
            "temperature": 0,
        }
    ]


@pytest.mark.parametrize(
    ("answer", "code", "retryable", "words"),
    [
        (refuses(429, "You exceeded your current quota"), "rate_limited", True, "429"),
        (refuses(429, "No credit", "insufficient_quota"), "quota_exhausted", False, "add credit"),
        (
            refuses(429, "See error-code#token-limit", "insufficient_quota"),
            "rate_limited",
            True,
            "",
        ),
        (refuses(402, "Pay first"), "quota_exhausted", False, "add credit"),
        (refuses(401, "Wrong key"), "unauthorized", False, "api_key under [models.m]"),
        (refuses(404, "No such model"), "not_found", False, "/v1"),
        (refuses(408, "Too slow"), "unavailable", True, "Too slow"),
        (refuses(500, "Oops"), "server_error", True, "Oops"),
        (refuses(503, "Loading model"), "unavailable", True, "Loading"),
        (refuses(500, "tools param requires --jinja flag"), "bad_request", False, "llama-server"),
        (refuses(400, "requires --enable-auto-tool-choice"), "bad_request", False, "start vLLM"),
        (refuses(400, "Use 'max_completion_tokens'"), "bad_request", False, "max_tokens_field"),
        (refuses(400, "enable_thinking must be false"), "bad_request", False, "extra_body"),
        (refuses(400, "response_format unavailable"), "bad_request", False, "structured_output"),
        (refuses(400, "Too long", "context_length_exceeded"), "context_overflow", False, "less"),
        (refuses(200, "Upstream is busy", 429), "rate_limited", True, "busy"),
        (reply(status=307, location="/elsewhere"), "redirected", False, "base_url"),
        (reply(b"<html>Welcome</html>"), "bad_response", False, "base_url"),
        (reply(b'{"choices": [{"mess'), "bad_response", True, "broken"),
        (reply({"choices": []}), "bad_response", True, "choices"),
        (None, "unavailable", True, "lost the connection"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_failure_is_sent_once_and_gets_a_code_and_a_remedy(
    model, answer, code, retryable, words
):
    # Stated ways are not changed by a refusal.
    model.keys |= {"max_tokens_field": "max_tokens", "structured_output": "json_schema"}
    model.keys["extra_body"] = {"enable_thinking": True}
    error = await failure(model, answer)
    assert (error.code, error.retryable, len(model.asked)) == (code, retryable, 1)
    assert words in error.message


async def test_a_plea_to_wait_is_passed_on(model):
    assert (await failure(model, refuses(429, "", retry_after=3))).retry_after == 3
    assert (await failure(model, refuses(429, "", retry_after_ms=250))).retry_after == 0.25


async def test_a_part_of_the_key_is_not_quoted(model):
    assert "cdef" not in (await failure(model, refuses(401, "Bad key sk-01***cdef"))).message


async def test_blank_lines_and_compression_are_read_through(model):
    body = b"\n\n\n" + says("Hi").partition(b"\r\n\r\n")[2]
    model.script(reply(gzip.compress(body), content_encoding="gzip"))
    assert (await model.chat()).text == "Hi"


async def test_a_prompt_far_past_the_window_is_not_sent(model):
    model.keys["context_window"] = 100
    with pytest.raises(ToolError, match=r"context_window of 'model\.m' is 100"):
        await model.chat("word " * 500)
    assert not model.last.sent


async def test_embeddings_come_as_floats_one_for_each_text(model):
    model.script(embeds([0.5, 1], [2, 3]))
    result = await model.call("model.m", {"input": ["a", "b"]})
    assert [each["embedding"] for each in result.data["data"]] == [[0.5, 1], [2, 3]]
    assert model.asked == [{"model": "m", "input": ["a", "b"], "encoding_format": "float"}]
    with pytest.raises(ToolError, match="2 vectors for 1 texts"):
        await model.call("model.m", {"input": "a"})

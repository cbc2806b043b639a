import asyncio
import json
import signal
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from reach_contracts.config import AgentConfig
from reach_coordinator.cli.timeline import timeline
from reach_coordinator.local.environment import agent_environment
from tests.support.operations import files

pytestmark = pytest.mark.slow

SECRET = "for-no-collector"


class Outside(BaseHTTPRequestHandler):
    """Both the collector and the tool's receiver."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        is_export, status = self.path == "/v1/traces", 400 if b"refuse" in body else 200
        if is_export:
            self.server.exports.append(body)
        else:
            self.server.traceparents.append(self.headers["traceparent"])
        if self.path == "/chat/completions":
            body = self.server.completion
        self.send_response(200 if is_export else status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(b"" if is_export else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def outside():
    with ThreadingHTTPServer(("127.0.0.1", 0), Outside) as server:
        server.exports, server.traceparents = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def traced(outside, more=""):
    return files(outside.url) | {".env": f"OTEL_EXPORTER_OTLP_ENDPOINT={outside.url}\n{more}"}


async def exported(stack, outside):
    """Processes flush as they stop. Returns (service, span) pairs."""
    for name in ("worker", "core"):
        await stack.kill(name, signal.SIGTERM)
    return [
        (service.value.string_value, span)
        for body in outside.exports
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans
        for service in batch.resource.attributes
        if service.key == "service.name"
        for scope in batch.scope_spans
        for span in scope.spans
    ]


async def test_one_trace_follows_a_family_through_agents_and_cores_and_out(start, outside):
    stack = await start(traced(outside), cores=2)
    task = await stack.run("job", {"note": SECRET, "child": True})
    [child] = await stack.reach.tasks(parent_id=task.id)
    await stack.reach.wait(child.id)
    refused = await stack.run("job", {"note": f"refuse {SECRET}"})
    everything = await exported(stack, outside)

    family = [(service, span) for service, span in everything if span.trace_id.hex() == task.id]
    by_id = {span.span_id: span for _, span in family}

    def path(span):
        return (
            [*path(by_id[span.parent_span_id]), span.name] if span.parent_span_id else [span.name]
        )

    assert {(service, *path(span)) for service, span in family} == {
        (service, *["task job"] * depth, *below)
        for depth in (1, 2)
        for service, below in [
            ("reach-core", []),
            ("reach-core", ["enter job.new"]),
            ("reach-agent-worker", ["handle job.new"]),
            ("reach-core", ["handle job.new", "call send"]),
            ("reach-core", ["enter job.done"]),
        ]
    }
    calls = {f"00-{task.id}-{s.span_id.hex()}-01" for _, s in family if s.name == "call send"}
    assert set(outside.traceparents[:2]) == calls

    failed = {(span.trace_id.hex(), span.name) for _, span in everything if span.status.code == 2}
    assert failed == {(refused.id, "call send"), (refused.id, "handle job.new")}
    assert not any(SECRET.encode() in body for body in outside.exports)


async def test_a_model_call_shows_in_the_timeline_and_as_gen_ai_attributes_without_text(
    start, outside
):
    answer = {
        "model": "small-1",
        "choices": [{"message": {"role": "assistant", "content": SECRET}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 12, "completion_tokens": 3},
    }
    outside.completion = json.dumps(answer).encode()
    project = traced(outside)
    project["reach.toml"] = project["reach.toml"].replace('["send"]', '["model.m"]')
    project["worker.py"] = project["worker.py"].replace(
        'ctx.call("send", {"note": ctx.task.data.get("note")})',
        'ctx.chat("m", [{"role": "user", "content": ctx.task.data["note"]}])',
    )
    project["reach.toml"] += f'\n[models.m]\nbase_url = "{outside.url}"\nmodel = "small"\n'
    project["reach.toml"] += "prices = { input = 1000, output = 2000 }\n"
    stack = await start(project)
    task = await stack.run("job", {"note": SECRET})
    shown = "\n".join(timeline(await stack.reach.task(task.id)))
    assert "15 tokens, cost 0.018" in shown
    assert "assistant" in shown

    [span] = [span for _, span in await exported(stack, outside) if span.name == "call model.m"]

    said = {each.key: each.value.string_value or each.value.int_value for each in span.attributes}
    assert said["gen_ai.operation.name"] == "chat"
    assert (said["gen_ai.request.model"], said["gen_ai.response.model"]) == ("small", "small-1")
    assert (said["gen_ai.usage.input_tokens"], said["gen_ai.usage.output_tokens"]) == (12, 3)
    assert not any(SECRET.encode() in body for body in outside.exports)


async def test_sampling_keeps_whole_traces(start, outside):
    ratio = "OTEL_TRACES_SAMPLER=parentbased_traceidratio\nOTEL_TRACES_SAMPLER_ARG=0.5"
    stack = await start(traced(outside, ratio))
    await asyncio.gather(*(stack.run("job") for _ in range(40)))
    names = defaultdict(set)
    for _, span in await exported(stack, outside):
        names[span.trace_id].add(span.name)
    assert 0 < len(names) < 40
    assert {len(each) for each in names.values()} == {5}


async def test_until_it_is_configured_nothing_is_imported_or_sent(start, outside):
    stack = await start(files(outside.url) | {".env": "PYTHONPROFILEIMPORTTIME=1"})
    await stack.run("job")
    assert outside.traceparents == [None]
    for name in ("core", "worker"):
        assert "reach_runtime.tracing" in stack.log(name)
        assert "opentelemetry" not in stack.log(name)


def test_agents_get_the_collectors_address_but_not_its_secrets():
    harmless = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"]
    secret = ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY"]
    passed = agent_environment(dict.fromkeys(harmless + secret, "x"), AgentConfig(), "url")
    assert list(passed) == [*harmless, "REACH_AMQP_URL", "REACH_HAS_ENV"]

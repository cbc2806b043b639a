"""Traces, off and unimported until the standard OTEL_* variables name a collector.

No trace context travels on the bus. A trace's id is its tasks' `trace_id`, and a span's id follows
from what the span is of, so any process can name its parent.
"""

import os
from collections.abc import MutableMapping
from typing import TYPE_CHECKING, NamedTuple

import structlog

if TYPE_CHECKING:
    from reach_contracts.otel import Tracer

log = structlog.get_logger()

tracer: "Tracer | None" = None


class Span(NamedTuple):
    """Attributes hold names and ids, never users' data or the text of an error."""

    name: str
    trace_id: str
    parent: str | None  # the `subject` of another span
    attributes: dict[str, str | int | bool | None]
    subject: str | None = None  # a task's id or a `step_subject`, for spans that have children


def step_subject(task_id: str, agent: str, seq: int, lease: int) -> str:
    return f"{task_id} {agent} {seq} {lease}"


def configure_tracing(service: str) -> None:
    """A collector that cannot be served is worth a warning, but not an outage."""
    global tracer
    off = os.getenv("OTEL_SDK_DISABLED", "").lower() == "true"
    if off or os.getenv("OTEL_TRACES_EXPORTER") == "none" or not _exporter_setting("ENDPOINT"):
        return
    if _exporter_setting("PROTOCOL") not in ("", "http/protobuf"):
        log.warning("tracing is off; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf")
        return
    try:
        from reach_contracts.otel import Tracer

        tracer = Tracer(service)
    except ImportError:
        log.warning("tracing is off; install reach-coordinator[tracing]")
    except ValueError as error:
        log.warning("tracing is off; correct the OTEL_* variables", error=str(error))


def propagate(headers: MutableMapping[str, str]) -> None:
    """Add the current span's `traceparent`."""
    if tracer:
        tracer.propagate(headers)


def _exporter_setting(name: str) -> str:
    general = os.getenv(f"OTEL_EXPORTER_OTLP_{name}", "")
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or general

"""Traces, off and unimported until the standard OTEL_* variables name a collector.

No trace context travels on the bus. A trace's id is its tasks' `trace_id`, and a span's id follows
from what the span is of, so any process can name its parent.
"""

import os
from collections.abc import MutableMapping
from typing import TYPE_CHECKING

import structlog

if TYPE_CHECKING:
    from reach_runtime.otel import Tracer

log = structlog.get_logger()

tracer: "Tracer | None" = None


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
        from reach_runtime.otel import Tracer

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

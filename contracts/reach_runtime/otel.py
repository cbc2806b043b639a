"""Spans through the OpenTelemetry SDK. Imported only once tracing is configured."""

import hashlib
import re
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from datetime import datetime

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from reach_contracts.errors import ReachError
from reach_runtime.spans import Attributes, Span


class _ChosenIds(RandomIdGenerator):
    """The SDK takes ids only from a generator. Ours are set just before each span starts."""

    trace_id = 0
    subject: str | None = None

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return _digest(self.subject, 8) if self.subject else super().generate_span_id()


class Tracer:
    """For the event loop's thread. The global provider is left to users' own code."""

    def __init__(self, service: str) -> None:
        resource = Resource.create({SERVICE_NAME: service}).merge(OTELResourceDetector().detect())
        self._ids = _ChosenIds()
        self._provider = TracerProvider(resource=resource, id_generator=self._ids)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("reach")

    @contextmanager
    def during(self, span: Span) -> Iterator[None]:
        started = self._start(span)
        with trace.use_span(started, True, record_exception=False, set_status_on_exception=False):
            try:
                yield
            except Exception as error:
                kind = error.code if isinstance(error, ReachError) else type(error).__name__
                started.set_attribute("error.type", kind)
                started.set_status(trace.StatusCode.ERROR)
                raise

    def record(self, span: Span, began: datetime, ended: datetime) -> None:
        self._start(span, _nanoseconds(began)).end(_nanoseconds(ended))

    def annotate(self, attributes: Attributes) -> None:
        """Adds to the span that is going on, under names that OpenTelemetry defines."""
        trace.get_current_span().set_attributes(
            {name: value for name, value in attributes.items() if value is not None}
        )

    def propagate(self, headers: MutableMapping[str, str]) -> None:
        TraceContextTextMapPropagator().inject(headers)

    def _start(self, span: Span, at: int | None = None) -> trace.Span:
        # A call outside any task is a trace of its own, under an id of another form.
        is_id = re.fullmatch("[0-9a-f]{32}", span.trace_id)
        trace_id = int(span.trace_id, 16) if is_id else _digest(span.trace_id, 16)
        context = self._under(trace_id, span.parent) if span.parent else Context()
        attributes = {f"reach.{k}": v for k, v in span.attributes.items() if v is not None}
        self._ids.trace_id, self._ids.subject = trace_id, span.subject
        return self._tracer.start_span(span.name, context, attributes=attributes, start_time=at)

    def _under(self, trace_id: int, parent: str) -> Context:
        """Each process samples as if for the root, by the trace's id, so they all agree."""
        decision = self._provider.sampler.should_sample(Context(), trace_id, "").decision
        flags = trace.TraceFlags(decision is Decision.RECORD_AND_SAMPLE)
        above = trace.SpanContext(trace_id, _digest(parent, 8), is_remote=True, trace_flags=flags)
        return trace.set_span_in_context(trace.NonRecordingSpan(above), Context())


def _digest(text: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000

"""`/metrics`, for Prometheus. The figures are the installation's, whichever server is asked."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from reach_contracts.inbox import ItemKind
from reach_contracts.metrics import BOUNDS, InboxLoad, Measure, Metrics, Series
from reach_contracts.status import Disk, Status
from reach_contracts.tasks import StateCount
from reach_contracts.usage import LimitStatus
from reach_coordinator.api.access import Reach

router = APIRouter(tags=["health"])

_COUNTERS: dict[Measure, tuple[str, str]] = {
    "transitions": ("Moves of real tasks", "workflow from to"),
    "calls": ("Finished calls, by their source or error code", "agent tool outcome"),
    "test_calls": ("Finished calls of test tasks", "agent tool outcome"),
    "tokens": ("Tokens that calls have used", "agent tool"),
}
_HISTOGRAMS: dict[Measure, tuple[str, str]] = {
    "call_duration": ("From sending a call's last try to storing its outcome", "tool"),
    "limit_wait": ("From queueing a call to its first turn", "limit priority"),
}
_EDGES = [*map(floatToGoString, BOUNDS), "+Inf"]


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(reach: Reach) -> Response:
    """Backlogs, the inbox, transitions, calls, limits and tokens, in Prometheus's text format."""
    parts = await asyncio.gather(reach.metrics(), reach.status(), reach.counts(), reach.limits())
    return Response(generate_latest(_Scrape(*parts)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class _Scrape(Collector):
    metrics: Metrics
    status: Status
    states: list[StateCount]
    limits: list[LimitStatus]

    def collect(self) -> Iterator[Metric]:
        yield from _processes(self.status)
        yield from _disk(self.status.disk)
        yield from _inbox(self.metrics.inbox)
        yield from _limits(self.limits)
        yield from _tallies(self.metrics.series)
        tasks = ((each.workflow, each.state, each.tasks - each.tests) for each in self.states)
        yield _gauge("tasks", "Real tasks in each state", "workflow state", tasks)
        tests = ((each.workflow, each.state, each.tests) for each in self.states if each.tests)
        yield _gauge("test_tasks", "Test tasks in each state", "workflow state", tests)
        yield _gauge("test_inbox_items", "Items of test tasks", "", [(self.status.inbox_tests,)])


def _processes(status: Status) -> Iterator[Metric]:
    yield _gauge("cores", "Live cores", "", [(len(status.cores),)])
    replicas = ((agent.name, len(agent.replicas)) for agent in status.agents)
    yield _gauge("agent_replicas", "Live replicas", "agent", replicas)
    for name, field, meaning in (
        ("agent_paused", "paused", "1 while it is handed no steps"),
        ("backlog_steps", "backlog", "Steps that wait for a slot, retry, call or earlier step"),
        ("running_steps", "running", "Steps that replicas hold"),
        ("dead_steps", "dead", "Steps that have used up their attempts"),
        ("test_steps", "tests", "Steps of test tasks, which the other figures leave out"),
    ):
        yield _gauge(name, meaning, "agent", ((a.name, getattr(a, field)) for a in status.agents))


def _disk(disk: Disk) -> Iterator[Metric]:
    yield _gauge("database_bytes", "The size of the database", "", [(disk.bytes,)])
    growth = [] if disk.bytes_per_day is None else [(disk.bytes_per_day,)]
    yield _gauge("database_daily_growth_bytes", "Its growth over the last day", "", growth)


def _inbox(loads: list[InboxLoad]) -> Iterator[Metric]:
    items = dict.fromkeys(get_args(ItemKind), 0) | {load.kind: load.items for load in loads}
    yield _gauge("inbox_items", "Real items that wait for a person", "kind", items.items())
    oldest = max((load.oldest for load in loads), default=0)
    yield _gauge("inbox_oldest_seconds", "The age of the oldest of them", "", [(oldest,)])


def _limits(limits: list[LimitStatus]) -> Iterator[Metric]:
    running = ((limit.name, limit.running) for limit in limits)
    yield _gauge("limit_running_calls", "Calls that hold a slot", "limit", running)
    for name, field, meaning in (
        ("limit_waiting_calls", "waiting", "Calls that wait for their turn"),
        ("limit_oldest_seconds", "oldest", "How long the first of them has waited"),
    ):
        rows = ((x.name, p.priority, getattr(p, field)) for x in limits for p in x.priorities)
        yield _gauge(name, meaning, "limit priority", rows)


def _tallies(series: list[Series]) -> Iterable[Metric]:
    counters = {
        measure: CounterMetricFamily(f"reach_{measure}", meaning, labels=labels.split())
        for measure, (meaning, labels) in _COUNTERS.items()
    }
    histograms = {
        measure: HistogramMetricFamily(f"reach_{measure}_seconds", meaning, labels=labels.split())
        for measure, (meaning, labels) in _HISTOGRAMS.items()
    }
    for each in series:
        if each.measure in counters:
            counters[each.measure].add_metric(each.labels, each.total)
        else:
            counts = accumulate(each.buckets.get(place, 0) for place in range(len(_EDGES)))
            buckets = list(zip(_EDGES, counts, strict=True))
            histograms[each.measure].add_metric(each.labels, buckets, each.total)
    return [*counters.values(), *histograms.values()]


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[tuple[Any, ...]]) -> Metric:
    """Each row is the labels' values, then the figure."""
    gauge = GaugeMetricFamily(f"reach_{name}", meaning, labels=labels.split())
    for *values, figure in rows:
        gauge.add_metric(values, figure)
    return gauge

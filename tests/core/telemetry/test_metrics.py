import asyncio
import re
import signal

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from reach_coordinator.disk_report import report
from reach_coordinator.testing import eventually
from tests.support.operations import files, reach

pytestmark = pytest.mark.slow

DONE = "reach_transitions_total new done job"
COUNTED = {
    DONE: 20,
    "reach_transitions_total  new job": 20,
    "reach_calls_total worker live send": 20,
    "reach_tokens_total worker send": 140,
    "reach_call_duration_seconds_count send": 20,
    "reach_call_duration_seconds_bucket 0.01 send": 0,
    "reach_call_duration_seconds_bucket 60.0 send": 20,
    "reach_limit_wait_seconds_count mail normal": 20,
}


async def scraper(stack):
    """Figures by their name and their labels' values, in the order of the labels' names."""
    url, token = await stack.start_server(), await stack.reach.create_token("prom", "viewer")

    async def scrape():
        async with httpx2.AsyncClient(timeout=30) as http:
            page = await http.get(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"})
        return {
            " ".join([each.name, *(value for _, value in sorted(each.labels.items()))]): each.value
            for family in text_string_to_metric_families(page.raise_for_status().text)
            for each in family.samples
        }

    return scrape


async def test_counters_sum_all_cores_and_outlast_retention_and_restarts(start, receiver):
    receiver.delay = 0.02
    stack = await start(files(receiver.url), cores=2)
    scrape = await scraper(stack)
    await asyncio.gather(*(stack.run("job") for _ in range(20)))

    async def all_counted():
        return COUNTED.items() <= (await scrape()).items()

    await eventually(all_counted)
    figures = await scrape()
    assert (figures["reach_cores"], figures["reach_tasks done job"]) == (2, 20)
    assert figures["reach_limit_wait_seconds_sum mail normal"] > 1  # 0 + 0.02 + 0.04 + ...

    stack.write(files(receiver.url, '[retention]\ntasks = "1s"'))
    await stack.apply()

    async def pruned():
        return (await scrape()).get("reach_tasks done job", 0) == 0

    await eventually(pruned)
    assert await all_counted()

    await stack.run("job")
    await stack.kill("core", signal.SIGTERM)
    await stack.start_core()
    assert (await scrape())[DONE] == 21


async def test_gauges_show_the_backlog_and_the_oldest_inbox_item(start, receiver):
    stack = await start(files(receiver.url))
    scrape = await scraper(stack)
    assert (await scrape())["reach_inbox_oldest_seconds"] == 0

    receiver.faults["/send"].append("drop")
    await stack.run("job")
    await stack.sql("UPDATE inbox SET opened_at = now() - interval '1 hour'")
    await stack.reach.pause()
    await asyncio.gather(*(stack.reach.submit("job", {}) for _ in range(3)))

    figures = await scrape()
    assert 3600 <= figures["reach_inbox_oldest_seconds"] < 3700
    assert figures["reach_inbox_items unknown_outcome"] == 1
    assert (figures["reach_backlog_steps worker"], figures["reach_agent_paused worker"]) == (4, 1)


async def test_the_databases_size_and_growth_show_wherever_people_look(start, receiver):
    stack = await start(files(receiver.url))
    scrape = await scraper(stack)
    [(size,)] = await eventually(lambda: stack.sql("SELECT bytes FROM sizes"))
    figures = await scrape()
    assert figures["reach_database_bytes"] == size > 1_000_000
    assert "reach_database_daily_growth_bytes" not in figures

    await stack.sql("UPDATE sizes SET bytes = 6e9")
    await stack.sql("INSERT INTO sizes SELECT max(at) - interval '6 hours', 5e8 FROM sizes")
    assert (await scrape())["reach_database_daily_growth_bytes"] == 22e9
    said = "The database takes 6.0 GB and grows by 22 GB a day"
    advice = "give tasks and audit an age under [retention]"
    status = (await reach("status", env={"REACH_AMQP_URL": stack.amqp_url})).out
    bearer = {"Authorization": f"Bearer {await stack.reach.create_token('ann', 'viewer')}"}
    async with httpx2.AsyncClient(timeout=30, headers=bearer) as http:
        page = (await http.get(await stack.start_server())).text
    assert all(words in shown for words in (said, advice) for shown in (status, page))

    stack.write(files(receiver.url, '[retention]\ntasks = "9d"\naudit = "9d"'))
    await stack.apply()
    disk = (await stack.reach.status()).disk
    assert report(disk, 55 * 10**9) == f"{said}; 55 GB are free, enough for 2.5 days."


async def test_test_tasks_are_counted_apart_from_real_ones(start, receiver):
    stack = await start(files(receiver.url))
    scrape = await scraper(stack)
    await stack.reach.wait((await stack.reach.inject("job.new")).id, timeout=30)
    await stack.reach.pause()
    await stack.reach.submit("job", {})
    tests = [await stack.reach.inject("job.new") for _ in range(2)]

    figures = await scrape()
    assert (figures["reach_tasks new job"], figures["reach_test_tasks new job"]) == (1, len(tests))
    assert (figures["reach_backlog_steps worker"], figures["reach_test_steps worker"]) == (1, 2)
    assert figures["reach_test_calls_total worker simulated send"] == 1
    assert not any(name.startswith("reach_calls_total") for name in figures)
    shown = (await reach("status", env={"REACH_AMQP_URL": stack.amqp_url})).out
    assert re.search(
        r"(?i)backlog +running +dead +test steps.*\nworker \(paused\) +\d +1 +0 +0 +2 ", shown
    )

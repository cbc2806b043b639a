"""Wires a core together, runs it, and drains it."""

import asyncio
import contextlib
import math
import os
import socket
from functools import partial

import asyncpg
import structlog
import uvloop

from reach_bus.management import Management
from reach_bus.public import PublicTopics
from reach_bus.rpc import Rpc
from reach_bus.server import Server
from reach_bus.topology import Broker
from reach_bus.unread import cap_queues
from reach_bus.users import BrokerUsers
from reach_contracts.config import Config
from reach_contracts.errors import ReachError
from reach_contracts.requests import operating, working
from reach_contracts.status import Process
from reach_core.admin.audit_chain import AuditChain
from reach_core.admin.backfill import backfill
from reach_core.admin.configuration import Configuration
from reach_core.admin.retention import Retention
from reach_core.connectors import Connectors
from reach_core.db.migrate import migrate
from reach_core.db.notices import listen
from reach_core.db.pool import AD_HOC, INDEX_LOOKUPS, OUTAGES, Pool, open_pool, outage_message
from reach_core.domain.tasks.backlog import Backlog
from reach_core.jobs.audiences import Audiences
from reach_core.jobs.holdups import HoldupWarnings
from reach_core.jobs.housekeeping import Housekeeping, every
from reach_core.jobs.leases import Leases
from reach_core.jobs.loopback import Loopback
from reach_core.jobs.newswire import Newswire
from reach_core.jobs.public_topics import publish_log
from reach_core.jobs.runner import Runner
from reach_core.jobs.troubles import Troubles
from reach_core.queries.builtin import BuiltinConnector
from reach_core.queries.followers import Followers
from reach_core.queries.waiters import Waiters
from reach_core.queries.watchers import Watchers
from reach_core.server.handlers import handlers
from reach_core.server.logins import Logins
from reach_core.server.router import Router
from reach_core.server.task_tokens import TaskTokens
from reach_core.settings import Settings, read_settings
from reach_core.store import census
from reach_core.store.output import OutputStore
from reach_core.store.rulebook import RuleBook
from reach_core.store.task_index import TaskIndex
from reach_core.store.writer import Writer
from reach_core.telemetry.disk import measure_disk
from reach_core.telemetry.metrics import Tally
from reach_runtime.logs import configure_logging
from reach_runtime.process import (
    allow_many_connections,
    collect_garbage_rarely,
    report_health,
    stop_signal,
)
from reach_runtime.redaction import scrub
from reach_runtime.tracing import configure_tracing

log = structlog.get_logger()
_DRAIN_SECONDS = 20


class Core:
    def __init__(self, settings: Settings, pool: Pool, hot_pool: Pool, rules: RuleBook) -> None:
        broker = Broker(settings.amqp_url)
        describe_outage = partial(outage_message, settings.database_url)
        self._settings = settings
        self._pool = pool
        self._hot_pool = hot_pool
        self._rules = rules
        self._rpc = Rpc(settings.amqp_url, on_news=lambda n: self._news.receive(n), quiet=True)
        self._api = Management(broker, settings.management_url)
        self._logins = Logins(pool, rules, broker, BrokerUsers(self._api))
        self._server = Server(self._api, lambda f: self._router.handle(f), self._connected)
        self._topics = PublicTopics(broker)
        self._connectors = Connectors(BuiltinConnector(pool, rules))

        loopback = Loopback(self._server.send, lambda *asked: self._router.answer(*asked))
        core, send = self._rpc.session, loopback.send
        self._tally = Tally(pool)
        self._followers = Followers(hot_pool, describe_outage)
        self._news: Newswire = Newswire(broker.username, send, self._followers)
        output = OutputStore(core, hot_pool, self._news.stored)
        self._audiences = Audiences(output, self._news.written, loopback.reply)
        self._runner: Runner = Runner(
            rules,
            self._connectors,
            lambda *c: self._writer.add(*c),
            self._tally,
            loopback,
            self._audiences,
        )
        self._writer = Writer(
            core, hot_pool, rules, send, self._runner.start, describe_outage, self._tally
        )
        self._leases = Leases(core, pool, rules, self._writer)
        self._configuration = Configuration(pool, rules, self._connectors, self._logins.mark_stale)
        self._waiters = Waiters(hot_pool)
        self._watchers = Watchers(pool, rules)
        self._backlog = Backlog()
        table = handlers(
            pool,
            rules,
            backlog=self._backlog,
            configuration=self._configuration,
            leases=self._leases,
            logins=self._logins,
            output=output,
            tally=self._tally,
            task_tokens=TaskTokens(pool, rules, broker.password, self._followers),
            waiters=self._waiters,
            watchers=self._watchers,
            writer=self._writer,
        )
        self._router: Router = Router(table, rules, self._writer, loopback.reply, describe_outage)

    async def run(self, stop: asyncio.Event, first_config: Config | None) -> None:
        if first_config and self._rules.current.config == Config():
            first = operating.Apply(config=first_config.as_written())
            await self._configuration.make_live(first, "reach:core")
        housekeeping = Housekeeping(self._pool, self._writer, self._backlog, self._rules)
        notices = {"reach_log": self._log_advanced}
        loops = [
            every(0, self._beat),
            every(0.5, partial(listen, self._settings.database_url, notices)),
            every(0.2, housekeeping.start_what_is_due),
            every(
                0.1, partial(publish_log, self._hot_pool, self._topics, self._api.anyone_listens)
            ),
            every(0.5, self._leases.expire),
            every(0.5, self._keep_logins),
            every(0.5, self._audiences.save),
            every(2, self._followers.forget_old_tails),
            every(0.5, housekeeping.arm_triggers),
            every(0.5, partial(backfill, self._pool, self._rules, self._writer)),
            every(2, partial(census.catch_up, self._pool)),
            every(1, TaskIndex(self._pool, self._rules).keep_up),
            every(1, housekeeping.count_backlog),
            every(1, HoldupWarnings(self._pool, self._rules, self._backlog).warn),
            every(1, Retention(self._pool, self._rules).prune),
            every(2, lambda: self._connectors.tidy(self._rules.current.config)),
            every(0.5, Troubles(self._rpc.session, self._pool, self._connectors).report),
            every(1, AuditChain(self._pool).seal),
            every(1, self._tally.report),
            every(2, housekeeping.vacuum_queues),
            every(5, self._cap_queues),
            every(10, partial(measure_disk, self._pool)),
            every(300, housekeeping.prune_limits),
            every(15, self._waiters.forget_the_departed),
        ]
        jobs = [asyncio.create_task(loop) for loop in loops]
        log.info("core started", core=self._rpc.session)
        await stop.wait()
        await self._drain()
        for job in jobs:
            job.cancel()
        await asyncio.wait(jobs)
        with contextlib.suppress(*OUTAGES):
            await self._tally.report()
            await self._leases.forget(self._rpc.session)
        for part in (self._server, self._rpc, self._topics, self._api, self._connectors):
            await part.close()

    async def _drain(self) -> None:
        """Calls in flight are finished: cutting a write short would leave its outcome unknown."""
        self._writer.admitting = False
        await self._server.stop_listening()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._runner.held or not self._writer.idle:
                    await asyncio.sleep(0.02)

    async def _beat(self) -> None:
        process = Process(host=socket.gethostname(), pid=os.getpid())
        beat = working.Heartbeat(
            session=self._rpc.session,
            mailbox=self._rpc.mailbox,
            process=process,
            calls=list(self._runner.held),
        )
        reply = self._rpc.ask(beat, math.inf)
        await asyncio.sleep(1 if self._rpc.connected and self._server.connected else 0.1)
        # A stale beat must not be resent.
        if not reply.cancel() and not reply.exception():
            report_health()

    def _connected(self) -> None:
        self._logins.mark_stale()
        self._leases.broker_is_back()

    def _log_advanced(self, notice: str) -> None:
        self._watchers.log_advanced()
        self._waiters.came_to_rest(task_ids := notice.split())
        self._followers.came_to_rest(task_ids)

    async def _cap_queues(self) -> None:
        await cap_queues(self._api, self._rules.current.config.core.max_unread_bytes)

    async def _keep_logins(self) -> None:
        # A broker that has lost our vhost turns us away until this has made it again.
        if self._logins.stale or not self._server.connected:
            await self._logins.reconcile()


def main(first_config: Config | None = None) -> None:
    """Run a core until SIGTERM or Ctrl-C. `first_config` is applied if none has ever been."""
    settings = read_settings()
    configure_logging(scrub)
    configure_tracing("reach-core")
    uvloop.run(_serve(settings, first_config))


async def _serve(settings: Settings, first_config: Config | None) -> None:
    stop = stop_signal()
    pool = await open_pool(settings.database_url, 6, AD_HOC)
    hot_pool = await open_pool(settings.database_url, 5, INDEX_LOOKUPS)
    rules = RuleBook(pool, Broker(settings.amqp_url))
    try:
        if await _prepare_database(settings.database_url, pool, rules, stop):
            core = Core(settings, pool, hot_pool, rules)
            collect_garbage_rarely()
            allow_many_connections()
            await core.run(stop, first_config)
    finally:
        pool.terminate()
        hot_pool.terminate()


async def _prepare_database(url: str, pool: Pool, rules: RuleBook, stop: asyncio.Event) -> bool:
    warned = False
    while not stop.is_set():
        try:
            await migrate(pool)
            await rules.fresh()
        except (asyncpg.ClientConfigurationError, asyncpg.PostgresError, *OUTAGES) as error:
            if isinstance(error, ValueError) or not isinstance(error, OUTAGES):
                raise ReachError("unavailable", outage_message(url, error)) from None
            if not warned:
                log.warning("waiting for the database", error=outage_message(url, error))
            warned = True
            await asyncio.sleep(0.2)
        else:
            return True
    return False

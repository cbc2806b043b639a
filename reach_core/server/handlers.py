"""Which function answers each request."""

from functools import partial

from reach_contracts.requests import operating, streaming, working
from reach_contracts.status import Identity
from reach_core.admin import erasure, precedents, readers
from reach_core.admin.audit_chain import AuditChain
from reach_core.admin.configuration import Configuration
from reach_core.db.pool import Pool
from reach_core.domain.calls import pipeline, withdrawals
from reach_core.domain.pseudonyms import with_forgotten
from reach_core.domain.tasks import cancel, commit, outside, priority, retry, submit, timers
from reach_core.domain.tasks.backlog import Backlog
from reach_core.jobs.leases import Leases
from reach_core.queries import audit, journals, outlook, recordings, status
from reach_core.queries.finder import Finder
from reach_core.queries.inbox import Inbox
from reach_core.queries.limits import LimitQueries
from reach_core.queries.naming import taking_names
from reach_core.queries.tasks import TaskQueries
from reach_core.queries.waiters import Waiters
from reach_core.queries.watchers import Watchers
from reach_core.server import replicas
from reach_core.server.logins import Logins
from reach_core.server.router import Handlers
from reach_core.server.task_tokens import TaskTokens
from reach_core.server.tokens import Tokens
from reach_core.store.output import OutputStore
from reach_core.store.rulebook import RuleBook
from reach_core.store.writer import Writer
from reach_core.telemetry.metrics import Tally


def handlers(
    pool: Pool,
    rules: RuleBook,
    *,
    backlog: Backlog,
    configuration: Configuration,
    leases: Leases,
    logins: Logins,
    output: OutputStore,
    tally: Tally,
    task_tokens: TaskTokens,
    waiters: Waiters,
    watchers: Watchers,
    writer: Writer,
) -> Handlers:
    tasks, inbox = TaskQueries(pool), Inbox(pool)
    limits, tokens = LimitQueries(pool, rules), Tokens(pool, rules)
    table: Handlers = {
        working.GetEnv: partial(replicas.env_of, rules),
        working.Hello: partial(replicas.hello, pool, rules),
        working.Heartbeat: leases.beat,
        working.Claim: partial(replicas.claim, pool, leases, watchers),
        working.Commit: lambda *ask: with_forgotten(rules.current, commit.commit(*ask)),
        working.Call: lambda *ask: pipeline.call(rules.current, *ask),
        working.Withdraw: lambda *ask: withdrawals.withdraw(rules.current, *ask),
        streaming.Show: output.show,
        streaming.ReadOutput: task_tokens.follow,
        streaming.CreateTaskToken: task_tokens.create,
        operating.Submit: lambda *ask: submit.submit(backlog, readers.read, rules.current, *ask),
        operating.Publish: lambda *ask: with_forgotten(
            rules.current, outside.publish(backlog, *ask)
        ),
        operating.Inject: outside.inject,
        operating.Elapse: timers.elapse,
        operating.ListJournals: partial(journals.journals, pool, rules),
        operating.GetRecording: partial(recordings.recording, pool),
        operating.Forget: partial(erasure.forget, pool, rules),
        operating.ForgetUser: partial(erasure.forget_user, pool, rules),
        operating.GetOutlook: lambda request, _: outlook.read_outlook(pool, request),
        operating.Pause: configuration.pause,
        operating.Cancel: cancel.cancel,
        operating.Retry: retry.retry,
        operating.Prioritize: priority.prioritize,
        operating.GetLimits: limits.limits,
        operating.GetUsage: limits.usage,
        operating.AwaitTask: waiters.add,
        operating.GetTask: tasks.show,
        operating.ListTasks: Finder(pool, rules).find,
        operating.CountTasks: tasks.count,
        operating.ReadTransitions: watchers.read,
        operating.ListInbox: inbox.list,
        operating.Decide: partial(precedents.decide, pool, writer),
        operating.ListAudit: partial(audit.list_audit, pool),
        operating.VerifyAudit: AuditChain(pool).verify,
        operating.Apply: configuration.apply,
        operating.GetConfig: configuration.show,
        operating.GetMetrics: tally.read,
        operating.GetStatus: lambda *_: status.read_status(pool, rules, backlog),
        operating.Credentials: logins.credentials,
        operating.CreateToken: tokens.create,
        operating.RevokeToken: tokens.revoke,
        operating.ListTokens: tokens.list,
        operating.WhoAmI: lambda _, caller: Identity(name=caller.name, role=caller.role),
    }
    return {kind: taking_names(pool, rules, kind, each) for kind, each in table.items()}

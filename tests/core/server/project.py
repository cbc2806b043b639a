"""One project for the tests of guards, and a well-formed body for every request."""

from reach_contracts.names import new_id

CONFIG = """
[core]
lease = "10m"  # the agents that tests play send no heartbeats

[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[workflows.bill]
start = "new"
states = { new = ["done"], done = [] }

[events."thing.seen"]
schema = { type = "object" }

# These two have no process: tests play them by hand.
[agents.owner]
may_subscribe = ["job.new"]
may_enter = ["job.done"]
may_emit = ["#"]
may_spawn = ["bill"]
may_call = ["*"]

[agents.other]
may_subscribe = ["other.asked"]
may_enter = ["job.done"]
may_call = ["*"]

[agents.biller]
run = "billing:agent"
may_subscribe = ["bill.new"]
may_enter = ["bill.done"]
may_emit = ["line.*"]
backoff = "10ms"
may_call = ["*"]

[operators]
auditor.role = "viewer"
clerk.role = "operator"

[tools.echo]
kind = "python"
run = "billing:echo"
effect = "read"

[tools.blob]
kind = "python"
run = "billing:blob"
effect = "read"

[tools.post]
kind = "python"
run = "billing:post"
limits = ["mail"]

[tools.pay]
kind = "python"
run = "billing:post"
approval = true

[limits.mail]
rate = "100000/s"
burst = 1000
per = "args.text"
"""
BILLING = """
import asyncio
from reach_agents import Agent

agent = Agent("biller")

async def echo(value: object = None):
    return value

async def blob(size: int = 0, depth: int = 0):
    value = "x" * size
    for _ in range(depth):
        value = [value]
    return value

async def post(text: str):
    with open("posted", "a") as posted:
        print(text, file=posted)

@agent.on("bill.new")
async def bill(event, ctx):
    lines, how = event.data.get("lines", []), event.data.get("how")
    if how == "calls at once":
        await asyncio.gather(*(ctx.call("echo", {"value": line}) for line in lines))
    for line in lines:
        if how == "emits":
            ctx.emit("line.billed", line)
        elif how == "huge emits":
            ctx.emit("line.billed", {"text": "x" * 1_000_000})
        elif how == "writes in turn":
            await ctx.call("post", {"text": line["sku"]})
    ctx.transition("done", {"billed": lines})
"""
FILES = {"reach.toml": CONFIG, "billing.py": BILLING}
PROCESS = {"host": "here", "pid": 1}


def bodies(task_id=None, step=None):
    """Each passes validation. Those that would change the installation aim at nothing."""
    task = {"task_id": task_id or new_id()}
    step = step or {"task_id": new_id(), "seq": 1, "lease": 1}
    call = {"tool": "echo", "args": {}, "key": new_id(), "agent": "owner"}
    return {
        "Submit": {"id": new_id(), "workflow": "bill", "data": {}},
        "Publish": {"id": new_id(), "type": "thing.seen", "data": {}},
        "Inject": {"id": new_id(), "type": "thing.seen", "data": {}},
        "Elapse": {"id": new_id(), "seconds": 1} | task,
        "GetRecording": task,
        "ListJournals": {"agent": "owner"},
        "Cancel": task,
        "Retry": {"id": new_id()} | task,
        "Prioritize": {"priority": "low"} | task,
        "Forget": task,
        "ForgetUser": {"user": "nobody"},
        "GetOutlook": {},
        "Pause": {"agent": "other", "paused": False},
        "AwaitTask": {"task_id": new_id()},
        "GetTask": task,
        "ListTasks": {},
        "CountTasks": {},
        "ReadTransitions": {},
        "ReadOutput": {"task_id": new_id()},
        "CreateTaskToken": task,
        "Show": {"step": step, "reports": [{"kind": "progress", "data": {}}]},
        "ListInbox": {},
        "Decide": {"id": new_id(), "item_id": new_id(), "decision": "approve"},
        "ListAudit": {},
        "VerifyAudit": {},
        "GetLimits": {},
        "GetUsage": {"by": "agent"},
        "Apply": {"config": {"workflows": 0}, "dry_run": True},
        "GetConfig": {},
        "GetMetrics": {},
        "GetStatus": {},
        "Credentials": {"kind": "agent", "name": "nobody"},
        "CreateToken": {"name": "t", "hash": "0" * 64, "role": "agent", "agent": "nobody"},
        "RevokeToken": {"name": "nothing"},
        "ListTokens": {},
        "WhoAmI": {},
        "GetEnv": {},
        "Hello": {"agent": "owner", "patterns": ["job.new"]},
        "Heartbeat": {"session": new_id(), "process": PROCESS, "leaving": True},
        "Claim": {"session": new_id(), "process": PROCESS, "wait": False},
        "Commit": {"step": step},
        "Call": call,
        "Withdraw": {"call": call},
    }


async def claimed_job(reach, owner, *, test=False):
    """A new job, and the claim on its step that the wire `owner` has taken."""
    task = await (reach.inject("job.new") if test else reach.submit("job", {}))
    claim = {"session": new_id(), "process": PROCESS, "limit": 64}
    deliveries = (await owner.ask("Claim", claim))["ok"]
    return task, next(each["step"] for each in deliveries if each["task"]["id"] == task.id)


async def tables_with(stack, text):
    tables = await stack.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'reach'")
    search = " UNION ".join(
        f"SELECT '{name}' FROM {name} each WHERE strpos(each::text, $1) > 0" for (name,) in tables
    )
    return {name for (name,) in await stack.sql(search, text)}

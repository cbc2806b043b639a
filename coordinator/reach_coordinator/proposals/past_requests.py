"""What people asked for, in tasks where the tools that were chosen for it succeeded."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reach_agents import Client
from reach_agents.loop.prompt import NEWEST
from reach_agents.loop.slow_calls import RESUMED
from reach_contracts.calls import ALERT, ASK, SEARCH_TOOLS, CallSummary
from reach_contracts.chat import MODEL_PREFIX, estimate_tokens
from reach_contracts.config import Config
from reach_coordinator.proposals.queries import Queries, plain

_FEWEST_TOKENS = 4  # "yes, please" means nothing without the turn before it
_LONGEST = 300
# Addresses, links, and numbers such as an order's or a card's. They do not help routing.
_PERSONAL = re.compile(r"https?://[!-~]+|[!-~]+@[!-~]+|[\w+#-]*\d[\d ()-]+\d[\w-]*", re.ASCII)


async def from_history(reach: Client, config: Config, tasks: int) -> Queries:
    """From the newest `tasks`. A request that needed one tool says most of it, so comes first."""
    found: list[tuple[str, list[str]]] = []
    for task in await reach.tasks(test=False, limit=tasks):
        found += successes((await reach.task(task.id)).calls)
    queries = defaultdict(list)
    for request, tools in sorted(found, key=lambda each: len(each[1])):
        for tool in tools:
            queries[config.present_name(tool)].append(request)
    return queries


def successes(calls: Sequence[CallSummary]) -> Iterator[tuple[str, list[str]]]:
    """Each request, newest first, with the tools that served it."""
    steps = defaultdict(list)
    for call in calls:
        steps[call.agent, call.step].append(call)
    for made in reversed(steps.values()):
        if any(call.tool in (ASK, ALERT) or call.error or call.undone for call in made):
            continue
        if len(request := _request(made)) > _LONGEST or request.startswith(RESUMED):
            continue
        request = _PERSONAL.sub("…", request)
        tools = [call.tool for call in made if call.status == "done"]
        tools = [tool for tool in tools if not tool.startswith((MODEL_PREFIX, "reach."))]
        if tools and estimate_tokens(plain(request)) >= _FEWEST_TOKENS:
            yield request, list(dict.fromkeys(tools))


def _request(calls: Sequence[CallSummary]) -> str:
    """A loop's one request, else what a handler searched for. With several, tools fit no one."""
    asked = set()
    for call in calls:
        match call.args:
            case {"messages": [_, {"content": str(text)}, *_]} if NEWEST in text:
                asked.add(text.partition(NEWEST)[2])
    if not asked and not any("omitted_characters" in call.args for call in calls):
        asked = {call.args.get("query", "") for call in calls if call.tool == SEARCH_TOOLS}
    return asked.pop() if len(asked) == 1 else ""

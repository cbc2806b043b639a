"""A cap on the queues that cores fill, so that one which nobody reads cannot fill the broker."""

import re

from reach_bus.management import Management
from reach_bus.topology import EVENTS_EXCHANGE, PRIVATE_PREFIX, TEST_EVENTS_EXCHANGE


async def cap_queues(api: Management, most_bytes: int) -> None:
    """Past it, a queue drops its oldest messages. Other queues of the vhost are left alone."""
    bindings = await api.send("GET", f"bindings/{api.vhost}")
    if not bindings.is_success:
        return  # the vhost has yet to be rebuilt
    consumers = {
        f"{re.escape(binding['destination'])}$"
        for binding in bindings.json()
        if binding["source"] in (EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE)
    }
    policy = {
        "pattern": f"^({'|'.join([re.escape(PRIVATE_PREFIX), *sorted(consumers)])})",
        "apply-to": "queues",
        "priority": -1,  # so that an operator's own policy wins
        "definition": {"max-length-bytes": most_bytes},
    }
    path = f"policies/{api.vhost}/reach.unread"
    known = await api.send("GET", path)
    if not (known.is_success and policy.items() <= known.json().items()):
        await api.send("PUT", path, policy)

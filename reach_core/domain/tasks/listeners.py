"""Noticing an outside event that no agent would hear, which is most often a misspelt one."""

from functools import lru_cache

from reach_contracts.errors import suggest
from reach_contracts.names import matches_topic
from reach_core.domain.rules import Rules


@lru_cache(1000)
def unheard(rules: Rules, event_type: str, *, for_task: bool, or_state: bool = False) -> str | None:
    """What to tell the sender, if nobody listens. With `or_state`, a state may have been meant."""
    grants = [topic for agent in rules.config.agents.values() for topic in agent.may_subscribe]
    # In a task, one that is granted may have no handler, and yet be waited for.
    if rules.subscribers(event_type) or (for_task and matches_topic(grants, event_type)):
        return None
    if event_type in grants:
        return f"nobody listens to {event_type!r}; add a handler, or name a task that waits for it"
    handled = (topic for topics in rules.subscriptions.values() for topic in topics)
    named = {topic for topic in (*grants, *handled) if not {"*", "#"} & set(topic)}
    states, others = rules.config.state_events.keys(), {*named, *rules.config.events}
    known = (others | states if or_state else others - states) - {event_type}
    if not known or matches_topic(named, event_type) or event_type in rules.config.events:
        return f"nobody listens to {event_type!r}; an agent needs a handler and may_subscribe"
    return f"nobody listens to {event_type!r}; {suggest(event_type, known)}"

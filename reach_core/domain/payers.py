"""Who is charged for a call."""

from typing import NamedTuple

from reach_contracts.payloads import decode, encode


class Payer(NamedTuple):
    """Whose budgets a call draws on."""

    agent: str
    task_id: str | None
    acts_for: str | None


def id_of_user(acts_for: str | None) -> str | None:
    """As JSON, which can hold any text."""
    return acts_for and encode(decode(acts_for)["id"], "the user's id")

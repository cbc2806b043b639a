"""Budgets of tasks, agents and users. A call reserves its estimate, corrected when it ends.

Each budget has an *account*, a row of `spending`, which is locked after every task. So the tasks of
a family share a budget without locking each other. Where there is no budget, there is no account.
"""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from reach_contracts.config.limits import EVERY_USER, Budget, RenewedBudget
from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ReachError
from reach_contracts.payloads import decode
from reach_contracts.usage import Usage
from reach_core.domain.payers import Payer
from reach_core.domain.pseudonyms import pseudonym
from reach_core.domain.rows import OpenCall, Spending
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Unit

TASK = "task:"


class Account(NamedTuple):
    name: str
    budget: Budget
    section: str  # of reach.toml
    holder: str  # in words


def user_account(installation: str, user: str) -> str:
    return "user:" + pseudonym(installation, user)


def accounts_of(unit: Unit, payer: Payer) -> Iterator[Account]:
    config = unit.rules.config
    if task := unit.tasks.get(payer.task_id or ""):
        for id, name in ((task.id, task.workflow), *task.forebears):
            if (workflow := config.workflows.get(name)) and workflow.budget:
                holder = f"task {id} and its descendants"
                yield Account(TASK + id, workflow.budget, f"workflows.{name}", holder)
    if (agent := config.agents.get(payer.agent)) and agent.budget:
        holder = f"agent {payer.agent!r}"
        yield Account(f"agent:{payer.agent}", agent.budget, f"agents.{payer.agent}", holder)
    if payer.acts_for and config.users:
        user = decode(payer.acts_for)["id"]
        entry = user if user in config.users else EVERY_USER
        if (terms := config.users.get(entry)) and terms.budget:
            name = user_account(unit.rules.installation, user)
            yield Account(name, terms.budget, f'users."{entry}"', "its user")


def payers_in_hand(unit: Unit) -> Iterator[Payer]:
    """Of the loaded calls that have a reservation, or could lead to a call that needs one."""
    for call in unit.open_calls.values():
        if call.tokens or call.money or _links_to_a_cost(unit.rules, call.tool):
            yield call.payer
    for write in unit.finished_calls.values():
        task = unit.tasks.get(write.task_id or "")
        if task and write.undo and _links_to_a_cost(unit.rules, write.tool):
            yield Payer(write.agent, task.id, task.acts_for)


def check(unit: Unit, payer: Payer, estimate: Usage) -> None:
    if not any(estimate):
        return
    for account, spent in _balances(unit, payer):
        for what, allowed, used, needed in (
            ("need {} tokens", account.budget.tokens, spent.tokens, estimate.tokens),
            ("cost {}", account.budget.cost, spent.money or 0, estimate.money),
        ):
            if allowed is not None and used + needed > allowed:
                raise ReachError(
                    "over_budget",
                    f"this call may {what.format(needed)}, and {used} of {allowed} is used or "
                    f"reserved by {account.holder}; raise {account.section}.budget in reach.toml",
                )


def reserve(unit: Unit, call: OpenCall) -> None:
    if call.tokens or call.money:
        for _, spent in _balances(unit, call.payer):
            # A transaction that began after this one may have been first to start the period.
            spent.since = min(spent.since, call.created_at)
        _charge(unit, call, call.tokens, call.money)


def correct(unit: Unit, call: OpenCall, used: Usage) -> None:
    _charge(unit, call, used.tokens - call.tokens, used.money - call.money)


def _charge(unit: Unit, call: OpenCall, tokens: int, money: Decimal) -> None:
    """A call belongs to the period in which it was reserved, and gives no later one a refund."""
    task = unit.tasks.get(call.task_id or "")
    balances = [
        spent
        for account, spent in _balances(unit, call.payer)
        if not isinstance(account.budget, RenewedBudget) or spent.since <= call.created_at
    ]
    for each in (task, *balances):
        if each:
            each.tokens = max(each.tokens + tokens, 0)
            each.money = max((each.money or Decimal(0)) + money, Decimal(0))


def _balances(unit: Unit, payer: Payer) -> Iterator[tuple[Account, Spending]]:
    for account in accounts_of(unit, payer) if unit.spending else ():
        if spent := unit.spending.get(account.name):
            budget = account.budget
            period = isinstance(budget, RenewedBudget) and timedelta(seconds=budget.per)
            if period and unit.now - spent.since >= period:
                spent.since, spent.tokens, spent.money = unit.now, 0, None
            yield account, spent


def _links_to_a_cost(rules: Rules, name: str) -> bool:
    if not (tool := rules.tool(name)):
        return False
    names = tool.fallback, tool.verify and tool.verify.tool, tool.undo and tool.undo.tool
    linked = (rules.tool(each) for each in names if each)
    return any(each and (each.cost or isinstance(each, ModelTool)) for each in linked)

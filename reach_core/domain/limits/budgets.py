"""Budgets of tasks and agents. A call reserves its estimate, which is corrected when it ends."""

from datetime import timedelta
from decimal import Decimal

from reach_contracts.config.limits import Budget
from reach_contracts.errors import ReachError
from reach_contracts.usage import Usage
from reach_core.domain.rows import Spending, TaskRow
from reach_core.domain.unit import Unit


def check(unit: Unit, agent: str, task: TaskRow | None, estimate: Usage) -> None:
    if not any(estimate):
        return
    if task and (workflow := unit.rules.config.workflows.get(task.workflow)):
        _check(workflow.budget, task, estimate, f"workflows.{task.workflow}.budget")
    if spending := _current_spending(unit, agent):
        budget = unit.rules.config.agents[agent].budget
        _check(budget, spending, estimate, f"agents.{agent}.budget")


def charge(unit: Unit, agent: str, task: TaskRow | None, tokens: int, money: Decimal) -> None:
    """Negative amounts give back what was reserved and not used."""
    for account in (task, _current_spending(unit, agent)) if tokens or money else ():
        if account:
            account.tokens = max(account.tokens + tokens, 0)
            account.money = max((account.money or Decimal(0)) + money, Decimal(0))


def _current_spending(unit: Unit, agent: str) -> Spending | None:
    spending, config = unit.spending.get(agent), unit.rules.config.agents.get(agent)
    budget = config and config.budget
    if spending and budget and unit.now >= spending.since + timedelta(seconds=budget.per):
        spending.since, spending.tokens, spending.money = unit.now, 0, None
    return spending


def _check(budget: Budget | None, spent: TaskRow | Spending, estimate: Usage, key: str) -> None:
    if not budget:
        return
    for what, allowed, used, needed in (
        ("tokens", budget.tokens, spent.tokens, estimate.tokens),
        ("cost", budget.cost, spent.money or 0, estimate.money),
    ):
        if allowed is not None and used + needed > allowed:
            raise ReachError(
                "over_budget",
                f"this call may need {needed} {what}, and {used} of {allowed} is used or reserved; "
                f"raise {key} in reach.toml",
            )

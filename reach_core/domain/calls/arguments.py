"""Fills in a call's missing arguments, and checks them all."""

from datetime import date, datetime, timedelta

from reach_contracts.errors import ReachError
from reach_contracts.expressions import evaluate
from reach_contracts.payloads import Data, decode, encode
from reach_core.domain.rules import Rules


def complete(rules: Rules, now: datetime, name: str, variables: Data) -> Data:
    tool = rules.tools[name]
    args: Data = variables["args"]
    if missing := tool.defaults.keys() - args.keys():
        now = now.astimezone(rules.config.core.timezone)
        scope = variables | {"now": now, "dates": dates(now)}
        computed = {field: evaluate(tool.defaults[field], scope) for field in missing}
        args = decode(encode(computed, "the default arguments")) | args
    if tool.schema_defaults:
        args = args | {k: v for k, v in tool.schema_defaults.items() if k not in args}
    args = tool.settled(args)
    if problems := rules.problems(tool.input_schema, args):
        raise ReachError("invalid_arguments", f"bad arguments for {name!r}: {problems}")
    return args


def dates(now: datetime) -> dict[str, str]:
    """The days that defaults usually mean. Weeks start on Monday."""
    today, day = now.date(), timedelta(days=1)
    monday, first = today - today.weekday() * day, today.replace(day=1)
    days: dict[str, date] = {
        "today": today,
        "yesterday": today - day,
        "tomorrow": today + day,
        "week_start": monday,
        "last_week_start": monday - 7 * day,
        "last_week_end": monday - day,
        "month_start": first,
        "last_month_start": (first - day).replace(day=1),
        "last_month_end": first - day,
    }
    return {name: each.isoformat() for name, each in days.items()}

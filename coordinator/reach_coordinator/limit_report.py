"""A limit's use in words, for `reach limits` and the console."""

from reach_contracts.usage import LimitStatus

_DAY = 86400


def uses(limit: LimitStatus) -> list[str]:
    """Each bound in the unit that it was written in, such as `3 calls of 100/h`."""
    # With `per`, use is summed over all values, and each has the whole bound to itself.
    of, apiece = (" in all, of", " each") if limit.per else (" of", "")
    parts = []
    for each in limit.allowances:
        used = f"{each.used:.3g}" if each.used < 100 else f"{each.used:,.0f}"
        lately = " in the last day" if each.period > _DAY else ""
        things = each.of.removesuffix("s") if used == "1" else each.of
        parts.append(f"{used} {things}{lately}{of} {each.written}{apiece}")
    if limit.concurrency and limit.per:
        parts.append(f"{limit.running} running{of} {limit.concurrency}{apiece}")
    elif limit.concurrency:
        parts.append(f"{limit.running} of {limit.concurrency} running")
    return parts


def held_back(limit: LimitStatus) -> str:
    waiting = sum(each.waiting for each in limit.priorities)
    return f"holds back {waiting:,} call{'s' * (waiting != 1)}" if limit.holding else ""

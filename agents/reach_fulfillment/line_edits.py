"""A storefront's edit of an order's lines, laid over the edits that were made here."""

from collections import Counter
from collections.abc import Mapping

from reach_fulfillment.orders import Line, count, take


def merged(before: Mapping[str, int], ours: list[Line], theirs: list[Line]) -> list[Line] | None:
    """`before` is what the storefront had last. None if both changed a product, and disagree."""
    was, here, there = Counter(before), count(ours), count(theirs)
    kept = {sku for sku in was | here if here[sku] not in (was[sku], there[sku])}
    if any(there[sku] != was[sku] for sku in kept):
        return None
    lines = [line for line in theirs if line.sku not in kept]
    if not any(line.note for line in theirs):  # an export has none, which is not to remove them
        noted, _ = take([line for line in ours if line.note], count(lines))
        lines = noted + take(lines, count(noted))[1]
    for sku in sorted(kept):
        noted = [line for line in theirs if line.sku == sku and line.note]
        own = [line for line in ours if line.sku == sku]
        if not {line.note for line in noted} <= {line.note for line in own}:
            return None
        lines += own
    return lines or None

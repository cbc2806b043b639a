"""Mocks of a shop's own systems. They run in the core."""

from pathlib import Path


def get(order: str) -> dict[str, object]:
    """Look up an order."""
    return {"order": order, "status": "lost in the post", "paid": 35}


def refund(order: str, amount: int) -> dict[str, int]:
    """Refund an amount of an order."""
    with Path("refunds.log").open("a") as refunds:
        print(order, amount, file=refunds)
    return {"refunded": amount}

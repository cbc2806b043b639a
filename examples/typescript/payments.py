"""The tool runs in the core, so the agent never holds a payment key. This one keeps a ledger."""

from pathlib import Path


def refund(order: str, amount: float) -> dict[str, str]:
    """Pay an order's money back."""
    with Path("refunds.txt").open("a", encoding="utf-8") as ledger:
        print(order, amount, file=ledger)
    return {"receipt": f"refund-{order}"}

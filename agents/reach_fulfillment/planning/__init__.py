"""Decide how an order ships. Pure functions: no I/O and no clock."""

from .alternatives import rank_alternatives
from .market import Market, Offer, Stocked
from .plans import Plan, cheapest_plan, plan_order
from .policy import Policy
from .rates import Rate, Warehouse, quote
from .remedies import rank_remedies

__all__ = [
    "Market",
    "Offer",
    "Plan",
    "Policy",
    "Rate",
    "Stocked",
    "Warehouse",
    "cheapest_plan",
    "plan_order",
    "quote",
    "rank_alternatives",
    "rank_remedies",
]

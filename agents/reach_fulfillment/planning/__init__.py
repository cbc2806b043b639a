"""Decide how an order ships. Pure functions: no I/O and no clock."""

from .alternatives import Policy, rank_alternatives
from .market import Market, Offer, Stocked
from .plans import Plan, cheapest_plan, why_it_won, why_none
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
    "quote",
    "rank_alternatives",
    "rank_remedies",
    "why_it_won",
    "why_none",
]

"""From what a customer gave to an address that can be shipped to. No I/O, no model."""

from .destinations import Unclear, locate

__all__ = ["Unclear", "locate"]

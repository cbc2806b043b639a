"""From what a customer gave to an address that can be shipped to. No network, no model."""

from .answers import with_answer
from .destinations import Candidate, Unclear, locate

__all__ = ["Candidate", "Unclear", "locate", "with_answer"]

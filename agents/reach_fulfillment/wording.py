"""Phrases that several messages share."""

import re
import unicodedata
from collections.abc import Mapping

from pydantic import ValidationError


def first_fault(error: ValidationError) -> str:
    """What is wrong with some data, as `key: problem`."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def listed(names: list[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def units_listed(units: Mapping[str, int]) -> str:
    return listed([f"{quantity} x {sku}" for sku, quantity in units.items()], 20)


def bare_words(text: str) -> str:
    """As a status or a name is compared: without case or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))

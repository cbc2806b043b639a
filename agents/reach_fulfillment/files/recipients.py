"""An address in parts, spelt the same whichever export or API it came through."""

import re
import unicodedata
from collections.abc import Iterable

from reach_fulfillment.orders import Address

_PLACEHOLDERS = {"-", "—", "n/a", "null"}
_CONTACT = ("name", "phone", "email")


def tidy(text: str | None) -> str:
    """With single spaces, and no empty lines."""
    lines = unicodedata.normalize("NFC", text or "").replace("\0", "").splitlines()
    tidied = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
    return "" if tidied.lower() in _PLACEHOLDERS else tidied


def figures(text: str | None) -> str:
    """A number that is really a name, without what a spreadsheet or a keyboard did to it."""
    plain = unicodedata.normalize("NFKC", tidy(text)).lstrip("'")
    return re.sub(r'^="(.*)"$|^(\d+)\.0$', r"\1\2", plain)


def recipient(street: Iterable[str | None] = (), **given: str | None) -> Address:
    parts = {part: tidy(value).replace("\n", " ") for part, value in given.items()}
    parts |= {part: figures(given.get(part)) for part in ("postcode", "phone")}
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", parts["phone"], re.IGNORECASE):
        parts["phone"] = ""  # a spreadsheet has rounded it
    parts["street"] = "\n".join(filter(None, map(tidy, street)))
    # A spreadsheet drops the noughts that New England's codes start with.
    if parts.get("country") == "US" and re.fullmatch(r"\d{3,4}", parts["postcode"]):
        parts["postcode"] = parts["postcode"].zfill(5)
    return Address(**{part: value for part, value in parts.items() if value})


def is_somewhere(address: Address) -> bool:
    """Storefronts fill in a country, and even a region, for an address that nobody gave."""
    return bool(address.address or address.street or address.town or address.postcode)


def with_contact(address: Address, *others: Address) -> Address:
    """Whom to ask for and how to reach them may come from the buyer. No part of the place may."""
    known = (address, *others)
    contact = {p: next(filter(None, (getattr(a, p) for a in known)), None) for p in _CONTACT}
    return address.model_copy(update=contact)

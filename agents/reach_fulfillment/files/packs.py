"""How many single units a row of an order asks for."""

import re
import unicodedata

from .order_headings import bracketed
from .tables import Row

_SINGLE = re.compile(r"|ea(ch)?|pcs?|pieces?|units?|items?|ordered|st(k|ück)?|[个件只]")
_PACK = re.compile(
    r"(?:(\d+)\W*)?(?:cases?|cs|ca|cartons?|ctns?|box(?:es)?|bx|packs?|pk|pallets?|[箱盒包])"
    r"(?:\W*(?:of|x)?\W*(\d+)\W*)?"
)
_DOZEN = re.compile(r"dozens?|doz|dz|打")


def units_in_each(row: Row, field: str) -> int:
    """How many units each of those counted in `field` holds."""
    size = row.count("pack_size")
    if size is not None and size < 1:
        raise row.fault("a pack holds at least one unit", "pack_size")
    heading = row.table.heading(field)
    unit = row.text("unit") or ("" if field == "qty_owed" else bracketed(heading))
    unit = "case" if field == "packs" else unicodedata.normalize("NFKC", unit).lower().strip(" .")
    if field != "packs" and (packs := row.count("packs")):
        quantity = row.count(field) or 0
        if not (quantity == packs * size if size else quantity > packs):
            raise row.fault(f"that does not agree with a quantity of {quantity}", "packs")
        return 1
    if _SINGLE.fullmatch(unit):
        return 1 if unit else size or 1
    if _DOZEN.fullmatch(unit):
        return 12
    if not (pack := _PACK.fullmatch(unit)):
        remedy = "add --map unit=" if row["unit"] else f"take it out of {heading!r}"
        raise row.fault(
            f"{unit[:60]!r} is not a known unit; write each or case, or if that is what one of "
            f"the SKU is, {remedy}"
        )
    sizes = {int(each) for each in (size, *pack.groups()) if each and int(each)}
    if len(sizes) > 1:
        raise row.fault(f"that does not agree with the unit {unit!r}", "pack_size")
    if not sizes:
        raise row.fault(
            f"it does not say how many a {unit!r} holds; give that in a column Pack Size, which is "
            "1 if the SKU is the whole pack"
        )
    return sizes.pop()

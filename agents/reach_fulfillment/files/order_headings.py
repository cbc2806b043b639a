"""Which column of a table of orders holds which field, and which of the others may matter."""

import re
import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Literal
from unicodedata import normalize

from .headings import find_columns, squeeze

PLACE = ("address", "address2", "address3", "city", "state", "postcode", "country")
_CONTACT = ("recipient", "first_name", "last_name", "phone", "email")
_LINE = ("order", "sku", "quantity", "name", "text", "price")
_PARTIES = {
    "billing": re.compile(r"\b(billing|bill(ed)? to|bill|invoice(?= add)|sold to|buyer)\b|账单"),
    "shipping": re.compile(r"\b(shipping|ship(ped)? to|ship|delivery|deliver to|recipient)\b"),
}
_BRACKETED = re.compile(r"\((.*?)\)|\[(.*?)\]")
# Words that say what ships or where, each with the fields that would have said it already.
_WEIGHTY = {
    r"qty|quantity|units|cases?|cartons?|packs?|pallets?|uom|multiplier|数量|箱": "",
    r"address|addr|street|house|building|apartment|apt|suite|flat|floor|room|district|po box"
    r"|city|town|zip|postal|post ?code|(ship|deliver|send) to$|地址|街道|区县|^区$": "",
    r"country|国家": "country",
    r"state|province|county": "state",
    r"status|cancell?ed|cancel|void(ed)?|returned|hold|held|fraud|risk|approved"
    r"|back ?order(ed)?|pre ?order|do not|dont|^ship$|substitute|状态|退款|取消": "",
    r"shipped|d[ie]spatched|fulfilled|delivered|sent|tracking|已发": "status fulfillment_status",
    r"refund(s|ed)?": "refund qty_refunded",
    r"paid|unpaid": "status payment_status",
    r"size|colou?r|variant|variation|options?|sku|规格|颜色|尺码": "sku",
}
_IDLE = re.compile(
    r"\b(e ?mail|ip|price|cost|tax|total|amount|weight|reason|stock|warehouse|from|origin)\b"
)


@cache
def _names() -> dict[str, dict[str, list[str]]]:
    written = tomllib.loads((files(__package__) / "order_columns.toml").read_text("utf-8"))
    return {
        part: {field: _spellings(field, names.split("|")) for field, names in fields.items()}
        for part, fields in written.items()
    }


def _spellings(field: str, names: list[str]) -> list[str]:
    return [squeeze(name) for name in (names if field in names else [field, *names])]


def order_fields() -> list[str]:
    address = _names()["address"]
    return [*_LINE, *_names()["sale"], *address, *(f"billing_{field}" for field in address)]


def store_of(headings: list[str]) -> Literal["shopify", "woocommerce"] | None:
    spelled = set(map(squeeze, headings))
    if "lineitemquantity" in spelled:
        return "shopify"
    return "woocommerce" if spelled & {"quantityrefund", "address12shipping"} else None


def order_columns(headings: list[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The position of each field that is there. `chosen` headings overrule the usual ones."""
    if store_of(headings) == "shopify":
        chosen = {"order": "Name", "order_note": "Notes", **chosen}
    found = find_columns(headings, chosen, chosen)
    free = {n: _words(heading) for n, heading in enumerate(headings) if n not in found.values()}

    def take(columns: Mapping[str, int]) -> None:
        for field, position in columns.items():
            if field not in chosen and field not in found:
                found[field] = position
                del free[position]

    def take_line(candidates: Collection[int]) -> None:
        shown = [heading if n in candidates else "" for n, heading in enumerate(headings)]
        take(find_columns(shown, [f for f in _LINE if f not in (*chosen, *found)], {}))

    # The whole heading decides first: "Quantity (shipped)" is not the quantity.
    sale = _names()["sale"]
    take(_match(free, {field: sale[field] for field in sale if field != "id"}))
    bare_name = next((n for n, words in free.items() if words == "name"), None)
    take_line(free.keys() - {bare_name})
    take(_match({n: _words(_BRACKETED.sub("", headings[n])) for n in free}, sale))
    if bare_name is not None and "name" not in found:
        # Beside a SKU, "Name" is the product's unless the address starts there.
        after = _match({0: free.get(bare_name + 1, "")}, _names()["address"])
        if not ("sku" in found and after.keys() & {"address", "company", "phone", "email"}):
            take_line([bare_name])
    take(_addresses(free))
    return found


def bracketed(heading: str) -> str:
    found = _BRACKETED.search(normalize("NFKC", heading))
    return (found[1] or found[2] or "") if found else ""


def may_matter(heading: str, fields: Collection[str]) -> bool:
    """Whether a column that is not one of `fields` looks as if it changes what ships or where."""
    words = _words(heading)
    if _IDLE.search(words) or _PARTIES["billing"].search(words):
        return False
    return any(
        re.search(rf"(?<![a-z])({pattern})(?![a-z])", words)
        and not any(field in fields for field in said_by.split())
        for pattern, said_by in _WEIGHTY.items()
    )


def _addresses(free: Mapping[int, str]) -> dict[str, int]:
    parties: dict[str, dict[int, str]] = {"billing": {}, "shipping": {}, "": {}}
    for position, words in free.items():
        party = next((name for name, word in _PARTIES.items() if word.search(words)), "")
        alone = {"ship to": "address", "deliver to": "address", "recipient": "recipient"}
        parties[party][position] = alone.get(words) or (
            _PARTIES[party].sub("", words) if party else words
        )
    billing, shipping, plain = (_match(each, _names()["address"]) for each in parties.values())
    buyer = {field: plain[field] for field in plain.keys() & shipping.keys() & {*_CONTACT}}
    # "City" beside "Shipping City" is of the customer's own address, and so are its fellows.
    if shipping.keys() & plain.keys() & {"address", "city", "postcode"}:
        billing, buyer = plain | billing, {}
    else:
        shipping = plain | shipping
    # A "Ship To" that stands before a street names the recipient.
    if shipping.get("address", -1) in free and free[shipping["address"]].endswith(" to"):
        street = plain.get("address")
        if street is not None and "recipient" not in shipping and billing.get("address") == street:
            return _addresses({**free, shipping["address"]: "recipient"})
    groups = {"": shipping, "buyer_": buyer, "billing_": billing}
    return {party + field: n for party, group in groups.items() for field, n in group.items()}


def _match(headings: Mapping[int, str], names: Mapping[str, list[str]]) -> dict[str, int]:
    positions = {squeeze(words): n for n, words in reversed(list(headings.items()))}
    found: dict[str, int] = {}
    for field, spellings in names.items():
        if spelling := next((each for each in spellings if each in positions), None):
            found[field] = positions.pop(spelling)
    return found


def _words(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", heading[:200])).casefold()
    # WooCommerce's "Quantity (- Refund)" is what is left, and not what was refunded.
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"\(\s*-\s*refund\)", " net", spaced)))

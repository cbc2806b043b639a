"""Read a person's short answer as strictly as an order: all of it counts, or none."""

import re
from collections.abc import Callable
from datetime import date, datetime

from rapidfuzz import fuzz, process, utils

from reach_fulfillment.orders import Line

from .catalog import Catalog, Product, terms_of
from .counts import read_count
from .covers import beside_an_order
from .options import with_options
from .results import Doubt, ParsedOrder
from .tokens import Token, clean, fold, tokenize

Parse = Callable[[str], ParsedOrder]

_SAYS_ONE = re.compile(r"(?<![\w-])(1|1x|x1|one|an?)(?![\w-])|[一1][个只件把]", re.IGNORECASE)
_AROUND_A_CHOICE = {"the", "one", "ones", "in", "size", "please", "thanks", "的", "要"}
_BEFORE_A_DATE = re.compile(r"(by|before|on|no later than)\b", re.IGNORECASE)
_MOST_NEAR = 5
_NEAR_ENOUGH = 75  # of 100: about two slips in a code of eight characters


def words_in(text: str) -> list[Token]:
    return [token for token in tokenize(fold(clean(text))) if not token.is_mark]


def keys_in(text: str) -> set[str]:
    """Its words, with one spelling for each size, measure and pack."""
    return {term.key for term in terms_of(with_options(fold(clean(text))))}


def is_name_for(product: Product, name: str) -> bool:
    """Whether it says nothing that the product's own names and SKU do not."""
    return keys_in(name) <= product.keys | keys_in(product.sku)


def quantity_in(answer: str) -> int | None:
    """The number that the whole answer is: "12", "a dozen", 十二个."""
    quantity, rest = counted(answer)
    return None if rest else quantity


def counted(phrase: str) -> tuple[int | None, str]:
    """The number of single items that a phrase starts with, and what follows it."""
    text = clean(phrase)
    tokens = tokenize(fold(text))
    count, end = read_count(tokens, 0) if tokens else (None, 0)
    if not count or not count.value or count.pack or count.pairs:
        return None, text.strip()
    return count.value, re.sub(r"^\s*(?:[x×*]|of)\s", "", text[tokens[end - 1].end :]).strip()


def lines_in(answer: str, quantity: int | None, parse: Parse) -> list[Line]:
    """Nothing, unless items are all that it says. One named with no number gets `quantity`."""
    parsed = parse(answer)
    reasons = [doubt.reason for doubt in parsed.doubts]
    found = (reasons, [line.quantity for line in parsed.lines])
    uncounted = found in [(["missing_quantity"], []), ([], [1])] and not _SAYS_ONE.search(answer)
    if quantity and uncounted:
        parsed = parse(f"{quantity} x {answer}")
    if parsed.doubts or parsed.destination or parsed.deadline or parsed.urgent:
        return []
    return [noted(line, parsed.note) for line in parsed.lines]


def noted(line: Line, *notes: str | None) -> Line:
    return line.model_copy(update={"note": "; ".join(filter(None, [line.note, *notes])) or None})


def settling(line: Line, doubt: Doubt, catalog: Catalog) -> Line:
    """The line that answers a doubt, with what else the customer wrote about it."""
    if doubt.notes or doubt.reason != "ambiguous_item":
        return noted(line, *doubt.notes)
    products = [catalog.products[sku] for sku in [line.sku, *doubt.candidates]]
    known = {word.key for each in products for name in each.names for word in words_in(name)}
    phrase = counted(doubt.text)[1]
    more = [word for word in words_in(phrase) if word.key not in known]
    return noted(line, phrase[more[0].start : more[-1].end] if more else None)


def choice_in(answer: str, doubt: Doubt, catalog: Catalog, parse: Parse) -> str | None:
    """The SKU that "blue" or "the large one" picks out of those that the doubt could mean."""
    if not (words := [word for word in words_in(answer) if word.word not in _AROUND_A_CHOICE]):
        return None
    if "?" in fold(answer):
        return None
    keys = {word.key for word in words}
    fitting = [
        sku
        for sku in doubt.candidates
        if any(keys <= {w.key for w in words_in(name)} for name in catalog.products[sku].names)
    ]
    if len(fitting) == 1:
        return fitting[0]
    if doubt.reason != "ambiguous_item":
        return None
    # The rules know that "large" is "L", and of more products than a question lists.
    text, phrase = clean(answer), counted(doubt.text)[1]
    option = text[words[0].start : words[-1].end]
    for wording in (f"{option} {phrase}", f"{phrase} size {option}"):
        match lines_in(f"2 x {wording}", None, parse):
            case [Line(sku=sku, quantity=2, note=None)]:
                return sku
    return None


def date_in(answer: str, now: datetime) -> date | None:
    """The day that the whole answer names."""
    wording = answer if _BEFORE_A_DATE.match(answer) else f"by {answer}"
    parsed = beside_an_order(wording, now, joint=" ")
    return None if parsed.doubts or parsed.destination or parsed.note else parsed.deadline


def product_named(answer: str, catalog: Catalog) -> str | None:
    """The one product whose SKU, name or alias the answer is."""
    if answer in catalog.products:
        return answer
    wanted = fold(clean(answer)).strip()
    skus = [
        product.sku
        for product in catalog.products.values()
        if wanted in map(fold, [product.sku, *product.names])
    ]
    return skus[0] if len(skus) == 1 else None


def near_products(code: str, catalog: Catalog) -> list[str]:
    """The SKUs that an unknown one may have been meant for, likeliest first."""
    others = [product for product in catalog.products.values() if product.sku != code]
    skus = [product.sku for product in others for _ in [product.sku, *product.names]]
    found = process.extract(
        code,
        [name for product in others for name in [product.sku, *product.names]],
        scorer=fuzz.WRatio,
        processor=utils.default_process,
        score_cutoff=_NEAR_ENOUGH,
        limit=_MOST_NEAR * 4,
    )
    return list(dict.fromkeys(skus[at] for _, _, at in found))[:_MOST_NEAR]

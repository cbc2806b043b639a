"""The parser from top to bottom."""

from collections.abc import Collection
from datetime import datetime

from .catalog import Catalog
from .deadlines import strike_deadline
from .destinations import street_addresses, strike_destination
from .letters import strike_envelope, strike_formalities, strike_urgency
from .mentions import Mention, full_mentions, loose_mentions
from .page import NAMED, Page
from .phrases import sentences
from .questions import question_for
from .reader import fill_basket
from .results import Doubt, ParsedOrder
from .symbols import read_symbols
from .tokens import tokenize

LONGEST_MESSAGE = 100_000


def parse_order(
    text: str, catalog: Catalog, *, now: datetime, home: Collection[str] = ()
) -> ParsedOrder:
    """Read a message as an order. `now` is the shop's local time, which dates count from."""
    if len(text) > LONGEST_MESSAGE:
        doubts = [Doubt(text=f"{LONGEST_MESSAGE:,}", reason="too_long")]
        return ParsedOrder(question=question_for(doubts, text[:100], catalog), doubts=doubts)

    # Names are found first, so that their numbers and words are not taken for anything else.
    page = Page(text)
    named = _named_products(page, catalog)
    page.cover_names((mention.start, mention.end) for mention in named)
    urgent = strike_urgency(page)
    strike_envelope(page)
    strike_formalities(page)
    deadline, date_doubts = strike_deadline(page, now.date())
    destination, place_doubts = strike_destination(page)

    tokens = tokenize(page.remainder())
    named = [mention for mention in named if page.unread[mention.start] == NAMED]
    symbols = read_symbols(tokens, loose_mentions(tokens, named, catalog), catalog)
    basket = fill_basket(sentences(symbols), page.text, catalog)
    lines = basket.order_lines(page.text)
    if not lines and not basket.doubts:
        basket.doubt(page.text, "not_an_order")

    doubts = basket.doubts + place_doubts + date_doubts
    return ParsedOrder(
        lines=lines,
        question=question_for(doubts, page.text, catalog),
        doubts=doubts,
        destination=destination,
        deadline=deadline,
        urgent=urgent,
    )


def _named_products(page: Page, catalog: Catalog) -> list[Mention]:
    streets = {at for span in street_addresses(page.folded) for at in range(*span)}
    mentions = full_mentions(page.text, page.folded, tokenize(page.folded), catalog)
    return [m for m in mentions if not (m.start in streets and m.end in streets)]

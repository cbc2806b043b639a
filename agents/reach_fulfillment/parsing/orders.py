"""The parser from top to bottom."""

import re
from collections.abc import Collection
from datetime import datetime

from reach_fulfillment.addresses import Unclear, locate
from reach_fulfillment.addresses.countries import country_name
from reach_fulfillment.addresses.places import find_place
from reach_fulfillment.orders import Destination

from .assortments import spread_assortments
from .background import out_of_place, restore_topic
from .basket import LONGEST_QUOTE, Basket
from .catalog import Catalog
from .clauses import requests_in
from .deadlines import Dated, choose_deadline, mark_dates
from .descriptions import with_descriptions
from .destinations import choose_destination, mark_places, street_addresses
from .earlier_orders import (
    is_about_an_order,
    opens_with_an_addition,
    references_in,
    replaces_something_else,
    titles_a_revision,
)
from .grammar import binds
from .letters import strike_formalities, strike_headcount, strike_urgency
from .lists import in_order, plain_lines
from .mail import Mail, read_mail
from .mentions import Mention, full_mentions
from .options import with_options
from .page import NAMED, Mark, Page
from .phrases import phrases_of
from .prices import disputed_prices
from .questions import question_for
from .reader import fill_basket
from .remarks import Remark, find_remarks, is_bygone
from .repeats import doubt_repeats
from .restatements import merge_restatements
from .results import Doubt, ParsedOrder, Place
from .runs import complete
from .signatures import strike_names, strike_signature
from .subjects import adds_to, unprefixed
from .symbols import read_symbols
from .tables import without_tables
from .tokens import fold, tokenize

LONGEST_MESSAGE = 100_000
_MOST_BLOCKS_READ = 10
_SHOPS_QUESTION = re.compile(r"(?:how|what|which|where|when|who)\b[^.!?\d]*\byour?\b[^.!?\d]*\?")


def parse_order(
    text: str, catalog: Catalog, *, now: datetime, home: Collection[str] = ()
) -> ParsedOrder:
    """Read a message as an order.

    `now` is the shop's local time, which dates count from. `home` holds the countries of its
    warehouses, which decide between towns of one name.
    """
    if len(text) > LONGEST_MESSAGE:
        doubts = [Doubt(text=f"{LONGEST_MESSAGE:,}", reason="too_long")]
        return ParsedOrder(question=question_for(doubts, text[:100], catalog), doubts=doubts)

    mail = read_mail(text)
    order = _read_with_subject(mail, catalog, now)
    unsure = mail.unsure + [
        block
        for at, block in enumerate(mail.marked)
        if at >= _MOST_BLOCKS_READ or _may_order(block, catalog, now)
    ]
    order.doubts += [Doubt(text=part[:LONGEST_QUOTE], reason="unread") for part in unsure]
    written = f"{mail.subject}\n{mail.body}"
    if _is_about_an_order(order, mail, catalog):
        quote = " ".join((mail.body.strip() or mail.subject)[:LONGEST_QUOTE].split())
        order.doubts.insert(0, Doubt(text=quote, reason="about_an_order"))
    order.references = [
        each
        for each in references_in(written, fold(written))
        if each not in (order.destination or "")
    ]
    if order.destination:
        found = locate(order.destination, home)
        if isinstance(found, Unclear):
            order.doubts.append(Doubt(text=order.destination, reason="unclear_destination"))
        else:
            order.place = _place_of(found)
    order.question = question_for(order.doubts, written, catalog)
    return order


def warm_up() -> None:
    """Load the places and compile the patterns that every order needs."""
    parse_order("Hello, 2 widgets to Leeds, UK", Catalog([]), now=datetime.now().astimezone())


def _may_order(block: str, catalog: Catalog, now: datetime) -> bool:
    """Whether a ">" block has goods, a place, a date or a condition, and so may be a bullet."""
    if _SHOPS_QUESTION.fullmatch(folded := fold(block)):
        return False
    read, words = _read(block, catalog, now), tokenize(folded)
    return bool(
        read.lines
        or read.destination
        or read.deadline
        or any(doubt.reason not in {"unread", "not_an_order"} for doubt in read.doubts)
        or any(word.is_number or word.is_han or catalog.sells(word.key) for word in words)
        or binds([word.word for word in words])
    )


def _place_of(found: Destination) -> Place:
    """With the town under its usual name, however the address has it: 伦敦, Hull."""
    place = Place.model_validate(found, from_attributes=True)
    town = find_place(f"{place.town}, {country_name(place.country)}") or find_place(place.town)
    if town and (place.town >= "\u3400" or town.latitude == place.latitude):
        place.town = town.name
    return place


def _read_with_subject(mail: Mail, catalog: Catalog, now: datetime) -> ParsedOrder:
    order = _read(mail.body, catalog, now)
    if not mail.subject:
        return order
    joined = f"{unprefixed(mail.subject)}\n{mail.body}"
    if (
        not order.lines
        and not mail.is_reply
        and all(d.reason in {"not_an_order", "unread"} for d in order.doubts)
    ):
        return _read(joined, catalog, now)
    if adds_to(mail.subject, mail.body, catalog):
        whole = _read(joined, catalog, now)
        if whole.lines == order.lines and whole.doubts == order.doubts:
            return whole  # it gave the place or the date
        order.doubts.append(Doubt(text=mail.subject[:LONGEST_QUOTE], reason="unread"))
    order.urgent |= strike_urgency(Page(mail.subject))
    return order


def _read(text: str, catalog: Catalog, now: datetime) -> ParsedOrder:
    """Grammar alone sets a clause aside only where it cannot be read as a part of the order."""
    order = _read_once(text, catalog, now, by_grammar=False)
    if not order.doubts:
        return order
    return min(
        order,
        _read_once(text, catalog, now, by_grammar=True),
        key=lambda o: (not o.lines, len(o.doubts)),
    )


def _read_once(text: str, catalog: Catalog, now: datetime, *, by_grammar: bool) -> ParsedOrder:
    # Names are found first, so that their numbers and words are not taken for anything else.
    page = Page(without_tables(text))
    named = _named_products(page, catalog)
    page.cover_names((mention.start, mention.end) for mention in named)
    urgent = strike_urgency(page)
    strike_formalities(page)
    people = strike_headcount(page)
    dates = mark_dates(page, now.date())
    places = mark_places(page, strike_signature(page))

    # A date or a place that belongs to a remark is no deadline or destination.
    remarks = find_remarks(page, catalog, by_grammar=by_grammar)
    occasions = _occasions(page, dates, remarks)
    page.cover((remark.start, remark.end) for remark in remarks)
    deadline, date_doubts = choose_deadline(page, dates, occasions, now.date())
    destination, place_doubts = choose_destination(page, places)

    strike_names(page)
    basket = _read_items(page, named, catalog, people)
    if not basket.by_sku and restore_topic(page, remarks, catalog):
        basket = _read_items(page, named, catalog, people)
    doubt_repeats(basket, page, catalog)
    lines, items = basket.order_lines(page.text), basket.items
    basket.unread += out_of_place(page, remarks, items, catalog)
    basket.unread += [(d.start, d.end) for d in dates if d.waits and page.stands(d.start)]
    basket.unread += disputed_prices(page, items, catalog.currency)
    for span in page.whole_clauses(basket.unread, [item.mention.start for item in items]):
        basket.doubt(page.quote(*span), "unread")
    if not lines and all(doubt.reason == "unread" for doubt in basket.doubts):
        basket.doubt(page.text, "not_an_order")
    notes = [
        page.quote(each.start, each.end) for each in remarks if each.kind in {"note", "closure"}
    ]
    return ParsedOrder(
        lines=lines,
        doubts=basket.doubts + place_doubts + date_doubts,
        destination=destination,
        note="; ".join(notes) or None,
        deadline=deadline,
        urgent=urgent,
    )


def _named_products(page: Page, catalog: Catalog) -> list[Mention]:
    streets = {at for span in street_addresses(page.folded) for at in range(*span)}
    mentions = full_mentions(page.text, page.folded, tokenize(page.folded), catalog)
    return [m for m in mentions if not (m.start in streets and m.end in streets)]


def _occasions(page: Page, dates: list[Dated], remarks: list[Remark]) -> list[Dated]:
    """The days that small talk or a reason names: "for a party on Saturday"."""
    told = {
        at
        for each in remarks
        if each.kind in {"talk", "wish", "reason", "heading", "background"} and not is_bygone(each)
        for at in range(each.start, each.end)
    }
    return [
        each
        for each in dates
        if each.start in told
        and page.unread[each.start] == Mark.DATE
        and not page.folded.startswith("today", each.start)
    ]


def _read_items(page: Page, named: list[Mention], catalog: Catalog, people: int | None) -> Basket:
    plain = plain_lines(page, named, catalog)
    remainder = page.remainder(line.span for line in plain)
    listed = {id(line.mention) for line in plain}
    named = [m for m in named if id(m) not in listed and page.unread[m.start] == NAMED]
    tokens = with_options(
        remainder, catalog.knows, {mention.start: mention.tokens for mention in named}
    )
    symbols = read_symbols(remainder, tokens, with_descriptions(tokens, named, catalog), catalog)
    requests, others = requests_in(symbols)
    read = ((each, merge_restatements(phrases_of(each), catalog)) for each in requests)
    sentences = complete(spread_assortments(list(in_order(plain, read)), catalog), catalog)
    basket = fill_basket(sentences, page.text, catalog, people)
    basket.unread += others
    return basket


def _is_about_an_order(order: ParsedOrder, mail: Mail, catalog: Catalog) -> bool:
    has_dishes = any(catalog.makes_to_order(catalog.products[line.sku]) for line in order.lines)
    body = fold(mail.body)
    if titles_a_revision(fold(mail.subject), body) or (
        not has_dishes and replaces_something_else(body)
    ):
        return True
    if mail.is_reply and opens_with_an_addition(body):
        return True
    unplaced = [d for d in order.doubts if d.reason in {"unread", "not_an_order", "unclear_change"}]
    said = (
        " ".join(doubt.text for doubt in unplaced) if order.lines else f"{mail.subject} {mail.body}"
    )
    return bool(unplaced or not order.lines) and is_about_an_order(fold(said))

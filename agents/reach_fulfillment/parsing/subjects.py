"""A subject line either repeats the body, or is a part of the order."""

import re

from .catalog import Catalog, name_words
from .letters import strike_formalities, strike_urgency
from .lexicon import STYLES, is_grammar
from .options import with_options
from .page import Page
from .remarks import EVERYDAY, ORDER_WORDS, WORDS
from .tokens import fold

_PREFIXES = re.compile(r"^(?:(?:re|fwd?|回复|答复|转发) ?[:：] ?)+", re.I)
_TITLE_WORDS = (EVERYDAY - ORDER_WORDS) | WORDS["titles"]
_TITLE = re.compile(
    r"新?(?:订单|订货|采购|下单|补货|订购)单?|(?:order|po)[ #:-]{0,3}[a-z-]{0,6}\d{3,}"
    r"(?! ?[a-z])|\b(?:from|for) .*"
)


def adds_to(subject: str, body: str, catalog: Catalog) -> bool:
    """Whether the subject has a word that is neither in the body nor one that titles an order."""
    page = Page(unprefixed(subject))
    strike_urgency(page)
    strike_formalities(page)
    said = {token.key for token in with_options(fold(body), catalog.knows)}
    titles = [range(*found.span()) for found in _TITLE.finditer(page.unread)]
    for token in name_words(with_options(page.unread, catalog.knows)):
        if token.key in said or (token.word in _TITLE_WORDS and not catalog.sells(token.key)):
            continue
        if token.word in ORDER_WORDS:
            return True
        titled = any(token.start in title for title in titles)
        is_name = not token.is_number or len(token.word) > 2
        is_name &= (
            not (catalog.sells(token.key) or token.word in STYLES or is_grammar(token.word))
            or token.is_han
        )
        if not (titled and is_name and not page.text[token.start].islower()):
            return True
    return False


def unprefixed(subject: str) -> str:
    return _PREFIXES.sub("", subject)

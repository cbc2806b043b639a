"""How far a Western address reaches. What follows it is left to be accounted for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reach_fulfillment.addresses.places import (
    BRITISH_POSTCODE,
    STREET,
    find_place,
    is_place_name,
    is_town_and_state,
)
from reach_fulfillment.addresses.regions import regions_named

from .lexicon import is_grammar
from .page import MARKS, NAMED, Span
from .remarks import ORDER_WORDS

HOUSE = (
    r"\b\d{1,5}[a-z]?(?:-\d{1,4})?,? (?:(?!(?:to|and|for|x|the|by)\b)[a-z\d'.-]{1,20} ){1,3}"
    rf"(?:{STREET}|pkwy|parkway|hwy|quay|wharf|circle|plaza|pl|trail|broadway|green|gate|rise"
    r"|view|yard|promenade|esplanade|bank|approach|loop|pike)\b"
)
_ADDRESS_PART = re.compile(
    rf"{HOUSE}|\w \b(?:{STREET})$|\d(?:st|nd|rd|th) floor"
    r"|\b(?:flat|apt|apartment|unit|suite|ste|floor|room|building|dock|box)\b.{0,3}\d"
    rf"|{BRITISH_POSTCODE}|(?:^|[a-z] )\d{{5,6}}(?:-\d{{4}})?$"
    r"|\b[a-z]\d[a-z] ?\d[a-z]\d$|^\d{1,4} (?:promenade|broadway|esplanade)$"
)
_PART = re.compile(
    r"[ \t]{0,9}((?:\b(?:st|mrs?|ms|dr|apt|ave|rd|no|[a-z])\.(?= \w)|(?<=attn):|\.(?=,)"
    rf"|[^\n,;:!?(){MARKS}.]){{1,80}})"
)
POSTCODE = re.compile(rf"{BRITISH_POSTCODE}|\b[a-z]\d[a-z] ?\d[a-z]\d\b")
_GAP = re.compile(r" ?(?:,\n?|\n)")
# Above a street, "Hartley & Moss" is a firm, though both are towns.
_FIRM = re.compile(
    r"(?:[A-Z][\w']+ ){1,2}(?:(?:&|and)(?: [A-Z][\w']+){1,3}|(?:[A-Z]\w+ )?(?:Co|Inc|LLC|Ltd))"
)
_BEFORE_A_STREET = re.compile(rf"[,\n ]{{1,3}}{HOUSE}")
MOST_PARTS = 9
# The small words of names and addresses: "Stoke on Trent", "c/o", "Smith and Sons".
_INSIDE = re.compile(r"on|upon|under|the|of|and|&|de|la|le|du|der|am|an|in|by|c/o|attn:?|fao|co")
# With a capital, these are parts of names: "Will Reed", "Goods In", "First Avenue".
_ALSO_NAMES = re.compile(r"Will|May|Back|First|Over|Up|In|Out|All|Old|Trial|Exchange")
_PLAIN_WORDS = re.compile(rf"{STREET}|floor|rue|uk|usa|england|[a-z]{{2}}")
_REGION = re.compile(r"\w+shire|england|scotland|wales|usa")
_CONTINENTAL = re.compile(r"[a-z] \d{1,4}[a-z]?$|^\d{4,5} [a-z]|^\d{1,4} (?:rue|via|calle) ")


class Cued(NamedTuple):
    """An address, and where the words that lead up to it begin."""

    cue: int
    start: int
    end: int
    tail: int = 0  # the end of "office" in "our Leeds office"


def has_street(folded: str) -> bool:
    return bool(re.search(HOUSE, folded))


def address_end(text: str, unread: str, start: int, *, labelled: bool) -> int | None:
    """The end of the last part that is surely an address; names may lie between such parts."""
    end, wants_a_town = None, False
    for first, last in parts_from(text, unread, start):
        part, written = unread[first:last], text[first:last]
        titled = not written.islower() and not re.match(r"\d{1,3} ", part)
        is_street = bool(
            _ADDRESS_PART.search(part)
            or ((labelled or end) and _CONTINENTAL.search(part) and not written.islower())
            or re.match(r"\d{1,4},? (?:rue|via|calle|avenida) ", part)
        )
        is_region = bool(
            end and _is_a_region(written, part, on_the_line="\n" not in unread[end:first])
        )
        is_village = wants_a_town and len(part.split()) <= 2 and "\n" not in unread[end:first]
        may_hold_a_town = not end or wants_a_town or re.search(r"\d{4}", part)
        is_town = titled and (is_village or (may_hold_a_town and _has_a_town(written)))
        if is_street or is_region or is_town or is_place_name(part) or is_town_and_state(part):
            is_whole = re.search(r"\d{5}", part) or POSTCODE.search(part) or _has_a_town(written)
            end, wants_a_town = last, is_street and not is_whole
        elif not (titled or (labelled and first == start) or re.match(r"\d{1,4} [A-Z]", written)):
            break
    return end


def _is_a_region(written: str, folded: str, *, on_the_line: bool) -> bool:
    """Below an address, Kent or Devon may be who signs."""
    if re.fullmatch("[A-Z]{2}", written) or _REGION.fullmatch(folded):
        return True
    return on_the_line and len(folded) > 3 and any(r.is_county for r in regions_named(folded, None))


def parts_from(text: str, unread: str, position: int) -> Iterator[Span]:
    """The stretches between commas or line ends that could belong to one address."""
    for _ in range(MOST_PARTS):
        part = _PART.match(unread, position)
        if not part:
            return
        start, end = part.span(1)
        length = _length_of(text[start:end], part[1], unread.startswith(NAMED, end))
        if _FIRM.fullmatch(text, start, end) and _BEFORE_A_STREET.match(unread, end):
            length = end - start
        if not length:
            return
        yield start, start + length
        if not (gap := _GAP.match(unread, start + length)):
            return
        position = gap.end()


def _length_of(written: str, folded: str, before_goods: bool) -> int:
    """How far the words read as names and numbers."""
    length = 0
    words = list(re.finditer(r"\S+", folded))
    for word, following in zip(words, [*words[1:], None], strict=False):
        so_far, spelt = folded[:length], written[word.start() : word.end()]
        is_code = (
            len(spelt) <= 2
            and spelt.isupper()
            and not (following and written.isupper() and following[0].isalpha())
        )
        is_whole = bool(POSTCODE.search(so_far)) or is_place_name(so_far)
        is_compass = word[0] in {"n", "w"} and so_far.isdecimal()
        is_district = so_far == "dublin" and word[0].isdecimal() and not (following or before_goods)
        if is_code or is_compass or is_district or (_ALSO_NAMES.fullmatch(spelt) and not is_whole):
            pass
        elif _INSIDE.fullmatch(word[0]):
            if not is_whole or is_place_name(folded[: (following or word).end()]):
                continue
            break
        elif (
            is_grammar(word[0].replace("'", ""))
            or word[0] in ORDER_WORDS
            or re.fullmatch(r"-|\d+x", word[0])
        ):
            break
        elif word[0].isdecimal():
            if (before_goods and not following) or (is_whole and len(word[0]) < 4):
                break
        elif word[0].isalpha() and _is_prose(written, word, is_whole=is_whole):
            break
        length = word.end()
    return length


def _is_prose(written: str, word: re.Match[str], *, is_whole: bool) -> bool:
    """Whether a word after a postcode, a town or a capitalised name is no longer the address."""
    before, rest = written[: word.start()], word.string[word.start() :].strip()
    if _PLAIN_WORDS.fullmatch(word[0]) or is_place_name(word[0]) or is_place_name(rest):
        return False
    if is_place_name(word.string[: word.end()]):
        return False
    if POSTCODE.search(before.lower()):
        return True
    is_lower = written[word.start()].islower()
    return is_lower and (before != before.lower() or (is_whole and not _ADDRESS_PART.search(rest)))


def _has_a_town(written: str) -> bool:
    capitalised = " ".join(word for word in written.split() if word[0].isupper())
    return find_place(capitalised) is not None

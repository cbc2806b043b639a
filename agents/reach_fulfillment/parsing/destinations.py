"""Find where an order should go, as the customer wrote it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reach_fulfillment.addresses.places import STREET, find_place, is_large_city, is_place_name

from .deadlines import CORRECTION
from .lexicon import ROLES, Role, is_grammar
from .page import NAMED, Page, Span
from .results import Doubt
from .tokens import HAN

_HOUSE = (
    r"\b\d{1,5}[a-z]?(?:-\d{1,4})?,? (?:(?!(?:to|and|for|x|the|by)\b)[a-z\d'.-]{1,20} ){1,3}"
    rf"(?:{STREET})\b"
)
_ADDRESS_PART = re.compile(
    rf"{_HOUSE}|\b(?:{STREET})$|\d(?:st|nd|rd|th) floor"
    r"|\b(?:flat|apt|apartment|unit|suite|floor|room|building|po box)\b.{0,3}\d"
    r"|\b[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}\b|^(?:[a-z]{2} )?\d{5,6}(?:-\d{4})?$"
)
_CUED_HOUSE = re.compile(rf"(?:(?<=\bto )|(?<=\bat )|(?<=: )|(?<=\bis )){_HOUSE}")
_CUE = re.compile(
    r"(?P<label>\b(?:(?:(?:my|our|the) )?(?:delivery |shipping )?address(?: is)?|destination"
    r"|(?:ship|deliver)[ -]to(?= ?[:\n]))[ :]{0,3}\n{0,2}|\bto ?: ?\n?)"
    r"|\b(?:(?:(?:for )?delivery|shipping|shipped|delivered|sent|going) )?(?P<to>to) "
    r"|\b(?:for delivery in|(?:we're|we are|i'm|i am|i live|based|located) in|in|for|at) "
    rf"|^(?={_HOUSE})|-> ?",
    re.M,
)
_PART = re.compile(r"[ \t]{0,9}((?:\b(?:st|mrs?|ms|dr|apt|ave|rd)\.|[^\n,;:!?()\0\1.]){1,80})")
_PART_END = re.compile(
    r" (?:by|before|for|and|with|please|pls|thanks|thank|asap|but|not|instead|actually|so|as|if|to"
    r"|because|within|plus|also|i|we|no|or|-|\d+ ?x|on(?! [a-z]))\b|(?: (?:\d+|an?|one|two))? ?$"
)
_PREMISES = re.compile(r"(?:me|us|(?:my|our|the)(?: [a-z']{1,15}){1,2}) (?:in|at) |(?:my|our|the) ")
_HAN_CUE = re.compile(
    r"(?P<label>(?:收货|收件|送货|配送)?(?:地址|目的地)[是为]?:? ?"
    r"|[改配快邮]?[寄送发运递][到往至去] ?)|改?[到往至去给寄送发在] ?"
)
_HAN_RUN = re.compile(rf"[{HAN}a-z\d#-]{{2,60}}(?: [{HAN}\d]{{1,20}}[区路街号室]){{0,5}}")
_HAN_ADDRESS = re.compile(
    r"(?:(?![和再要两]|\d+[个件台只把]).)*"
    r"(?:[省市区县镇村路街道巷弄号室楼栋幢层座园厦苑]|单元|广场|中心|大学|公司|仓库?|办公室)"
    r"(?:\d{3,4}(?![\d个件台只把]))?"
)
_HAN_ADDRESS_END = re.compile(r"[和再要两吧谢]|[\d一二三四五六七八九十]+[个件台只把]")
_NEGATED = re.compile(r"(?:\bnot|n't (?:send|ship)(?: it| them)?|instead of|不要|不是|别|不) ?$")
_LONE_NAME = re.compile(
    rf"(?:^|[,.;\0\1] ?)([a-z]{{4,15}}(?: [a-z]{{4,15}})?|[{HAN}]{{2,4}})(?= ?(?:[,.:;\0]|$))", re.M
)
MOST_PARTS = 7


class _Address(NamedTuple):
    cue: int
    start: int
    end: int


def street_addresses(folded: str) -> list[Span]:
    """Addresses are found before products, so that "12 Kettle Lane" orders no kettles."""
    return [found.span() for found in _CUED_HOUSE.finditer(folded)]


def strike_destination(page: Page) -> tuple[str | None, list[Doubt]]:
    unread = page.unread
    found, spans = [], []
    cued = sorted([*_western(page.text, unread), *_chinese(unread)])
    for cue, start, end in cued or _lone_cities(page.text, unread):
        negated = _NEGATED.search(unread[max(cue - 20, 0) : cue])
        spans.append((cue - (len(negated[0]) if negated else 0), end))
        if not negated:
            found.append((start, end))
    page.cover(spans)
    if len(found) > 1 and CORRECTION.search(page.folded, found[-2][1], found[-1][1] + 10):
        found = found[-1:]
    written = [re.sub(r",? ?\n\s*", ", ", page.text[start:end]) for start, end in found]
    if len(written) < 2:
        return next(iter(written), None), []
    towns = {text: find_place(text) for text in written}
    places = [text for text, town in towns.items() if town] or list(towns)
    streets = [text for text in towns if re.search(r"\d", text)]
    if len({towns[text] for text in places}) > 1 or len(streets) > 1:
        return None, [Doubt(text=" / ".join(list(towns)[:3]), reason="unclear_destination")]
    if streets and streets[0] not in places:
        return f"{streets[0]}, {places[0]}", []
    return max(places, key=len), []


def _lone_cities(text: str, unread: str) -> Iterator[_Address]:
    """ "2 mugs, Leeds": with no cue, only a large city's name is safely a place."""
    for found in _LONE_NAME.finditer(unread):
        start, end = found.span(1)
        if not text[start:end].islower() and is_large_city(found[1]):
            yield _Address(start, start, end)


def _western(text: str, unread: str) -> Iterator[_Address]:
    position = 0
    while cue := _CUE.search(unread, position):
        start = cue.end()
        if premises := _PREMISES.match(unread, start):
            start = premises.end()
        end = _address_end(text, unread, start, labelled=bool(cue["label"]))
        first = next(_parts(unread, start), None)
        if not end and first and (cue["label"] or (cue["to"] and not premises)):
            # A village or a person: keep it, and let the agent ask where that is.
            words = text[first[0] : first[1]].split()
            named = all(word.istitle() and not is_grammar(word.lower()) for word in words)
            end = first[1] if named or cue["label"] else None
        # After a weak cue, "in bath" may be plain words.
        weak = cue[0] in {"in ", "for ", "at "} and text[start:end].islower() if end else False
        if end and (not weak or is_large_city(text[start:end])):
            yield _Address(cue.start(), start, end)
        position = max(end or 0, cue.end(), cue.start() + 1)


def _parts(unread: str, position: int) -> Iterator[Span]:
    """The stretches between commas or line ends that could belong to one address."""
    for _ in range(MOST_PARTS):
        part = _PART.match(unread, position)
        if not part:
            return
        stop = _PART_END.search(part[1])
        assert stop
        # A number at the end is part of the address ("Flat 3"), unless a product follows it.
        number = stop[0].strip()
        keeps_number = number.isdecimal() and not unread.startswith(NAMED, part.end())
        keeps_number &= len(number) > 4 or not (number and is_place_name(part[1][: stop.start()]))
        length = len(part[1].rstrip()) if keeps_number else stop.start()
        words = part[1][:length].split()
        if not words or (ROLES.get(words[0]) not in {None, Role.THE} and len(words[0]) > 2):
            return
        yield part.start(1), part.start(1) + length
        gap = re.match(r" ?(?:,\n?|\n)", unread[part.start(1) + length :][:3])
        if not gap:
            return
        position = part.start(1) + length + gap.end()


def _address_end(text: str, unread: str, start: int, *, labelled: bool) -> int | None:
    """The end of the last part that is surely an address; names may lie between such parts."""
    end = None
    for first, last in _parts(unread, start):
        part, written = unread[first:last], text[first:last]
        if is_grammar(part) and not (end and written.isupper()):
            break
        titled = not written.islower() and not re.match(r"\d{1,3} ", part)
        if (
            _ADDRESS_PART.search(part)
            or is_place_name(part)
            or (end and re.fullmatch("[A-Z]{2}", written))
            or (titled and (not end or re.search(r"\d{4}", part)) and _ends_with_a_town(written))
        ):
            end = last
        elif not (titled or (labelled and first == start)):
            break
    return end


def _ends_with_a_town(written: str) -> bool:
    capitalised = " ".join(word for word in written.split() if word[0].isupper())
    return find_place(capitalised) is not None


def _chinese(unread: str) -> Iterator[_Address]:
    position = 0
    while cue := _HAN_CUE.search(unread, position):
        position = cue.end()
        if not (run := _HAN_RUN.match(unread, position)):
            continue
        town = next((n for n in range(min(len(run[0]), 12), 1, -1) if is_place_name(run[0][:n])), 0)
        address = _HAN_ADDRESS.match(run[0])
        length = address.end() if address else 0
        if not (town or cue["label"] or (length and find_place(run[0][:length]))):
            continue
        # A province may stand before the town with no 省 to mark it: 浙江杭州.
        if not town and not length:
            unknown = len(_HAN_ADDRESS_END.split(run[0])[0])
            length = next((size for size in range(3, 9) if find_place(run[0][:size])), unknown)
        if max(town, length) > 1:
            position = run.start() + max(town, length)
            yield _Address(cue.start(), run.start(), position)

"""Find where an order should go, as the customer wrote it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reach_fulfillment.addresses.places import (
    STREET,
    find_place,
    is_large_city,
    is_place_name,
)

from .deadlines import CORRECTION
from .lexicon import is_grammar
from .page import MARKS, NAMED, Mark, Page, Span
from .results import Doubt
from .tokens import HAN

_HOUSE = (
    r"\b\d{1,5}[a-z]?(?:-\d{1,4})?,? (?:(?!(?:to|and|for|x|the|by)\b)[a-z\d'.-]{1,20} ){1,3}"
    rf"(?:{STREET}|pkwy|parkway|hwy|quay|wharf|circle|plaza|pl|trail|broadway|green|gate|rise|view|yard)\b"
)
_ADDRESS_PART = re.compile(
    rf"{_HOUSE}|\b(?:{STREET})$|\d(?:st|nd|rd|th) floor"
    r"|\b(?:flat|apt|apartment|unit|suite|ste|floor|room|building|dock|box)\b.{0,3}\d"
    r"|\b[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}\b|(?:^|\b[a-z]{2} )\d{5,6}(?:-\d{4})?$|\b[a-z]\d[a-z] ?\d[a-z]\d$"
)
_CUED_HOUSE = re.compile(rf"(?:(?<=\bto )|(?<=\bat )|(?<=: )|(?<=\bis )){_HOUSE}")
_CUE = re.compile(
    r"(?P<label>(?:(?:收货|收件|送货|配送)?地址[是为]?:? ?|[寄送发]到 ?)(?=\d{1,5} [a-z]|[a-z])|\b(?:(?:(?:my|our|the) )?(?:delivery |shipping )?address(?: is)?|destination"
    r"|(?:delivery|shipping)(?= ?:(?! ?[\x04-\x11]))|(?:ship|deliver)[ -]to(?= ?[:\n]))[ :]{0,3}\n{0,2}"
    r"|\bto(?: this address| the following address)?(?: ?: ?\n{0,2}| ?\n))"
    r"|\b(?:(?:(?:for )?delivery|shipping|going) )?(?P<to>to) |\b(?<=deliver )(?=c/o )"
    r"|\b(?:for delivery in|(?:we're|we are|i'm|i am)(?: based)? (?:in|at)|(?:i live|based|located) in|in|for|at|not) "
    rf"|^(?={_HOUSE})|-> ?",
    re.M,
)
_PART = re.compile(
    r"[ \t]{0,9}((?:\b(?:st|mrs?|ms|dr|apt|ave|rd|no|[a-z])\.(?= \w)|(?<=attn):|\.(?=,)"
    rf"|[^\n,;:!?(){MARKS}.]){{1,80}})"
)
_POSTCODE = re.compile(r"\b(?:[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)\b")
# The small words of names and addresses: "Stoke on Trent", "c/o", "Smith and Sons".
_INSIDE = frozenset(
    "on upon under the of and & de la le du der am an in by c/o attn attn: fao co".split()
)
_SITES = "office|store|shop|branch|warehouse|site|depot|cafe|showroom|studio|location|hq|address"
_SITE = re.compile(rf" (?:{_SITES})\b")
_PREMISES = re.compile(
    rf"(?:me|us|(?:my|our|the)(?: (?:new|main|head|second|other))? (?:{_SITES}|home|house|school|club|clubhouse|hotel|restaurant|flat|kitchen|premises|cent(?:re|er)))(?: in | at |[,:]\s)|(?:my|our|the(?= \w+ (?:{_SITES})\b)) (?:new )?"
)
_RECIPIENT = re.compile(
    r"\b(?:attn|attention|fao|for the attention of|recipient|(?<![^\n])(?:name|company|contact)(?= ?:))[.: ]{1,3}(?P<name>(?!of\b)[a-z'-]{2,20}(?: (?!and|by|to|please|at)[a-z&'-]{1,20}){0,3})(?= ?(?:[,.;)\n]|$|[\x02-\x11]))"
    rf"|(?:收件人|收货人|联系人|姓名)[是:]? ?(?P<han>[{HAN}]{{2,4}})|给?(?P<titled>[{HAN}](?:先生|女士|小姐))收?"
)
_ABOVE = re.compile(r"\bto (?:the (?:address (?:above|below)|above address)|this address)")
_BELOW = re.compile(r"\bto (?:the|my|our) address (?:below|in my signature)")
_OPENERS = frozenset({"bill", "invoice", "billing", "del", "delivery", "address"})
_NEAR = frozenset({"in ", "at "})
_HAN_CUE = re.compile(
    r"(?P<label>(?:收货|收件|送货|配送)?(?:地址|目的地|城市)[是为]?:? ?"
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
    rf"(?:^|[,.;{MARKS}]s? ?|\bship )([a-z]{{4,15}}(?: (?!please|thanks)[a-z]{{4,15}})?|[{HAN}]{{2,4}})(?= ?(?:pls|please|thanks|[,.:;\x04-\x11]|$))",
    re.M,
)
_GAP = re.compile(r" ?(?:,\n?|\n)")
_INSTITUTION = re.compile(
    r"\b(?:ltd|limited|inc|llc|school|college|university|academy|club|hotel|centre|center|hospital|library|museum|company|co)\b"
)
_PART_START = re.compile(
    rf"(?:^|[,.;:!?({MARKS.replace(NAMED, '')}]| - |\b(?:ship|deliver|send) )[ \t]*(?=[a-z\d])",
    re.M,
)
_ANCHOR = re.compile(rf"{_HOUSE}|{_POSTCODE.pattern}|\b[a-z]{{2}} \d{{5}}\b")
_TOWN_AND_STATE = re.compile(r"[A-Z][a-z]{3,20},? (?!XL|XS|EA|CS|OK\b(?!,))[A-Z]{2}\b")
MOST_PARTS = 9


class Cued(NamedTuple):
    """An address, and where the words that lead up to it begin."""

    cue: int
    start: int
    end: int
    tail: int = 0  # the end of "office" in "our Leeds office"


def street_addresses(folded: str) -> list[Span]:
    """Addresses are found before products, so that "12 Kettle Lane" orders no kettles."""
    return [found.span() for found in _CUED_HOUSE.finditer(folded)]


def has_street(folded: str) -> bool:
    return bool(re.search(_HOUSE, folded))


def mark_places(page: Page, signature: list[Span]) -> list[Cued]:
    unread = page.unread
    found = sorted([*_western(page.text, unread), *_chinese(unread)])
    found += _uncued(page.text, unread, found)
    found = sorted(found or _lone_cities(page.text, unread))
    if signature and (below := _BELOW.search(unread)):
        postal = [span for span in signature if find_place(page.text[slice(*span)])]
        if postal:
            page.cover([below.span()], Mark.PLACE)
            return [*found, Cued(below.start(), signature[0][0], postal[-1][1])]
    page.cover((each.span() for each in _ABOVE.finditer(unread) if found), " ")
    near = [each for each in found if unread[each.cue : each.start] in _NEAR]
    page.cover(((each.cue, max(each.end, each.tail)) for each in found), Mark.PLACE)
    page.cover(((each.cue, each.end) for each in near), Mark.NEARBY)
    return found


def choose_destination(page: Page, places: list[Cued]) -> tuple[str | None, list[Doubt]]:
    """The one address that is left once remarks (an invoice's, say) and corrections are out."""
    standing = [each for each in places if page.stands(each.cue)]
    denials = {
        each: _NEGATED.search(page.folded, max(each.cue - 20, 0), each.cue) for each in standing
    }
    denied = {_written(page, each).lower() for each, denial in denials.items() if denial}
    page.cover((denial.span() for denial in denials.values() if denial), " ")
    found = [each for each in standing if _written(page, each).lower() not in denied]
    if found and (others := [each for each in standing if each.start < found[-1].start]):
        fix = CORRECTION.search(page.folded, others[0].end, found[-1].end + 10)
        if fix and NAMED not in page.unread[others[0].end : found[-1].end]:
            fixes = CORRECTION.finditer(page.folded, others[0].end, found[-1].end + 10)
            page.cover((each.span() for each in fixes), " ")
            found = found[-1:]
    written = list(dict.fromkeys(_written(page, each) for each in found))
    recipients = [page.text[slice(*m.span(m.lastgroup or 0))] for m in page.strike(_RECIPIENT)]
    address = _one_address(written)
    if standing and not address:
        return None, [Doubt(text=" / ".join(written[:3] or denied), reason="unclear_destination")]
    return address and ", ".join([*recipients, address]), []


def _written(page: Page, place: Cued) -> str:
    return re.sub(r",? ?\n\s*", ", ", page.text[place.start : place.end].strip())


def _one_address(written: list[str]) -> str | None:
    """A town may be named twice, or apart from its street. Two of either are rivals."""
    if len(written) < 2:
        return next(iter(written), None)
    towns = {text: find_place(text) for text in written}
    places = [text for text, town in towns.items() if town] or list(towns)
    streets = [text for text in towns if re.search(r"\d", text)]
    if (
        len({towns[text] for text in places}) > 1
        or len(streets) > 1
        or len(written) > len({*places, *streets})
    ):
        return None
    if streets and streets[0] not in places:
        return f"{streets[0]}, {places[0]}"
    return max(places, key=len)


def _uncued(text: str, unread: str, cued: list[Cued]) -> list[Cued]:
    """A street or a postcode is an address with no "to" before it, and the names above are its."""
    found: list[Cued] = []
    taken = {at for each in cued for at in range(each.cue, each.end)}
    starts = [each.end() for each in _PART_START.finditer(unread)]
    for start in starts if _ANCHOR.search(unread) or _TOWN_AND_STATE.search(text) else ():
        if start in taken or not (end := _address_end(text, unread, start, labelled=False)):
            continue
        is_anchored = _ANCHOR.search(unread, start, end) or _TOWN_AND_STATE.search(text, start, end)
        if is_anchored and end - 1 not in taken:
            found.append(Cued(start, start, end))
            taken.update(range(start, end))
    return found


def _lone_cities(text: str, unread: str) -> Iterator[Cued]:
    """ "2 mugs, Leeds": with no cue, only a large city's name is safely a place."""
    for found in _LONE_NAME.finditer(unread):
        start, end = found.span(1)
        if is_large_city(found[1]) and (not text[start:end].islower() or text.islower()):
            yield Cued(start, start, end)


def _western(text: str, unread: str) -> Iterator[Cued]:
    position = 0
    while cue := _CUE.search(unread, position):
        start = cue.end()
        if premises := _PREMISES.match(unread, start):
            start = premises.end()
        end = _address_end(text, unread, start, labelled=bool(cue["label"]))
        first = next(_parts(text, unread, start), None)
        if not end and first and (cue["label"] or (cue["to"] and not premises)):
            # A village or a person: keep it, and let the agent ask where that is.
            words = text[first[0] : first[1]].split()
            named = all(word.istitle() and not is_grammar(word.lower()) for word in words)
            end = first[1] if named or cue["label"] else None
        # After a weak cue, "in bath" may be plain words.
        weak = (
            cue[0] in {"in ", "for ", "at ", "not "} and text[start:end].islower() if end else False
        )
        if end and (not weak or is_large_city(text[start:end])):
            if cue[0] == "not ":
                yield from _alternatives(text, unread, start, end)
            else:
                site = _SITE.match(unread, end)
                yield Cued(cue.start(), start, end, site.end() if site else end)
        position = max(end or 0, cue.end(), cue.start() + 1)


def _alternatives(text: str, unread: str, start: int, end: int) -> Iterator[Cued]:
    """In "not Leeds, York" the comma parts two places."""
    comma = unread.find(", ", start, end)
    if comma > 0 and is_large_city(text[comma + 2 : end]):
        yield from (Cued(start, start, comma), Cued(comma + 2, comma + 2, end))
    else:
        yield Cued(start, start, end)


def _parts(text: str, unread: str, position: int) -> Iterator[Span]:
    """The stretches between commas or line ends that could belong to one address."""
    for _ in range(MOST_PARTS):
        part = _PART.match(unread, position)
        if not part or not (length := _length_of_part(text, unread, part)):
            return
        yield part.start(1), part.start(1) + length
        gap = _GAP.match(unread, part.start(1) + length)
        if not gap:
            return
        position = gap.end()


def _length_of_part(text: str, unread: str, part: re.Match[str]) -> int:
    """How far the words read as names and numbers. What follows is left to be accounted for."""
    length, named = 0, False
    words = list(re.finditer(r"\S+", part[1]))
    for at, word in enumerate(words):
        written = text[part.start(1) + word.start() : part.start(1) + word.end()]
        so_far, plain = part[1][:length], word[0].replace("'", "")
        if (
            word[0] in _INSIDE
            and not (named and written == "In")
            and not (len(written) == 2 and written.isupper() and at == len(words) - 1)
        ):
            joins = word[0] not in {"and", "by", "in", "on"} or not is_place_name(so_far)
            if joins or is_place_name(part[1][: words[min(at + 1, len(words) - 1)].end()]):
                continue
            break
        in_title = (
            named
            and written.istitle()
            and plain in {"in", "out", "all", "one", "first", "the", "back", "up"}
        )
        is_code = len(word[0]) <= 2 and written.isupper()
        is_named = (
            written[0].isupper()
            and plain in {"will", "may", "back", "first", "over", "up", "side"}
            and at + 1 < len(words)
        )
        if (
            plain == "-"
            or (is_grammar(plain) and not is_code and not is_named and not in_title)
            or re.fullmatch(r"\d+x", plain)
        ):
            break
        ended = bool(_POSTCODE.search(so_far)) or (
            at > 0 and is_place_name(so_far) and not _ADDRESS_PART.search(part[1][: word.end()])
        )
        if (
            written.isalpha()
            and (ended or (named and written.islower()))
            and not _goes_on(part[1], word, ended=ended)
        ):
            break
        counts = (
            word[0].isdecimal() and at == len(words) - 1 and unread.startswith(NAMED, part.end())
        )
        if counts or (
            word[0].isdecimal() and len(word[0]) < 4 and (ended or is_place_name(so_far))
        ):
            break
        length, named = word.end(), named or written[0].isupper()
    return length


def _goes_on(part: str, word: re.Match[str], *, ended: bool) -> bool:
    """Whether a word after a town or a postcode, or in lower case, is still of the address."""
    rest = part[word.start() :].strip()
    if (
        is_place_name(rest)
        or is_place_name(part[: word.end()])
        or is_place_name(word[0])
        or word[0] in {"uk", "usa", "england"}
    ):
        return True
    if _POSTCODE.search(part[: word.start()]):
        return False
    return bool(
        _ADDRESS_PART.search(part[: word.end()])
        and not ended
        and re.fullmatch(f"{STREET}|floor", word[0])
    ) or (
        ended
        and (len(word[0]) == 2 or bool(_INSTITUTION.search(rest) or _ADDRESS_PART.search(rest)))
    )


def _address_end(text: str, unread: str, start: int, *, labelled: bool) -> int | None:
    """The end of the last part that is surely an address; names may lie between such parts."""
    end, after_street = None, False
    for first, last in _parts(text, unread, start):
        part, written = unread[first:last], text[first:last]
        titled = not written.islower() and not re.match(r"\d{1,3} ", part)
        is_street = bool(_ADDRESS_PART.search(part))
        if (
            is_street
            or is_place_name(part)
            or (end and re.fullmatch("[A-Z]{2}|USA", written))
            or (end and re.fullmatch(r"\w+shire|england|scotland|wales", part))
            or (
                titled and after_street and len(part.split()) <= 2 and "\n" not in unread[end:first]
            )
            or (
                titled
                and (not end or after_street or re.search(r"\d{4}", part))
                and _ends_with_a_town(written)
            )
            or (labelled and titled and re.search(r"[a-z] \d{1,4}[a-z]?$|^\d{4,5} [a-z]", part))
        ):
            end, after_street = (
                last,
                is_street
                and not re.search(r"\d{5}", part)
                and not _POSTCODE.search(part)
                and not _ends_with_a_town(written),
            )
        elif not (titled or (labelled and first == start) or re.match(r"\d{1,4} [A-Z]", written)):
            break
    return end


def _ends_with_a_town(written: str) -> bool:
    capitalised = " ".join(word for word in written.split() if word[0].isupper())
    return find_place(capitalised) is not None


def _chinese(unread: str) -> Iterator[Cued]:
    position = 0
    while cue := _HAN_CUE.search(unread, position):
        position = cue.end()
        if re.match(r"\d{1,5} [a-z]|[a-z]", unread[position : position + 7]) or not (
            run := _HAN_RUN.match(unread, position)
        ):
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
        # Or a country before it: 英国伯明翰.
        town += next(
            (
                n
                for n in range(8, 1, -1)
                if town
                and not length
                and is_place_name(run[0][town : town + n])
                and town + n <= len(run[0])
            ),
            0,
        )
        if max(town, length) > 1:
            position = run.start() + max(town, length)
            yield Cued(cue.start(), run.start(), position)

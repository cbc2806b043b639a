"""Find where an order should go, as the customer wrote it."""

import re
from collections.abc import Iterator

from reach_fulfillment.addresses.places import (
    find_place,
    is_country_or_state,
    is_large_city,
    is_place_name,
)

from .bare_towns import (
    SITES,
    lone_cities,
    meant_instead,
    second_towns,
    sites_in_need,
    towns_with_states,
)
from .chinese_addresses import chinese_addresses
from .deadlines import CORRECTION
from .lexicon import ATTRIBUTES, is_grammar
from .page import DETAILS, NAMED, Mark, Page, Span
from .postal import HOUSE, POSTCODE, Cued, address_end, has_street, parts_from
from .remarks import ORDER_WORDS, WORDS
from .results import Doubt
from .signatures import SURNAMES, is_a_formula
from .tokens import HAN

_CUED_HOUSE = re.compile(rf"(?:(?<=\bto )|(?<=\bat )|(?<=: )|(?<=\bis )){HOUSE}")
_CUE = re.compile(
    rf"(?!{NAMED})(?:"  # most of a long list is names, which this skips quickly
    r"(?P<label>(?:(?:收货|收件|送货|配送)?地址[是为]?:? ?|[寄送发][到至往]:? ?)"
    r"(?=\d{1,5} [a-z]|[a-z])|\b"
    r"(?:(?:(?:my|our|the) )?(?:new )?(?:delivery |shipping |postal |mailing )?address"
    r"(?: for (?:delivery|shipping|the (?:order|parcel)))?(?: is)?(?: now| as follows)?"
    r"|destination(?: is)?"
    r"|consignee(?= ?:)"
    r"|(?:(?:delivery|shipping) (?:town|city|location)|location|where)(?= ?:)"
    r"|(?:delivery|shipping|ship|deliver)(?= ?:(?! ?[\x04-\x11]))|(?:ship|deliver)[ -]to"
    r"(?= ?[:\n]))[ :]{0,3}\n{0,2}"
    r"|\bto(?: this address| the following address)?(?: ?: ?\n{0,2}| ?\n))"
    r"|\b(?:(?:(?:for )?delivery|shipping|(?:they're |they are |these are )?going|head(?:ed|ing)"
    r"|over|out|up|down|across|straight|direct(?:ly)?) )?"
    r"(?P<to>to) (?!place )"
    r"|\b(?<=deliver )(?=c/o )|\b(?:deliver|ship) (?!to )"
    r"|\b(?:for delivery(?: in| at)?(?! to)|bound for|must reach(?! us| me)"
    r"|(?:we're|we are|i'm|i am)(?: based)? (?:in|at)|"
    r"(?:i live|based|located) in|(?:in|for)(?! (?:march|may|august)\b)|at|not) "
    rf"|(?:^|\bit's )(?={HOUSE})|(?:->|→) ?"
    r"|(?<=[a-z\x01] )2 (?=[a-z ]{4,20}(?:thx|pls|plz|$)))",
    re.M,
)
_PEOPLE = "|".join(sorted(WORDS["people"]))
_NO_PREMISES = "|".join(
    sorted(ORDER_WORDS | {"one", "ones", "last", "next", "nearest", "post", "closed"})
)
_SITE = re.compile(rf" (?:{SITES})\b")
_PREMISES = re.compile(
    rf"(?:(?:me|us)(?: here)?|(?:my|our|the)(?: (?:new|main|head|second|other))? (?:{SITES}))"
    r"(?: in | at |[,:]\s)"
    rf"|(?:my|our|the)(?: [a-z-]{{2,15}}){{1,2}}(?: at |[,:]\s)(?={HOUSE})"
    rf"|(?:my|our)(?: [a-z]+)? (?:{_PEOPLE})(?:-in-law)?(?:,? (?:at |in )?|: )"
    rf"|(?:my|our|the)(?: (?!(?:{_NO_PREMISES})\b)[a-z'-]{{3,15}}){{1,2}} in "
    rf"|(?:my|our|the(?= \w+ (?:{SITES})\b)) (?:new )?"
)
_RECIPIENT = re.compile(
    r"\b(?:attn|attention|fao|c/o|for the attention of|recipient|(?<![^\n])"
    r"(?:name|company|contact)(?= ?:))[.: ]{1,3}"
    r"(?P<name>(?!of\b)[a-z'-]{2,20}(?: (?!and|by|to|please|at)[a-z&'-]{1,20}){0,3})"
    r"(?= ?(?:[,.;)\n]|$|[\x02-\x11]))"
    rf"|(?:收件人|收货人|联系人|姓名)[是:]? ?(?P<han>[{HAN}]{{2,4}})|(?<=[, ])"
    rf"(?P<taker>[{HAN}]{{2,3}})收(?=[,. ]|$)|给?(?P<titled>[{HAN}](?:先生|女士|小姐))收?"
)
_BEFORE_A_PHONE = re.compile(rf"(?<=[, ])[{SURNAMES}][{HAN}]{{1,2}}(?<![色的])(?=[, ]?1\d{{10}})")
_BRACKETED = re.compile(r" \(([\w ]{2,20})\)")
_CENTRE = re.compile(r"(?:central|downtown) (?=[A-Z])")
_ABOVE = re.compile(r"\bto (?:the (?:address (?:above|below)|above address)|this address)")
_PERSON = re.compile(r"[A-Z][\w'.]*(?: [A-Z][\w'.]*){0,3}")
_BELOW = re.compile(r"\bto (?:the|my|our) address (?:below|in my signature)")
# In a text message that has already given its quantity, "2" may be "to".
_TEXTED = re.compile(r"\A.{0,20}\b(?:u|snd|pls|plz) (?:\w+ )?(?:\d|two|three|four|five|six)")
_SPOKEN = re.compile(r"\b(?:spoke|spoken|speaking|talked|talking|chatted) $")
_IN_AN_OPTION = re.compile(rf"in (?:[sml]|{'|'.join(ATTRIBUTES)})(?:[,.\n]| and )")
_NEAR = frozenset({"in ", "at "})
_NEGATED = re.compile(r"(?:\bnot|n't (?:send|ship)(?: it| them)?|instead of|不要|不是|别|不) ?$")
_PART_START = re.compile(
    rf"(?:^|[,.;:!?({DETAILS}]| - |\b(?:ship|deliver|send) )[ \t]*(?=[a-z\d])",
    re.M,
)
_ANCHOR = re.compile(rf"{HOUSE}|{POSTCODE.pattern}|\b[a-z]{{2}} \d{{5}}\b")
_LINES_ABOVE = re.compile(
    r"(?:^|\n *\n|[.!?:] *\n|\battn:.*\n)((?:[a-z][a-z'&., -]{1,50}\n){1,3})\Z"
)
_TOWN_AND_STATE = re.compile(r"[A-Z][a-z]{3,20},? (?!XL|XS|EA|CS|OK\b(?!,))[A-Z]{2}\b")


def street_addresses(folded: str) -> list[Span]:
    """Addresses are found before products, so that "12 Kettle Lane" orders no kettles."""
    return [found.span() for found in _CUED_HOUSE.finditer(folded)]


def mark_places(page: Page, signature: list[Span]) -> list[Cued]:
    unread = page.unread
    found = sorted([*_western(page.text, unread), *chinese_addresses(page.folded, unread)])
    found = [_with_addressee(page.text, unread, each) for each in found]
    found += sites_in_need(unread)
    found += meant_instead(unread, found)
    found += second_towns(page.text, unread, found)
    found += _uncued(page.text, unread, found)
    found = sorted(
        found or [*towns_with_states(page.text, unread)] or lone_cities(page.text, unread)
    )
    if signature and (below := _BELOW.search(unread)):
        postal = [span for span in signature if find_place(page.text[slice(*span)])]
        if postal:
            page.cover([below.span()], Mark.PLACE)
            return [*found, Cued(below.start(), signature[0][0], postal[-1][1])]
    if found and (above := _ABOVE.search(unread)):
        found = [each for each in found if not above.start() <= each.start <= above.end()]
        page.cover([above.span()], " ")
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
    phoned = [
        m for m in _BEFORE_A_PHONE.finditer(page.folded) if page.unread.startswith(m[0], m.start())
    ]
    page.cover(each.span() for each in phoned)
    recipients += [page.quote(*each.span()) for each in phoned]
    address = _one_address(written)
    if standing and not address:
        return None, [Doubt(text=" / ".join(written[:3] or denied), reason="unclear_destination")]
    return address and ", ".join([*recipients, address]), []


def _written(page: Page, place: Cued) -> str:
    """On one line, and with the street before the town."""
    written = re.sub(r",? ?\n\s*", ", ", page.text[place.start : place.end].strip())
    written = _BRACKETED.sub(r", \1", written)
    whom, _, where = written.partition(" in ")
    is_addressed = page.folded.endswith("to ", 0, place.start) and _PERSON.fullmatch(whom)
    if is_addressed and is_a_formula(whom.lower()) and is_place_name(where):
        return written if is_place_name(written) else f"{whom}, {where}"
    town, _, street = written.partition(", ")
    is_reversed = re.fullmatch(HOUSE, street.lower()) and POSTCODE.search(town.lower())
    return f"{street}, {town}" if is_reversed else written


def _one_address(written: list[str]) -> str | None:
    """A town may be named twice, or apart from its street. Two of either are rivals."""
    if len(written) < 2:
        return next(iter(written), None)
    if (
        len(written) == 2
        and _PERSON.fullmatch(written[0])
        and has_street(written[1].lower())
        and not is_place_name(written[0])
    ):
        return ", ".join(written)  # "to Sam Reed at 4 Mill Road"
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


def _with_addressee(text: str, unread: str, place: Cued) -> Cued:
    """The names above a street, in a block of lines that stands apart, are on the label too."""
    above = _LINES_ABOVE.search(unread, max(place.start - 120, 0), place.start)
    if place.cue == place.start and above and is_a_formula(above[1]):
        start = above.start(1)
        if address_end(text, unread, start, labelled=False) == place.end:
            return Cued(start, start, place.end)
    return place


def _uncued(text: str, unread: str, cued: list[Cued]) -> list[Cued]:
    """A street or a postcode is an address with no "to" before it, and the names above are its."""
    found: list[Cued] = []
    taken = {at for each in cued for at in range(each.cue, each.end)}
    starts = [each.end() for each in _PART_START.finditer(unread)]
    for start in starts if _ANCHOR.search(unread) or _TOWN_AND_STATE.search(text) else ():
        if start in taken or not (end := address_end(text, unread, start, labelled=False)):
            continue
        is_anchored = _ANCHOR.search(unread, start, end) or _TOWN_AND_STATE.search(text, start, end)
        if is_anchored and end - 1 not in taken:
            found.append(Cued(start, start, end))
            taken.update(range(start, end))
    return found


def _western(text: str, unread: str) -> Iterator[Cued]:
    position = 0
    while cue := _CUE.search(unread, position):
        start = cue.end()
        if _SPOKEN.search(unread, max(cue.start() - 12, 0), cue.start()) or _IN_AN_OPTION.match(
            unread, cue.start()
        ):
            position = max(start, cue.start() + 1)
            continue
        if premises := _PREMISES.match(unread, start):
            start = premises.end()
        if centre := _CENTRE.match(text, start):
            start = centre.end()
        end = address_end(text, unread, start, labelled=bool(cue["label"]))
        if end and (area := _BRACKETED.match(unread, end)) and is_country_or_state(area[1]):
            end = area.end()
        first = next(parts_from(text, unread, start), None)
        if not end and first and (cue["label"] or (cue["to"] and not premises)):
            # A village or a person: keep it, and let the agent ask where that is.
            words = text[first[0] : first[1]].split()
            named = all(word.istitle() and not is_grammar(word.lower()) for word in words)
            end = first[1] if named or cue["label"] else None
        # After a weak cue, "in bath" may be plain words.
        weak = (
            cue[0] in {"in ", "for ", "at ", "not "} and text[start:end].islower() if end else False
        )
        if cue[0] == "2 " and not (
            _TEXTED.search(unread)
            and unread.count(" and ") + unread.count(",") == 0
            and is_large_city(text[start:end])
        ):
            end = None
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
    if comma > 0 and is_place_name(text[comma + 2 : end]):
        yield from (Cued(start, start, comma), Cued(comma + 2, comma + 2, end))
    else:
        yield Cued(start, start, end)

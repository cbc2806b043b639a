"""Towns that are named with no "to" before them and no street beside them."""

import re
from collections.abc import Iterator

from reach_fulfillment.addresses.places import (
    is_large_city,
    is_place_name,
    is_sizeable_town,
    is_town_and_state,
)

from .lexicon import ATTRIBUTES, is_grammar
from .numerals import SMALL_NUMBERS
from .page import DETAILS, MARKS, NAMED
from .postal import Cued
from .remarks import EVERYDAY, WORDS
from .tokens import HAN

SITES = "|".join(sorted(WORDS["sites"]))
_LONE_NAME = re.compile(
    rf"(?:^|[,.;{MARKS}]s? ?| - |\bship |(?<=[\x01s]) )([a-z]{{4,15}}"
    rf"(?:[ -](?:on|upon|under)[ -][a-z]{{3,9}}| (?!please|thanks|delivery)[a-z]{{4,15}})?"
    rf"|[{HAN}]{{2,4}})"
    r"(?= *(?:pls|plz|please|thanks|thx|cheers|delivery\b|[,.:;!\x04-\x11]|$))",
    re.M,
)
_PLEASANTRY = re.compile(r"\b(?:pls|plz|please|thanks|thank you|thx|cheers)\b")
_AND_A_NAME = re.compile(
    rf"(?:,? (?:and|or|&) |[和或及跟])([a-z-]{{3,20}}(?: [a-z]{{3,20}})??|[{HAN}]{{2,4}})"
    r"(?= ?(?:please|[,.;\n\x04-\x11]|$))"
)
_SITE_IN_NEED = re.compile(
    r"(?:^|(?<=[.!,] ))(?:(?:our|my|the) )?([a-z]{3,15}(?: [a-z]{3,15})??)"
    rf" (?:{SITES}) (?:needs|requires|will need)(?= (?:\d|an? |{'|'.join(SMALL_NUMBERS)}))",
    re.M,
)
_MEANT = re.compile(
    r"[ ,.-]{1,4}(?:(?:sorry|oops|no|actually)[ ,]{1,2})*(?:i meant?|make that) "
    r"([a-z]{4,15}(?: [a-z]{4,15})??)(?=[.!]|$)",
    re.M,
)
_STATE = re.compile(rf"(?<=[a-z,] )[a-z]{{2}}(?= *(?:[,.;!{DETAILS}]|$))", re.M)


def second_towns(text: str, unread: str, cued: list[Cued]) -> list[Cued]:
    """ "To Leeds and York" names two places, and no goods."""
    following = (_AND_A_NAME.match(unread, each.end) for each in cued)
    return [
        Cued(found.start(), *found.span(1))
        for found in following
        if found and is_place_name(found[1]) and not text[slice(*found.span(1))].islower()
    ]


def sites_in_need(unread: str) -> list[Cued]:
    """ "Our Leeds shop needs 2 kettles"."""
    return [
        Cued(found.start(), *found.span(1), found.end())
        for found in (
            _SITE_IN_NEED.finditer(unread) if "need" in unread or "requires" in unread else ()
        )
        if _is_well_known(found[1])
    ]


def _is_well_known(name: str) -> bool:
    is_plain = name in EVERYDAY or name in ATTRIBUTES or name.endswith("ing")
    return not is_plain and (is_large_city(name) or is_sizeable_town(name))


def meant_instead(unread: str, cued: list[Cued]) -> list[Cued]:
    """ "To Leeds. Sorry, I meant York"."""
    following = (_MEANT.match(unread, each.end) for each in cued)
    return [
        Cued(found.start(1), *found.span(1))
        for found in following
        if found and _is_well_known(found[1]) and found[1] not in WORDS["namesakes"]
    ]


def towns_with_states(text: str, unread: str) -> Iterator[Cued]:
    """A town with its own state's code needs no cue, even where that code is a word: "Tulsa OK"."""
    for state in _STATE.finditer(unread):
        reach = max(state.start() - 30, 0)
        for word in re.finditer(r"\b[a-z]", unread[reach : state.start()]):
            start = reach + word.start()
            is_marked = text[slice(*state.span())].isupper() or not (
                is_grammar(state[0]) or state[0] == "in"
            )
            town = unread[start : state.end()]
            if is_marked and re.fullmatch("[a-z ,]+", town) and is_town_and_state(town):
                yield Cued(start, start, state.end())
                break


def lone_cities(text: str, unread: str) -> Iterator[Cued]:
    """ "2 mugs, Leeds": with no cue, only a well-known name is safely a place."""
    for found in _LONE_NAME.finditer(unread):
        start, end = found.span(1)
        name, is_lower = found[1], text[start:end].islower()
        is_last = not re.search(rf"[\w{NAMED}]", _PLEASANTRY.sub("", unread[end : end + 200]))
        if name in WORDS["namesakes"] or (is_lower and not (text.islower() or is_last)):
            continue
        # On a line of its own a smaller town may be who signs, and "bath" may be a kind of towel.
        is_plain = name in EVERYDAY or (is_lower and len(name) < 7) or name.endswith("ing")
        ends_a_line = is_last and start and unread[start - 1] != "\n"
        if is_large_city(name) or (ends_a_line and not is_plain and is_sizeable_town(name)):
            yield Cued(start, start, end)

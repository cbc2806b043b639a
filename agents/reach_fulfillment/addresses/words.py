"""What the words of an address look like, where no list of places can tell."""

import re

from .names import spelling
from .places import STREET

# Towns end in the other street words too: Menlo Park, Mill Hill.
ROAD = re.compile(r". (?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|close)$")
STREET_WORDS = frozenset(f"{STREET}|pl|cres|hwy|pkwy|parkway|circle|cir|trail|quay".split("|"))
_ROADS = "rue|avenue|av|boulevard|bd|place|chemin|via|viale|piazza|calle|avenida|rua"
_UNITS = "flat|apt|apartment|unit|suite|ste|floor|room|box|postfach"
# These stand before the street's name, or before a number that is no postcode.
LEADING_WORDS = frozenset(f"{_ROADS}|{_UNITS}".split("|"))
_PREMISES = re.compile(
    r"\d|\b(?:cottage|farm|lodge|barn|hall|manor|mill|building|tower|centre|center|the|c o)\b"
    r"|(?:strasse|str|weg|platz|gasse|allee|straat|laan|gracht)\b"
)
# The grammar of a sentence. It is a closed class, and names are not made of it.
_PROSE = re.compile(
    r"\b(?:not|no(?! \d)|never|dont|but|except|or|either|if|unless|instead|maybe|than|as|to|from"
    r"|for|near|is|was|be|are|it|i|we|you|me|my|our|your|their|this|that|same|any|other|please"
    r"|(?:any|some|else|no)?where|tb[acd]|unknown|none)\b|不|别(?!墅)|或|吗|以外|除了|还是|上次"
)


def is_prose(text: str) -> bool:
    return any(mark in text for mark in "?？") or bool(_PROSE.search(spelling(text)))


def is_street(line: str) -> bool:
    words = spelling(line).split()
    return bool(
        _PREMISES.search(" ".join(words))
        or STREET_WORDS.intersection(words[1:])
        or LEADING_WORDS.intersection(words[:1])
    )


def ends_as_street(text: str) -> bool:
    last = spelling(text).rpartition(" ")[2]
    return last in STREET_WORDS or bool(re.fullmatch(r"\d{1,3}[a-z]?|\w+[号號室]", last))


def is_name(text: str) -> bool:
    """Whether it is written as a proper name is: "Ann Lee", "Stow-on-the-Wold"."""
    words = text.split()
    lower = words[0][0].islower() or words[-1][0].islower()
    return len(words) <= 4 and not (lower or is_prose(text))

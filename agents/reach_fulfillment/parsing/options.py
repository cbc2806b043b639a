"""One spelling for each size, measure and pack: "large" is "L", "0.75 l" is "750ml"."""

import re
from collections.abc import Callable, Iterator, Mapping

from .lexicon import ATTRIBUTES
from .tokens import Token, tokenize

UNIT_SIZES = {
    "ml": ("ml", 1), "毫升": ("ml", 1), "cl": ("ml", 10), "l": ("ml", 1000), "ltr": ("ml", 1000),
    "litre": ("ml", 1000), "liter": ("ml", 1000), "升": ("ml", 1000), "g": ("g", 1), "克": ("g", 1),
    "gram": ("g", 1), "kg": ("g", 1000), "kilo": ("g", 1000), "公斤": ("g", 1000),
    "千克": ("g", 1000), "cm": ("mm", 10), "厘米": ("mm", 10), "mm": ("mm", 1), "oz": ("oz", 1),
}  # fmt: skip
_SIZES = {
    "xs": "xs|(?:extra|x)[ -]?small", "small": "s|sm|sml|smalls?|小[号码]",
    "medium": "m|med|mediums?|中[号码]", "large": "l|lg|lge|lrg|larges?|大[号码]",
    "xxxl": "3xl|xxxl", "xxl": "2xl|xxl|(?:xx|2x|extra[ -]extra|double extra)[ -]?large",
    "xl": "xl|(?:extra|x)[ -]?large|加大[号码]?",
}  # fmt: skip
_CONTAINER = r"(?:case|box|pack|packet|carton|crate|tray|bag|bundle|set|pk)"
_LABEL = r"(?:(?:sizes?|sz|尺码)[ :.]{0,2})?"
_AGED = r"(?:age[sd]?:? ?)"
_RANGE = r"(\d\d?) ?(?:-|to|/|到) ?(\d\d?)"
_YEARS = r"(?: ?(?:y|yrs?|years?|岁))"
# Measures that are never converted. In the plural, most of these would be a quantity.
_RATINGS = {
    "piece": "piece|pc|pce|片", "inch": 'inch(?:es)?|"|英?寸', "watt": "w|watts?|瓦",
    "volt": "v|volts?", "foot": "ft|foot|feet", "pound": "lbs?", "gallon": "gal|gallon",
    "quart": "qt|quart", "gsm": "gsm", "gb": "gb", "tb": "tb", "mah": "mah", "ply": "ply",
    "tog": "tog", "amp": "amp", "cup": "cup", "page": "page", "pint": "pint",
}  # fmt: skip
_Rule = tuple[str, Callable[[re.Match[str]], list[str]]]


def _measure(found: re.Match[str]) -> list[str]:
    unit, scale = UNIT_SIZES[found[2]]
    return [f"{unit}{float(found[1]) * scale:g}"]


def _part(share: float) -> Callable[[re.Match[str]], list[str]]:
    return lambda found: [f"{UNIT_SIZES[found[1]][0]}{share * 1000:g}"]


def _named(key: str) -> Callable[[re.Match[str]], list[str]]:
    return lambda found: [key.format(*filter(None, found.groups()))]


_RULES: list[_Rule] = [
    (r"w(\d\d) ?[/x]? ?l(\d\d)", lambda found: [f"waist{found[1]}", f"leg{found[2]}"]),
    (rf"{_LABEL}([2-5]\d) ?[/x] ?([23]\d)", lambda found: [f"waist{found[1]}", f"leg{found[2]}"]),
    (
        r"(?:w|waist(?: size)?:? ?|腰围?)(\d\d)|(\d\d)(?:w|(?:\"| ?inch| ?in)? waist)",
        _named("waist{}"),
    ),
    (
        r"(?:l|(?:inside leg|leg|length|inseam):? ?|裤长)(\d\d)"
        r"|(2[6-9]|3\d)(?:l|(?:\"| ?inch| ?in)? (?:inside leg|leg|length|inseam))",
        _named("leg{}"),
    ),
    (rf"{_AGED}?{_RANGE} ?(?:m|mo|mths?|months?|个月)", _named("months{0}-{1}")),
    (rf"{_AGED}?{_RANGE}{_YEARS}|{_AGED}{_RANGE}", _named("age{0}-{1}")),
    (rf"{_AGED}(\d\d?){_YEARS}?|(\d\d?) ?(?:y|yrs?|years|岁)", _named("age{}")),
    (rf"{_LABEL}(\d\d?)(?:-| to )(\d\d?)(?![-/])", _named("size={0}-{1}")),
    (
        r"(?:(?:uk )?(?:size|sz)[ :]{0,2}(?:uk ?)?|uk ?|尺码:?)(\d\d?(?:\.5)?)s?"
        r"|(\d\d?(?:\.5)?) ?码",
        _named("size{}"),
    ),
    (
        rf"{_CONTAINER}(?:e?s)? of (\d{{1,4}})|(\d{{1,4}})(?:-?(?:pack|pk)s?| pack(?! of))"
        rf"|(\d{{1,4}})(?: [a-z]{{3,9}}s)? ?(?:per|/|to a|in each) ?{_CONTAINER}"
        rf"|每[箱盒包袋] ?(\d{{1,4}}) ?[个只件支条瓶本]?"
        r"|(\d{1,4})[个只件支条瓶本](?:装|[/一每][箱盒包袋])",
        _named("pack{}"),
    ),
    (
        r"(\d{1,5}(?:\.\d{1,3})?)[ -]?"
        rf"({'|'.join(sorted(UNIT_SIZES, key=len, reverse=True))})s?",
        _measure,
    ),
    (r"(\d{1,3})(?:m| ?met(?:re|er)s?)", _named("mm{}000")),
    *(
        (rf"(\d{{1,4}}(?:\.\d)?)[ -]?(?:{forms})", _named(f"{unit}={{}}"))
        for unit, forms in _RATINGS.items()
    ),
    (r"(?<=in a )(\d\d?)(?! ?[a-z]*(?:pack|box|case))", _named("size{}")),
    (r"((?!x)[a-z]{1,2}\d{1,4})", _named("code={}")),  # A4, GU10
    *(
        (rf"{_LABEL}(?:{forms})(?: ?[码号]| size[d]?)?", _named(size))
        for size, forms in _SIZES.items()
    ),
    (r"half[ -](?:a )?(lit(?:re|er)|kilo)", _part(0.5)),
    (r"(?:(?<=a )|(?<=the )|one-)(lit(?:re|er)|kilo)(?= (?!of))", _part(1)),
    (r"(?:spf|factor) ?(\d\d)", _named("spf{}")),
    (r"([4-9])xl", _named("xl{}")),
    (r"navy blue|藏[青蓝]色?|深蓝色", _named("navy")),
    (r"t[ -]?shirts?|tees?(?: shirts?)?", _named("tshirt")),
    (r"hoody|hooded (?:top|sweatshirt)s?", _named("hoody")),
]
_PATTERNS = [
    (re.compile(rf"(?:{pattern})(?:(?<![a-z\d])|(?![a-z]|(?<=\d)\.?\d)|(?=x\d))"), keys)
    for pattern, keys in _RULES
]
_GARMENTS = frozenset({"tshirt", "hoody"})
_COUNT_OF_LARGE = re.compile(r"\d+ l")
_ANY = re.compile("|".join(pattern.pattern for pattern, _ in _PATTERNS))
_KIND = re.compile(r"(waist|leg|age|months|size|pack|ml|g|mm|oz|xl)[\d.-]+|([a-z]+)=.+")
_KINDS = {
    "age": "size",
    "months": "size",
    "xl": "size",
    "ml": "measure",
    "g": "measure",
    "mm": "measure",
    "oz": "measure",
}


def kind_of(key: str) -> str | None:
    """What a word chooses between: "size", "colour", "waist", "leg", "measure" or "pack"."""
    if found := _KIND.fullmatch(key):
        return found[2] or _KINDS.get(found[1], found[1])
    if key in _SIZES:
        return "size"
    return "colour" if ATTRIBUTES.get(key) == "colour" else None


def with_options(
    folded: str, sold: Callable[[str], bool] | None = None, names: Mapping[int, list[Token]] = {}
) -> list[Token]:
    """The tokens, with one for each option. Numbers make an option only if it is `sold`.

    `names`, by where they start, keep their tokens.
    """
    tokens: list[Token] = []
    reached = 0
    for token in tokenize(folded):
        if token.start < reached:
            continue
        if token.start in names:
            tokens += names[token.start]
        else:
            option = next(_options_at(folded, token, sold), [token])
            # After "2 M", "5 L" is five large, even where something comes in five litres.
            is_a_size = _COUNT_OF_LARGE.fullmatch(folded, token.start, option[0].end) and any(
                each.key in _SIZES for each in tokens[-2:]
            )
            if is_a_size or any(at in names for at in range(token.start + 1, option[0].end)):
                option = [token]
            tokens += option
        reached = tokens[-1].end
    return tokens


def _options_at(
    folded: str, token: Token, sold: Callable[[str], bool] | None
) -> Iterator[list[Token]]:
    if not _ANY.match(folded, token.start):
        return
    for pattern, keys_of in _PATTERNS:
        if found := pattern.match(folded, token.start):
            keys = keys_of(found)
            # "2 L" is two large, and "2kg" a quantity, unless something comes in that measure.
            numeric = (
                kind_of(keys[0]) in {"measure", "waist", "leg"}
                or keys[0].startswith(("age", "months"))
                or "=" in keys[0]
            )
            if not (sold and numeric) or all(map(sold, keys)):
                plural = "s" if keys[0] in _GARMENTS and found[0].endswith("s") else ""
                yield [Token(key + plural, key, *found.span()) for key in keys]


def pack_size(key: str) -> int | None:
    return int(key[4:]) if kind_of(key) == "pack" else None

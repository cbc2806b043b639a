"""Clauses that are shown to change nothing that ships: by their shape, words or grammar."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import dropwhile, pairwise
from typing import NamedTuple

from .catalog import Catalog
from .lexicon import STYLES, expand, is_grammar, load
from .numerals import SMALL_NUMBERS
from .page import MARKS, Mark, Page, Span
from .statements import is_a_heading, is_a_note, is_a_wish, is_background, is_reason
from .tokens import HAN, stem

MOST_CLAUSES = 6
LONGEST_REMARK = 40

_SOURCE = load("remarks.toml")
WORDS = {name: frozenset(words.split()) for name, words in _SOURCE["words"].items()}
_NOUNS = WORDS["people"] | WORDS["premises"] | WORDS["occasions"]
EVERYDAY = _NOUNS | WORDS["qualities"] | WORDS["everyday"]
ORDER_WORDS = WORDS["trade"]
DESCRIBING = STYLES | WORDS["makes"]
_TALK = EVERYDAY | {"NAME", "NOUN", "NEARBY", "DATE", "WEEK"}
_PRAISE = (_TALK | WORDS["praise"] | WORDS["bygones"] | {"GOODS"}) - {"a", "an", "for"}
_CLERICAL = WORDS["papers"] | WORDS["clerical"] | {"REF"}
_ADDRESSEE = re.compile(r"(?:(?<=to)|(?<=of)|(?<=cc))(?: NAME)+")
_SENTENCE = re.compile(r"(?:[^.!?\n\"]|\.(?=[a-z\d])|\"[^\"\n]{1,200}\"|\")+")
_CLAUSE_START = re.compile(
    r"[,;:()]| -+ |(?<!\w)(?!(?<=order )for \d)(?="
    r"(?:and|but|so|as|because|since|for|with|please|thanks|thank you|who|which"
    r"|just|if|when(?:ever)? you"
    r"|(?<!we )(?<!i )would|c(?:an|ould) (?:you|u|i|we)|(?:i|we)(?:'d| need| want))\b)"
)
_DELIVERY = re.compile(f"{Mark.PLACE}+|{Mark.DUE}+")
_WORD = re.compile(
    rf"([{MARKS}])\1*|\"[^\"\n]{{1,200}}\"|\d+(?:[.,]\d+)*(?:st|nd|rd|th|s)?|[{HAN}]"
    rf"|[^\W\d_{HAN}](?:'?[a-z])*"
)
_SUBJECT = re.compile(
    r"(?:(?:and|as|because|since|so|but|ps) )?(?:(?:i|we|our|my|the|your|you|it|they|these|those"
    r"|this|things|business|customers|everyone|all|who|which|christmas|exams|term|school"
    r"|last year|NAME)\b.*? (?:met|spoke|sat|turns|took|came|made|won|lost|ran|grew|broke"
    r"|begins?|is|are|am|was|were|has|have|had|got"
    r"|run|own|work|open|opens|starts?|appreciate|found|saw|heard|recommended|hope|trust|wish|look"
    r"|\w+ed|loves?|went|sold|sells?|flew|looks)\b|(?:im|ive|weve|were|youre|theyre|its|hope|hoping"
    r"|trust|wishing|happy|merry|thanks|many thanks|thank|have an?|enjoy|looking forward|loved?"
    r"|lovely|great|really|glad|busy|big fans?|just opened)\b)"
)
_PAST = re.compile(r"met|spoke|saw|was|had|sold|went|came|took|[a-z]{3,}ed")
_PRESENT = frozenset({"is", "are", "have", "has", "weve", "ive", "im", "its", "were"})
_IN_ERROR = {"if", "received", "error"}
_SAFE_PHRASES = re.compile(
    r"\b(?:a (?:big |huge |real )?(?=hit|treat)|(?<=thanks )for |(?<=sold )out |(?<=cleaned )"
    r"(?:us )?out |(?<=kitting )out |(?:isnt|is not) too (?=bad|cold)|(?<=you )for )"
)


class Remark(NamedTuple):
    kind: str
    start: int
    end: int
    words: list[str]


class _Clause(NamedTuple):
    span: Span
    outline: list[str]  # with NOUN and NAME for unknown words
    words: list[str]


def find_remarks(page: Page, catalog: Catalog, *, by_grammar: bool) -> list[Remark]:
    """The longest runs of clauses, within a sentence, that are harmless as a whole."""
    found, has_begun = [], False
    for sentence in page.find(_SENTENCE):
        if _is_small_print(page.folded[slice(*sentence.span())]):
            found.append(Remark("courtesy", *sentence.span(), []))
            continue
        spans = _clauses(page, *sentence.span())
        clauses = [clause for span in spans if (clause := _read(page, span, catalog)).words]
        known = [_with_its_date(*each, clauses) for each in _runs(clauses, _known_kind)]
        taken = {at for _, run in known for at in run}
        is_lead_in = not (has_begun or page.unread.startswith("?", sentence.end()))
        told = (
            list(_runs(clauses, partial(_told_kind, page, clauses, is_lead_in=is_lead_in)))
            if by_grammar
            else []
        )
        rest = set(range(len(clauses))).difference(taken, *(run for _, run in told))
        has_begun |= any("GOODS" in clauses[at].words for at in rest)
        for kind, run in [*known, *(each for each in told if not taken.issuperset(each[1]))]:
            words = [word for at in run for word in clauses[at].outline]
            found.append(Remark(kind, clauses[run[0]].span[0], clauses[run[-1]].span[1], words))
    return found


def _with_its_date(kind: str, run: range, clauses: list[_Clause]) -> tuple[str, range]:
    """In a sentence of its own, "email the receipt by Friday" sets the goods no deadline."""
    if kind != "admin" or run.start or run.stop == len(clauses):
        return kind, run
    last, following = clauses[run.stop - 1], clauses[run.stop]
    is_dated = following.words[0] == "DUE" and following.span[0] == last.span[1]
    # "PO 4471 by Friday" asks for nothing but the order itself.
    only_refers = "REF" in last.words and len(last.words) <= 2
    return kind, range(run.stop + 1) if is_dated and not only_refers else run


def _runs(
    clauses: list[_Clause], kind_of: Callable[[list[_Clause]], str | None]
) -> Iterator[tuple[str, range]]:
    first = 0
    while first < len(clauses):
        # "And for the kids" breaks off before saying what they should have.
        is_cut_short = first and clauses[first - 1].words + clauses[first].words[:1] == [
            "and",
            "for",
        ]
        for last in range(min(first + MOST_CLAUSES, len(clauses)), first, -1):
            if not is_cut_short and (kind := kind_of(clauses[first:last])):
                yield kind, range(first, last)
                first = last - 1
                break
        first += 1


def _told_kind(
    page: Page, sentence: list[_Clause], clauses: list[_Clause], *, is_lead_in: bool
) -> str | None:
    parts = [clause.words for clause in clauses]
    if sum(map(len, parts)) > LONGEST_REMARK:
        return None
    if is_a_wish(parts):
        return "wish"
    if is_a_note(parts):
        return "note"
    if is_reason(parts):
        return "reason"
    if not is_lead_in:
        return None
    ending = page.unread[clauses[-1].span[1] : clauses[-1].span[1] + 1]
    if ending == ":" and is_a_heading(parts):
        return "heading"
    is_whole = len(clauses) == len(sentence) and ending in {".", "!"}
    return "background" if is_background(parts, is_whole=is_whole) else None


def _clauses(page: Page, start: int, end: int) -> Iterator[Span]:
    position = start
    for found in _CLAUSE_START.finditer(page.unread, start, end):
        if not page.unread.count('"', position, found.start()) % 2:
            yield from _around_the_place(page, position, found.start())
            position = found.end()
    yield from _around_the_place(page, position, end)


def _around_the_place(page: Page, start: int, end: int) -> Iterator[Span]:
    """In "for our shop to Leeds by Friday", a clause ends where the address begins."""
    cuts = [found.start() for found in _DELIVERY.finditer(page.unread, start, end)]
    yield from pairwise([start, *cuts, end])


def _read(page: Page, span: Span, catalog: Catalog) -> _Clause:
    """The words of a clause, with a word in capitals for each thing found in it."""
    words: list[str] = []
    spelt: list[str] = []
    for found in _WORD.finditer(page.unread, *span):
        word = found[0].replace("'", "")
        if found[1]:
            word = Mark(found[1]).name
        elif word[0] == '"':
            word = "QUOTE"
        elif word[0].isdecimal():
            word = "NUMBER"
        elif not word.isascii() or word in _vocabulary():
            pass
        elif catalog.sells(stem(word)):
            word = "GOODS"
        elif word in ORDER_WORDS or is_grammar(word):
            pass
        elif (
            _is_in_a_noun_phrase(words)
            and not word.endswith("ed")
            and word not in STYLES
            and word not in SMALL_NUMBERS
        ):
            word = "NOUN"
        elif page.text[found.start()].isupper() and word not in DESCRIBING:
            word = "NAME"
        if word != "STRUCK":
            words.append(word)
            is_open = word in {"NOUN", "NAME"}
            spelt.append(found[0].replace("'", "") if is_open else word)
            if spelt[-1] in SMALL_NUMBERS and spelt[-1] != "one":
                spelt[-1] = "NUMBER"
    return _Clause(span, words, spelt)


def is_bygone(remark: Remark) -> bool:
    """Whether it tells of the past, so that a date in it is none to deliver by."""
    return (
        any(map(_PAST.fullmatch, remark.words))
        and ("who" in remark.words[1:] or _PRESENT.isdisjoint(remark.words))
        and "for" not in remark.words
    )


def _is_in_a_noun_phrase(before: list[str]) -> bool:
    """Nouns are too many to list, so one may be unknown. A verb, which says what to do, may not."""
    rest = list(dropwhile(WORDS["qualities"].__contains__, reversed(before[-4:])))
    return rest[:1] in (["our"], ["my"], ["the"]) or (rest[:1] == ["NOUN"] and rest[2:3] == ["for"])


def _known_kind(clauses: list[_Clause]) -> str | None:
    words = [word for clause in clauses for word in clause.outline]
    if len(words) > LONGEST_REMARK:
        return None
    text = ("" if any(word >= "\u3400" for word in words) else " ").join(words)
    if found := _shapes().fullmatch(text):
        return found.lastgroup
    if _is_paperwork(text):
        return "admin"
    return "talk" if _is_small_talk(text) else None


def _is_paperwork(text: str) -> bool:
    """Any wording of where the invoice goes, how it is paid, or what to quote on it."""
    words = set(_ADDRESSEE.sub("", text).split())
    # Only a payment has a date of its own: in "and the invoice by Friday", the goods may share it.
    dates = {"DATE", "DUE"} if words & {"pay", "paid", "settle", "settled"} else set()
    return len(words) > 2 and bool(words & WORDS["papers"]) and words <= _CLERICAL | dates


def _is_small_talk(text: str) -> bool:
    """A whole statement in everyday words. Only praise may speak of goods, and it counts none."""
    words = set(_SAFE_PHRASES.sub("", text).split()) - {"because", "since", "but", "ps"}
    plain = words <= _TALK or (words <= _PRAISE and bool(words & WORDS["praise"]))
    # An unknown first word has its capital anyway, and one after "a" may be goods.
    unknown = re.match(r"NAME (?!NAME|recommended)", text) or re.search(
        r"\ban? NAME$|\b(?:take|like|try|get|do|for) (?:the|your) NOUN|^its? (?:is )?(?:for )?"
        r"(?:next|DATE|WEEK)|\bfor (?:next|DATE)",
        text,
    )
    return plain and not unknown and bool(_SUBJECT.match(text))


def _is_small_print(sentence: str) -> bool:
    words = set(re.findall(r"\w+", sentence))
    is_telling = words & WORDS["secrecy"] or words >= _IN_ERROR
    return bool(is_telling) and words <= WORDS["legal"]


@cache
def _vocabulary() -> frozenset[str]:
    written = " ".join([*_SOURCE["parts"].values(), *_SOURCE["shapes"].values()])
    return _PRAISE | _CLERICAL | set(re.findall(r"(?<![<a-z])[a-z]{2,}", written))


@cache
def _shapes() -> re.Pattern[str]:
    parts = {name: "|".join(sorted(words)) for name, words in WORDS.items()} | _SOURCE["parts"]
    kinds = "|".join(
        f"(?P<{kind}>{expand(rows, parts)})" for kind, rows in _SOURCE["shapes"].items()
    )
    return re.compile(expand(f"<opener>(?:{kinds})<closer>", parts))

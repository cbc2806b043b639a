"""Clauses that are shown to change nothing that ships: by a known shape, or by everyday words."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from .catalog import Catalog
from .lexicon import STYLES, expand, is_grammar, load
from .numerals import SMALL_NUMBERS
from .page import Mark, Page, Span
from .tokens import HAN, stem

MOST_CLAUSES = 5
LONGEST_REMARK = 40

_SOURCE = load("remarks.toml")
WORDS = {name: frozenset(words.split()) for name, words in _SOURCE["words"].items()}
_NOUNS = WORDS["people"] | WORDS["premises"] | WORDS["occasions"]
EVERYDAY = _NOUNS | WORDS["qualities"] | WORDS["everyday"]
ORDER_WORDS = WORDS["trade"]
_TALK = EVERYDAY | {"NAME", "NOUN", "NEARBY", "DATE", "WEEK"}
_PRAISE = (_TALK | WORDS["praise"] | WORDS["bygones"] | {"GOODS"}) - {"a", "an", "for"}
_SENTENCE = re.compile(r"(?:[^.!?\n\"]|\.(?=[a-z\d])|\"[^\"\n]{1,200}\"|\")+")
_CLAUSE_START = re.compile(
    r"[,;:()]| -+ |(?<!\w)(?="
    r"(?:and|but|so|as|because|since|for|with|please|thanks|thank you|who|which"
    r"|just|if|would|c(?:an|ould) (?:you|u|i|we)|(?:i|we)(?:'d| need| want))\b)"
)
_DELIVERY = re.compile(f"{Mark.PLACE}+|{Mark.DUE}+")
_WORD = re.compile(
    rf"([{''.join(Mark)}])\1*|\"[^\"\n]{{1,200}}\"|\d+(?:[.,]\d+)*(?:st|nd|rd|th|s)?|[{HAN}]"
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
_PAST = re.compile(r"met|spoke|saw|was|had|sold|went|came|took|opened|retired|visited|started")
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


def find_remarks(page: Page, catalog: Catalog) -> list[Remark]:
    """The longest runs of clauses, within a sentence, that are harmless as a whole."""
    found = []
    for sentence in page.find(_SENTENCE):
        clauses = [(span, words) for span in _clauses(page, *sentence.span())
                   if (words := outline(page, span, catalog))]  # fmt: skip
        whole = [word for _, words in clauses for word in words]
        if _is_small_print(page.folded[slice(*sentence.span())]):
            found.append(Remark("courtesy", *sentence.span(), whole))
            continue
        first = 0
        while first < len(clauses):
            for last in range(min(first + MOST_CLAUSES, len(clauses)), first, -1):
                words = [word for _, each in clauses[first:last] for word in each]
                # "And for the kids" breaks off before saying what they should have.
                is_cut_short = first and clauses[first - 1][1] == ["and"] and words[0] == "for"
                if not is_cut_short and (kind := _kind_of(words)):
                    found.append(Remark(kind, clauses[first][0][0], clauses[last - 1][0][1], words))
                    first = last - 1
                    break
            first += 1
    return found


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


def outline(page: Page, span: Span, catalog: Catalog) -> list[str]:
    """The words of a clause, with a word in capitals for each thing found in it."""
    words: list[str] = []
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
        elif page.text[found.start()].isupper() and word not in STYLES:
            word = "NAME"
        if word != "STRUCK":
            words.append(word)
    return words


def is_bygone(remark: Remark) -> bool:
    """Whether it tells of the past, so that a date in it is none to deliver by."""
    return any(_PAST.fullmatch(word) for word in remark.words) and not {"is", "are", "have"} & {
        *remark.words
    }


def _is_in_a_noun_phrase(before: list[str]) -> bool:
    """Nouns are too many to list, so one may be unknown. A verb, which says what to do, may not."""
    rest = list(dropwhile(WORDS["qualities"].__contains__, reversed(before[-4:])))
    return rest[:1] in (["our"], ["my"], ["the"]) or (rest[:1] == ["NOUN"] and rest[2:3] == ["for"])


def _kind_of(words: list[str]) -> str | None:
    if len(words) > LONGEST_REMARK:
        return None
    text = ("" if any(word >= "\u3400" for word in words) else " ").join(words)
    if found := _shapes().fullmatch(text):
        return found.lastgroup
    return "talk" if _is_small_talk(text) else None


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
    return _PRAISE | set(re.findall(r"(?<![<a-z])[a-z]{2,}", written))


@cache
def _shapes() -> re.Pattern[str]:
    parts = {name: "|".join(sorted(words)) for name, words in WORDS.items()} | _SOURCE["parts"]
    kinds = "|".join(
        f"(?P<{kind}>{expand(rows, parts)})" for kind, rows in _SOURCE["shapes"].items()
    )
    return re.compile(expand(f"<opener>(?:{kinds})<closer>", parts))

"""Cut text into words, numbers, Chinese characters and marks, keeping their places."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from opencc import OpenCC

from .numerals import SMALL_NUMBERS

HAN = "\u3400-\u9fff"
_TOKEN = re.compile(
    rf"\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+(?:\.\d+)?|(?<=\d)x(?=[a-z]{{3}})"
    rf"|[{HAN}]|[^\W\d_{HAN}]+(?:'[a-z]+)*|\n|\S"
)
_INVISIBLE = re.compile("[\ufeff\u200b-\u200f\u2060\u00ad]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_SAME_MARK = dict(zip("’‘`“”。、—–−×*【】", "'''\"\".,---**()", strict=True))
_SAME_WORD = {
    "&": "and", "+": "and", "w": "with", "gray": "grey", "color": "colour",
    "blk": "black", "wht": "white", "nvy": "navy", "grn": "green", "gry": "grey", "brn": "brown",
    "blu": "blue", "ylw": "yellow", "jkt": "jacket", "jkts": "jackets", "btl": "bottle",
    "btls": "bottles", "choc": "chocolate",
}  # fmt: skip


class Token(NamedTuple):
    """`word` is the folded spelling; `key` is the same for mug and mugs, six and 6."""

    word: str
    key: str
    start: int
    end: int

    @property
    def is_mark(self) -> bool:
        return not self.key[0].isalnum()

    @property
    def is_number(self) -> bool:
        return self.key[0].isdecimal()

    @property
    def is_han(self) -> bool:
        return "\u3400" <= self.word[0] <= "\u9fff"

    @property
    def is_plural(self) -> bool:
        return self.word.endswith("s") and not self.key.endswith("s")


def clean(text: str) -> str:
    """The text without the characters that nobody can see or store."""
    lines = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).splitlines()
    return _CONTROL.sub(" ", "\n".join(lines))


def fold(text: str) -> str:
    """Lower case, no accents, simplified Chinese: one character for one, so places hold."""
    return text.lower() if text.isascii() else "".join(map(_fold_character, text))


def tokenize(folded: str, offset: int = 0) -> list[Token]:
    # `Token(...)` itself would take a third of the time here.
    return [
        tuple.__new__(Token, (*_spelt(found[0]), offset + found.start(), offset + found.end()))
        for found in _TOKEN.finditer(folded)
    ]


@lru_cache(maxsize=20_000)
def _spelt(written: str) -> tuple[str, str]:
    word = written.replace("'", "") or "'"
    return word, stem(word)


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """One spelling for a word's singular and plural; not always a real word."""
    if word in SMALL_NUMBERS:
        return str(SMALL_NUMBERS[word])
    word = _SAME_WORD.get(word, word)
    if len(word) < 3:
        return word
    if word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    if word.endswith("ie") and len(word) > 3:
        return word[:-2] + "y"
    if word.endswith(("ve", "fe")):
        return word[:-2] + "f"
    if word.endswith(("sse", "use", "xe", "che", "she", "oe")):
        return word[:-1]
    return word


@lru_cache(maxsize=20_000)
def _fold_character(character: str) -> str:
    if "\u3400" <= character <= "\u9fff":
        return str(_simplifier().convert(character)[0])
    if unicodedata.category(character) == "No":
        return character  # ½ must not turn into 1.
    plain = unicodedata.normalize("NFKD", character)[0].lower()[0]
    return _SAME_MARK.get(plain, plain)


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")

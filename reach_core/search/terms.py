"""Text as the terms that keywords are matched on."""

import re
import unicodedata

import rjieba
from Stemmer import Stemmer  # type: ignore[import-not-found]

# Scripts that are written without spaces: Thai, kana and Chinese characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W\d_{_UNSPACED}]+|\d+)")
_SEAM = re.compile(r"_+|(?<=\w)[./](?=[A-Za-z])|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FOREIGN = re.compile("[^\\x00-\u024f\u2000-\u206f]+")  # neither Latin nor punctuation
_FILLER = """
a about all also am an and any are as at be been but by can could d did do does for from had has
have he help her his how i if in into is it its like ll m me my need of on or our please re s she
should so some t than that the their them then there these they this those to us ve want was we
were what when where which who why will with would you your
的 了 我 你 请 帮 是 在 和 与 并 把 将 为 这 那 个 一 吗 呢 想 要 我们 需要 想要 一个 一下 然后 可以
"""
STOP_WORDS = frozenset(_FILLER.split())


def spaced(identifier: str) -> str:
    """`orders.getByID` as `orders get By ID`."""
    return _SEAM.sub(" ", identifier)


def _runs(text: str) -> list[tuple[str, str]]:
    return _RUN.findall(spaced(unicodedata.normalize("NFKC", text)).casefold())


def all_words(text: str) -> list[str]:
    cut = (rjieba.cut_for_search(run) if run else [word] for run, word in _runs(text))
    return [word for each in cut for word in each]


def words(text: str) -> list[str]:
    """Stems of the words that carry meaning."""
    return _stems([word for word in all_words(text) if word not in STOP_WORDS])


def fragments(text: str) -> list[str]:
    """Character n-grams, which survive typos, run-together names and a wrong cut of Chinese."""
    found: list[str] = []
    for run, word in _runs(text):
        if run:
            found += [c for c in run if c not in STOP_WORDS] + _grams(run, 2)
        elif word not in STOP_WORDS and not word.isdigit():
            found += _grams(f" {word} ", 4)
    return found


def phrase(text: str) -> str:
    """A form in which one text is `in` another if its words appear there together."""
    parts = [part for run, word in _runs(text) for part in run or _stems([word])]
    return f" {' '.join(parts)} "


def _stems(plain: list[str]) -> list[str]:
    # A stemmer holds state, so threads cannot share one.
    return list(Stemmer("english", 0).stemWords(plain))


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def english_part(text: str) -> str:
    """What an English embedder can read of a text; nothing, if it is mostly in another script."""
    foreign = sum(map(str.isalpha, "".join(_FOREIGN.findall(text))))
    readable = _FOREIGN.sub(" ", text).strip()
    # A Chinese character says about as much as three letters.
    return readable if sum(map(str.isalpha, readable)) > 3 * foreign else ""

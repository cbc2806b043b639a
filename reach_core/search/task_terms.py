"""What a task can be found by. A task matches a filter if it has each of the filter's terms.

A term is a salted hash, because PostgreSQL keeps an index's keys after their rows are gone.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data, decode, merge
from reach_contracts.picking import value_in
from reach_contracts.requests.operating import TaskFilter
from reach_contracts.tasks import SHORT_ID, field_text
from reach_core.domain.rows import ShownTask

Fields = Mapping[str, Mapping[str, str]]  # for each workflow, each field's expression

# Thai, kana, Chinese and Korean, in which spaces do not mark off words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_RUN = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PART = re.compile(r"\d+|\D+")
_ACCENT = re.compile("[\u0300-\u036f]")
_MOST_PARTS = 3  # `so1042` has parts that someone might type; a hash does not


class Terms:
    def __init__(self, salt: str, fields: Fields) -> None:
        self._salt = salt
        self._fields = fields

    def of_task(self, task: ShownTask, names: Iterable[str]) -> list[int]:
        data = decode(merge(task.input, task.changes))
        user = task.acts_for and decode(task.acts_for)["id"]
        facts = [
            *_facts(task.workflow, task.state, user, not task.final, task.test),
            *(f"where {name}={text}" for name, text in self._values(task.workflow, data)),
        ]
        terms = {_hash(self._salt, fact) for fact in (*facts, task.id, _stem(task.id[-SHORT_ID:]))}
        texts = [task.key or "", user or "", *names, *_leaves(data)]
        for run in set(_runs(" ".join(texts))):
            terms.update(_terms_in(self._salt, run))
        return sorted(terms)

    def of_filter(self, asked: TaskFilter) -> list[int]:
        facts = [
            *_facts(asked.workflow, asked.state, asked.user, asked.unfinished, asked.test),
            *(f"where {condition}" for condition in asked.where),
        ]
        runs = _runs(asked.search or "")
        if asked.search and not runs:
            problem = f"{asked.search!r} has no letter or digit to search for"
            raise ReachError("invalid_request", problem)
        for run in runs:
            facts += (_pairs(run) or [run]) if _IS_UNSPACED.match(run) else [_stem(run)]
        return sorted({_hash(self._salt, fact) for fact in facts})

    def _values(self, workflow: str, data: Data) -> Iterator[tuple[str, str]]:
        for name, expression in self._fields.get(workflow, {}).items():
            value = value_in(data, expression)
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, str | int | float):
                    yield name, field_text(each)


def _facts(
    workflow: str | None,
    state: str | None,
    user: str | None,
    unfinished: bool | None,
    test: bool | None,
) -> list[str]:
    """Each has a space in it, so no word can pass for one."""
    facts = {"in": workflow, "at": state, "for": user, "unfinished": unfinished, "test": test}
    return [f"{name} {value}" for name, value in facts.items() if value is not None]


def _leaves(data: Data) -> list[str]:
    texts, values = [], list(data.values())
    for value in values:
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list):
            values += value
        elif value is not None and not isinstance(value, bool):
            texts.append(str(value))
    return texts


def _runs(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _RUN.findall(text.casefold())


def _terms_in(salt: str, run: str) -> Iterable[int]:
    if _IS_UNSPACED.match(run):
        # No dictionary knows every name, so a word may begin at any character.
        return [_hash(salt, each) for each in {*run, *_pairs(run)}]
    return _terms_in_word(salt, run) if len(run) < 100 else [_hash(salt, run)]


@lru_cache(20_000)
def _terms_in_word(salt: str, word: str) -> list[int]:
    parts = _PART.findall(word)
    forms = {word, *parts} if len(parts) <= _MOST_PARTS else {word}
    return [_hash(salt, _stem(each)) for each in forms]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


def _stem(word: str) -> str:
    # A stemmer holds state, so threads cannot share one.
    return str(Stemmer("english", 0).stemWord(word)) if word.isalpha() and len(word) < 100 else word


def _hash(salt: str, text: str) -> int:
    digest = hashlib.blake2b(f"{salt}{text}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)

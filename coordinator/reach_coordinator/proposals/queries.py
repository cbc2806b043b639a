"""Which of some queries are worth adding."""

import re
from collections.abc import Iterable

Queries = dict[str, list[str]]  # by tool

_WORD = re.compile(r"[^\W\d_]+")


def plain(query: str) -> str:
    """Without what routing hardly sees: case, punctuation and numbers."""
    return " ".join(_WORD.findall(query.casefold()))


def fresh(queries: Iterable[str], known: Iterable[str], count: int | None = None) -> list[str]:
    """The first `count` that say something new, each on one line."""
    seen, kept = {"", *map(plain, known)}, []
    for query in queries:
        if plain(query) not in seen:
            seen.add(plain(query))
            kept.append(" ".join(query.split()))
    return kept[:count]

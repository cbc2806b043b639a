"""How the names of places are compared, and those that no library has."""

import re
import tomllib
import unicodedata
from importlib.resources import files
from typing import Any

HAN = re.compile(r"[\u3400-\u9fff]+")
AREAS: dict[str, dict[str, Any]] = tomllib.loads(
    (files(__package__) / "areas.toml").read_text(encoding="utf-8")
)
_MARK = re.compile(r"[\u0300-\u036f'’]")
_WORD = re.compile(r"\w+")


def spelling(name: str) -> str:
    """A name without case, accents or punctuation."""
    if name.isascii() and name.isalpha():
        return name.lower()
    words = _WORD.findall(_MARK.sub("", unicodedata.normalize("NFKD", name)).casefold())
    return " ".join(["st" if word == "saint" else word for word in words])

"""A query, in the forms that ranking needs."""

import re

from reach_core.search.terms import english_part, spaced

# Longer queries keep their two ends, where the request usually is.
_END = 1000
_NAME = re.compile(r"\w+(?:[.-]\w+)*", re.ASCII)
_VALUE = re.compile(
    r"""“[^”]*”|‘[^’]*’|"[^"]*"|(?<!\w)'[^']*'|《[^》]*》|(?<![\w./:@-])[\w./:@-]*\d[\w./:@-]*""",
    re.ASCII,
)


class Request:
    def __init__(self, query: str) -> None:
        self.query = query
        self.text = query if len(query) <= 2 * _END else f"{query[:_END]}\n{query[-_END:]}"
        # Quotations, ids and dates are mostly arguments, and say little about the tool.
        self.intent = _VALUE.sub(" ", self.text)
        # A plain word, such as `search`, is not taken for the name of a tool.
        self.identifiers = {name for name in _NAME.findall(self.text) if spaced(name) != name}

    def to_embed(self, multilingual: bool) -> list[str]:
        text = self.text.strip() if multilingual else english_part(self.text)
        return [text] if text else []

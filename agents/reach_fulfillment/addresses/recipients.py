"""Take the recipient's name, company, phone and email out of a written address."""

import re

from .gazetteer import towns_named
from .words import is_name, is_street

_MARKED = {
    "email": r"(?:\be-?mail\W{0,3})?(?<![\w.+-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+)",
    "phone": r"(?:\b(?:tel|telephone|phone|ph|mobile|mob|cell)\b"
    r"|(?:联系)?(?:电话|手机)号?码?)[ .:：]{0,3}"
    r"(\+?[\d(][\d() .-]{5,18}\d)"
    r"|(\+\d[\d() .-]{7,18}\d|(?<![\d-])(?:\(?0\d{2,4}\)? ?\d{3,4} ?\d{3,4}|1[3-9]\d{9}"
    r"|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4}|0\d(?: \d\d){4})(?![\d-]))",
    "name": r"(?:\b(?:attn|attention|fao)\b[ .:]+|\b(?:name|recipient) ?: ?)([^,\n]+)"
    r"|(?:收件人|收货人|联系人|姓名)[:： ]*([\u3400-\u9fff]{2,4})",
    "company": r"\bcompany ?: ?([^,\n]+)",
}
_PATTERNS = {part: re.compile(pattern, re.IGNORECASE) for part, pattern in _MARKED.items()}
_COMPANY = re.compile(
    r"\D+ (?:ltd|limited|inc|llc|llp|plc|corp|co|gmbh|ag|sarl|sas|bv|pty)\.?", re.IGNORECASE
)


def take_marked(text: str) -> tuple[dict[str, str], str]:
    """The parts that their form or a label marks, wherever they stand, and the rest."""
    parts = {}
    for part, pattern in _PATTERNS.items():
        if found := pattern.search(text):
            parts[part] = found[found.lastindex or 0].strip()
            text = f"{text[: found.start()]},{text[found.end() :]}"
    return parts, text


def take_leading(lines: list[str], parts: dict[str, str]) -> list[str]:
    """Add to `parts` whom the first lines name, if a street follows them. Returns the rest."""
    while len(lines) > 1 and any(map(is_street, lines[1:])):
        line = lines[0]
        personal = " " in line and is_name(line.title()) and not is_street(line)
        part = "company" if _COMPANY.fullmatch(line) else "name" if personal else None
        if not part or part in parts or towns_named(line):
            break
        parts[part], lines = line, lines[1:]
    return lines

"""Logs: how many lines, when, at which levels, and what they mostly say."""

import re
from collections import Counter
from typing import Any

from reach_agents.views.focus import CUT, Focus
from reach_agents.views.text import at, beginning, excerpts
from reach_contracts.payloads import Data
from reach_contracts.sizes import fits, size

_SEVERE = ("FATAL", "CRITICAL", "PANIC", "ERROR", "WARNING", "WARN")
_NAMES = "|".join((*_SEVERE, "NOTICE", "INFO", "DEBUG", "TRACE"))
# In lower case a level is an ordinary word, unless punctuation sets it apart.
_LEVEL = re.compile(rf'\b(?:{_NAMES})\b|(?<=[\[="])(?:{_NAMES.lower()})\b')
_TIME = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d)?"
    r"|(?:\d\d/\w{3}/\d{4}:|[A-Z][a-z]{2} +\d\d? )?\d\d:\d\d:\d\d"
)
_VARIABLE = re.compile(r"\b[\w.:+-]*\d[\w.:+-]*")
_COLUMNS = (
    ("timestamp", "@timestamp", "time", "ts", "at", "date", "datetime", "created_at"),
    ("level", "severity", "levelname", "log_level"),
    ("message", "msg", "event", "text", "log"),
)
_HEAD = 120  # the characters of a line in which its time and level are looked for
_SAMPLE = 2000
_PATTERNS = 5


def lines_of(value: str | list[Any]) -> list[str]:
    """From text, a list of lines, or records with a level and a message. Else none."""
    if isinstance(value, str):
        return value.splitlines()
    kinds = set(map(type, value))
    if kinds != {dict}:
        return value if kinds == {str} else []
    time, level, message = (next((k for k in keys if k in value[0]), "") for keys in _COLUMNS)
    if not (level and message):
        return []
    return [f"{r.get(time, '')} {str(r.get(level, '')).upper()} {r.get(message)}" for r in value]


def looks_like_a_log(value: str | list[Any]) -> bool:
    """A third of the lines is enough, since tracebacks lie between them."""
    lines = lines_of(value[: 8000 if isinstance(value, str) else 50])
    marked = sum(bool(_LEVEL.search(x, 0, _HEAD) or _TIME.match(x.lstrip("["))) for x in lines)
    return marked >= max(5, len(lines) / 3)


def summary(value: str | list[Any], room: int, path: str, focus: Focus) -> Data | None:
    if not (lines := lines_of(value)):
        return None
    repeats = Counter(lines)
    levels: Counter[str] = Counter()
    severe: list[str] = []
    for line, count in repeats.items():
        if found := _LEVEL.search(line, 0, _HEAD):
            levels[level := found[0].upper()] += count
            if level in _SEVERE:
                severe += [line] * count
    shown: Data = {"count": len(lines), CUT: f"log lines{at(path)}"}
    for key, part in (("levels", dict(levels)), ("time", _time_range(list(repeats)))):
        if part and fits(shown | {key: part}, room):
            shown[key] = part
    if focus.terms:
        text = value if isinstance(value, str) else "\n".join(lines)
        if isinstance(found_lines := excerpts(text, room // 3, "", focus), dict):
            shown["matching"] = [line for key, line in found_lines.items() if key != CUT]
    # Problems get their own list, or routine lines would crowd them out.
    for key, among, share in (("problems", severe, 2), ("patterns", lines, 1)):
        if patterns := _patterns(among, (room - size(shown | {key: {}}, room)) // share):
            shown[key] = patterns
    return shown


def _time_range(lines: list[str]) -> list[str]:
    """Only times that begin with the year can be sorted; others are taken to be in order."""
    times = [found[0] for line in lines if (found := _TIME.search(line, 0, _HEAD))]
    if times and times[0][:4].isdigit():
        return [min(times), max(times)]
    return times[:1] + times[-1:]


def _patterns(lines: list[str], room: int) -> dict[str, int | str]:
    """Counts from a sample are marked with `~`."""
    step = len(lines) // _SAMPLE + 1
    # An even stride would keep meeting the same line of a log that repeats itself.
    sample = [lines[min(n + hash((n,)) % step, len(lines) - 1)] for n in range(0, len(lines), step)]
    counts = Counter(
        _VARIABLE.sub("#", _TIME.sub("", line[: 2 * _HEAD])).lstrip("#[] ") for line in sample
    )
    patterns: dict[str, int | str] = {}
    for pattern, count in counts.most_common(_PATTERNS):
        more = patterns | {beginning(pattern, 50): count if step == 1 else f"~{count * step}"}
        if fits(more, room):
            patterns = more
    return patterns

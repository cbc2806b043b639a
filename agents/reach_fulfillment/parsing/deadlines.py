"""Choose the deadline among the dates in a message."""

import re
from datetime import date
from typing import NamedTuple

from .dates import RULES, day_of
from .page import Mark, Page
from .results import Doubt

_CONTEXT = 40
_DUE_BEFORE = re.compile(
    r"(?:\b(?:ideally |preferably |when: )?"
    r"(?:(?:no|not) later than|by|before|due|deadline(?: is)?|latest|on or before"
    r"|in[ -]hands?(?: date| by)?|need(?:ed)?[ -]by date"
    r"|some ?time|in time for|(?:delivery|required|due) date(?: is)?(?=[ :])"
    r"|(?:needed|required|when)(?=:)"
    r"|(?:needed|required|need (?:it|them)) on)(?: the| (?:cob|eod|close of business)(?: on)?)?"
    r"|最晚|最迟|截止|赶在)[ :]{0,2}\x06*[ ]?$"
)
_LEAD_IN = re.compile(r"(?:\b(?:on|for)|在|于) ?$")
_DUE_AFTER = re.compile(
    r"(?: (?:morning|afternoon|evening|night))?(?:上午|中午|下午|晚上|早上)?\x06*"
    r"(?P<due> is (?:the|our|my) deadline| at the (?:very )?latest| latest|,? ideally|"
    r"[之以]?[前内])?"
    r"(?:要用?|能|必须|务必)?(?P<arrives>送达|收到|到货|[送寄]?到(?![\u3400-\u9fff]))?"
)
_TIME = re.compile(
    r"\b(?:at |by )?(?:\d\d?(?:[:.]\d\d)? ?[ap]m\b|\d\d?:\d\d\b|noon\b|midday\b)"
    r"|[\d一二两三四五六七八九十]{1,3}点(?:半|钟)?(?=[之以]?前|[送到,])"
)
_NOT_BEFORE = re.compile(
    r"\b(?:after|until|till|not before|no earlier than|from|only(?: on)?|not on) $"
)
_SENT_ON = re.compile(r"\b(?:ship|dispatch|despatch|post|send)(?: it| them)?(?: out)? on $")
_HAN_SENT = re.compile(r"[发寄](?![到往至去给票\d一两\x01])|安排发")
_HAN_SENT_TO = re.compile(r"[发寄送][到往至去]")
# An order leaves at once, which is too early for one that is wanted on a day further off than this.
_NEAR_ENOUGH = 7
_ON_THE_DAY = re.compile(r"\b(?:on|ship|send|dispatch|despatch|deliver(?:ed)?)(?: it| them)? $")
_SPAN = re.compile("within|week|内")
_ONLY_THEN = re.compile(r" only\b| onwards?\b| exactly\b| or later\b|[之以]?后|再|才")
_NEGATED = re.compile(r"(?:\bnot|instead of|不是) ?(?:by |on )?\x06* ?$")
_VAGUE = re.compile(
    r"\b(?:by|before) (?:yesterday|easter|thanksgiving|next month|next year)\b"
    r"|(?:春节|过年|中秋节?|端午节?|昨天)[之以]?前|[农阴]历\w{2,10}"
)
_WEEK = re.compile(r"(?:for )?(?:this|next) week(?:end)?|[本这下]个?(?:周|星期)")
CORRECTION = re.compile(
    r"\b(?:actually,? no|no,? wait|actually|sorry|oops|correction|instead|make (?:that|it)"
    r"|i meant?|scratch that(?=,? (?:ship|send) (?:them|it) ))\b"
    r"|改成?|不对|[说写搞]错了(?:,?(?:应该)?是)?|错了|哦不"
)


class Dated(NamedTuple):
    """`day` is none where the words give no day to deliver by: "30 February", "after Friday"."""

    start: int
    end: int
    day: date | None
    due: bool = False
    denied: bool = False
    waits: bool = False  # nothing should come before it


def mark_dates(page: Page, today: date) -> list[Dated]:
    page.strike(_TIME, Mark.TIME)
    found = [Dated(*match.span(), None) for match in page.strike(_VAGUE, Mark.DATE)]
    for pattern, resolve in RULES:
        dates = [
            _dated(page.unread, m, day_of(m, resolve, today), today) for m in page.find(pattern)
        ]
        weeks = [each for each in dates if _WEEK.fullmatch(page.folded, each.start, each.end)]
        page.cover(((each.start, each.end) for each in dates), Mark.DATE)
        page.cover(((each.start, each.end) for each in dates if each.due), Mark.DUE)
        page.cover(((each.start, each.end) for each in weeks), Mark.WEEK)
        found += dates
    return sorted(found, key=lambda dated: dated.start)


def _dated(unread: str, match: re.Match[str], day: date | None, today: date) -> Dated:
    before = unread[max(match.start() - _CONTEXT, 0) : match.start()]
    after = _DUE_AFTER.match(unread, match.end())
    assert after
    limit, denial, due = (cue.search(before) for cue in (_NOT_BEFORE, _NEGATED, _DUE_BEFORE))
    waits = bool(limit or _SENT_ON.search(before) or _ONLY_THEN.match(unread, after.end()))
    if day and not (due or after["due"]):
        ahead = (day - today).days
        is_sent_then = ahead > 1 and _HAN_SENT.match(unread, after.end())
        is_exact = (
            _ON_THE_DAY.search(before)
            or after["arrives"]
            or _HAN_SENT_TO.match(unread, after.end())
        )
        waits |= bool(
            is_sent_then or (is_exact and ahead > _NEAR_ENOUGH and not _SPAN.search(match[0]))
        )
    lead = denial or due or _LEAD_IN.search(before)
    start = match.start() - (len(lead[0]) if lead else 0)
    # A limit keeps its "until" in sight, so that no remark can take it for a plain date.
    return Dated(
        match.start() if limit else start,
        after.end(),
        None if waits else day,
        bool(due or after["due"]),
        bool(denial),
        waits,
    )


def choose_deadline(
    page: Page, dates: list[Dated], occasions: list[Dated], today: date
) -> tuple[date | None, list[Doubt]]:
    """`occasions` are the days of events, which the goods may or may not be wanted for."""
    standing = [dated for dated in dates if page.stands(dated.start) and not dated.waits]
    found = [dated for dated in standing if not dated.denied]
    if len(found) > 1 and (
        fix := CORRECTION.search(page.folded, found[-2].end, found[-1].end + 10)
    ):
        page.cover([fix.span()], " ")
        found = found[-1:]
    doubtful = [dated for dated in found if not dated.day or dated.day < today]
    if len({dated.day for dated in found}) > 1:
        doubtful = found
    elif not found:
        doubtful = standing + [each for each in occasions if not each.day or each.day >= today]
    doubts = [Doubt(text=page.quote(d.start, d.end), reason="unclear_deadline") for d in doubtful]
    return min((dated.day for dated in found if dated.day), default=None), doubts

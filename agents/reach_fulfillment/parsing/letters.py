"""The parts of a message that order nothing: headers, greetings, signatures, contacts, prices."""

import re
from collections.abc import Iterator

from .lexicon import ROLES, Role
from .page import NAMED, Page, Span
from .tokens import HAN

_HEADER = re.compile(r"^(?:(?:from|cc|date|sent|发件人|日期) ?:|to ?:.{0,80}@|>|sent from my ).*", re.M)
_SUBJECT = re.compile(r"^(?:subject|re|主题) ?:.*", re.M)
_HISTORY = re.compile(r"^(?:on .{5,120} wrote:|-{2,9} ?original message ?-{2,9}) *$", re.M)
_SIGN_OFF = re.compile(
    r"(?:^|(?<=[.!,] ))(?:(?:(?:kind|best|warm|warmest|with) )?(?:regards|wishes)|(?:many )?thanks"
    r"(?: again| so much| a lot| in advance)?|thank you(?: very much| so much)?|cheers|best"
    r"|all the best|(?:yours )?(?:sincerely|faithfully|truly)|yours|--|此致|谢谢|多谢|祝好|顺祝商祺)"
    r"(?:[,.! ]{0,3}$|(?=[,.!-] ?\w{1,20}(?: \w{1,20})?\.?\s{0,9}\Z))",
    re.M,
)
_STILL_ORDERING = re.compile(
    rf"^\W*p\.? ?s\b|\b(?:also|add|send|need|ship|deliver|address|actually|make|cancel|by|no|not)\b"
    rf"|^\W*(?:\d{{1,4}} ?x? |an? |and )?{NAMED}|\d ?x? ?{NAMED}|{NAMED}\W*x? ?\d"
    r"|urgent|asap|[要再寄送改]|地址|加急|取消|\d ?[个件台]|[一两二三四五六七八九十][个件台]"
)
_COUNTED_LINE = re.compile(r"\W*(?:\d{1,4} ?x? |an? )[a-z]")
_GREETING = re.compile(
    r"^[ \t]*(?:(?:hi|hello|hey|dear|(?:good )?(?:morning|afternoon|evening))"
    r"(?P<name>(?: (?:mrs?\.|ms\.|[a-z/&'-]{1,20})){0,4}) ?(?:[,!:.]|$)"
    rf"|[{HAN}]{{0,5}}(?:您好|你好|经理|先生|女士)[,!:])",
    re.M,
)
_NOISE = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.]{2,40}|\b(?:https?://|www\.)\S+"
    r"|(?:(?:\b(?:tel|telephone|phone|mobile|mob|cell|fax|call me|call|contact)"
    r"(?: number| no)?(?: is| on| at)?|(?:联系)?(?:电话|手机|方式)号?码?是?)[ .:]{0,3}\+?[\d(][\d() -]{5,18}\d"
    r"|(?<![\d.,/-])(?:\+\d[\d() -]{7,18}\d|\(?0\d{2,4}\)?[ -]?\d{3,4}[ -]?\d{3,4}|1[3-9]\d{9}"
    r"|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})(?![\d]| ?x? ?\x01))"
    r"|(?:\b(?:po|p\.o\.|purchase order|ref|reference|account|invoice|customer)"
    r"(?: number| no| id)?(?: is)?[ .:#-]{0,3}|\border(?: number| no| id| ?#)[ .:#]{0,3}|订单号:?)"
    r"[a-z-]{0,6}\d[\w/-]{1,20}+(?! ?x? ?\x01)"
    r"|(?:(?:@|\bat|\bfor|单价) ?)?(?:[£$€¥] ?\d[\d,]{0,9}(?:\.\d\d?)?|(?<![\d.])\d{1,7}(?:\.\d\d?)? ?"
    r"(?:元|块钱|dollars|euros?|gbp|usd))(?: each| ea\b| apiece)?|@ ?\d{1,7}(?:\.\d\d)?"
    rf"|(?:收件人|收货人|联系人|姓名)[是:]? ?[{HAN}]{{2,4}}|(?<![{HAN}])[{HAN}]{{1,3}}(?:先生|女士|小姐)收?"
    r"|\b(?:name|attn|attention|company|recipient) ?:[a-z .'-]{1,60}"
)
_URGENCY = re.compile(
    r"(?P<no>\b(?:not|no|non|isn'?t|nothing)[ -](?:(?:that|very|so|in a|in any|really) )?|[不无别][用需必要是太]{0,2})?"
    r"(?:\b(?:urgent(?:ly)?|asap|a\.s\.a\.p|as (?:soon|fast|quickly) as (?:possible|you can)|rush(?:ed)?"
    r"|hurry|expedited?|express|(?:top |high )?priority|immediately|right away|straight away|emergency"
    r"|overnight)\b(?: (?:delivery|shipping|order))?"
    r"|加急|紧急|急用|急需|急要|着急|很急|特急|急件|尽快|尽早|赶紧|马上|立刻|立即|火速|越快越好|急)"
)
_NUMBERING = re.compile(r"^[ \t]*\(?(\d{1,4})[.),](?!\d{1,3}\b(?! ?[个件x]))", re.M)
_BULLET = re.compile(r"^[ \t]*[-*+]", re.M)


def strike_envelope(page: Page) -> None:
    """Strike headers and quoted history, and the subject if the body names products itself."""
    page.strike(_HEADER)
    if (history := _HISTORY.search(page.unread)) and NAMED in page.unread[: history.start()]:
        page.cover([(history.start(), len(page.text))])
    if NAMED in _SUBJECT.sub("", page.unread):
        page.strike(_SUBJECT)
    else:
        page.strike(re.compile(r"^(?:subject|re|主题) ?:", re.M))


def strike_formalities(page: Page) -> None:
    page.cover(_signature(page), " ")
    greetings = [m for m in _GREETING.finditer(page.unread) if _is_name(m["name"] or "")]
    page.cover((greeting.span() for greeting in greetings), " ")
    page.strike(_NOISE)
    page.cover(_list_markers(page.unread), " ")


def strike_urgency(page: Page) -> bool:
    found = page.strike(_URGENCY)
    return bool(found) and not found[-1]["no"]


def _is_name(words: str) -> bool:
    return all(ROLES.get(word) in {None, Role.FILLER, Role.TALK, Role.UNSURE} for word in words.split())


def _signature(page: Page) -> Iterator[Span]:
    """The lines after a sign-off, up to one that goes on with the order."""
    unread = page.unread
    sign_off = _SIGN_OFF.search(unread, max(unread.find(NAMED), 0))
    if not sign_off:
        return
    position = sign_off.start()
    for line in unread[position:].split("\n"):
        counted = _COUNTED_LINE.match(line) and page.text[position : position + len(line)].islower()
        if counted or _STILL_ORDERING.search(line):
            break
        position += len(line) + 1
    yield sign_off.start(), min(max(position - 1, sign_off.end()), len(unread))


def _list_markers(unread: str) -> Iterator[Span]:
    """Numbers that count lines from 1, and bullets: a lone "-2" may be a negative quantity."""
    numbered = list(_NUMBERING.finditer(unread))
    if [int(line[1]) for line in numbered] == list(range(1, len(numbered) + 1)):
        yield from (line.span() for line in numbered)
    bullets = list(_BULLET.finditer(unread))
    if len(bullets) > 1:
        yield from (bullet.span() for bullet in bullets)

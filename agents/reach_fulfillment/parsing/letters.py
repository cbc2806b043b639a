"""The parts of a message that order nothing: headers, greetings, signatures, contacts, prices."""

import re
from collections.abc import Iterator

from reach_fulfillment.addresses.places import STREET

from .lexicon import ROLES, Role
from .page import NAMED, Page, Span
from .tokens import HAN

_HEADER = re.compile(
    r"^(?:(?:from|cc|date|sent|发件人|日期) ?:|to ?:.{0,80}@|>|sent from my ).*", re.M
)
_SUBJECT_LABEL = re.compile(r"^(?:subject|re|主题) ?:", re.M)
_SUBJECT = re.compile(rf"{_SUBJECT_LABEL.pattern}.*", re.M)
_HISTORY = re.compile(r"^(?:on .{5,120} wrote:|-{2,9} ?original message ?-{2,9}) *$", re.M)
_SIGN_OFF = re.compile(
    r"(?:^|(?<=[.!,] )|(?<=[ ,.!])(?=thank|cheers|谢谢))"
    r"(?:(?:(?:kind|best|warm|warmest|with) )?(?:regards|wishes)|cheers|(?:all the )?best"
    r"|(?:many )?thanks(?: again| so much| a lot| in advance)?|thank you(?: very much| so much)?"
    r"|(?:yours )?(?:sincerely|faithfully|truly)|yours|--|此致|谢谢|多谢|祝好|顺祝商祺)"
    r"(?:[,.! ]{0,3}$|(?=[,.!-]? [a-z]{1,20}(?: [a-z]{1,20})?\.?\s{0,9}\Z))",
    re.M,
)
_STILL_ORDERING = re.compile(
    r"^\W*p\.? ?s\b|\b(?:also|add|send|need|ship|deliver|address|actually|make|cancel|by|no|not"
    r"|too|please|more|qty|x ?\d+)\b"
    rf"|^\W*(?:and )?{NAMED}+\W*$|(?:\d|\ban?) ?x? ?{NAMED}|{NAMED}\W{{0,9}}\d"
    rf"|^\W*(?:\d{{1,4}} ?x?|an?|and) (?!.*\b(?:{STREET})\b)[a-z]"
    r"|[要再寄送改]|地址|取消|[\d一两二三四五六七八九十] ?[个件台]"
)
_GREETING = re.compile(
    r"^[ \t]*(?:(?:hi|hello|hey|dear|(?:good )?(?:morning|afternoon|evening))"
    r"(?P<name>(?: (?:mrs?\.|ms\.|[a-z/&'-]{1,20})){0,4}) ?(?:[,!:.]|$)"
    rf"|[{HAN}]{{0,5}}(?:您好|你好|经理|先生|女士)[,!:])",
    re.M,
)
_NO_COUNT = rf"(?!\d| ?x? ?{NAMED})"
_LINK = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.]{2,40}|\b(?:https?://|www\.)\S+"
_LABELLED_PHONE = (
    r"(?:\b(?:tel|telephone|phone|mobile|mob|cell|fax|call me|call|contact)(?: number| no)?"
    r"(?: is| on| at)?|(?:联系)?(?:电话|手机|方式)号?码?是?)[ .:]{0,3}\+?[\d(][\d() -]{5,18}\d"
    + _NO_COUNT
)
_PHONE = (
    r"(?<![\d.,/-])(?:\+\d[\d() -]{7,18}\d|\(?0\d{2,4}\)?[ -]?\d{3,4}[ -]?\d{3,4}|1[3-9]\d{9}"
    r"|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})" + _NO_COUNT
)
_REFERENCE = (
    r"(?:\b(?:po|p\.o\.|purchase order|ref|reference|account|invoice|customer)"
    r"(?: number| no| id)?(?: is)?[ .:#-]{0,3}|\border(?: number| no| id| ?#)[ .:#]{0,3}|订单号:?)"
    r"[a-z-]{0,6}\d[\w/-]{1,20}+" + _NO_COUNT
)
_PRICE = (
    r"(?:(?:@|\bat|\bfor|单价) ?)?(?:[£$€¥] ?\d{1,7}(?:,\d{3})?(?:\.\d\d?)?"
    r"|(?<![\d.])\d{1,7}(?:\.\d\d?)? ?(?:元|块钱|dollars|euros?|gbp|usd))(?: each| ea\b| apiece)?"
    r"|@ ?\d{1,7}(?:\.\d\d)?"
)
_PERSON = (
    rf"(?:收件人|收货人|联系人|姓名)[是:]? ?[{HAN}]{{2,4}}|给?[{HAN}](?:先生|女士|小姐)收?"
    r"|\b(?:name|attn|attention|company|recipient) ?:[a-z .'-]{1,60}+(?!\x01)"
)
_ASIDES = re.compile("|".join([_LINK, _LABELLED_PHONE, _PHONE, _REFERENCE, _PRICE, _PERSON]))
_URGENCY = re.compile(
    r"(?P<no>\b(?:not|no|non|isn'?t|nothing)[ -](?:(?:that|very|so|in a|in any|really) )?"
    r"|[不无别][用需必要是太]{0,2})?"
    r"(?:\b(?:urgent(?:ly)?|asap|a\.s\.a\.p|as (?:soon|fast|quickly) as (?:possible|you can)"
    r"|rush(?:ed)?|hurry|expedited?|express|(?:top |high )?priority|immediately|right away"
    r"|straight away|emergency|overnight)\b(?: (?:delivery|shipping|order))?"
    r"|加急|紧急|急用|急需|急要|着急|很急|特急|急件|尽快|尽早|赶紧|马上|立刻|立即|火速|越快越好|急)"
)
_NUMBERING = re.compile(r"^[ \t]*\(?(\d{1,4})[.),](?!\d{1,3}\b(?! ?[个件x]))", re.M)
_BULLET = re.compile(r"^[ \t]*[-*+]", re.M)


def strike_envelope(page: Page) -> None:
    """Strike headers and quoted history, and the subject if the body names products itself."""
    page.strike(_HEADER)
    if (history := _HISTORY.search(page.unread)) and NAMED in page.unread[: history.start()]:
        page.cover([(history.start(), len(page.text))])
    page.strike(_SUBJECT if NAMED in _SUBJECT.sub("", page.unread) else _SUBJECT_LABEL)


def strike_formalities(page: Page) -> None:
    page.cover(_signature(page), " ")
    greetings = [m for m in _GREETING.finditer(page.unread) if _is_name(m["name"] or "")]
    page.cover((greeting.span() for greeting in greetings), " ")
    page.strike(_ASIDES)
    page.cover(_list_markers(page.unread), " ")


def strike_urgency(page: Page) -> bool:
    found = page.strike(_URGENCY)
    return bool(found) and not found[-1]["no"]


def _is_name(words: str) -> bool:
    return all(
        ROLES.get(word) in {None, Role.FILLER, Role.TALK, Role.UNSURE} for word in words.split()
    )


def _signature(page: Page) -> Iterator[Span]:
    """The lines after a sign-off, up to one that goes on with the order."""
    unread = page.unread
    sign_off = _SIGN_OFF.search(unread, max(unread.find(NAMED), 0))
    if not sign_off:
        return
    position = sign_off.start()
    for line in unread[position:].split("\n"):
        if _STILL_ORDERING.search(line):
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

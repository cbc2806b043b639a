"""The parts of a letter that order nothing: greetings, contacts, references, prices."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from reach_fulfillment.addresses.places import BRITISH_POSTCODE

from .counts import read_count
from .numerals import SMALL_NUMBERS
from .page import NAMED, Mark, Page, Span
from .remarks import WORDS
from .signatures import is_a_formula, is_a_name
from .tokens import HAN, tokenize

_GREETING = re.compile(
    r"^[ \t]*(?:(?:hi|hiya|hello|hey|dear|(?:good )?(?:morning|afternoon|evening))"
    r"(?P<name>(?: (?:mrs?\.|ms\.|[a-z/&'-]{1,20})){0,4}) ?(?:[,!:.]|$| -| {2})"
    rf"|[{HAN}]{{0,5}}(?:您好|你好|贵司好|经理|先生|女士|老师|总)[,!:])",
    re.M,
)
_SALUTATION = re.compile(r"\s*[a-z']+(?: [a-z']+){0,2},(?= *\n\n)")
_COUNTED = WORDS["people"] | WORDS["premises"]
_HEADCOUNT = re.compile(
    r"(?:\b(?:we(?: have|'ve)? (?:taken on|took on|hired)|we have|we've got|we have got|"
    r"there are|we are|we're|for(?: each of| all)?"
    r"(?: our| my| the)?)(?: a team of)? (?P<count>\w{1,9})(?: new)?"
    r"|^(?P<bare>\d{1,4})(?: new)?) "
    r"(?:(?:staff |team )?members(?: of staff)?|staff|people|children|of us|"
    r"(?P<noun>[a-z]{3,15}s))\b"
    r"(?: starting| joining| coming| (?:in|on) (?:the|our|my) (?:class|team|group|office|crew))?"
    r"|(?:我们|公司|店里|班里|宿舍|部门)*(?:一?共有?|有)?"
    r"(?P<han>[\d一二两三四五六七八九十]{1,4})[个名位]?"
    r"(?:新?(?:员工|同事)|学生|人|[服店队学]务?员|厨师|师傅|老师|孩子|小朋友)(?=,|每人)",
    re.M,
)
_FOR_EACH = re.compile(r"\bfor(?= each(?: of them)?(?:[,.]| to |$))", re.M)
# Only as the first words of a request: after goods "right" may be a side, and "perfect" a receipt.
_ASSENT = re.compile(
    r"[ \t\n]*(?:(?:(?:that |all )?(?:sounds|looks) (?:good|great|fine)|perfect|great|lovely"
    r"|brilliant|excellent|awesome|cool|right|righto|alright|sure|yep|go on then)(?:[,.!]+| -) *)+"
    r"(?=[^\n]{0,120}\b(?:send|ship|please|order|take|go ahead|need|to)\b)"
)
_SIZE_RUN = re.compile(r"\b\d{1,3}x(?:[sml]|xx?l)(?:[ ,/&+]{1,3}\d{1,3}x(?:[sml]|xx?l))*\b")
_POSTSCRIPT = re.compile(r"(?<![\w.])p\.(?:p\.)?s\b[.:]{0,2}")
# The dots of "10 ea." and of a leader line, and the tildes and smiles that end a greeting.
_IDLE_MARKS = re.compile(
    r"(?:(?<=\d ea)|(?<=\d nos)|(?<=\d pcs)|(?<=\d doz))\.(?= )|(?<=\bno)\.(?= ?\d)|"
    r"(?<=by: [a-z])\.|\.{4,}|~+(?! ?\d)|[😀-😎🙂🙏👍👋👌❤♥☺☕🎉✨💕-💜🥰🤗\ufe0f]|[:;]-?\)"
    r"|(?<=[a-z.!] )(?<!and )(?<! a )[🌭-🍿🥐-🥯🌷-🌿]+(?= *$)"
    rf"|(?<=\d )no\.(?= {NAMED})|(?<=\d )nos\b\.?"
    rf"|\b(?:item|part) (?:no|number)[.:]?(?= {NAMED})|,? i\.e\.(?= \d+ (?:case|box|pack|carton))"
    r"|(?:(?<= [sml])|(?<= xl))-(?=\d{1,3}\b(?![-/]))"
    r"|(?<=[a-z.!] )(?:xx+|xoxo|(?<=[.!] )x)(?= *$)"
    rf"|^line \d{{1,3}}[:.]?(?=[ \t]+(?:\d+ ?x |(?:\d+ )?{NAMED}))"
    r"|^\[[\d/., ]{6,12} \d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?\](?: [a-z]+){1,2}:",
    re.M,
)
_SLASH_AFTER_A_COUNT = re.compile(r"(?:(?<=[x*]\d )|(?<=[x*][ \d]\d ))/(?= \D)")
_NUMBER = rf"(?:\d{{1,4}}|{'|'.join(SMALL_NUMBERS)})"
# Speech stumbles: "a a mocha", "one, no sorry, two teas".
_FALSE_START = re.compile(
    r"\b(a|an|the|with|and|i|of|to) (?=\1\b)"
    rf"|(?<![\w.:/-]){_NUMBER}(?:[ ,.-]{{1,4}}(?:no|oh|er|um|uh))*[ ,.-]{{1,4}}"
    r"(?:(?:sorry|wait|actually|i mean|make (?:that|it)|no(?=,))[ ,.-]{1,4}){1,3}"
    rf"(?={_NUMBER} (?:x ?)?[a-z{NAMED}])"
)
_IN_FIGURES = re.compile(rf"(?<![\w-])({'|'.join(SMALL_NUMBERS)}) (\((\d\d?)\))")  # "twelve (12)"
_IN_WORDS = re.compile(rf"(?<![\w.-])(\d\d?) (\(({'|'.join(SMALL_NUMBERS)})\))")
_A_DOZEN = re.compile(r"(?:(?<=\ba dozen )(?<!half a dozen )|(?<=\bone dozen ))\(12\)")
_SIZE = r"(?:[sml]|xs|xx?l)"
_SIZE_LIST = re.compile(rf"(?<= ){_SIZE}(?:/{_SIZE}){{2,6}}(?=,? \d+ (?:of )?each)")
_NO_COUNT = rf"(?!\d| ?x? ?{NAMED})"
_LINK = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.]{2,40}|\b(?:https?://|www\.)\S+"
_LABELLED_PHONE = (
    r"(?:\b(?:tel|telephone|phone|mobile|mob|cell|fax|call me|call|contact|ph|t|m)(?: number| no)?"
    r"(?: is| on| at)?|(?:联系)?(?:电话|手机|方式)号?码?是?)[ .:]{0,3}\+?[\d(][\d() -]{5,18}\d"
    + _NO_COUNT
)
_PHONE = (
    r"(?<![\d./-])(?<!\d,)(?:\+\d[\d() -]{7,18}\d|\(?0\d{2,4}\)?[ -]?\d{3,4}[ -]?\d{3,4}"
    r"|1[3-9]\d{9}|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})" + _NO_COUNT
)
_REFERENCE = re.compile(
    r"(?:\b(?:po(?!\d\d? ?\d[a-z]{2}\b| box)|p\.o\.(?! box)|purchase order|ref|reference"
    r"|account|acct|customer|cost cent(?:re|er)|job)"
    r"(?: number| no| id| ref| reference| code)?(?: is)?[ .:#-]{0,3}|\border"
    r"(?: number| no| id| ref(?:erence)?| ?#)[ .:#]{0,3}|\bvat (?:number|no|reg)"
    r"(?: is)?[ .:]{0,3}|(?:订|采购)单号:?)"
    r"(?P<code>(?:[a-z]{1,8}[-/]?){0,2}\d[a-z\d/-]{0,20}+|[a-z]{1,8}-[a-z\d-]{1,12}+)"
    + _NO_COUNT
    + r"(?! [a-z]+s\b(?<!please)(?<!thanks)(?<!follows)(?<!applies)(?<! is)(?<! as))"
)
_PRICE = re.compile(
    r"(?:合计|总计):? ?\d{2,7}$|(?:(?:@|\bat|\bfor|单价|=) ?)?"
    r"(?:[£$€¥¤] ?\d{1,7}(?:,\d{3})?(?:\.\d\d?)?"
    r"|(?<![\d.])\d{1,7}(?:\.\d\d?)? ?(?:元|块钱|dollars|euros?|gbp|usd))"
    r"(?: each| ea\b| apiece| per (?:unit|item))?"
    r"|[@=] ?\d{1,7}\.\d\d(?: each| ea\b)?|@ ?\d{1,7}|(?<=[ \t])(?<!by )(?<!on )\d{1,6}\.\d\d"
    r"(?=[ \t]*(?:$|\d+\.\d\d))",
    re.M,
)
_TAX_NUMBER = r"\bvat(?: reg\w*)?(?: no| number)?[ .:]{1,3}(?:[a-z]{2} ?)?\d[\d ]{7,12}\d"
_REGISTERED_OFFICE = re.compile(
    rf"(?:^|(?<=[.|] ))reg(?:istered|d\.?) (?:office|address):? [^\n.{NAMED}]{{5,100}}?"
    + BRITISH_POSTCODE,
    re.M,
)
_CONTACT = re.compile("|".join([_LINK, _TAX_NUMBER, _LABELLED_PHONE, _PHONE]))
_URGENCY = re.compile(
    r"(?P<no>\b(?:not|no|non|isn'?t|nothing)[ -](?:(?:that|very|so|in a|in any|really) )?"
    r"|[不无别][用需必要是太]{0,2})?"
    r"(?:(?:\b(?:it'?s|it is|this is) )?(?:\b(?:quite|very|fairly|(?:a )?bit|pretty) )?\b"
    r"(?:urgent(?:ly)?|asap|a\.s\.a\.p"
    r"|(?:as )?(?:soon|fast|quick(?:ly)?) as (?:poss(?:ible)?|you can)"
    r"|the sooner the better|priority: high"
    r"|(?<!the )(?<!christmas )(?<!holiday )(?<!morning )(?<!lunch )rush(?:ed)?(?! hour)"
    r"|hurry|expedited?|express|(?:top |high )?priority|(?<!sender )"
    r"(?<!us )immediately|right away"
    r"|straight away|emergency|overnight)\b(?: (?:delivery|shipping|order))?"
    r"|加急|紧急|急用|急需|急要|着急|很急|特急|急件|尽快|尽早|赶紧|马上|立刻|立即|火速|越快越好|急)"
)
_NUMBERING = re.compile(r"^[ \t]*\(?(\d{1,4})[.),](?!\d{1,3}\b(?! ?[个件x]))", re.M)
_LETTERING = re.compile(r"^[ \t]*\(?([a-z])[.)] ", re.M)
_BULLET = re.compile(r"^[ \t]*[-*+]", re.M)


def strike_formalities(page: Page) -> None:
    greetings = [m for m in _GREETING.finditer(page.unread) if is_a_name(page, *m.span("name"))]
    page.cover((greeting.span() for greeting in greetings), " ")
    if (opening := _SALUTATION.match(page.unread)) and is_a_formula(opening[0]):
        page.cover([opening.span()], " ")
    if assent := _ASSENT.match(page.unread):
        page.cover([assent.span()], " ")
    page.cover(_times_signs(page), " ")
    page.cover(_slashes_between_sizes(page), ",")
    page.strike(_POSTSCRIPT, " ")
    page.strike(_SLASH_AFTER_A_COUNT, ",")
    page.strike(_IDLE_MARKS, " ")
    page.cover(_false_starts(page), " ")
    page.cover(_counts_said_twice(page), " ")
    page.strike(_REGISTERED_OFFICE, " ")
    page.strike(_CONTACT, Mark.REF)
    page.strike(_REFERENCE, Mark.REF)
    page.strike(_PRICE, Mark.PRICE)
    page.cover(_list_markers(page.unread), " ")


def strike_urgency(page: Page) -> bool:
    found = page.find(_URGENCY)
    page.cover((each.span() for each in found if each["no"]), Mark.CALM)
    page.cover((each.span() for each in found if not each["no"]), Mark.URGENT)
    return bool(found) and not found[-1]["no"]


def strike_headcount(page: Page) -> int | None:
    """How many people "2 each" is for, if the message says "each" and gives one such number."""
    if not re.search(
        r"\b(?:each|apiece|per (?:person|head|child|student|pupil|guest|player))\b|每人",
        page.unread,
    ):
        return None
    found = [m for m in page.find(_HEADCOUNT) if not m["noun"] or m["noun"] in _COUNTED]
    tokens = (
        tokenize(found[0]["count"] or found[0]["bare"] or found[0]["han"])
        if len(found) == 1
        else []
    )
    count, _ = read_count(tokens + tokenize("个"), 0) if tokens else (None, 0)
    if not count or count.article:
        return None
    page.cover([found[0].span()], " ")
    if (at := found[0][0].find("each of")) >= 0:
        page.uncover(found[0].start() + at, found[0].start() + at + len("each"))
    page.strike(_FOR_EACH, " ")
    return count.value


def _counts_said_twice(page: Page) -> Iterator[Span]:
    yield from (m.span(2) for m in page.find(_IN_FIGURES) if SMALL_NUMBERS[m[1]] == int(m[3]))
    yield from (m.span(2) for m in page.find(_IN_WORDS) if SMALL_NUMBERS[m[3]] == int(m[1]))
    yield from (m.span() for m in page.find(_A_DOZEN))


def _slashes_between_sizes(page: Page) -> Iterator[Span]:
    """Of three or more, since "S/M" may be one size."""
    for sizes in page.find(_SIZE_LIST):
        yield from ((at, at + 1) for at in range(*sizes.span()) if page.unread[at] == "/")


def _times_signs(page: Page) -> Iterator[Span]:
    """Alone, "2xL" may be the size 2XL. Beside "3xM", and written alike, it is two large."""
    for run in page.find(_SIZE_RUN):
        written = page.text[slice(*run.span())]
        is_run = re.search(r"\dx[mMS]", written) and not re.search(r"\d(?:X|xx)", written)
        for sign in re.finditer(r"(?<=\d)x", written) if is_run else ():
            yield run.start() + sign.start(), run.start() + sign.end()


def _false_starts(page: Page) -> Iterator[Span]:
    """A number straight after goods is theirs, and what follows it is another line."""
    for found in page.find(_FALSE_START):
        before = page.unread[max(found.start() - 12, 0) : found.start()]
        if found[1] or re.search(
            r"(?:^|\b(?:send|get|have|need|like|want|and|me|us|please|um|uh) )$", before
        ):
            yield found.span()


def _list_markers(unread: str) -> Iterator[Span]:
    """Numbers that count lines from 1, and bullets: a lone "-2" may be a negative quantity."""
    numbered = list(_NUMBERING.finditer(unread))
    if [int(line[1]) for line in numbered] == list(range(1, len(numbered) + 1)):
        yield from (line.span() for line in numbered)
    lettered = list(_LETTERING.finditer(unread))
    if len(lettered) > 1 and ascii_lowercase.startswith("".join(line[1] for line in lettered)):
        yield from (line.span() for line in lettered)
    bullets = list(_BULLET.finditer(unread))
    if len(bullets) > 1:
        yield from (bullet.span() for bullet in bullets)

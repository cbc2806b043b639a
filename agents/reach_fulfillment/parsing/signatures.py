"""The names, titles and addresses that sign a message."""

import re
from collections.abc import Iterator

from reach_fulfillment.addresses.places import BRITISH_POSTCODE, find_place, is_large_city

from .grammar import binds, is_a_time, is_a_verb
from .lexicon import ATTRIBUTES, ROLES, Role, is_grammar
from .numerals import SMALL_NUMBERS
from .page import DETAILS, NAMED, Page, Span
from .postal import has_street
from .remarks import DESCRIBING, ORDER_WORDS, WORDS
from .tokens import HAN, fold

MOST_SIGNATURE_LINES = 12
_SIGN_OFF = re.compile(
    r"(?:^|(?<=[.!?,] )|(?<=[ ,.!])(?=thank|cheers|谢谢))"
    r"(?:(?:(?:with )?(?:kind|kindest|best|warm|warmest|many) )?(?:regards|wishes|rgds)"
    r"|cheers(?: pal| mate)?"
    r"|(?:all the )?best"
    r"|(?:many |with )?thanks"
    r"(?: again| so much| a lot| in advance| (?:and|&) (?:best |kind )?regards)?|thank you"
    r"(?: very much| so much)?"
    r"|(?:yours )?(?:sincerely|faithfully|truly)|yours|warmly|br|thx|ta|thanking you"
    r"|much (?:obliged|appreciated)|stay "
    r"(?:warm|safe|well)|take care|speak soon|diolch|respectfully|gratefully|cordialement|saludos"
    r"|mit freundlichen gru[sß]{1,2}en|祝[^\n]{2,8}|--|此致|敬礼|谢谢|多谢|祝好|顺祝商祺)"
    r"(?:[,.! ]{0,3}$|[,.!-]{0,2} ?(?<![a-z])(?=(?!for |you )(?:[a-z]\. )?[^\n.!?]{2,60}\.?$))",
    re.M,
)
_DASHED_NAME = re.compile(
    r"(?:^|(?<= ))-{1,2} ?(?=[a-z]{2,15}(?: [a-z]{2,15})?(?:\s{0,9}\Z|\n+p\.?s\b))", re.M
)
_BARE_NAME = re.compile(
    r"(?:^|(?<=[.!?] ))[A-Z][a-z']{0,15}(?:(?:[ -]| and | & )[A-Z][a-z']{1,15}){0,2}"
    r"(?: xx?)?(?= *(?:$|\|))",
    re.M,
)
# Any few words on a line of their own, with a comma, above a name.
_VALEDICTION = re.compile(r"(?<=\n\n)[a-z']+(?: [a-z']+){0,3}(?: 20\d\d)?,(?= *\n)")
_GOODS_OR_COUNT = re.compile(rf"{NAMED}|\b(?:\d{{1,3}}|{'|'.join(SMALL_NUMBERS)}) (?=[a-z\d])")
_TITLES = WORDS["people"] | WORDS["premises"] | WORDS["bodies"]
_JOINERS = WORDS["joiners"]
_WORD = re.compile(r"[a-z][a-z'\d]*")
_CHOOSING = frozenset({"please", "pls", "plz", "only", "ones"})
_POSTAL = re.compile(BRITISH_POSTCODE + r"|\b[a-z]{2},? \d{5}\b")
SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩冯邓曹彭曾肖田董潘袁蔡蒋余于杜叶程魏"
    "苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏方邹熊白孟秦邱侯江尹薛闫雷龙史陶贺毛郝顾龚邵万钱戴严莫孔"
)
_HAN_SIGNATURE = re.compile(
    rf"[{HAN}]{{0,16}}(?:公司|部|经理|主管|店|学校|中心|商行|[园院厂馆所社局室坊会])"
    rf"|[{SURNAMES}小老阿][{HAN}]{{1,2}}"
)


def strike_signature(page: Page) -> list[Span]:
    """Strike the names, titles and addresses under a sign-off, and say where they were."""
    first_goods = begun.start() if (begun := _GOODS_OR_COUNT.search(page.unread)) else 0
    found = list(_SIGN_OFF.finditer(page.unread, first_goods))
    found += [
        each
        for each in _DASHED_NAME.finditer(page.folded)
        if _signs_after_a_dash(page, *each.span())
    ]
    found += [
        each for each in _VALEDICTION.finditer(page.unread, first_goods) if is_a_formula(each[0])
    ][-1:]
    lines: list[Span] = []
    for sign_off in found[-3:]:
        signed = list(_signature(page, sign_off.end()))
        if signed or page.unread[sign_off.end() :][:1] in "\n":
            page.cover([sign_off.span(), *signed], " ")
            lines += signed
    return lines


def _signs_after_a_dash(page: Page, start: int, end: int) -> bool:
    """On a line of its own, "- toaster" is a bullet, and so is "- Toaster" under another."""
    above = page.text[: max(start - 1, 0)].rpartition("\n")[2]
    in_a_list = page.text[end].islower() or above.startswith("-")
    is_bullet = page.text[start - 1 : end] == "\n- " and in_a_list
    is_unread = page.unread[start] == "-" and page.unread[end].isalpha()
    return is_unread and not (is_bullet or is_only_a_city(page.unread[end:].strip()))


def is_only_a_city(name: str) -> bool:
    return name not in WORDS["namesakes"] and is_large_city(name)


def strike_names(page: Page) -> None:
    """Strike a name that signs the message with no sign-off, and the titles under it."""
    last_goods = page.unread.rfind(NAMED)
    for found in list(_BARE_NAME.finditer(page.text, max(last_goods, 0)))[-3:]:
        words = fold(found[0]).split()
        alone = len(words) == 1 and (words[0].endswith(("ed", "ing", "ly")) or words[0] in ROLES)
        # Straight under a line with no full stop, it may be the next item of a list.
        is_apart = re.search(
            r"[.!?。]\s*$|\n\s*\n$", page.folded[max(found.start() - 9, 0) : found.start()]
        )
        if page.unread[found.start()].isalpha() and is_apart and not alone:
            page.cover(list(_signature(page, found.start())), " ")


def _signature(page: Page, start: int) -> Iterator[Span]:
    lines = re.compile(r"[^\n]*\S[^\n]*").finditer(page.unread, start)
    for number, line in zip(range(MOST_SIGNATURE_LINES), lines, strict=False):
        if not _is_signed(page, *line.span(), number=number):
            return
        yield line.span()


def _is_signed(page: Page, start: int, end: int, *, number: int) -> bool:
    """Whether a line is only names in capitals, a street address and ways to get in touch."""
    line = page.unread[start:end]
    if re.search(f"[{HAN}]", line):
        parts = re.findall(rf"[^\s,|{DETAILS}]+", line)
        return all(_HAN_SIGNATURE.fullmatch(part) for part in parts)
    words = _words(page, start, end)
    plain = {word for word, _ in words}
    if re.match(r"\W*p\.? ?s\b", page.folded[start:end]):
        return False
    is_postal = (
        has_street(line) or _POSTAL.search(line) or plain & {"ext", "unit", "suite", "floor"}
    )
    is_titled = bool(plain & _TITLES)
    is_a_firm = number == 1 and bool(plain - _JOINERS) and re.match(r"\W*the .*&", line)
    if (NAMED in line and not (is_titled or is_a_firm)) or (
        re.search(r"\b\d", line) and not is_postal
    ):
        return False
    if not is_postal and ((plain - _TITLES) & ORDER_WORDS or (words and is_a_verb(words[0][0]))):
        return False
    if not (is_postal or "of" in plain) and _describes_goods(words, may_be_a_person=not number):
        return False
    is_short = not number and len(words) <= 2 and not line.rstrip().endswith("s")
    if is_short and is_a_name(page, start, end):
        return True
    # The signer and the firm may be any nouns. A later line must show what it is.
    are_nouns = not any(is_a_verb(word) or word.endswith("ed") or is_a_time(word) for word in plain)
    is_named = number == 0 or (number == 1 and not binds([*plain]))
    if not (
        is_postal
        or is_titled
        or _is_a_proper_name(line, plain)
        or (is_named and (are_nouns or (len(words) <= 2 and not number)))
    ):
        return False
    return all(
        word in _JOINERS
        or word in _TITLES
        or (capital and (word in {"will", "may"} or not _is_an_instruction(word)))
        for word, capital in words
    )


def _words(page: Page, start: int, end: int) -> list[tuple[str, bool]]:
    """Each unread word, and whether it was written with a capital."""
    found = _WORD.finditer(page.unread, start, end)
    return [(word[0], page.text[word.start()].isupper()) for word in found]


def _describes_goods(words: list[tuple[str, bool]], *, may_be_a_person: bool) -> bool:
    """As "Matte Finish", "in red" and "oak please" do. Jo Black, or a lone Black, may sign."""
    told = [word for word, _ in words if not is_grammar(word) and word not in {"in", "one"}]
    if not told:
        return False
    if told[-1] in WORDS["features"] or words[-1][0] in _CHOOSING:
        return True
    if may_be_a_person and all(
        capital and (len(word) < 2 or ATTRIBUTES.get(word) == "colour") for word, capital in words
    ):
        return False
    is_a_pet_name = may_be_a_person and len(words) == 1 and told[0] in WORDS["praise"]
    return DESCRIBING.issuperset(told) and not is_a_pet_name


def _is_a_proper_name(line: str, words: set[str]) -> bool:
    return (
        words <= _JOINERS
        or bool(re.search(r"^\W*the |&|'s\b|\w{3}(?:er|or|ist|ant|ian|ery|ies)\W*$", line))
        or find_place(line) is not None
    )


def is_a_formula(line: str) -> bool:
    """Whether a letter's first or last words ("Alright mate", "Nice one") can say nothing else."""
    words = re.findall("[a-z]+", line.replace("'", ""))
    opens_a_clause = is_grammar(words[0]) and words[0] not in {
        "all",
        "with",
        "as",
        "thanks",
        "hey",
        "the",
        "youre",
        "every",
    }
    qualifies = any(word in ATTRIBUTES or word.endswith(("ed", "cally")) for word in words)
    return not (binds(words) or opens_a_clause or qualifies or is_a_verb(words[0]))


def _is_an_instruction(word: str) -> bool:
    return is_grammar(word) and (len(word) > 2 or word in {"no", "if", "do", "to"})


def is_a_name(page: Page, start: int, end: int) -> bool:
    if _describes_goods(_words(page, start, end), may_be_a_person=True):
        return False
    return all(map(_may_be_a_name, re.findall("[a-z]+", page.unread[start:end])))


def _may_be_a_name(word: str) -> bool:
    if word in {"there", "all", "again", "or", "and", "will"} or ROLES.get(word) is Role.FILLER:
        return True
    is_inflected = len(word) > 6 and word.endswith(("ing", "ed", "ly"))
    return not (is_grammar(word) or word in ORDER_WORDS or is_inflected)

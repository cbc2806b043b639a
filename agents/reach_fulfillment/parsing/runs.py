"""Phrases that lean on their neighbours: "2 S, 4 M", "same again in L", "4 of each"."""

from dataclasses import replace

from .catalog import Catalog, terms_of
from .descriptions import CONTAINERS, described
from .lexicon import Role
from .mentions import Mention
from .options import kind_of
from .phrases import Phrase
from .tokens import Token

_RECENT = 20
_EDITS = frozenset({Role.NOT, Role.REMOVE, Role.CHANGE, Role.CORRECT, Role.WITH, Role.UNSURE})


def complete(sentences: list[list[Phrase]], catalog: Catalog) -> list[list[Phrase]]:
    """Give each bare option its product, and each product that shares a count that count."""
    head: Phrase | None = None
    runs: dict[int, tuple[Phrase, list[Phrase]]] = {}
    spent: set[int] = set()
    named: list[Mention] = []
    unanswered: dict[int, int] = {}  # by run, a new colour that no count has followed
    _correct_options([phrase for sentence in sentences for phrase in sentence], catalog)
    for sentence in sentences:
        shares = any(Role.EACH in phrase.roles for phrase in sentence)
        _correct_options(sentence, catalog)
        for phrase, ahead in zip(sentence, _next_products(sentence), strict=True):
            if phrase.mention:
                head = phrase
                named.append(phrase.mention)
            elif not _is_options(phrase, catalog):
                head = head if not phrase.before else None
            elif found := _borrowed(phrase, head, ahead, catalog, shares=shares):
                source, whole, mention = found
                if Role.SAME in phrase.roles and not phrase.counted:
                    if sum(bool(_variant(each, phrase, catalog)) for each in named[-_RECENT:]) > 1:
                        continue  # all of those lines again, or the last?
                    phrase.counted, phrase.pack = source.counted, source.pack
                    phrase.cues = [cue for cue in phrase.cues if cue.role is not Role.SAME]
                is_heading = len(whole.skus) > 1 and source is head
                if is_heading and not phrase.counted and not (shares and len(mention.skus) == 1):
                    if _narrows(phrase, whole) or id(source) in runs:
                        source.mention = replace(mention, tokens=whole.tokens)
                        spent.add(id(phrase))
                    if id(source) in runs and len(mention.skus) == 1:
                        spent.discard(id(phrase))
                    elif id(source) in runs:
                        unanswered[id(source)] = id(phrase)
                elif phrase.counted or shares:
                    phrase.mention, phrase.before = mention, []
                    named.append(mention)
                    if is_heading:
                        unanswered.pop(id(source), None)
                        runs.setdefault(id(source), (source, []))[1].append(phrase)
                        source.mention = replace(whole, keys=_kept(whole, mention))
    for heading, run in runs.values():
        _hand_down_count(heading, run)
        spent |= {id(each) for each in run if each.counted and each.counted.word == "0"}
    spent -= set(unanswered.values())
    spent |= {id(heading) for heading, run in runs.values() if _only_heads(heading, run)}
    return [_share_counts(_without(sentence, spent)) for sentence in _with_their_lists(sentences)]


def _correct_options(sentence: list[Phrase], catalog: Catalog) -> None:
    """ "2 red hats, no wait, black", where these phrases have nothing else to change."""
    if len(sentence) < 2:
        return
    filled = [phrase for phrase in sentence if not phrase.is_empty]
    if len(filled) != 2 or not (mention := filled[0].mention):
        return
    if any(Role.MORE in phrase.roles for phrase in sentence):  # "sorry, black too"
        return
    line, fix = filled
    corrects = fix.roles - {Role.COMMA, Role.FILLER, Role.DETAIL}
    if not corrects or not corrects <= {Role.CORRECT, Role.CHANGE} or fix.counted or fix.mention:
        return
    if _is_options(Phrase(before=fix.before), catalog) and (
        meant := _variant(mention, fix, catalog)
    ):
        line.mention = replace(meant, tokens=mention.tokens)
        fix.cues, fix.before = [], []


def _with_their_lists(sentences: list[list[Phrase]]) -> list[list[Phrase]]:
    """Join "10 each of these:" to the uncounted lines under it."""
    joined: list[list[Phrase]] = []
    is_open = False
    for sentence in sentences:
        if is_open and any(p.mention for p in sentence) and not any(p.counted for p in sentence):
            joined[-1] += sentence
        else:
            joined.append(list(sentence))
            is_open = any(Role.EACH in p.roles for p in sentence) and not any(
                p.words for p in sentence
            )
    return joined


def _next_products(sentence: list[Phrase]) -> list[Phrase | None]:
    ahead: list[Phrase | None] = [None]
    for phrase in sentence[:0:-1]:
        ahead.append(phrase if phrase.mention else ahead[-1])
    return ahead[::-1][: len(sentence)]


def _options_in(phrase: Phrase) -> list[Token]:
    """The "bottles" of "12 of the 250ml bottles" stand for the product."""
    terms = terms_of(phrase.words)
    is_held = len(terms) > 1 and kind_of(terms[-2].key) == "measure" and terms[-1].key in CONTAINERS
    return terms[:-1] if is_held else terms


def _is_options(phrase: Phrase, catalog: Catalog) -> bool:
    terms = _options_in(phrase)
    return (
        bool(terms) and not phrase.roles & _EDITS and all(catalog.is_option(t.key) for t in terms)
    )


def _borrowed(
    phrase: Phrase, head: Phrase | None, ahead: Phrase | None, catalog: Catalog, *, shares: bool
) -> tuple[Phrase, Mention, Mention] | None:
    """The neighbour that comes in these options, its product, and that product in them."""
    found = [
        (source, source.mention, mention)
        for source in (
            head,
            ahead if ahead and (shares or (ahead.counted and phrase.counted)) else None,
        )
        if source and source.mention and (mention := _variant(source.mention, phrase, catalog))
    ]
    if len(found) == 2 and ahead and ahead.mention and found[0][2].skus != found[1][2].skus:
        parallel = kind_of(ahead.mention.tokens[0].key) == kind_of(phrase.words[0].key)
        if parallel and Role.AND in ahead.roles:
            return None
    return found[0] if found else None


def _kind(key: str) -> str:
    return kind_of(key) or "colour"


def _keys(mention: Mention) -> frozenset[str]:
    return (
        mention.keys
        if len(mention.skus) > 1 or (not mention.names[0].keys and mention.keys)
        else frozenset(mention.names[0].keys)
    )


def _variant(source: Mention, phrase: Phrase, catalog: Catalog) -> Mention | None:
    asked = {term.key for term in _options_in(phrase)}
    kinds, options = set(map(_kind, asked)), {key for n in source.names for key in n.options}
    kept = {key for key in _keys(source) if key not in options or _kind(key) not in kinds}
    if not kept or (catalog.makes_to_order(source.product) and not options):
        return None
    # A product's kin have its name but for the options: no "cheese burger" is kin to a "burger".
    bases = {frozenset(name.keys) - set(name.options) for name in source.names}
    names = [n for n in catalog.containing(kept | asked) if set(n.keys) - set(n.options) in bases]
    return described(phrase.words, kept | asked, names, catalog)


def _narrows(phrase: Phrase, heading: Mention) -> bool:
    """Whether the options add to the heading's, and replace none: "hoodie in black, size L"."""
    given = {_kind(key) for key in heading.keys if key in heading.names[0].options}
    return not given & {_kind(term.key) for term in terms_of(phrase.words)}


def _kept(heading: Mention, line: Mention) -> frozenset[str]:
    """In "hoodies: 2 black S, 4 M", the colour holds for the rest of the run."""
    return frozenset(key for key in line.keys if key in heading.keys or _kind(key) == "colour")


def _hand_down_count(heading: Phrase, run: list[Phrase]) -> None:
    """ "Hoodies, two of each in S, M and L"."""
    each = [cue for cue in run[0].cues if cue.role is Role.EACH and cue.word == "of"]
    if each and heading.counted and not any(phrase.counted for phrase in run):
        run[0].cues.remove(each[0])
        for phrase in run:
            phrase.counted = heading.counted
        heading.counted = None


def _only_heads(heading: Phrase, run: list[Phrase]) -> bool:
    """A heading orders nothing itself. If it has a count, its run must add up to that."""
    if heading.before or heading.after or heading.pack:
        return False
    if heading.counted and not any(phrase.counted for phrase in run):
        return False
    counts = [(phrase.count.value or 0) if phrase.count else 0 for phrase in run]
    return not heading.count or (heading.count.value == sum(counts) and not heading.count.pack)


def _without(sentence: list[Phrase], spent: set[int]) -> list[Phrase]:
    return [Phrase(each.cues) if id(each) in spent else each for each in sentence]


def _share_counts(phrases: list[Phrase]) -> list[Phrase]:
    """Spread "2 each" over the products with no count. With none such, it is 2 for each person."""
    for at, phrase in enumerate(phrases):
        if Role.EACH not in phrase.roles:
            continue
        leads = phrase.counted and (
            at == 0
            or phrase.cues[0].role is not Role.EACH
            or phrase.cues[0].tokens[0].is_han
            or not phrases[at - 1].counted
        )
        source = phrase if leads else phrases[max(at - 1, 0)]
        uncounted = [each for each in phrases if each.mention and not each.counted]
        if source.counted and uncounted:
            for each in uncounted:
                each.counted = source.counted
            if not source.words:
                source.counted = None
        else:
            source.each = True
            if not source.mention:  # the mark must not be lost with an empty phrase
                for each in phrases:
                    each.each = True
    return phrases

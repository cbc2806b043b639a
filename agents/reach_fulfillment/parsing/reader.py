"""Walk the phrases in order, filling the basket. Whatever cannot be placed becomes a doubt."""

from dataclasses import replace

from .basket import Basket, Line
from .catalog import Catalog, words_of
from .cues import Mode, Stance, clause_cues, follow
from .items import candidates, contradicts, is_certain, quantity_of
from .lexicon import PORTIONS, STYLES, Role
from .mentions import Mention
from .phrases import Phrase, tokens_of
from .results import Reason

# Past this many doubts, nobody reads the candidates, and finding them is the costly part.
MOST_EXPLAINED_DOUBTS = 50
_OPENERS = frozenset({Role.WITH, Role.FOR, Role.NOT})


class Reader:
    def __init__(self, text: str, catalog: Catalog) -> None:
        self.text, self.catalog = text, catalog
        self.basket = Basket()
        self.stance = Stance()
        self.sentence_roles: set[Role] = set()
        self.note_is_open = False

    def read(self, sentence: list[Phrase]) -> None:
        self.stance = Stance(edit=self.stance.edit)
        self.sentence_roles = {role for phrase in sentence for role in phrase.roles}
        self.note_is_open = False
        if Role.HOLD in self.sentence_roles or (
            Role.INQUIRY in self.sentence_roles and any(phrase.mention for phrase in sentence)
        ):
            tokens = [t for phrase in sentence for t in tokens_of(phrase.cues) + phrase.words]
            start, end = min(t.start for t in tokens), max(t.end for t in tokens)
            skus = [sku for phrase in sentence if phrase.mention for sku in phrase.mention.skus]
            self.basket.doubt(self.text[start:end], "not_an_order", skus=skus[:5])
            return
        for position, phrase in enumerate(sentence):
            following = sentence[position + 1] if position + 1 < len(sentence) else None
            self.stance = follow(self.stance, phrase)
            if phrase.mention:
                self._product(phrase, phrase.mention, following)
            elif phrase.before:
                self._words(phrase, following)
            elif phrase.counted:
                self._bare_count(phrase)
            elif self.stance.negation and phrase.roles & {Role.NOT, Role.REMOVE}:
                self._bare_negation(phrase)

    def finish(self) -> Basket:
        if self.stance.edit and self.basket.by_sku:
            self.basket.doubt(self.text[-60:], "unclear_change")
        return self.basket

    def _product(self, phrase: Phrase, mention: Mention, following: Phrase | None) -> None:
        stance, ordered, after = self.stance, self.basket.lines_for(mention), clause_cues(following)
        if following and (negation := after & {Role.NOT, Role.REMOVE}):  # "水壶不要了"
            following.cues = [cue for cue in following.cues if cue.role not in negation]
            if phrase.counted and not ordered:
                self._doubt(phrase, "unclear_change")
            else:
                self._negated(phrase, mention, Role.REMOVE if ordered else Role.NOT)
        elif stance.negation:
            self._negated(phrase, mention, stance.negation)
        elif stance.mode is Mode.RECALLING or (Role.PAST in after and Role.REQUEST not in phrase.roles):
            self.stance = replace(stance, mode=Mode.RECALLING)
            if phrase.counted and Role.COMMA in phrase.roles:
                self._doubt(phrase, "not_an_order")
        elif line := self._referent(phrase, mention):
            self.basket.focus = line
            self._qualify(line, phrase)
        elif stance.mode in {Mode.NOTING, Mode.EXPLAINING} and self._is_aside(phrase, mention):
            self._note(phrase)
        elif self._is_talk(phrase, after):
            self._doubt(phrase, "not_an_order")
        elif stance.unsure or (Role.UNSURE in after and following and not following.mention):
            self._doubt(phrase, "ambiguous_item")
        else:
            self._order(phrase, mention, following)

    def _referent(self, phrase: Phrase, mention: Mention) -> Line | None:
        """The line that a phrase only points back to: "wrap the mugs"."""
        ordered, focus = self.basket.lines_for(mention), self.basket.focus
        definite = Role.THE in phrase.roles
        if phrase.count:
            repeats = definite or Role.RECAP in self.sentence_roles
            same = ordered and ordered[-1].quantity == phrase.count.value
            return ordered[-1] if repeats and same and Role.MORE not in phrase.roles else None
        if ordered and (definite or not phrase.before) and Role.MORE not in phrase.roles:
            return ordered[-1]
        if definite and focus and self.stance.mode is not Mode.ORDERING:
            keys = {word.key for word in words_of(focus.mention.names[0].product.name)}
            return focus if keys >= {token.key for token in mention.tokens} else None
        return None

    def _is_aside(self, phrase: Phrase, mention: Mention) -> bool:
        """A product's words used of something else: "an extra shot of espresso"."""
        if not self.basket.focus:
            return False
        if any(symbol.word in PORTIONS for symbol in phrase.before[-1:]):
            return True
        return mention.partial and not phrase.counted

    def _is_talk(self, phrase: Phrase, after: set[Role]) -> bool:
        if self.stance.mode is Mode.TALKING:
            return not (phrase.counted and Role.COMMA in phrase.roles)
        return Role.TALK in after and not phrase.counted and Role.REQUEST not in phrase.roles

    def _order(self, phrase: Phrase, mention: Mention, following: Phrase | None) -> None:
        in_aside = self.stance.mode is not Mode.ORDERING and not phrase.counted
        if in_aside and self.basket.focus:
            # "with ketchup large fries": the first words still belong to the last line.
            split = max((at + 1 for at, s in enumerate(phrase.before) if not s.style), default=0)
            if split:
                self._note(Phrase(phrase.cues, before=phrase.before[:split]))
            phrase.before = phrase.before[split:]
            one_word = len(mention.tokens) == 1 or mention.tokens[0].is_han
            if one_word and not phrase.before and not mention.tokens[-1].is_plural:
                self._doubt(phrase, "ambiguous_item")  # "coffee with milk": one line or two?
                return
        listing = bool(following and following.before and not following.counted)
        if not is_certain(phrase, mention, self.catalog, listing=listing):
            self._unknown(phrase)
            return
        edit, focus = self.stance.edit, self.basket.focus
        if Role.INSTEAD in phrase.roles | clause_cues(following):
            edit, focus = Role.CHANGE, focus if len(self.basket.by_sku) == 1 else None
        quantity = quantity_of(phrase, mention)
        if edit is Role.CHANGE and focus and not phrase.counted:
            quantity = focus.quantity
        if isinstance(quantity, str):
            self._doubt(phrase, quantity)
            return
        ordered = self.basket.lines_for(mention)
        replaces_by_name = following and following.mention and Role.NOT in following.roles
        if edit and len(ordered) == 1:
            ordered[0].quantity, self.basket.focus = quantity, ordered[0]
            line = ordered[0]
        else:
            if edit is Role.CHANGE and focus and not ordered and not replaces_by_name:
                self.basket.remove(focus)
            elif (edit and self.basket.by_sku and not replaces_by_name) or (
                ordered and Role.RECAP in self.sentence_roles
            ):
                self._doubt(phrase, "unclear_change")
                return
            self.basket.add(line := Line(mention, quantity))
        self._qualify(line, phrase)
        self.stance = Stance(Mode.NOTING if phrase.after else Mode.ORDERING)

    def _negated(self, phrase: Phrase, mention: Mention, negation: Role) -> None:
        ordered, count = self.basket.lines_for(mention), phrase.count
        inherited = not phrase.roles & {Role.NOT, Role.REMOVE} and self.stance.negation
        if (inherited and count) or len(ordered) > 1 or len(mention.skus) > 1:
            self._doubt(phrase, "unclear_change")
        elif not ordered:
            if negation is Role.REMOVE or (count and phrase.cues[-1:] and phrase.cues[-1].word == "no"):
                self._doubt(phrase, "unclear_change")
            else:
                self._note(phrase)
        elif phrase.before or phrase.after:  # "don't wrap the mugs"
            self._doubt(phrase, "unclear_change")
        elif Role.WITH in phrase.roles or self.stance.mode is Mode.NOTING and Role.THE not in phrase.roles:
            self._note(phrase)
        elif not count or count.value == ordered[0].quantity:
            self.basket.remove(ordered[0])
        elif negation is Role.REMOVE and count.value and count.value < ordered[0].quantity:
            ordered[0].quantity -= count.value
        else:
            self._doubt(phrase, "unclear_change")
        self.stance = replace(self.stance, edit=None)

    def _words(self, phrase: Phrase, following: Phrase | None) -> None:
        stance, count = self.stance, phrase.count
        numbered = count and not count.article
        portion = any(symbol.word in PORTIONS for symbol in phrase.before)
        opened = bool(phrase.roles & _OPENERS) and Role.REQUEST not in phrase.roles
        subject = clause_cues(following) & {Role.TALK, Role.PAST, Role.INQUIRY}
        if stance.negation is Role.REMOVE or (stance.negation and self._names_a_line(phrase)):
            self._doubt(phrase, "unclear_change")
        elif stance.mode in {Mode.TALKING, Mode.RECALLING}:
            if numbered and phrase.roles & {Role.COMMA, Role.AND}:
                self._unknown(phrase)
        elif subject and not numbered and Role.REQUEST not in phrase.roles:
            return
        elif stance.edit and (count or not all(symbol.style for symbol in phrase.before)):
            self._unknown(phrase)
        elif (
            opened
            or stance.negation
            or (stance.mode is not Mode.ORDERING and (not count or portion))
            or (not count and all(symbol.style for symbol in phrase.before))
            or (not count and Role.MORE in phrase.roles and self.note_is_open)
        ):
            self._note(phrase)
        elif not self._order_by_ellipsis(phrase, following):
            self._unknown(phrase)

    def _names_a_line(self, phrase: Phrase) -> bool:
        """Whether words such as "the blue ones" may mean a product that is already ordered."""
        names = self.catalog.containing([word.key for word in phrase.words])
        return Role.THE in phrase.roles and any(n.product.sku in self.basket.by_sku for n in names)

    def _order_by_ellipsis(self, phrase: Phrase, following: Phrase | None) -> bool:
        """ "2 blue and 3 red mugs": borrow the noun from the product next to it."""
        neighbour = following.mention if following else None
        neighbour = neighbour or (self.basket.focus.mention if self.basket.focus else None)
        if not (neighbour and phrase.counted and all(symbol.style for symbol in phrase.before)):
            return False
        noun = [word.key for word in words_of(neighbour.names[0].text) if word.word not in STYLES]
        keys = {*noun, *(word.key for word in phrase.words)}
        names = [n for n in self.catalog.containing(keys) if set(n.keys) - {"色"} <= keys]
        if names:
            mention = Mention(phrase.words, names)
            self._order(Phrase(phrase.cues, phrase.counted, mention=mention), mention, None)
        return bool(names)

    def _bare_count(self, phrase: Phrase) -> None:
        count, focus, stance = phrase.count, self.basket.focus, self.stance
        assert count
        if count.article or (stance.mode in {Mode.TALKING, Mode.RECALLING} and not stance.edit):
            return
        if stance.negation is Role.NOT and focus and phrase.cues[-1].word != "no":
            wrong = count.value == focus.quantity  # "not 2 but 3", or "3, not 2"
            self.stance = Stance(edit=Role.CHANGE if wrong else None)
        elif stance.edit and focus and count.value and not (count.pack or count.pairs):
            focus.quantity, self.stance = count.value, Stance()
        elif phrase.roles & {Role.FOR} and focus:
            self._note(phrase)
        else:
            self._doubt(phrase, "unclear_quantity")

    def _bare_negation(self, phrase: Phrase) -> None:
        """ "Cancel that", "don't send them": it undoes something, but what?"""
        if self.stance.mode is Mode.ORDERING or self.stance.negation is Role.REMOVE:
            self._doubt(phrase, "unclear_change")

    def _qualify(self, line: Line, phrase: Phrase) -> None:
        for words in (tokens_of(phrase.before), tokens_of(phrase.after)):
            if words:
                line.note(words[0].start, words[-1].end)
        self.note_is_open = bool(phrase.after)

    def _note(self, phrase: Phrase) -> None:
        line = self.basket.focus
        if self.stance.mode is Mode.ORDERING:
            self.stance = Stance(Mode.NOTING, self.stance.negation)
        if not line:
            return
        describes = not self.stance.negation and all(symbol.style for symbol in phrase.before)
        if describes and contradicts(tokens_of(phrase.before), line.mention):
            self._doubt(phrase, "unclear_change")
            return
        opener = [cue for cue in phrase.cues if cue.role in _OPENERS]
        tokens = tokens_of(opener) + phrase.words + (phrase.counted.tokens if phrase.counted else [])
        start, end = min(token.start for token in tokens), max(token.end for token in tokens)
        line.note(start, end, continues=self.note_is_open and Role.DETAIL not in phrase.roles)
        self.note_is_open = True

    def _unknown(self, phrase: Phrase) -> None:
        if len(self.basket.doubts) < MOST_EXPLAINED_DOUBTS:
            self._doubt(phrase, *candidates(phrase, self.catalog))
        else:
            self._doubt(phrase, "unknown_item")

    def _doubt(self, phrase: Phrase, reason: Reason, skus: list[str] | None = None) -> None:
        if skus is None and phrase.mention:
            skus = phrase.mention.skus[:5]
        quantity = phrase.count.value if phrase.count and reason != "unclear_quantity" else None
        self.basket.doubt(phrase.quote(self.text), reason, quantity, skus)
        self.stance = replace(self.stance, edit=None)

"""How far a message has been read, and the two ways to set words aside: a note or a doubt."""

from dataclasses import dataclass, field, replace

from .basket import Basket, Item
from .catalog import MOST_CANDIDATES, Catalog, Name, terms_of
from .cues import Stance
from .items import candidates, contradicts, names_other_goods
from .lexicon import Role
from .phrases import Phrase, extent, plain_words, tokens_of
from .results import Reason
from .tokens import Token

# Past this many doubts nobody reads the candidates, and finding them is the costly part.
MOST_EXPLAINED_DOUBTS = 50
NOTE_OPENERS = frozenset({Role.WITH, Role.NOT})


@dataclass
class Progress:
    text: str
    catalog: Catalog
    people: int | None = None  # how many "2 each" is for
    basket: Basket = field(default_factory=Basket)
    stance: Stance = field(default_factory=Stance)
    sentence_roles: set[Role] = field(default_factory=set)
    note_is_open: bool = False

    @property
    def takes_notes(self) -> bool:
        """Only what is made to order does. Other goods are what the catalog says they are."""
        focus, doubted = self.basket.focus, self.basket.doubted
        if focus:
            return self.catalog.makes_to_order(focus.mention.product)
        products = [self.catalog.products[sku] for sku in doubted.candidates] if doubted else []
        return any(map(self.catalog.makes_to_order, products))

    def ordered_names(self, phrase: Phrase) -> list[Name]:
        """The names of products already ordered that have all the phrase's words."""
        names = self.catalog.containing([word.key for word in terms_of(phrase.words)])
        return [name for name in names if name.product.sku in self.basket.by_sku]

    def qualify(self, line: Item | None, phrase: Phrase) -> None:
        """Keep the words on either side of a dish's name."""
        for words in (phrase.before, phrase.after):
            if words and self.takes_notes:
                self._keep(line, tokens_of(words))
        self.note_is_open = bool(phrase.after)

    def note(self, phrase: Phrase) -> None:
        """Keep the phrase on the last line, if that is a dish and the phrase no other item."""
        line = self.basket.focus
        self.stance = replace(self.stance, noting=True, edit=None)
        openers = [cue for cue in phrase.cues if cue.role in NOTE_OPENERS]
        words = phrase.mention.tokens if phrase.mention else plain_words(phrase.before)
        product = line.mention.product if line else None
        excluded = any(cue.role is Role.NOT for cue in openers)
        if not self.takes_notes or (
            not excluded and names_other_goods(words, product, self.catalog)
        ):
            self.doubt_product(phrase)
        elif (
            line
            and phrase.only_describes
            and not (openers or self.note_is_open)
            and contradicts(phrase.words, line.mention)
        ):
            self.doubt(phrase, "unclear_change")
        else:
            continues = self.note_is_open and Role.DETAIL not in phrase.roles
            self._keep(line, tokens_of(openers) + phrase.tokens, continues=continues)
            self.note_is_open = True

    def _keep(self, line: Item | None, tokens: list[Token], *, continues: bool = False) -> None:
        start, end = extent(tokens)
        if line:
            line.note(start, end, continues=continues)
        elif self.basket.doubted:
            self.basket.doubted.notes.append(" ".join(self.text[start:end].split()))

    def doubt_product(self, phrase: Phrase) -> None:
        if len(self.basket.doubts) < MOST_EXPLAINED_DOUBTS:
            self.doubt(phrase, *candidates(phrase, self.catalog))
        else:
            self.doubt(phrase, "unknown_item")

    def doubt(self, phrase: Phrase, reason: Reason, skus: list[str] | None = None) -> None:
        if skus is None and phrase.mention:
            skus = phrase.mention.skus[:MOST_CANDIDATES]
        count = phrase.count if reason != "unclear_quantity" else None
        quantity = count.value if count and not (count.pack or count.pairs) else None
        start, end = extent(phrase.tokens or tokens_of(phrase.cues))
        if reason == "unread":
            self.basket.unread.append((start, end))
            self.basket.focus = self.basket.doubted = None
        else:
            self.basket.doubt(self.text[start:end], reason, quantity, skus)
        self.stance = replace(self.stance, edit=None)

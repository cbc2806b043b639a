"""The state of a reading in progress, and the two ways to set words aside: a note or a doubt."""

from dataclasses import dataclass, field, replace

from .basket import Basket, Line
from .catalog import MOST_CANDIDATES, Catalog, Name
from .cues import Mode, Stance
from .items import candidates, contradicts, unconfirmed
from .lexicon import ALONG_WITH, Role
from .phrases import Phrase, extent, tokens_of
from .results import Reason

# Past this many doubts nobody reads the candidates, and finding them is the costly part.
MOST_EXPLAINED_DOUBTS = 50
NOTE_OPENERS = frozenset({Role.WITH, Role.FOR, Role.NOT})


@dataclass
class Reading:
    text: str
    catalog: Catalog
    basket: Basket = field(default_factory=Basket)
    stance: Stance = field(default_factory=Stance)
    sentence_roles: set[Role] = field(default_factory=set)
    note_is_open: bool = False

    def ordered_names(self, phrase: Phrase) -> list[Name]:
        """The names of products already ordered that have all the phrase's words."""
        names = self.catalog.containing([word.key for word in phrase.words])
        return [name for name in names if name.product.sku in self.basket.by_sku]

    def qualify(self, line: Line, phrase: Phrase) -> None:
        """Keep the words on either side of a name."""
        for words in (phrase.before, phrase.after):
            if words:
                line.note(*extent(tokens_of(words)))
        self.note_is_open = bool(phrase.after)

    def note(self, phrase: Phrase) -> None:
        """Keep the whole phrase on the last line."""
        line = self.basket.focus
        if self.stance.mode is Mode.ORDERING:
            self.stance = Stance(Mode.NOTING, self.stance.negation)
        if not line:
            return
        describes = phrase.only_describes and not self.stance.negation
        # "In red" describes the product; "with cream" adds to it.
        adds = self.note_is_open or any(cue.word in ALONG_WITH for cue in phrase.cues)
        if describes and (
            contradicts(tokens_of(phrase.before), line.mention)
            or (not adds and unconfirmed(phrase.before, line.mention, self.catalog))
        ):
            self.doubt(phrase, "unclear_change")
            return
        openers = tokens_of([cue for cue in phrase.cues if cue.role in NOTE_OPENERS])
        continues = self.note_is_open and Role.DETAIL not in phrase.roles
        line.note(*extent(openers + phrase.tokens), continues=continues)
        self.note_is_open = True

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
        self.basket.doubt(self.text[start:end], reason, quantity, skus)
        self.stance = replace(self.stance, edit=None)

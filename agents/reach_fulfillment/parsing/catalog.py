from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Product:
    sku: str
    name: str
    aliases: list[str] = field(default_factory=list)


class Catalog:
    def __init__(self, products: Iterable[Product]) -> None:
        self.skus = {n.lower(): p.sku for p in products for n in (p.sku, p.name, *p.aliases) if n}

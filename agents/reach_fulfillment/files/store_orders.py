"""What the JSON of every storefront's order has in common."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from reach_agents import ReachError
from reach_fulfillment.sales import Sale

from .baskets import Basket
from .recipients import figures


def _not_a_truth(value: object) -> object:
    return str(value) if isinstance(value, bool) else value


Count = Annotated[int, BeforeValidator(_not_a_truth), Field(ge=0, le=1_000_000)]


class Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class Item(Part):
    sku: str = Field("", max_length=200, pattern=r"^[^\x00-\x1f]*$")
    name: str = ""
    title: str = ""
    quantity: Count

    @model_validator(mode="after")
    def _check_that_it_is_named(self) -> Self:
        self.name = self.name or self.title
        if not (self.sku or self.name):
            raise ValueError("it has neither a SKU nor a name")
        return self


class StoreOrder(Part):
    """Every field has a default, so that what is left of a faulty order can still be read."""

    store: ClassVar[Literal["shopify", "woocommerce"]]
    numbered_by: ClassVar[tuple[str, ...]]

    id: str | None = None

    @abstractmethod
    def fill(self, basket: Basket) -> None: ...

    @classmethod
    def read(cls, written: dict[str, Any], where: str) -> Basket:
        """Only an order with no number is refused. Any other fault holds it."""
        given = (n for n in map(written.get, cls.numbered_by) if type(n) in (str, int, float))
        number = next(filter(None, (figures(str(n)) for n in given)), "")
        if not (0 < len(number) <= 200 and number.isprintable()):
            keys = " or ".join(cls.numbered_by)
            raise ReachError("invalid_input", f"{where} has no {keys} to know it by; give it one")
        basket = Basket(where, Sale(number=number, store=cls.store))
        try:
            order = cls.model_validate(written)
        except ValidationError as error:
            faults = [_fault(written, each["loc"], each["msg"]) for each in error.errors()]
            basket.hold("fault", f"order {number} has a fault in {'; and in '.join(faults[:5])}")
            order = cls.model_validate(_without(written, [e["loc"] for e in error.errors()]))
        if not written.get("line_items"):
            basket.hold("fault", f"order {number} has no line items")
        basket.sale.id = figures(order.id) or None
        order.fill(basket)
        return basket


def _fault(written: dict[str, Any], path: tuple[int | str, ...], problem: str) -> str:
    value: Any = written
    for step in path:
        value = value.get(step) if isinstance(value, dict) else value[step]
    found = "" if isinstance(value, dict | list | None) else f" is {str(value)[:60]!r}"
    place = ".".join(map(str, path))
    match path:
        case ("line_items", int(at), *rest):
            item = written["line_items"][at]
            name = isinstance(item, dict) and (item.get("sku") or item.get("name"))
            line = f"line {at + 1}" + (f" ({str(name)[:60]})" if name else "")
            place = ", ".join([line, *map(str, rest)])
    return f"{place}{found}: {problem.removeprefix('Value error, ')}"


def _without(written: dict[str, Any], paths: list[tuple[int | str, ...]]) -> dict[str, Any]:
    lines = {path[1] for path in paths if path[0] == "line_items" and path[1:]}
    keys = {path[0] for path in paths if path[0] != "line_items" or not path[1:]}
    rest = {key: value for key, value in written.items() if key not in keys}
    if lines:
        rest["line_items"] = [item for at, item in enumerate(rest["line_items"]) if at not in lines]
    return rest

"""The rows of the table that `make bench` prints."""

import statistics
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table


@dataclass
class Figure:
    """The median of some rounds. Targets are floors, or with `ceiling` the opposite."""

    work: str
    rounds: list[float]
    unit: str
    must: float | None = None
    aim: float | None = None
    ceiling: bool = False

    @property
    def value(self):
        return statistics.median(self.rounds)

    @property
    def verdict(self):
        def meets(target):
            return target and (self.value <= target if self.ceiling else self.value >= target)

        if self.must is None and self.aim is None:
            return ""
        return "aim met" if meets(self.aim) else "met" if meets(self.must) else "MISSED"


def number(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def show(figures):
    table = Table("work", "measured", "range", "must", "aim", "", box=None)
    for each in figures:
        spread = f"{number(min(each.rounds))} to {number(max(each.rounds))}"
        table.add_row(
            each.work,
            f"{number(each.value)} {each.unit}",
            spread if len(each.rounds) > 1 else "",
            *map(number, (each.must, each.aim)),
            each.verdict,
        )
    Console(width=140, markup=False).print(table)

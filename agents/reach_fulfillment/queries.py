"""The named SQL files that each package keeps in its `sql` folder."""

from functools import cache
from importlib.resources import files


@cache
def sql(name: str, package: str = "reach_fulfillment.tools") -> str:
    return (files(package) / "sql" / f"{name}.sql").read_text(encoding="utf-8")

"""`reach shop aliases`."""

import asyncio
import json
from typing import Annotated

import typer

from reach_agents import ReachError, statements_beside

from .database import shop_connection
from .output import AsJson, show

SQL = statements_beside(__file__)


def aliases(
    forget: Annotated[str | None, typer.Option(metavar="WORD", help="Remove this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the words that people have kept as aliases of products."""
    kept = asyncio.run(_kept(forget))
    listing = "\n".join(f"{word}: {sku}" for word, sku in kept.items()) or "No alias is kept."
    show(json.dumps(kept, ensure_ascii=False) if as_json else listing)


async def _kept(forget: str | None) -> dict[str, str]:
    async with shop_connection() as connection:
        if forget and not await connection.fetch(SQL["forget_alias"], forget.lower()):
            raise ReachError("not_found", f"{forget!r} is not kept; see `reach shop aliases`")
        return {row[0]: row[1] for row in await connection.fetch(SQL["aliases"])}

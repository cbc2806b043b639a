"""Which packing slips have been printed, from any folder, machine or browser."""

from reach_agents import statements_beside, tool
from reach_fulfillment.messages import Slips
from reach_fulfillment.orders import Code
from reach_fulfillment.tools.database import pool

SQL = statements_beside(__file__)


@tool(idempotent=True, retries=5)
async def printed(slips: list[Code]) -> None:
    """Note that these slips have been printed."""
    await (await pool()).execute(SQL["note_printed"], slips)


@tool(effect="read")
async def unprinted(slips: list[Code]) -> Slips:
    """Find those that have yet to be printed. A shop that has never printed waits for none."""
    return Slips(slips=await (await pool()).fetchval(SQL["unprinted"], slips))

"""The hash chain over the audit trail.

A seal lists the digests of a run of rows, and hashes them with the seal before it. Sealing is
done apart from the writer, and never rewrites a row.
"""

import hashlib

from reach_contracts.audit import Verification
from reach_contracts.requests.operating import VerifyAudit
from reach_core.db.pool import Connection, Pool, snapshot
from reach_core.domain.callers import Caller
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_DIGEST_BYTES = 16
_MISSING = bytes(_DIGEST_BYTES)
_ROWS_IN_A_SEAL = 4096
_MOST_PROBLEMS = 100


class AuditChain:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def seal(self) -> bool:
        """Seal the next run of rows. Returns whether more are waiting."""
        [(sealed, previous, written)] = await self._pool.fetch(SQL["tip"])
        if sealed >= written:
            return False
        last = min(written, sealed + _ROWS_IN_A_SEAL)
        digests = await _digests(self._pool, sealed + 1, last)
        # If another core has sealed from the same row meanwhile, its seal stands.
        await self._pool.execute(SQL["seal"], sealed + 1, last, digests, _link(previous, digests))
        return bool(last < written)

    async def verify(self, request: VerifyAudit, _: Caller) -> Verification:
        while await self.seal():
            pass
        # One snapshot, or rows that retention prunes meanwhile would look removed.
        async with snapshot(self._pool) as connection:
            return await _walk(connection, request.head)


async def _walk(connection: Connection, head: str | None) -> Verification:
    problems: list[str] = []
    checked, position, previous = 0, 0, b""
    anchored = head is None
    while seals := await connection.fetch(SQL["seals_after"], position):
        for first, last, digests, link in seals:
            if not (digests or position):  # an emptied first seal stands for all that was pruned
                if not await connection.fetchval(SQL["pruning_is_recorded"], last):
                    problems.append(f"rows up to {last} were removed, and not by retention")
            else:
                if first != position + 1 or _link(previous, digests) != link:
                    problems.append(f"the seal of rows {first} to {last} does not fit the chain")
                problems += _differences(first, digests, await _digests(connection, first, last))
            checked, position, previous = checked + len(digests) // _DIGEST_BYTES, last, link
            anchored = anchored or link.hex() == head
        del problems[_MOST_PROBLEMS:]
    if not anchored:
        problems.append(
            "the given head is not in the chain: it was cut short, rewritten, or pruned past it"
        )
    return Verification(rows=checked, head=previous.hex(), problems=problems)


async def _digests(database: Pool | Connection, first: int, last: int) -> bytes:
    found = {row[0]: row[1] for row in await database.fetch(SQL["rows"], first, last)}
    return b"".join(found.get(position, _MISSING) for position in range(first, last + 1))


def _link(previous: bytes, digests: bytes) -> bytes:
    return hashlib.sha256(previous + digests).digest()


def _differences(first: int, sealed: bytes, found: bytes) -> list[str]:
    problems = []
    for start in range(0, len(found), _DIGEST_BYTES):
        digest = found[start : start + _DIGEST_BYTES]
        if digest == _MISSING or digest != sealed[start : start + _DIGEST_BYTES]:
            what = "removed" if digest == _MISSING else "edited"
            problems.append(f"row {first + start // _DIGEST_BYTES} was {what}")
    return problems

"""The installation itself: its state, its configuration, and who may use it."""

import secrets
from collections.abc import AsyncIterator
from typing import Literal

from reach_agents.requests.session import Session
from reach_contracts.config import Config
from reach_contracts.journals import Journals
from reach_contracts.metrics import Metrics
from reach_contracts.names import new_id
from reach_contracts.outlook import Outlook
from reach_contracts.requests import operating
from reach_contracts.status import Applied, Identity, Login, Status, Token, token_hash


class InstallationRequests(Session):
    async def apply(
        self,
        config: Config,
        *,
        dry_run: bool = False,
        moves: dict[str, str] | None = None,
        renames: dict[str, str] | None = None,
    ) -> Applied:
        """`moves` sends a removed `W.S` to a state, and a removed agent to another or "drop".

        `renames` gives a `W.S` its new name, which its tasks take without entering it again.
        """
        written = config.as_written()
        return await self._ask(
            operating.Apply,
            config=written,
            dry_run=dry_run,
            moves=moves or {},
            renames=renames or {},
        )

    async def config(self) -> Config:
        """The live configuration, with each tool's declarations filled in."""
        return await self._ask(operating.GetConfig)

    async def pause(self, agent: str | None = None) -> list[str]:
        """Hold one agent's steps and writes; or everyone's, and timers too. Lists those paused."""
        return await self._ask(operating.Pause, agent=agent, paused=True)

    async def resume(self, agent: str | None = None) -> list[str]:
        return await self._ask(operating.Pause, agent=agent, paused=False)

    async def outlook(self, agent: str | None = None, *, limit: int = 5) -> Outlook:
        """What `resume` would set off: counts, and the first `limit` of each kind."""
        return await self._ask(operating.GetOutlook, agent=agent, limit=limit)

    async def journals(self, agent: str) -> AsyncIterator[Journals]:
        """In pages, an agent's steps that have begun, with the calls that they have stored."""
        after = None
        while (page := await self._ask(operating.ListJournals, agent=agent, after=after)).steps:
            yield page
            after = page.steps[-1].delivery.step

    async def metrics(self) -> Metrics:
        """Running totals of transitions, calls, waits and tokens, and the inbox's load."""
        return await self._ask(operating.GetMetrics)

    async def status(self) -> Status:
        return await self._ask(operating.GetStatus)

    async def credentials(
        self, name: str, kind: Literal["agent", "operator"] = "agent", *, rotate: bool = False
    ) -> Login:
        """An agent's or operator's broker login. Rotating it disconnects whoever has the old."""
        rotation = new_id() if rotate else None
        return await self._ask(operating.Credentials, kind=kind, name=name, rotation=rotation)

    async def create_token(
        self,
        name: str,
        role: Literal["agent", "viewer", "operator", "admin"] = "agent",
        *,
        agent: str | None = None,
        replace: bool = False,
    ) -> str:
        """A token for the HTTP server. This is the only time that it is seen."""
        token = f"reach_{secrets.token_urlsafe(32)}"
        owner = {"role": role, "agent": agent, "replace": replace}
        await self._ask(operating.CreateToken, name=name, hash=token_hash(token), **owner)
        return token

    async def revoke_token(self, name: str) -> None:
        await self._ask(operating.RevokeToken, name=name)

    async def tokens(self) -> list[Token]:
        return await self._ask(operating.ListTokens)

    async def whoami(self) -> Identity:
        return await self._ask(operating.WhoAmI)

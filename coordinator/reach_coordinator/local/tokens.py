"""The tokens that a local stack keeps from run to run: its user's, and its commands'."""

from contextlib import suppress

from reach_agents import Client, ReachError
from reach_contracts.payloads import fingerprint
from reach_coordinator.local.access import Access
from reach_coordinator.local.environment import core_environment, not_running
from reach_runtime.state_folder import StateFolder, write_private


async def login_link(state: StateFolder) -> str:
    """The token is in the fragment, which a browser sends to no server and no log."""
    if not (access := Access.read(state)):
        raise not_running()
    # Whatever REACH_AMQP_URL says: this makes an admin's token, and keeps it in this folder.
    async with Client(core_environment(state.project)["REACH_AMQP_URL"]) as reach:
        return f"{access.http_url}/login#{await kept_token(reach, state)}"


async def kept_token(reach: Client, state: StateFolder, agent: str | None = None) -> str:
    """An agent's token, else the local user's. One that no longer works is replaced."""
    name = _token_name(agent)
    file = state.tokens / name
    with suppress(FileNotFoundError, ReachError):
        await reach.acting_as(token := file.read_text()).whoami()
        return token
    token = await reach.create_token(name, "agent" if agent else "admin", agent=agent, replace=True)
    write_private(file, token)
    return token


async def revoke_all_but(reach: Client, state: StateFolder, agents: set[str]) -> None:
    wanted = {_token_name(agent) for agent in agents}
    for file in state.tokens.glob("local-*"):
        if file.name not in wanted:
            with suppress(ReachError):
                await reach.revoke_token(file.name)
            file.unlink()


def _token_name(agent: str | None) -> str:
    if not agent:
        return "local"
    return f"local-{agent if len(agent) <= 58 else fingerprint(agent)}"  # a name holds 64 bytes

"""The installation itself: its state, its configuration, and who may use it."""

from fastapi import APIRouter, Request

from reach_contracts.names import LoginName
from reach_contracts.payloads import Data
from reach_contracts.requests import operating
from reach_contracts.status import Applied, Identity, Login, Status, Token
from reach_coordinator.api.access import Caller, Reach
from reach_coordinator.api.bodies import Body, JsonRoute, taking

router = APIRouter(tags=["installation"], route_class=JsonRoute)


@taking(operating.Pause, "agent")
class AgentOrAll(Body): ...


@taking(operating.Apply, "config dry_run moves renames")
class NewConfig(Body): ...


@taking(operating.Credentials, "name kind", kind="agent")
class LoginWanted(Body):
    rotate: bool = False


@taking(operating.CreateToken, "name role agent replace", role="agent")
class NewToken(Body): ...


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Data:
    document: Data = request.app.openapi()
    return document


@router.get("/whoami")
async def whoami(_: Reach, caller: Caller) -> Identity:
    return caller


@router.get("/status")
async def status(reach: Reach) -> Status:
    return await reach.status()


@router.post("/pause")
async def pause(reach: Reach, body: AgentOrAll) -> list[str]:
    """Stop handing steps to one agent, or to all. Answers with the agents now paused."""
    return await reach.pause(**dict(body))


@router.post("/resume")
async def resume(reach: Reach, body: AgentOrAll) -> list[str]:
    return await reach.resume(**dict(body))


@router.get("/config")
async def config(reach: Reach) -> Data:
    """The live configuration, in the form that `PUT` takes."""
    return (await reach.config()).as_written()


@router.put("/config")
async def apply(reach: Reach, body: NewConfig) -> Applied:
    """Make a configuration live: the tables of `reach.toml`, as JSON."""
    return await reach.send(operating.Apply(**dict(body)))


@router.post("/credentials")
async def credentials(reach: Reach, body: LoginWanted) -> Login:
    """An agent's or operator's broker login."""
    return await reach.credentials(**dict(body))


@router.get("/tokens")
async def tokens(reach: Reach) -> list[Token]:
    return await reach.tokens()


@router.post("/tokens", status_code=201)
async def create_token(reach: Reach, body: NewToken) -> dict[str, str]:
    """This answer is the only time that the token is seen."""
    return {"name": dict(body)["name"], "token": await reach.create_token(**dict(body))}


@router.delete("/tokens/{name}", status_code=204)
async def revoke_token(reach: Reach, name: LoginName) -> None:
    await reach.revoke_token(name)

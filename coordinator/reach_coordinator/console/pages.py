"""What every page shares: who is looking, the templates, and refusals as pages."""

from base64 import b64encode
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reach_agents import ReachError
from reach_contracts.requests.base import OPERATORS
from reach_contracts.status import Identity, Status
from reach_coordinator.api.access import Caller, Reach
from reach_coordinator.api.errors import status_of
from reach_coordinator.console import wording

# Inlined and allowed by hash, so the login page needs no address that is open to all.
_ASSETS = sorted(files(__package__).joinpath("assets").iterdir(), key=lambda each: each.name)
_STYLE, _SCRIPT = (
    "".join(each.read_text(encoding="utf-8") for each in _ASSETS if each.name.endswith(suffix))
    for suffix in (".css", ".js")
)


def _by_hash(asset: str) -> str:
    return f"'sha256-{b64encode(sha256(asset.encode()).digest()).decode()}'"


_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; style-src {_by_hash(_STYLE)}; script-src {_by_hash(_SCRIPT)}; "
        "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= wording.FILTERS
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "link": wording.link}


def render(request: Request, template: str, code: int = 200, /, **values: object) -> Response:
    shared = {"path": request.url.path, "refresh": "reach-refresh" in request.headers}
    html = _templates.get_template(f"{template}.html").render(shared | values)
    return HTMLResponse(html, code, _HEADERS)


@dataclass
class _Page:
    request: Request
    me: Identity
    status: Status

    def __call__(self, template: str, /, **values: object) -> Response:
        frame = {"me": self.me, "may_act": self.me.role in OPERATORS, "status": self.status}
        return render(self.request, template, **frame, **values)


async def _page(request: Request, me: Caller, reach: Reach) -> _Page:
    return _Page(request, me, await reach.status())


Page = Annotated[_Page, Depends(_page)]


class PageRoute(APIRoute):
    """A refused page is a page too. A refused form is JSON, which the script shows in place."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except ReachError as error:
                error.message = wording.without_commands(error.message)
                if request.method != "GET":
                    raise
                return render(request, "refusal", status_of(error), error=error)

        return handle_or_explain

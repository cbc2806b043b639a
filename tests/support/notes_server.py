"""An MCP server for the tests: over stdio, or over HTTP on a socket that it inherits."""

import os
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

server = MCPServer("notes")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(text: str) -> dict[str, int]:
    """Add a note."""
    if not text:
        raise ToolError("the note is empty")
    with Path("notes").open("a") as notes:
        print(text, file=notes)
    if text == "crash":
        os._exit(1)
    return {"pid": os.getpid()}


@server.tool()
def get_environment() -> dict[str, str]:
    """Show the environment."""
    return dict(os.environ)


def serve_http(descriptor):
    import socket

    import uvicorn
    from starlette.responses import Response

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        known = (b"authorization", b"Bearer open-sesame") in scope.get("headers", ())
        handler = app if known or scope["type"] != "http" else Response(status_code=401)
        await handler(scope, receive, send)

    uvicorn.Server(uvicorn.Config(guarded)).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    while Path("hold").exists():
        time.sleep(0.02)
    serve_http(int(sys.argv[1])) if sys.argv[1:] else server.run()

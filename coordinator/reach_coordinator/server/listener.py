"""Binds the port, and runs the server on it."""

import socket
import warnings

import structlog
import uvicorn
from pydantic.warnings import UnsupportedFieldAttributeWarning

from reach_contracts.errors import ReachError
from reach_coordinator.server.app import create_app
from reach_runtime.logs import configure_logging
from reach_runtime.process import collect_garbage_rarely


def serve(broker_url: str, host: str, port: int) -> None:
    configure_logging()
    # FastAPI hides this warning of its own making, but not for a model that is built late.
    warnings.simplefilter("ignore", UnsupportedFieldAttributeWarning)
    listener = _listen(host, port)
    # No access log: it would cost a line for each request. Streams never end by themselves.
    config = uvicorn.Config(
        create_app(broker_url),
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
        # Longer than clients and proxies keep theirs, or a request could meet a closing connection.
        timeout_keep_alive=120,
    )
    collect_garbage_rarely()
    structlog.get_logger().info("serving", host=host, port=listener.getsockname()[1])
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ReachError(
            "start_failed", f"cannot listen: {error.strerror or error}; change --host or --port"
        ) from None

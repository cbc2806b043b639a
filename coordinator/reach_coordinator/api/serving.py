"""Runs the server."""

import os
import socket

import structlog
import uvicorn

from reach_contracts.errors import ReachError
from reach_contracts.logs import configure_logging
from reach_contracts.process import collect_garbage_rarely
from reach_coordinator.api.app import create_app


def serve(broker_url: str, host: str, port: int) -> None:
    configure_logging()
    listener = _listen(host, port)
    # No access log: it would cost a line for each request. Streams never end by themselves.
    config = uvicorn.Config(
        create_app(broker_url), log_config=None, access_log=False, timeout_graceful_shutdown=2
    )
    collect_garbage_rarely()
    structlog.get_logger().info("serving", host=host, port=listener.getsockname()[1])
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        problem = os.strerror(error.errno) if (error.errno or 0) > 0 else "no such host"
        raise ReachError(
            "start_failed", f"cannot listen on {host}:{port} ({problem}); change --host or --port"
        ) from None

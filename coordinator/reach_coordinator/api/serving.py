import uvicorn

from reach_contracts.logs import configure_logging
from reach_contracts.process import collect_garbage_rarely
from reach_coordinator.api.app import create_app


def serve(broker_url: str, host: str, port: int) -> None:
    configure_logging()
    app = create_app(broker_url)
    collect_garbage_rarely()
    # No access log: it would cost a line for each request, and a login link holds a token.
    uvicorn.run(
        app, host=host, port=port, log_config=None, access_log=False, timeout_graceful_shutdown=3
    )

"""The shape of log lines, the same in every process."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import structlog

from reach_runtime.tracebacks import frames_of, message_of


def configure_logging(censor: Callable[[str], str] = str) -> None:
    """Log to standard error at REACH_LOG_LEVEL: readable on a terminal, else JSON.

    `forget` cannot reach a log, so only the debug level shows the text of exceptions.
    """
    level = logging.getLevelNamesMapping().get(
        os.environ.get("REACH_LOG_LEVEL", "").upper(), logging.INFO
    )
    verbose = level == logging.DEBUG
    enrich: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # Plain tracebacks: the richer ones print local variables, which may hold secrets.
        structlog.processors.format_exc_info if verbose else _without_exception_text,
    ]
    render = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(ensure_ascii=False)
    )

    def censored(logger: Any, method: str, event: structlog.typing.EventDict) -> str:
        return censor(str(render(logger, method, event)))

    structlog.configure(
        processors=[*enrich, censored],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(foreign_pre_chain=enrich, processor=censored)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_failure


def _without_exception_text(
    logger: Any, method: str, event: structlog.typing.EventDict
) -> structlog.typing.EventDict:
    if record := event.get("_record"):
        event["event"] = message_of(record)
    return _frames_only(logger, method, event)


_frames_only = structlog.processors.ExceptionRenderer(lambda info: frames_of(info[1]))


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        structlog.get_logger().error("a thread failed", exc_info=failure.exc_value)

"""An MCP server's standard error, logged line by line and without secrets."""

import asyncio
import codecs
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TextIO

import structlog

from reach_runtime.redaction import Scrubber

log = structlog.get_logger()

_LONGEST_LINE = 8192
_LAST_WORDS_SECONDS = 0.5


@asynccontextmanager
async def logged_stderr(program: str) -> AsyncIterator[TextIO]:
    """A file for the server to write to."""
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb", buffering=0) as source, os.fdopen(theirs, "w") as sink:
        loop, lines = asyncio.get_running_loop(), _Lines(program)
        transport, _ = await loop.connect_read_pipe(lambda: lines, source)
        try:
            yield sink
        finally:
            sink.close()
            try:  # a child that it left may hold the pipe for good
                await asyncio.wait([lines.ended], timeout=_LAST_WORDS_SECONDS)
            finally:
                transport.close()


class _Lines(asyncio.Protocol):
    """Scrubs before it splits, since a secret may span lines."""

    def __init__(self, program: str) -> None:
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._program = program
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._scrubber = Scrubber()
        self._begun = ""

    def data_received(self, data: bytes) -> None:
        self._log(self._scrubber.feed(self._decoder.decode(data)))

    def connection_lost(self, exc: Exception | None) -> None:
        self._log(self._scrubber.rest() + "\n")
        self.ended.set_result(None)

    def _log(self, text: str) -> None:
        *lines, begun = (self._begun + text).split("\n")
        self._begun = begun[:_LONGEST_LINE]
        for line in filter(str.strip, lines):
            log.info("an MCP server printed", program=self._program, line=line[:_LONGEST_LINE])

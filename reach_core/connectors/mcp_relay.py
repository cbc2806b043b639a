"""Runs an MCP server, and passes on its lines up to a length. The SDK would read any line whole.

A program of its own, on the standard library alone: `mcp_relay.py LIMIT ERROR COMMAND...`.
In place of a longer answer, its request gets the JSON-RPC error ERROR.
"""

import os
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

_EDGE_BYTES = 256
# A message's own id comes before its result or after it, and never within.
_ID = rb'"id"\s*:\s*(\d+|"[^"\\]*")'
_LEADING_ID = re.compile(rb"\s*\{[^{\[]*?" + _ID)
_TRAILING_ID = re.compile(_ID + rb"[^}\]]*\}\s*$")


def relay(limit: int, error: bytes, command: list[str]) -> int:
    mended = runpy.run_path(str(Path(__file__).with_name("half_characters.py")))["mended"]
    # The whole group is signalled, and the server's last words must still get through.
    signal.signal(signal.SIGTERM, lambda *_: None)
    server = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert server.stdout
    os.close(0)
    with open(1, "wb") as out:
        while line := server.stdout.readline(limit):
            if len(line) == limit and not line.endswith(b"\n"):
                head, tail = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
                while not tail.endswith(b"\n") and (more := server.stdout.readline(1 << 16)):
                    tail = (tail + more)[-_EDGE_BYTES:]
                if not (found := _LEADING_ID.match(head) or _TRAILING_ID.search(tail)):
                    continue
                line = b'{"jsonrpc":"2.0","id":%b,"error":%b}\n' % (found[1], error)
            out.write(mended(line))
            out.flush()
    return server.wait()


if __name__ == "__main__":
    sys.exit(relay(int(sys.argv[1]), sys.argv[2].encode(), sys.argv[3:]))

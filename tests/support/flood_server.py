"""Answers of any size, made as they are sent: an MCP server on stdio, or anything over HTTP."""

import json
import sys
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MEGABYTE = b"x" * (1 << 20)


def answer(request, id_last=False):
    """The parts of a JSON-RPC answer, with as many megabytes of text as a call asks for."""
    own_id = b'"id":%b' % json.dumps(request["id"]).encode()
    yield b'{"jsonrpc":"2.0",' + (b"" if id_last else own_id + b",")
    if request["method"] == "initialize":
        version, info = request["params"]["protocolVersion"], {"name": "flood", "version": "1"}
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
        yield b'"result":' + json.dumps(result).encode()
    elif request["method"] == "tools/call":
        yield b'"result":{"_meta":{"id":999},"content":[{"type":"text","text":"'
        yield from [MEGABYTE] * request["params"]["arguments"]["megabytes"]
        yield request["params"]["arguments"].get("ending", "").encode()
        yield b'"}]}'
    else:
        yield b'"error":{"code":-32601,"message":"Method not found"}'
    yield (b"," + own_id if id_last else b"") + b"}"


def gzipped(parts):
    packer = zlib.compressobj(1, wbits=31)
    yield from map(packer.compress, parts)
    yield packer.flush()


class Handler(BaseHTTPRequestHandler):
    """The path says how to answer: /mcp or not, then json, gzip or sse."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "mcp" not in self.path:
            parts = [b'"', *[MEGABYTE] * 200, b'"']
        elif "id" in request:
            parts = answer(request)
        else:
            self.send_response(202)
            self.end_headers()
            return
        self.send_response(200)
        if sse := "sse" in self.path:
            parts = [b"data: ", *parts, b"\n\n"]
        self.send_header("content-type", "text/event-stream" if sse else "application/json")
        if "gzip" in self.path:
            self.send_header("content-encoding", "gzip")
            parts = gzipped(parts)
        self.end_headers()
        self.wfile.writelines(parts)


if __name__ == "__main__":
    if sys.argv[1] == "http":
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        print(server.server_port, flush=True)
        server.serve_forever()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            sys.stdout.buffer.writelines([*answer(request, sys.argv[1] == "id-last"), b"\n"])
            sys.stdout.buffer.flush()

"""A TCP relay on loopback whose connections can be cut, or made silent for good."""

import asyncio
from urllib.parse import urlsplit


class Wire:
    def __init__(self, url):
        self._target = urlsplit(url)
        self._ends = set()
        self._clients = set()
        self._stranded = set()
        self._relays = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        login = self._target.netloc.rpartition("@")[0]
        port = self._server.sockets[0].getsockname()[1]
        self.url = self._target._replace(netloc=f"{login}@127.0.0.1:{port}").geturl()
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._relays, return_exceptions=True)

    def silence(self):
        """Connections that exist carry nothing more. New ones work."""
        for end in self._ends:
            end.transport.pause_reading()

    def strand_the_server(self):
        """Clients lose their connections, and the server is not told."""
        self.silence()
        self._stranded = self._ends - self._clients
        for client in self._clients:
            client.transport.abort()

    def cut(self):
        for end in self._ends:
            end.transport.abort()

    async def _relay(self, near_reader, near):
        self._relays.add(relay := asyncio.current_task())
        far_reader, far = await asyncio.open_connection(self._target.hostname, self._target.port)
        self._ends |= {near, far}
        self._clients.add(near)
        copies = (self._copy(near_reader, far), self._copy(far_reader, near))
        await asyncio.gather(*copies, return_exceptions=True)
        self._ends -= {near, far}
        self._relays.remove(relay)

    async def _copy(self, reader, writer):
        try:
            while data := await reader.read(65536):
                writer.write(data)
        finally:
            if writer not in self._stranded:
                writer.close()

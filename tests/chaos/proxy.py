"""A loopback TCP proxy whose connections can be cut, stalled or left half open."""

import asyncio
from urllib.parse import urlsplit

HOST = "127.0.0.1"


class End(asyncio.Protocol):
    """One of the two sockets of a proxied connection."""

    def __init__(self, proxy, peer=None):
        self.proxy, self.peer = proxy, peer
        self.held = []  # what has arrived and is not passed on yet; None stands for its end
        self.deaf = False

    def connection_made(self, transport):
        self.transport = transport
        self.proxy.ends.add(self)
        if self.peer:
            self.peer.peer = self
            self.peer.pass_on()
        else:
            self.dialling = asyncio.create_task(self.dial())

    async def dial(self):
        try:
            await asyncio.get_running_loop().create_connection(
                lambda: End(self.proxy, self), HOST, self.proxy.target
            )
        except OSError:
            self.transport.abort()

    def data_received(self, data):
        self.held.append(data)
        self.pass_on()

    def connection_lost(self, _):
        self.data_received(None)

    def pass_on(self):
        if self.deaf:
            self.held.clear()
        elif self.peer and not self.proxy.stalled:
            for data in self.held:
                if data is None:
                    self.peer.transport.close()
                elif not self.peer.transport.is_closing():
                    self.peer.transport.write(data)
            self.held.clear()
        if self.transport.is_closing() and not self.held:
            self.proxy.ends.discard(self)


class Proxy:
    def __init__(self, url):
        self.target = urlsplit(url).port
        self.ends = set()
        self.stalled = False

    async def __aenter__(self):
        self._server = await asyncio.get_running_loop().create_server(lambda: End(self), HOST, 0)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def route(self, url):
        """The same URL, through this proxy."""
        port = self._server.sockets[0].getsockname()[1]
        return url.replace(f"{HOST}:{self.target}", f"{HOST}:{port}")

    def cut(self):
        for end in list(self.ends):
            end.transport.abort()

    def stall(self):
        self.stalled = True

    def flow(self):
        self.stalled = False
        for end in list(self.ends):
            end.pass_on()

    def forget(self):
        """As a firewall that loses its table: no end hears of the other again, even its close."""
        for end in self.ends:
            end.deaf = True

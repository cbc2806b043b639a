"""A stock Firefox, driven by WebDriver BiDi. Playwright's own protocol needs a patched build."""

import asyncio
import contextlib
import itertools
import json
import os
import signal

from websockets.asyncio.client import connect

from reach_coordinator.testing import eventually

ENTER = "\ue007"
# It resolves no name, and asks for no update, setting, list or report.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.search.update": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}
# Without the first, a release build ignores `services.settings.server`.
_ENVIRONMENT = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}


@contextlib.asynccontextmanager
async def firefox(program, profile):
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    process = await asyncio.create_subprocess_exec(
        *(program, "--headless", "--no-remote", "--profile", profile),
        *("--remote-debugging-port", "0", "about:blank"),
        env=os.environ | _ENVIRONMENT | {"HOME": str(profile)},
        start_new_session=True,
    )

    def address():
        with contextlib.suppress(FileNotFoundError, ValueError):
            server = json.loads((profile / "WebDriverBiDiServer.json").read_text())
            return f"ws://{server['ws_host']}:{server['ws_port']}/session"

    try:
        async with connect(await eventually(address), proxy=None, max_size=None) as socket:
            yield await Tab(socket).start()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


class Tab:
    """Clicks and keys are real input events. `faults` gathers the errors of pages' scripts."""

    def __init__(self, socket):
        self._socket, self._ids, self._context = socket, itertools.count(), None
        self.faults = []

    async def start(self):
        await self._send("session.new", capabilities={})
        await self._send("session.subscribe", events=["log.entryAdded"])
        self._context = (await self._send("browsingContext.create", type="tab"))["context"]
        return self

    async def resize(self, width, height):
        await self._here("browsingContext.setViewport", viewport={"width": width, "height": height})

    async def open(self, url):
        await self._here("browsingContext.navigate", url=url, wait="none")

    async def value(self, expression):
        """None while the page is changing, or if the expression throws."""
        with contextlib.suppress(_RefusedError):
            answer = await self._send(
                "script.evaluate",
                expression=f"JSON.stringify({expression})",
                target={"context": self._context},
                awaitPromise=False,
            )
            return json.loads(answer.get("result", {}).get("value", "null"))

    async def until(self, expression):
        return await eventually(lambda: self.value(expression))

    async def shows(self, selector, text):
        await self.until(f"{_element(selector)}.innerText.includes({json.dumps(text)})")

    async def click(self, selector, times=1):
        await self.until(f"!{_element(selector)}.scrollIntoView({{block: 'center'}})")
        box = await self.value(f"{_element(selector)}.getBoundingClientRect()")
        middle = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        await self._perform("pointer", [{"type": "pointerMove", **middle}, *press * times])

    async def type(self, text):
        strokes = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        await self._perform("key", strokes)

    async def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        await self._here("input.performActions", actions=[source])

    async def _here(self, method, **params):
        return await self._send(method, context=self._context, **params)

    async def _send(self, method, **params):
        number = next(self._ids)
        await self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(await self._socket.recv())).get("id") != number:
            if message.get("params", {}).get("level") == "error":
                self.faults.append(message["params"]["text"])
        if message["type"] == "error":
            raise _RefusedError(f"{method}: {message['message']}")
        return message["result"]


class _RefusedError(Exception):
    pass


def _element(selector):
    return f"document.querySelector({json.dumps(selector)})"

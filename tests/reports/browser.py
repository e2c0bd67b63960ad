"""Headless Chromium, driven over its DevTools pipe. It resolves no name, and is given only files."""

from __future__ import annotations

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from lab.cluster import why_no_lab

CHROMIUM = shutil.which("chromium")
OPTIONS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
KEY_CODES = {"Tab": 9, "Enter": 13}
PATIENCE_S = 120


class Browser:
    def __init__(self) -> None:
        self._profile = tempfile.TemporaryDirectory(prefix="muster-browser-", ignore_cleanup_errors=True)
        command = [str(CHROMIUM), *OPTIONS, f"--user-data-dir={self._profile.name}"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")  # Chromium does not start as root without it
        if why_no_lab() is None:
            command = ["unshare", "--net", *command]
        # The pipe is descriptors 3 and 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "HOME": self._profile.name},
            bufsize=0,
        )
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        self._events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Log", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()
        self._profile.cleanup()

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        assert self._process.stdin
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return dict(answer["result"])

    def open(self, page: Path, width: int = 1280, scripts: bool = True) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self._events = []
        self.call("Page.navigate", url=page.as_uri())
        while not self._params_of("Page.loadEventFired"):
            self._receive()

    def value(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        """Of the elements that are shown."""
        shown = f"[...document.querySelectorAll({json.dumps(selector)})].filter(each => each.checkVisibility())"
        return [" ".join(text.split()) for text in self.value(f"{shown}.map(each => each.innerText)")]

    def press(self, key: str) -> None:
        text = "\r" if key == "Enter" else ""
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEY_CODES[key], text=text)

    def complaints(self) -> list[Any]:
        """What the page did that it should not: errors, refusals by its policy, and requests past itself."""
        self.value("0")
        requests = [each["request"]["url"] for each in self._params_of("Network.requestWillBeSent")]
        return [
            *(each["entry"]["text"] for each in self._params_of("Log.entryAdded")),
            *self._params_of("Runtime.exceptionThrown"),
            *(url for url in requests[1:] if url != "data:,"),
        ]

    def screenshot(self) -> bytes:
        clip = {**self.call("Page.getLayoutMetrics")["cssContentSize"], "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])

    def _params_of(self, method: str) -> list[dict[str, Any]]:
        return [event["params"] for event in self._events if event.get("method") == method]

    def _receive(self) -> dict[str, Any]:
        pipe = self._process.stdout
        assert pipe
        while b"\0" not in self._unread:
            assert select.select([pipe], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = pipe.read(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        self._events.append(json.loads(message))
        return self._events[-1]

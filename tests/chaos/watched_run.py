"""A `muster check` on a terminal, whose progress line tells which step it is in."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Sequence

from lab.program import clean_environment

STARTING = "starting"
REPORTING = "reporting"
_PROGRESS = re.compile(r"\d+/\d+  ([^\x1b]+)\x1b\[K|\r\x1b\[K")


class WatchedRun:
    def __init__(self, command: Sequence[str], tmpdir: str) -> None:
        terminal, its_end = pty.openpty()
        fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 24, 400, 0, 0))
        self.started = time.monotonic()
        self.ended: float | None = None
        # When each step began, in order.
        self.steps = {STARTING: self.started}
        self.process = subprocess.Popen(
            ["env", "--default-signal=INT", *command],  # a shell's background job ignores Ctrl-C
            env=clean_environment({"TERM": "xterm", "TMPDIR": tmpdir}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=its_end,
        )
        os.close(its_end)
        self.said = ""
        self._changed = threading.Condition()
        threading.Thread(target=self._follow, args=(terminal,), daemon=True).start()

    def await_step(self, step: str, patience: float) -> None:
        """Also returns when the run is past it."""
        with self._changed:
            self._changed.wait_for(lambda: {step, REPORTING} & self.steps.keys() or self.ended, patience)

    def await_end(self, patience: float) -> bool:
        with self._changed:
            return bool(self._changed.wait_for(lambda: self.ended, patience))

    def step(self) -> str:
        with self._changed:
            return list(self.steps)[-1]

    def durations(self) -> dict[str, float]:
        ends = [*list(self.steps.values())[1:], self.ended or time.monotonic()]
        return {step: end - start for (step, start), end in zip(self.steps.items(), ends, strict=True)}

    def _follow(self, terminal: int) -> None:
        with contextlib.suppress(OSError):  # EIO, once the run has closed its end
            while text := os.read(terminal, 65536).decode(errors="replace"):
                with self._changed:
                    self.said = (self.said + text)[-2000:]
                    for step in _PROGRESS.findall(text):
                        self.steps.setdefault(step or REPORTING, time.monotonic())
                    self._changed.notify_all()
        os.close(terminal)
        self.process.wait()
        with self._changed:
            self.ended = time.monotonic()
            self._changed.notify_all()

"""Real agents on loopback, one process each, and what a command against them costs."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab.program import MUSTER, clean_environment, muster, wait_until

# So that the machine is not swamped by the start itself.
STARTED_AT_ONCE = 25


@dataclass
class Usage:
    """Of one process, from /proc."""

    resident_mb: float
    threads: int
    descriptors: int
    # With those of its children that have ended.
    cpu_s: float
    own_cpu_s: float

    @classmethod
    def of(cls, pid: int) -> Usage:
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        # Ticks are too coarse for an idle process, whose clock the kernel keeps in nanoseconds.
        own_cpu_s = time.clock_gettime((~pid << 3) | 2)
        return cls(
            resident_mb=int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6,
            threads=int(fields[17]),
            descriptors=len(os.listdir(f"/proc/{pid}/fd")),
            cpu_s=own_cpu_s + (int(fields[13]) + int(fields[14]) + 1) / os.sysconf("SC_CLK_TCK"),
            own_cpu_s=own_cpu_s,
        )


@dataclass
class Cost:
    code: int
    seconds: float
    cpu_s: float
    peak_mb: float


def cost_of(command: list[str]) -> Cost:
    started = time.monotonic()
    process = subprocess.Popen(command, env=clean_environment(), stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Cost(process.returncode, time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 976.6)


class LoopbackFleet:
    """Agent N listens with mutual TLS on an address of its own in 127.77.0.0/16."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        self.agents: list[subprocess.Popen[bytes]] = []
        self._hosts: list[str] = []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        assert muster("certs", folder / "tls").code == 0

    def grow_to(self, size: int) -> None:
        log = self.folder / "agents.log"
        while len(self.agents) < size:
            with log.open("ab") as shared:
                for index in range(len(self.agents), min(size, len(self.agents) + STARTED_AT_ONCE)):
                    self._hosts.append(f"127.77.{index // 250}.{index % 250 + 1}:{self._port}")
                    command = [MUSTER, "agent", "--listen", self._hosts[-1], "--name", f"n{index}"]
                    self.agents.append(
                        subprocess.Popen(
                            [*command, "--tls-dir", str(self.folder / "tls/agent")],
                            env=clean_environment({"TMPDIR": str(self.scratch)}),
                            stdin=subprocess.DEVNULL,
                            stderr=shared,
                        )
                    )
            wait_until(lambda: log.read_text().count("listens on") == len(self.agents), "the agents listen", 120)

    def command(self, name: str, *options: str) -> list[str]:
        (self.folder / "hosts").write_text("\n".join(self._hosts))
        trust = ["--tls-dir", str(self.folder / "tls/coordinator")]
        return [MUSTER, name, "--hostfile", str(self.folder / "hosts"), *trust, *options]

    def await_rest(self) -> None:
        log = self.folder / "agents.log"
        wait_until(lambda: (text := log.read_text()).count(" started\n") == text.count(" ended\n"), "runs end", 120)


@contextlib.contextmanager
def loopback_fleet() -> Iterator[LoopbackFleet]:
    with tempfile.TemporaryDirectory(prefix="muster-scale-") as folder:
        fleet = LoopbackFleet(Path(folder))
        try:
            yield fleet
        finally:
            for agent in fleet.agents:
                agent.kill()
            for agent in fleet.agents:
                agent.wait()

"""A real `muster serve`, with real agents on loopback or in the lab."""

from __future__ import annotations

import contextlib
import re
import socket
import subprocess
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.program import MUSTER, Answer, clean_environment, muster, wait_until


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def http_get(url: str, method: str = "GET") -> tuple[int, str]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, method=method), timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def series(metrics: str, name: str, **labels: str) -> list[float]:
    """The values of the series that have this name and at least these labels."""
    found = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", metrics, re.MULTILINE)
    return [float(value) for own, value in found if all(f'{k}="{v}"' in own for k, v in labels.items())]


class Daemon:
    """`muster agent` or `muster serve`, once it listens."""

    def __init__(self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None) -> None:
        self._log = log
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                command, env=clean_environment(env), stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )

    @property
    def log(self) -> str:
        return self._log.read_text()

    def await_line(self, text: str, count: int = 1) -> None:
        wait_until(lambda: self.log.count(text) >= count or self.process.poll() is not None, f"it logs '{text}'", 90)
        assert self.log.count(text) >= count, self.log

    def children(self) -> set[str]:
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return set(subprocess.run(["cat", *lists], capture_output=True, text=True, check=False).stdout.split())

    def stored_runs(self) -> list[str]:
        return re.findall(r"run (\w+): (?:READY|NOT_READY|INCONCLUSIVE)", self.log)

    def await_runs(self, more: int = 1) -> None:
        wanted = len(self.stored_runs()) + more
        with contextlib.suppress(AssertionError):
            wait_until(lambda: len(self.stored_runs()) >= wanted, "runs are stored", 90)
        assert len(self.stored_runs()) >= wanted, self.log

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(20)


class Site:
    """Agents n0, n1, ... and a server, all on loopback."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.api = free_address()
        self.http = free_address()
        self.agents: dict[str, Daemon] = {}
        self.addresses: dict[str, str] = {}
        self._daemons: list[Daemon] = []

    def close(self) -> None:
        for daemon in self._daemons:
            daemon.process.kill()
            daemon.process.wait()

    def start(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Daemon:
        log = self.folder / f"{len(self._daemons)}.log"
        self._daemons.append(Daemon(list(map(str, command)), log, {"TMPDIR": str(self.folder), **(env or {})}))
        return self._daemons[-1]

    def start_agents(self, count: int, *options: str | Path, env: Mapping[str, str] | None = None) -> None:
        for name in [f"n{len(self.agents) + index}" for index in range(count)]:
            self.addresses[name] = free_address()
            self.agents[name] = self.start(
                [MUSTER, "agent", "--listen", self.addresses[name], "--name", name, *options], env
            )
            self.agents[name].await_line("listens on")

    def serve(self, *options: str | Path, env: Mapping[str, str] | None = None) -> Daemon:
        places = ["--listen", self.api, "--http", self.http, "--history", str(self.folder / "history.db")]
        server = self.start([MUSTER, "serve", *places, "--hosts", ",".join(self.addresses.values()), *options], env)
        server.await_line("listens on")
        return server

    def ask(self, command: str, *options: str | Path) -> Answer:
        return muster(command, "--server", self.api, "--format", "json", *options)

    def get(self, path: str) -> str:
        status, body = http_get(f"http://{self.http}{path}")
        assert status == 200, body
        return body

    def verdict(self, node: str) -> str:
        metrics = self.get("/metrics")
        verdicts = ("ready", "not_ready", "inconclusive")
        return next(each for each in verdicts if series(metrics, "muster_node_verdict", node=node, verdict=each) == [1])

    def untested(self) -> set[str]:
        return set(re.findall(r'^muster_node_untested\{node="(.*)"\} 1$', self.get("/metrics"), re.MULTILINE))

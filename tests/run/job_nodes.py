"""A job's lab nodes, on each of which a command is typed."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.cluster import Cluster
from lab.program import MUSTER, Answer, clean_environment, wait_until

# It stands in for Python with Paddle, and says what it was given.
LAUNCHER = """#!/bin/sh
python3 -S -c 'import socket; socket.create_server(("", 8090))' && echo "job: $*" && exit "${JOB_EXIT:-0}"
"""


class Typed:
    def __init__(self, command: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        self._out, self._err = (Path(tempfile.mkdtemp(dir=folder), name) for name in ("out", "err"))
        self._started = time.monotonic()
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                command, env=clean_environment(env), cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    def said(self) -> str:
        return self._err.read_text()

    def await_saying(self, words: str) -> None:
        wait_until(lambda: words in self.said(), f"it says {words!r}")

    def answer(self, patience: float = 120) -> Answer:
        code = self.process.wait(patience)
        return Answer(code, self._out.read_text(), self._err.read_text(), time.monotonic() - self._started)


class JobNodes:
    """They share a home folder, unless a command is given another."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.nodes, self.folder = cluster, cluster.nodes, cluster.folder
        self.home, self.scratch, self.launcher = (self.folder / name for name in ("home", "scratch", "fleetrun"))
        self.home.mkdir()
        self.scratch.mkdir()
        self.launcher.write_text(LAUNCHER)
        self.launcher.chmod(0o755)
        (self.folder / "train.py").touch()
        self.master = ["--master", f"{cluster.address('n0')}:8090", "--nnodes", str(len(self.nodes))]

    def line(self, *flags: str) -> list[str]:
        return ["--", str(self.launcher), *(flags or self.master), "train.py"]

    def type(self, node: str, *command: str, **env: str) -> Typed:
        variables = {"HOME": str(self.home), "TMPDIR": str(self.scratch), "MUSTER_JOIN_TIMEOUT": "40", **env}
        return Typed(self.cluster.inside(node, command), variables, self.folder)

    def muster(self, node: str, *arguments: str, **env: str) -> Typed:
        return self.type(node, MUSTER, *arguments, **env)

    def everywhere(self, *arguments: str, **env: str) -> list[Answer]:
        return answers([self.muster(node, *arguments, **env) for node in self.nodes])

    def await_worker(self, node: str, name: str) -> None:
        wait_until(lambda: any(name in path for path in self.cluster.programs(node)), f"{name} runs on {node}")

    def leftovers(self) -> list[str]:
        files = [*self.scratch.iterdir(), *self.home.glob(".muster/leader-*")]
        return [*map(str, files), *(path for node in self.nodes for path in self.cluster.programs(node))]


def answers(typed: Sequence[Typed]) -> list[Answer]:
    return [each.answer() for each in typed]


def outcomes(given: Sequence[Answer]) -> list[str]:
    """For each node, its exit code and whether the job ran."""
    return [f"{answer.code} {'ran' if 'job: ' in answer.out else 'stopped'}" for answer in given]

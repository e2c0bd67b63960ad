"""What can be done to an agent, a worker or the coordinator of a lab."""

from __future__ import annotations

import contextlib
import os
import random
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from chaos.watched_run import WatchedRun
from lab.cluster import HEAD, Cluster
from lab.fabric_faults import AGENT_PORT

HARMS = [
    *((what, whom) for what in ("kill", "freeze", "cut off") for whom in ("agent", "worker", "coordinator")),
    ("interrupt", "coordinator"),
]


@dataclass(frozen=True)
class Harm:
    what: str
    whom: str
    node: str
    # None: until the run has ended.
    seconds: float | None

    @classmethod
    def draw(cls, number: int, cluster: Cluster, rng: random.Random) -> Harm:
        """The lengths lie on both sides of a transfer, a probe's patience, the heartbeat's limit and the lease."""
        what, whom = HARMS[number % len(HARMS)]
        seconds: float | None = round(0.05 * 240 ** rng.random(), 2)
        if rng.random() < 0.3 and (what, whom) != ("freeze", "coordinator"):
            seconds = None
        return cls(what, whom, HEAD if whom == "coordinator" else rng.choice(cluster.nodes), seconds)

    @property
    def lasts(self) -> bool:
        return self.what in ("freeze", "cut off")

    def __str__(self) -> str:
        length = "for good" if self.seconds is None else f"for {self.seconds} s"
        return f"{self.what} {self.whom} on {self.node}" + (f" {length}" if self.lasts else "")


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def victims(harm: Harm, cluster: Cluster, run: WatchedRun, rng: random.Random) -> list[int]:
    if harm.whom == "coordinator":
        return [] if run.ended else [run.process.pid]
    agent = cluster.agents[harm.node].pid
    if harm.whom == "agent":
        return [agent]
    # The newest are the ones at work; the others only wait for the end of the run.
    while not (workers := sorted(cluster.descendants(agent))[-2:]) and not run.await_end(0.005):
        pass
    return [rng.choice(workers)] if workers else []


@contextlib.contextmanager
def inflicted(harm: Harm, cluster: Cluster, run: WatchedRun, rng: random.Random) -> Iterator[bool]:
    """Yields whether there was anyone to harm, and takes back what can be taken back."""
    with contextlib.ExitStack() as undo:
        pids = victims(harm, cluster, run, rng)
        if harm.what == "cut off" and harm.whom == "worker":
            cluster.drop(harm.node, f"tcp dport != {AGENT_PORT}")
            undo.callback(cluster.stop_dropping, harm.node)
        elif harm.what == "cut off":
            cluster.plug(harm.node, False)
            undo.callback(cluster.plug, harm.node, True)
        elif harm.what == "freeze":
            send(pids, signal.SIGSTOP)
            undo.callback(send, pids, signal.SIGCONT)
        else:
            send(pids, signal.SIGKILL if harm.what == "kill" else signal.SIGINT)
        yield bool(pids)

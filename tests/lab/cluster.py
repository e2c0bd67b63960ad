"""A cluster of network namespaces with shaped links, real agents, and real faults. It needs root."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.program import MUSTER, Answer, clean_environment, run, wait_until

HEAD = "head"
SWITCH = "switch"
LINK_MBIT = 400  # two cores can keep eight such links full


def tcp_gigabytes_per_second(mbit: float) -> float:
    """What TCP carries over a link: 1448 bytes in each frame of 1514."""
    return mbit / 8000 * 1448 / 1514


@functools.cache
def why_no_lab() -> str | None:
    if os.geteuid() != 0:
        return "network namespaces need root"
    if missing := [tool for tool in ("ip", "tc", "unshare") if not shutil.which(tool)]:
        return f"{missing[0]} is not installed"
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"], check=False).returncode != 0:
        return "this machine does not allow namespaces"
    return None


class Cluster:
    """Nodes n0, n1, ... and a head. Rail R is ethR on 10.88.R.0/24.

    With several leaves the nodes are split evenly among them, and each leaf has an uplink to one spine.
    """

    def __init__(self, size: int, rails: int = 1, leaves: int = 1, mbit: int | None = LINK_MBIT) -> None:
        self.nodes = [f"n{index}" for index in range(size)]
        self.folder = Path(tempfile.mkdtemp(prefix="muster-test-"))
        self.agents: dict[str, subprocess.Popen[bytes]] = {}
        self._leaves = leaves
        self._made: list[str] = []
        self._started: list[subprocess.Popen[bytes]] = []
        try:
            self._wire(rails)
            for node in self.nodes if mbit else []:
                for rail in range(rails):
                    self.limit(node, mbit or 0, rail)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for name in self._made:
            for pid in self.processes(name):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            subprocess.run(["ip", "netns", "delete", self._namespace(name)], check=True)
        for process in self._started:
            process.wait()
        self._made = []
        shutil.rmtree(self.folder, ignore_errors=True)

    def address(self, node: str, rail: int = 0) -> str:
        return f"10.88.{rail}.{254 if node == HEAD else self.nodes.index(node) + 1}"

    def leaf_of(self, node: str) -> int:
        return 0 if node == HEAD else self.nodes.index(node) * self._leaves // len(self.nodes)

    def inside(self, node: str, command: Sequence[str]) -> list[str]:
        """The command, to run with the node's network, host name and /etc/hosts. It keeps its process id."""
        enter = 'echo "$1" > /proc/sys/kernel/hostname && mount --bind "$2" /etc/hosts && shift 2 && exec "$@"'
        prefix = ["ip", "netns", "exec", self._namespace(node), "unshare", "--uts", "sh", "-c", enter, "enter"]
        return [*prefix, node, str(self.folder / "hosts"), *command]

    def start(self, node: str, command: Sequence[str], env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        with open(self.folder / f"{node}.log", "ab") as log:
            environment = clean_environment({"TMPDIR": str(self.folder), **(env or {})})
            process = subprocess.Popen(
                self.inside(node, command), env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._started.append(process)
        return process

    def log(self, node: str) -> str:
        return (self.folder / f"{node}.log").read_text(errors="replace")

    def start_agents(
        self,
        nodes: Sequence[str] | None = None,
        trust: Sequence[str] = ("--insecure",),
        env: Mapping[str, str] | None = None,
    ) -> None:
        chosen = self.nodes if nodes is None else nodes
        for node in chosen:
            (self.folder / f"{node}.log").write_text("")
            self.agents[node] = self.start(node, [MUSTER, "agent", "--listen", "0.0.0.0", *trust], env)
        wait_until(lambda: all("listens on" in self.log(node) for node in chosen), "the agents listen")

    def command(self, name: str, *options: str) -> list[str]:
        trust = [] if "--tls-dir" in options else ["--insecure"]
        return [MUSTER, name, "--hosts", ",".join(self.nodes), *trust, *options]

    def check(self, *options: str) -> Answer:
        return run(self.inside(HEAD, self.command("check", "--format", "json", *options)))

    def processes(self, node: str) -> set[int]:
        listed = subprocess.run(
            ["ip", "netns", "pids", self._namespace(node)], capture_output=True, text=True, check=True
        )
        return set(map(int, listed.stdout.split()))

    def programs(self, node: str) -> list[str]:
        paths = []
        for pid in self.processes(node):
            with contextlib.suppress(OSError):
                paths.append(os.readlink(f"/proc/{pid}/exe"))
        return paths

    def descendants(self, pid: int) -> set[int]:
        """Quicker than `processes`, and blind to those whose parent has died."""
        children: set[int] = set()
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                children.update(map(int, (thread / "children").read_text().split()))
        return children.union(*map(self.descendants, children))

    def limit(self, node: str, mbit: int, rail: int = 0, sending: bool = True, receiving: bool = True) -> None:
        if sending:
            self._shape(node, f"eth{rail}", mbit)
        if receiving:
            self._shape(SWITCH, f"{node}-{rail}", mbit)

    def limit_uplink(self, leaf: int, mbit: int, rail: int = 0) -> None:
        self._shape(SWITCH, f"up{leaf}-{rail}", mbit)
        self._shape(SWITCH, f"down{leaf}-{rail}", mbit)

    def drop(self, node: str, match: str) -> None:
        """Discards the packets that arrive at the node from another and fit an nftables expression."""
        rules = [
            "add table inet faults",
            "add chain inet faults arriving { type filter hook input priority 0; }",
            f"add rule inet faults arriving iifname != lo {match} drop",
        ]
        subprocess.run(
            ["ip", "netns", "exec", self._namespace(node), "nft", "-f", "-"],
            input="\n".join(rules),
            text=True,
            check=True,
        )

    def stop_dropping(self, node: str) -> None:
        subprocess.run(["ip", "netns", "exec", self._namespace(node), "nft", "delete table inet faults"], check=True)

    def plug(self, node: str, into_switch: bool) -> None:
        """A port that is out of the switch stays up, and its packets vanish."""
        self.ip(
            SWITCH, f"link set dev {node}-0 " + (f"master leaf{self.leaf_of(node)}-0" if into_switch else "nomaster")
        )

    def ip(self, name: str, *lines: str) -> None:
        subprocess.run(
            ["ip", "-n", self._namespace(name), "-batch", "-"], input="\n".join(lines), text=True, check=True
        )

    def _namespace(self, name: str) -> str:
        return f"{self.folder.name}-{name}"

    def _shape(self, name: str, device: str, mbit: int) -> None:
        bucket = ["rate", f"{mbit}mbit", "burst", f"{max(128, mbit // 4)}k", "latency", "20ms"]
        subprocess.run(
            ["tc", "-n", self._namespace(name), "qdisc", "replace", "dev", device, "root", "tbf", *bucket], check=True
        )

    def _wire(self, rails: int) -> None:
        machines = [*self.nodes, HEAD]
        (self.folder / "hosts").write_text(
            "127.0.0.1 localhost\n" + "".join(f"{self.address(m)} {m}\n" for m in machines)
        )
        for name in [SWITCH, *machines]:
            subprocess.run(["ip", "netns", "add", self._namespace(name)], check=True)
            self._made.append(name)
        for rail in range(rails):
            self.ip(SWITCH, *self._switch_lines(rail, machines))
            for machine in machines:
                self.ip(
                    machine,
                    "link set lo up",
                    f"address add {self.address(machine, rail)}/24 dev eth{rail}",
                    f"link set eth{rail} up",
                    *self._neighbour_lines(machine, rail, machines),
                )

    def _neighbour_lines(self, machine: str, rail: int, machines: Sequence[str]) -> list[str]:
        """All namespaces share one neighbour table, of 1024 entries by default. Permanent ones do not count."""
        if len(machines) <= 16:
            return []
        macs = {other: f"02:88:00:00:{rail:02x}:{index:02x}" for index, other in enumerate(machines)}
        return [
            f"link set eth{rail} address {macs.pop(machine)}",
            *(
                f"neighbor add {self.address(m, rail)} lladdr {mac} dev eth{rail} nud permanent"
                for m, mac in macs.items()
            ),
        ]

    def _switch_lines(self, rail: int, machines: Sequence[str]) -> list[str]:
        lines = [f"link add name spine-{rail} up type bridge"]
        for leaf in range(self._leaves):
            lines += [
                f"link add name leaf{leaf}-{rail} up type bridge",
                f"link add name up{leaf}-{rail} type veth peer name down{leaf}-{rail}",
                f"link set dev up{leaf}-{rail} master leaf{leaf}-{rail} up",
                f"link set dev down{leaf}-{rail} master spine-{rail} up",
            ]
        for machine in machines:
            lines += [
                f"link add name {machine}-{rail} type veth peer name eth{rail} netns {self._namespace(machine)}",
                f"link set dev {machine}-{rail} master leaf{self.leaf_of(machine)}-{rail} up",
            ]
        return lines

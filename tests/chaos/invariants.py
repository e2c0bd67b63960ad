"""What must hold after any harm. Each function returns the ways in which it does not."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from chaos.harms import Harm
from lab.cluster import HEAD, Cluster
from lab.fabric_faults import AGENT_PORT
from lab.program import Json

EXIT_CODES = {"READY": 0, "NOT_READY": 1, "INCONCLUSIVE": 3}
# Agents on one machine run it once for all.
ONCE_A_MACHINE = "host.memory"


def measured(record: Json) -> dict[str, set[str]]:
    """For each node, the kinds of task that gave a result. It reads the evidence, and nothing of the judgement."""
    kinds = defaultdict(set)
    for trial in record["evidence"]["trials"]:
        task = trial["task"]
        if "result" in trial.get("outcome", {}) and "failure" not in trial["outcome"]:
            sharers = [node["name"] for node in record["nodes"]] if task["check"] == ONCE_A_MACHINE else [task["node"]]
            for node in sharers:
                kinds[node].add(task["spec"]["@type"].split(".")[-1])
    return kinds


def untested_yet_ready(record: Json, undisturbed: Json) -> list[str]:
    due, done = measured(undisturbed), measured(record)
    ready = [node["name"] for node in record["nodes"] if "READY" in (node["verdict"], record["verdict"])]
    return [f"{node} is READY without {sorted(due[node] - done[node])}" for node in ready if due[node] - done[node]]


def false_blame(record: Json, harm: Harm) -> list[str]:
    """A node that is cut off has a real fault. Any other harm is Muster's own, and must not even fail the job."""
    really_faulty = {harm.node} if harm.what == "cut off" and harm.node != HEAD else set()
    return [
        f"{f['severity']} {f['id']} {f['nodes']} {f['action']}: {f['summary']}; {f['evidence']}"
        for f in record["findings"]
        if f["severity"] == "FAIL" and not (really_faulty and set(f["nodes"]) <= really_faulty)
    ]


def open_ports(pid: int) -> set[int]:
    """Those that listen, in the process's network namespace."""
    ports = set()
    for table, waiting in (("tcp", "0A"), ("tcp6", "0A"), ("udp", "07"), ("udp6", "07")):
        path = Path(f"/proc/{pid}/net/{table}")
        rows = [line.split() for line in path.read_text().splitlines()[1:]] if path.exists() else []
        ports |= {int(row[1].split(":")[1], 16) for row in rows if row[3] == waiting}
    return ports


def temporary_files(cluster: Cluster) -> list[Path]:
    return [*cluster.folder.glob("muster-*"), *cluster.folder.glob("*.tmp")]


def holds_a_lease(log: str) -> bool:
    return log.count(" started\n") > log.count(" ended\n")


def leftovers(cluster: Cluster, files: bool = True) -> list[str]:
    agents = {node: agent.pid for node, agent in cluster.agents.items()}
    left = [f"port {port} on {node}" for node, pid in agents.items() for port in open_ports(pid) - {AGENT_PORT}]
    left += [f"the file {path.name}" for path in temporary_files(cluster) if files]
    left += [f"the lease of {node}" for node in agents if holds_a_lease(cluster.log(node))]
    for node in [] if left else [*cluster.nodes, HEAD]:
        left += [f"process {pid} on {node}" for pid in cluster.processes(node) - {agents.get(node)}]
    return left

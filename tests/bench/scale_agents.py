"""A fingerprint round and a quick check over more and more real agents on loopback, with TLS."""

import argparse
import json
import sys

from lab.loopback_fleet import LoopbackFleet, Usage, cost_of, loopback_fleet

# Far under the number of agents, so the coordinator has to raise it.
FILE_LIMIT = 64


def measure(fleet: LoopbackFleet, title: str, name: str, *options: str) -> bool:
    output = fleet.folder / "record.json"
    before = sum(Usage.of(agent.pid).cpu_s for agent in fleet.agents)
    command = fleet.command(name, "--format", "json", "--output", str(output), "--timeout", "10m", *options)
    cost = cost_of(["prlimit", f"--nofile={FILE_LIMIT}:", *command])
    fleet.await_rest()
    size = len(fleet.agents)
    each_ms = 1000 * (sum(Usage.of(agent.pid).cpu_s for agent in fleet.agents) - before) / size
    record = json.loads(output.read_text())
    answered = sum("absence" not in node for node in record["nodes"])
    print(
        f"| {title} | {size} | {answered} | {cost.seconds:.2f} | {cost.cpu_s:.2f} | {cost.peak_mb:.0f} "
        f"| {each_ms:.1f} | {output.stat().st_size / 1e6:.1f} |",
        flush=True,
    )
    for finding in record["findings"][:3]:
        print(f"  {finding['severity']} {finding['id']}: {finding['evidence']}", file=sys.stderr)
    return cost.code == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, nargs="+", default=[100, 300, 1000])
    parser.add_argument("--fingerprint-only", action="store_true")
    options = parser.parse_args()
    print("| Command | Agents | Answered | s | Coordinator, CPU s | Coordinator, MB | A node, CPU ms | Record, MB |")
    print("| --- " * 8 + "|")
    whole = True
    with loopback_fleet() as fleet:
        for size in sorted(options.agents):
            fleet.grow_to(size)
            whole &= measure(fleet, "`fingerprint`", "fingerprint")
            if not options.fingerprint_only:
                whole &= measure(fleet, "`check --skip mpi`", "check", "--skip", "mpi")
    return 0 if whole else 1


if __name__ == "__main__":
    sys.exit(main())

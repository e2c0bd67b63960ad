"""How long `muster gate` takes with a fresh stored verdict, under real Slurm and a server with TLS. It needs root.

From tests/:  python3 -m bench.gate_speed [--nodes N] [--runs N]
"""

import argparse
import statistics
import sys

from lab.cluster import HEAD, Cluster
from lab.gate_guide import follow_guide
from lab.slurm_cluster import SlurmCluster

HOOKS = "/usr/share/muster/slurm"
CALLS = [
    (HEAD, f"{HOOKS}/prolog-slurmctld", "passed (stored)"),
    ("n0", f"{HOOKS}/prolog", "passed (stored)"),
    ("n0", "muster gate --for npd", "passed at"),
    ("n0", "muster --version", "muster"),
]
# The calls take turns, so that all meet the same load on the machine.
RUNS_IN_A_ROW = 10
# Timed in the machine itself, so that entering it is not counted.
TIMER = """for each in $(seq {runs}); do
  start=$EPOCHREALTIME; said=$({command}); echo "$start $EPOCHREALTIME $said"
done"""


def milliseconds(slurm: SlurmCluster, machine: str, command: str, answer: str, runs: int) -> list[float]:
    job = f"SLURM_JOB_ID=1 SLURM_JOB_NODELIST={','.join(slurm.nodes)} SLURMD_NODENAME={machine}"
    lines = slurm.shell(machine, f"{job} bash -c '{TIMER.format(runs=runs, command=command)}'").splitlines()
    if others := [line for line in lines if answer not in line]:
        sys.exit(f"{command} did not answer from the store: {others[0]}")
    return [1000 * (float(line.split()[1]) - float(line.split()[0])) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=8)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    cluster = Cluster(options.nodes, mbit=50)
    try:
        slurm = SlurmCluster(cluster)
        follow_guide(slurm, {"every: 15m": ""}, {"HealthCheckInterval=120": "HealthCheckInterval=0"})
        slurm.shell(HEAD, f"srun --nodes={options.nodes} true")
        times: dict[str, list[float]] = {command: [] for _, command, _ in CALLS}
        for _ in range(options.runs // RUNS_IN_A_ROW):
            for machine, command, answer in CALLS:
                times[command] += milliseconds(slurm, machine, command, answer, RUNS_IN_A_ROW)
        print("| Call | Median, ms | 95th percentile |\n| --- | --- | --- |")
        for command, each in times.items():
            name = command.removeprefix(f"{HOOKS}/")
            print(f"| `{name}` | {statistics.median(each):.0f} | {sorted(each)[len(each) * 95 // 100]:.0f} |")
    finally:
        cluster.close()


if __name__ == "__main__":
    main()

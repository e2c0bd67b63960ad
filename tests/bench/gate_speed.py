"""How long `muster gate` takes with a fresh stored verdict, from a server with TLS.

From tests/:  python3 -m bench.gate_speed [--loopback] [--nodes N] [--runs N]
"""

import argparse
import contextlib
import functools
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lab.cluster import HEAD, Cluster, why_no_lab
from lab.gate_guide import follow_guide
from lab.program import MUSTER, run
from lab.slurm_cluster import SlurmCluster, why_no_slurm
from serve.serving import Site

HOOKS = "/usr/share/muster/slurm"
STORED = "passed (stored)"
# The nodes share whatever GPU this machine has, so these may run out of time, and leave no verdict to store.
SKIPPED = "gpu,nccl,amp"
# The calls take turns, so that all meet the same load on the machine.
RUNS_IN_A_ROW = 10
# Timed in the machine itself, so that entering it is not counted.
TIMER = """for each in $(seq {runs}); do
  start=$EPOCHREALTIME; said=$({command}); echo "$start $EPOCHREALTIME $said"
done"""


@dataclass
class Call:
    title: str
    shell: Callable[[str], str]
    command: str
    answer: str

    def milliseconds(self) -> list[float]:
        lines = self.shell(f"bash -c '{TIMER.format(runs=RUNS_IN_A_ROW, command=self.command)}'").splitlines()
        if others := [line for line in lines if self.answer not in line]:
            sys.exit(f"{self.title} did not answer from the store: {others[0]}")
        return [1000 * (float(line.split()[1]) - float(line.split()[0])) for line in lines]


@contextlib.contextmanager
def under_slurm(nodes: int) -> Iterator[list[Call]]:
    if reason := why_no_lab() or why_no_slurm():
        sys.exit(f"{reason}; --loopback does without")
    with contextlib.closing(Cluster(nodes, mbit=50)) as cluster:
        slurm = SlurmCluster(cluster)
        follow_guide(slurm, {"every: 15m": ""}, {"HealthCheckInterval=120": "HealthCheckInterval=0"})
        for machine in slurm.machines:
            slurm.write(machine, "/etc/muster/slurm.env", f"MUSTER_SKIP={SKIPPED}\n")
        slurm.shell(HEAD, f"srun --nodes={nodes} true")

        def in_job(machine: str, script: str) -> str:
            job = f"SLURM_JOB_ID=1 SLURM_JOB_NODELIST={','.join(slurm.nodes)} SLURMD_NODENAME={machine}"
            return slurm.shell(machine, f"{job} {script}")

        head, node = functools.partial(in_job, HEAD), functools.partial(in_job, "n0")
        yield [
            Call("`PrologSlurmctld`", head, f"{HOOKS}/prolog-slurmctld", STORED),
            Call("`Prolog`", node, f"{HOOKS}/prolog", STORED),
            Call("node-problem-detector", node, "muster gate --for npd", "passed at"),
            Call("`muster --version`", node, "muster --version", "muster"),
        ]


@contextlib.contextmanager
def on_loopback(nodes: int) -> Iterator[list[Call]]:
    def shell(script: str) -> str:
        return run(["sh", "-c", script]).out

    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Site(Path(folder))) as site:
        tls = Path(folder, "tls")
        run([MUSTER, "certs", str(tls)])
        site.start_agents(nodes, "--tls-dir", tls / "agent")
        site.serve("--tls-dir", tls / "server")
        site.ask("check", "--skip", "nccl,amp", "--tls-dir", tls / "coordinator")
        gate = f"{MUSTER} gate --server {site.api} --tls-dir {tls}/reader --node n0 --for"
        yield [
            Call("`Prolog`", shell, f"{gate} slurm-prolog", STORED),
            Call("node-problem-detector", shell, f"{gate} npd", "passed at"),
            Call("`muster --version`", shell, f"{MUSTER} --version", "muster"),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loopback", action="store_true", help="without Slurm, and so without root")
    parser.add_argument("--nodes", type=int, default=8)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    with (on_loopback if options.loopback else under_slurm)(options.nodes) as calls:
        times: dict[str, list[float]] = {call.title: [] for call in calls}
        for _ in range(options.runs // RUNS_IN_A_ROW):
            for call in calls:
                times[call.title] += call.milliseconds()
    print("| Call | Median, ms | 95th percentile |\n| --- | --- | --- |")
    for title, each in times.items():
        print(f"| {title} | {statistics.median(each):.0f} | {sorted(each)[len(each) * 95 // 100]:.0f} |")


if __name__ == "__main__":
    main()

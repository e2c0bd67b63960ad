"""How soon a periodic run's workers have ended once a job's gate asks for one of its nodes.

From tests/:  python3 -m bench.give_way [--runs N]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from lab.program import muster, wait_until
from serve.serving import Site

NODES = 4
LOAD = ("--every", "0.5s", "--only", "mpi.allreduce", "--duration", "10m", "--scheduler", "none")


def seconds_to_give_way(site: Site) -> float:
    wait_until(lambda: any(agent.children() for agent in site.agents.values()), "the run has workers")
    time.sleep(2)  # until the all-reduce is under way
    workers = [Path("/proc", pid) for agent in site.agents.values() for pid in agent.children()]
    node = next(name for name, agent in site.agents.items() if agent.children())
    asked = time.monotonic()
    muster("gate", "--for", "slurm-prolog", "--server", site.api, "--node", node)
    while any(worker.exists() for worker in workers):
        time.sleep(0.002)
    return time.monotonic() - asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        try:
            site.start_agents(NODES)
            site.serve(*LOAD)
            times = [seconds_to_give_way(site) for _ in range(runs)]
        finally:
            site.close()
    print(f"median {statistics.median(times):.2f} s, longest {max(times):.2f} s")


if __name__ == "__main__":
    main()

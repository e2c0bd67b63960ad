"""What one agent holds when idle, and whether that stays level over many runs."""

import argparse
import sys
import time
from pathlib import Path

from lab.loopback_fleet import LoopbackFleet, Usage, loopback_fleet
from lab.program import run

# gRPC ends its spare threads a moment after a run.
SETTLING_S = 1


def show(fleet: LoopbackFleet, runs: int) -> None:
    fleet.await_rest()
    time.sleep(SETTLING_S)
    used = Usage.of(fleet.agents[0].pid)
    files = len(list(fleet.scratch.iterdir()))
    print(f"| {runs} | {used.resident_mb:.1f} | {used.descriptors} | {used.threads} | {files} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--idle-seconds", type=float, default=20)
    options = parser.parse_args()
    with loopback_fleet() as fleet:
        fleet.grow_to(2)
        print("| After runs | Resident, MB | Descriptors | Threads | Temporary files |\n" + "| --- " * 5 + "|")
        show(fleet, 0)
        for done in range(1, options.runs + 1):
            # Every run has workers and an all-gather, and one in fifty has all the checks.
            answer = run(fleet.command("check", *(["--only", "net.reachability"] if done % 50 != 1 else [])))
            assert answer.code == 0, answer.out + answer.err
            if done in (10, 100, options.runs // 2, options.runs):
                show(fleet, done)
        pid = fleet.agents[0].pid
        before = Usage.of(pid).own_cpu_s
        time.sleep(options.idle_seconds)
        print(f"\nIdle: {100 * (Usage.of(pid).own_cpu_s - before) / options.idle_seconds:.3f}% of a core")
        maps = Path(f"/proc/{pid}/maps").read_text()
        print("CUDA and NVML:", "loaded" if "libcuda" in maps or "nvidia" in maps else "not loaded")
    return 0


if __name__ == "__main__":
    sys.exit(main())

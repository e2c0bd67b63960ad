"""Seeded harms to agents, workers and the coordinator, in labs side by side."""

import argparse
import dataclasses
import json
import queue
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TextIO

from chaos.trial import ChaosLab, Trial


def work_through(seeds: queue.SimpleQueue[int], log: TextIO) -> list[Trial]:
    trials = []
    lab = None
    try:
        while True:
            seed = seeds.get_nowait()
            lab = lab or ChaosLab()
            trials.append(lab.run_trial(seed))
            print(json.dumps(dataclasses.asdict(trials[-1])), file=log, flush=True)
            if trials[-1].violations:  # the next trial must not answer for this one
                lab.close()
                lab = None
    except queue.Empty:
        return trials
    finally:
        if lab:
            lab.close()


def print_table(trials: list[Trial]) -> None:
    verdicts = ("READY", "INCONCLUSIVE", "NOT_READY", "no answer")
    print(f"| Harm | Runs | {' | '.join(verdicts)} | Longest, s | Broke a rule |\n{'| --- ' * 8}|")
    for kind in [*sorted({trial.kind for trial in trials}), "all"]:
        own = [trial for trial in trials if kind in (trial.kind, "all")]
        counts = " | ".join(str(sum(trial.verdict == verdict for trial in own)) for verdict in verdicts)
        broke = sum(bool(trial.violations) for trial in own)
        print(f"| {kind} | {len(own)} | {counts} | {max(trial.seconds for trial in own):.1f} | {broke} |")
    steps = Counter(trial.step.split(",")[0] if trial.struck else "too late" for trial in trials)
    print("\nStruck in:", ", ".join(f"{step} {count}" for step, count in steps.most_common()))
    for trial in trials:
        for violation in trial.violations:
            print(f"seed {trial.seed}, {trial.harm}, in {trial.step}: {violation}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--labs", type=int, default=5)
    parser.add_argument("--log", type=argparse.FileType("w"), default="/dev/null", help="gets each trial as JSON")
    options = parser.parse_args()
    seeds: queue.SimpleQueue[int] = queue.SimpleQueue()
    for seed in range(options.first_seed, options.first_seed + options.runs):
        seeds.put(seed)
    with ThreadPoolExecutor(options.labs) as pool:
        labs = [pool.submit(work_through, seeds, options.log) for _ in range(options.labs)]
    trials = sorted((trial for lab in labs for trial in lab.result()), key=lambda trial: trial.seed)
    print_table(trials)
    return 1 if any(trial.violations for trial in trials) else 0


if __name__ == "__main__":
    sys.exit(main())

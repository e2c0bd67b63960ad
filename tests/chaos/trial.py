"""One seeded harm in one run of `muster check`, and what came of it."""

from __future__ import annotations

import json
import random
import shutil
import signal
import time
from dataclasses import dataclass, field

from chaos import invariants
from chaos.harms import Harm, inflicted
from chaos.watched_run import STARTING, WatchedRun
from lab.cluster import HEAD, Cluster
from lab.program import Json

NODES = 3
TIMEOUT_S = 15
# What the manual allows past --timeout, and after Ctrl-C.
GRACE_S = 2
# The lease of 10 s, and time for the workers to end.
CLEARING_S = 20
EARLIER_OUTPUT = "the result of an earlier run\n"


@dataclass
class Trial:
    seed: int
    harm: str
    kind: str
    step: str = ""
    # False when the run, or all its workers, had ended first.
    struck: bool = False
    verdict: str = "no answer"
    seconds: float = 0
    findings: list[str] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)


class ChaosLab:
    """A healthy cluster whose agents serve trial after trial, so that each also meets what the last one left."""

    def __init__(self) -> None:
        self.cluster = Cluster(NODES, mbit=200)
        self._output = self.cluster.folder / "answer.json"
        self._saved = self.cluster.folder / "saved.json"
        try:
            self.cluster.start_agents()
            self._undisturbed, self._durations = self._run_undisturbed()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.cluster.close()

    def run_trial(self, seed: int) -> Trial:
        rng = random.Random(seed)
        harm = Harm.draw(seed, self.cluster, rng)
        trial = Trial(seed, str(harm), f"{harm.what} {harm.whom}")
        step = rng.choice(list(self._durations))
        run = self._start_check()
        run.await_step(step, TIMEOUT_S)
        time.sleep(rng.random() * self._durations[step])

        due = run.started + TIMEOUT_S
        with inflicted(harm, self.cluster, run, rng) as struck:
            trial.step, trial.struck = run.step(), struck and not run.ended
            if harm.lasts:
                run.await_end(TIMEOUT_S + GRACE_S if harm.seconds is None else harm.seconds)
        if harm.what == "interrupt":
            due = time.monotonic()
        if trial.kind == "freeze coordinator":
            due = max(due, time.monotonic())
        if not run.await_end(due + GRACE_S - time.monotonic()):
            trial.violations.append("no answer within the deadline")
            if not run.await_end(30):
                run.process.kill()
                run.await_end(30)
        trial.seconds = time.monotonic() - run.started

        self._judge_answer(trial, harm, run)
        self._judge_aftermath(trial, harm)
        return trial

    def _start_check(self) -> WatchedRun:
        self._output.write_text(EARLIER_OUTPUT)
        self._saved.write_text(EARLIER_OUTPUT)
        files = ["--format", "json", "--output", str(self._output), "--record", str(self._saved)]
        job = ["--master", f"{self.cluster.address('n0')}:8090", "--nnodes", str(NODES), __file__]
        launch = ["--", "python3", "-m", "paddle.distributed.launch", *job]
        command = self.cluster.command("check", "--timeout", str(TIMEOUT_S), *files, *launch)
        return WatchedRun(self.cluster.inside(HEAD, command), str(self.cluster.folder))

    def _run_undisturbed(self) -> tuple[Json, dict[str, float]]:
        for _ in range(5):  # on a machine that is busy enough, a run rightly decides nothing
            run = self._start_check()
            assert run.await_end(60), "an undisturbed run hangs"
            if run.process.returncode == 0:
                return json.loads(self._output.read_text()), run.durations()
        raise AssertionError(f"an undisturbed run is not READY: {run.said} {self._output.read_text()[:2000]}")

    def _judge_answer(self, trial: Trial, harm: Harm, run: WatchedRun) -> None:
        code = run.process.returncode
        # Before the first step there is nothing to tell, and Ctrl-C just ends the program.
        silenced = trial.kind == "kill coordinator" or (code == -signal.SIGINT and run.step() == STARTING)
        for path in (self._saved, self._output):
            if (text := path.read_text()) == EARLIER_OUTPUT:
                trial.violations += [] if silenced else [f"exit {code} and no {path.name}: {run.said[-300:]!r}"]
                continue
            try:
                record = json.loads(text)
            except ValueError:
                trial.violations.append(f"{path.name} is not whole")
                continue
            trial.violations += invariants.untested_yet_ready(record, self._undisturbed)
            trial.violations += invariants.false_blame(record, harm)
            if path == self._output:
                trial.verdict = record["verdict"]
                trial.findings = [f"{f['severity']} {f['id']} {','.join(f['nodes'])}" for f in record["findings"]]
                if code != invariants.EXIT_CODES[trial.verdict] and not silenced:
                    trial.violations.append(f"exit {code} for {trial.verdict}")
        trial.violations = list(dict.fromkeys(trial.violations))

    def _judge_aftermath(self, trial: Trial, harm: Harm) -> None:
        if trial.kind == "kill agent":
            self.cluster.agents[harm.node].wait()
        for node, agent in list(self.cluster.agents.items()):
            if agent.poll() is None:
                continue
            if (trial.kind, harm.node) != ("kill agent", node):
                trial.violations.append(f"the agent of {node} died: {self.cluster.log(node)[-300:]}")
            self.cluster.start_agents([node])

        patience = time.monotonic() + CLEARING_S
        # An agent that is killed just as a worker starts or ends leaves that worker's folder.
        tidy = trial.kind != "kill agent"
        while (left := invariants.leftovers(self.cluster, files=tidy)) and time.monotonic() < patience:
            time.sleep(0.3)
        trial.violations += [f"left behind: {each}" for each in left]
        for folder in invariants.temporary_files(self.cluster):
            shutil.rmtree(folder, ignore_errors=True)

        # It needs the lease, workers and ports of every node. The next trial has all the other checks.
        after = self.cluster.check("--only", "net.reachability")
        if after.code != 0:
            trial.violations.append(f"the next run gave exit {after.code}: {after.findings}")

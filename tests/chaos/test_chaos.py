"""A sample of bench/chaos_runs.py, with each harm once; and Ctrl-C as users meet it."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from chaos.harms import HARMS
from chaos.invariants import leftovers
from chaos.trial import ChaosLab
from lab.cluster import HEAD, why_no_lab
from lab.program import clean_environment, wait_until


def run_trials(seeds):
    lab = ChaosLab()
    try:
        return [lab.run_trial(seed) for seed in seeds]
    finally:
        lab.close()


def test_no_harm_breaks_a_rule():
    if reason := why_no_lab():
        pytest.skip(reason)
    with ThreadPoolExecutor() as pool:
        labs = pool.map(run_trials, [range(first, len(HARMS), 3) for first in range(3)])
        trials = [trial for lab in labs for trial in lab]
    assert [trial for trial in trials if trial.violations] == []
    assert {"INCONCLUSIVE", "no answer"} <= {trial.verdict for trial in trials}


def test_ctrl_c_prints_what_is_known_and_ends_the_workers(lab):
    cluster = lab(3)
    cluster.ip("n1", "link set eth0 mtu 1400")
    cluster.start_agents()
    soak = cluster.command("check", "--only", "net.mtu,mpi", "--level", "soak", "--duration", "10m")
    with subprocess.Popen(
        cluster.inside(HEAD, soak), env=clean_environment(), stdout=subprocess.PIPE, text=True
    ) as run:
        wait_until(lambda: any("mpi-rank" in name for name in cluster.programs("n0")), "a rank runs")
        run.send_signal(signal.SIGINT)
        report = run.communicate(timeout=60)[0]
    assert (run.returncode, report.split()[0]) == (3, "INCONCLUSIVE")
    assert "net.mtu_mismatch" in report
    assert "muster.unfinished" in report
    wait_until(lambda: not leftovers(cluster), "the workers are gone")

"""host.cpu through the real worker, beside real processes."""

import contextlib
import os
import subprocess

from lab.program import MUSTER, run

CPU = str(min(os.sched_getaffinity(0)))


@contextlib.contextmanager
def beside(command):
    others = [subprocess.Popen(["taskset", "-c", CPU, *command]) for _ in range(12)]
    yield
    for process in others:
        process.kill()
        process.wait()


def test_processes_that_spin_slow_it_and_those_that_sleep_do_not(tmp_path):
    def check(*options):
        return run(["taskset", "-c", CPU, MUSTER, "check", "--only", "host.cpu", "--format", "json", *options])

    policy = tmp_path / "policy.yaml"
    policy.write_text(
        f"rates: [{{check: host.cpu, measurement: pace, value: {check().value('host.cpu', 'pace') / 2}}}]"
    )
    with beside(["sleep", "100"]):
        assert check("--policy", str(policy)).findings == []
    with beside(["sh", "-c", "while :; do :; done"]):
        slowed = check("--policy", str(policy))
    assert slowed.code == 0
    assert "other processes" in slowed.finding("host.cpu_slow")["fix"]

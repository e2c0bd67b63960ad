"""Carries out docs/guide-gate.md on a Slurm cluster of the lab."""

from __future__ import annotations

import re
from collections.abc import Mapping

from lab.cluster import HEAD
from lab.manual import ROOT
from lab.program import Json, wait_until
from lab.slurm_cluster import SlurmCluster

SETTINGS = "/etc/muster/muster.yaml"
GATE_LOG = "/var/log/slurm/muster-gate.log"
STEPS = re.findall(r"```sh\n# (on .*?)\n(.*?)```", (ROOT / "docs" / "guide-gate.md").read_text(), re.DOTALL)

# Slurm's own least, where the guide's would have a test wait for minutes.
SOONER = {
    "cred_expire=30": "cred_expire=5",
    "nohold_on_prolog_fail": "nohold_on_prolog_fail,sched_interval=1,batch_sched_delay=0",
    "HealthCheckInterval=120": "HealthCheckInterval=2",
    "ANY,CYCLE": "ANY",
}


def follow_guide(slurm: SlurmCluster, changes: Mapping[str, str], hooks: Mapping[str, str] | None = None) -> None:
    """All but the last step. `changes` replace text of the commands, and `hooks` that of Slurm's settings."""
    hooks_file = "/usr/share/muster/slurm/muster.conf"
    for machine in slurm.machines:
        slurm.write(machine, hooks_file, replaced(slurm.read(machine, hooks_file), {**SOONER, **(hooks or {})}))
    slurm.start()
    script = replaced("\0".join(commands for _, commands in STEPS[:-1]), changes)
    for (place, _), commands in zip(STEPS, script.split("\0"), strict=False):
        for machine in slurm.machines:
            if ("controller" if machine == HEAD else "every node") in place:
                slurm.shell(machine, commands)
    for node in slurm.nodes:
        await_listening(slurm, node, "muster-agent")
    await_listening(slurm, HEAD, "muster-serve")
    slurm.await_idle()


def replaced(text: str, changes: Mapping[str, str]) -> str:
    for before, after in changes.items():
        assert before in text, before
        text = text.replace(before, after)
    return text


def await_listening(slurm: SlurmCluster, machine: str, unit: str) -> None:
    wait_until(lambda: "listens on" in slurm.read(machine, f"/var/log/{unit}"), f"{unit} listens on {machine}")


def change_settings(slurm: SlurmCluster, machine: str, changes: Mapping[str, str]) -> None:
    slurm.write(machine, SETTINGS, replaced(slurm.read(machine, SETTINGS), changes))


def restart(slurm: SlurmCluster, machine: str, unit: str) -> None:
    slurm.shell(machine, f"systemctl stop {unit} && rm /var/log/{unit} && systemctl restart {unit}")
    await_listening(slurm, machine, unit)


def await_log(slurm: SlurmCluster, machine: str, text: str, times: int = 1) -> None:
    wait_until(lambda: slurm.read(machine, GATE_LOG).count(text) >= times, f"{machine} logs '{text}'", 90, pause=0.1)


def newest_record(slurm: SlurmCluster) -> Json:
    return slurm.attempt(HEAD, "muster history --history /var/lib/muster/history.db --run last --format json").record

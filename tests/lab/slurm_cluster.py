"""Real Slurm on a cluster of namespaces. Each machine has its own /etc, /usr and /var, as layers over this one's."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.cluster import HEAD, Cluster
from lab.manual import ROOT
from lab.program import BUILD, MUSTER, Answer, run, wait_until

UNPACKED = ROOT / ".deps" / "slurm" / "usr"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

LAYERS = """set -e
mount -t tmpfs layers "$1" && cd "$1"
for tree in etc usr var; do
  mkdir $tree $tree.work
  lower=/$tree && if [ $tree = usr ]; then lower=$2:/usr; fi
  mount -t overlay layer -o "lowerdir=$lower,upperdir=$1/$tree,workdir=$1/$tree.work" /$tree
done
mount -t tmpfs run /run
touch /run/layered
exec sleep infinity
"""

SLURM_CONF = """ClusterName=lab
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=/var/spool/slurm
SlurmdSpoolDir=/var/spool/slurm
SlurmctldLogFile=/var/log/slurm/slurm.log
SlurmdLogFile=/var/log/slurm/slurm.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
GresTypes=gpu
NodeName={nodes} CPUs=4 {gres}
PartitionName=all Nodes=ALL Default=YES State=UP
"""

# There is no systemd here. This starts a unit's command, and first ends the one that it started before.
SYSTEMCTL = """#!/bin/sh
for unit; do :; done
if [ -f "/run/$unit.started" ]; then
  kill "$(cat "/run/$unit.started")"
  flock "/run/$unit.lock" rm "/run/$unit.started"
fi
case $1/$unit in
  stop/*) exit ;;
  */muster-*) command="muster ${unit#muster-}" ;;
  *) command="$unit -D" ;;
esac
(flock 9; $command 9>&- & echo $! >"/run/$unit.started"; wait) 9>"/run/$unit.lock" </dev/null >>"/var/log/$unit" 2>&1 &
until [ -s "/run/$unit.started" ]; do sleep 0.01; done
"""

# All machines have one home folder.
SCP = """#!/bin/bash
exec cp "${@#head:}"
"""


@functools.cache
def why_no_slurm() -> str | None:
    if not any(list((usr / "sbin").glob("slurmctld*")) for usr in (UNPACKED, Path("/usr"))) or not UNPACKED.exists():
        return "scripts/setup has not unpacked Slurm"
    if "overlay" not in Path("/proc/filesystems").read_text() or not shutil.which("nsenter"):
        return "this machine has no overlay file system, or no nsenter"
    return None


class SlurmCluster:
    """The controller is on the head. Slurm counts `gpus` on each node, and the stand-in for NVML plays them."""

    def __init__(self, cluster: Cluster, gpus: int = 0) -> None:
        self.cluster = cluster
        self.nodes = cluster.nodes
        self.machines = [HEAD, *cluster.nodes]
        self._gpus = gpus
        self._holders = {machine: self._layer(machine) for machine in self.machines}
        key = os.urandom(32).hex()
        for machine in self.machines:
            wait_until(self.path(machine, "/run/layered").exists, f"{machine} has its layers")
            self._install(machine, key)

    def path(self, machine: str, path: str) -> Path:
        return Path(f"/proc/{self._holders[machine].pid}/root{path}")

    def write(self, machine: str, path: str, text: str, mode: int = 0o644) -> None:
        file = self.path(machine, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def read(self, machine: str, path: str) -> str:
        file = self.path(machine, path)
        return file.read_text(errors="replace") if file.exists() else ""

    def inside(self, machine: str, command: Sequence[str], env: Mapping[str, str] | None = None) -> list[str]:
        variables = [f"{name}={value}" for name, value in {"PATH": PATH, **(env or {})}.items()]
        enter = ["nsenter", "--target", str(self._holders[machine].pid), "--mount", "--uts", "--net"]
        return [*enter, "env", "-i", "-C", str(self.cluster.folder), *variables, *command]

    def attempt(self, machine: str, script: str, env: Mapping[str, str] | None = None) -> Answer:
        return run(self.inside(machine, ["sh", "-ec", script], env))

    def shell(self, machine: str, script: str) -> str:
        answer = self.attempt(machine, script)
        assert answer.code == 0, f"{script}\n{answer.out}{answer.err}"
        return answer.out.strip()

    def start(self) -> None:
        self.shell(HEAD, "systemctl restart slurmctld")
        for node in self.nodes:
            self.shell(node, "systemctl restart slurmd")
        self.await_idle()

    def await_idle(self) -> None:
        wait_until(lambda: set(self.attempt(HEAD, "sinfo -hN -o %T").out.split()) == {"idle"}, "all nodes are idle")

    def await_quiet(self) -> None:
        """Until no job is left, and the clock, which counts whole seconds, has moved on."""
        wait_until(lambda: not self.shell(HEAD, "squeue -h"), "no job is left", pause=0.1)
        time.sleep(1)

    def play_gpus(self, node: str, changes: str = "") -> None:
        """For the processes of Muster that start from now on: see tests/nvml/played_node.h."""
        played = f"LD_LIBRARY_PATH={BUILD}/tests/nvml/current STAND_IN_NVML='{changes}'"
        self.write(node, "/usr/bin/muster", f'#!/bin/sh\n{played} exec {MUSTER} "$@"\n', 0o755)

    def drained(self) -> dict[str, str]:
        """Each drained node's reason."""
        lines = self.shell(HEAD, "sinfo -hN --states=drain -o '%N %E'").splitlines()
        return dict(line.split(" ", 1) for line in lines)

    def submit(self, options: str, script: str = "true") -> str:
        return self.shell(HEAD, f"sbatch --parsable {options} --wrap='{script}'")

    def job(self, job: str) -> dict[str, str]:
        return dict(re.findall(r"(\w+)=(\S*)", self.shell(HEAD, f"scontrol show job {job}")))

    def await_job(self, job: str, state: str = "COMPLETED") -> dict[str, str]:
        wait_until(lambda: self.job(job)["JobState"] == state, f"job {job} is {state}", 90, pause=0.25)
        return self.job(job)

    def logs(self) -> str:
        files = [file for machine in self.machines for file in self.path(machine, "/var/log").glob("**/muster*")]
        files.append(self.path(HEAD, "/var/log/slurm/slurm.log"))
        return "\n".join(f"== {file}\n{file.read_text(errors='replace')}" for file in files if file.is_file())

    def _layer(self, machine: str) -> subprocess.Popen[bytes]:
        layers = self.cluster.folder / f"{machine}.layers"
        layers.mkdir()
        return self.cluster.start(machine, ["sh", "-c", LAYERS, "layers", str(layers), str(UNPACKED)])

    def _install(self, machine: str, munge_key: str) -> None:
        """What the packages of Slurm and Muster would."""
        gres = f"Gres=gpu:{self._gpus}" if self._gpus else ""
        accounts = [
            f"{name}:x:{64000 + uid}:0::/:/bin/false" for uid, name in enumerate(["slurm", "muster", "muster-agent"])
        ]
        for path, text in {
            "/etc/hosts": (self.cluster.folder / "hosts").read_text(),
            "/etc/passwd": Path("/etc/passwd").read_text() + "\n".join(accounts) + "\n",
            "/etc/slurm/slurm.conf": SLURM_CONF.format(nodes=",".join(self.nodes), gres=gres),
            "/etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
            "/etc/slurm/gres.conf": f"Name=gpu File=/run/gpu[0-{self._gpus - 1}]\n" if self._gpus else "",
            "/etc/muster/muster.yaml": "",
            **{f"/run/gpu{index}": "" for index in range(self._gpus)},
        }.items():
            self.write(machine, path, text)
        self.write(machine, "/etc/munge/munge.key", munge_key, 0o600)
        self.write(machine, "/usr/local/bin/systemctl", SYSTEMCTL, 0o755)
        self.write(machine, "/usr/local/bin/scp", SCP, 0o755)
        self.shell(
            machine,
            f"""mkdir -p /run/munge /var/log/munge /var/lib/munge /var/log/slurm /var/spool/slurm /var/lib/muster
            for name in slurmctld slurmd slurmstepd; do [ -e /usr/sbin/$name ] || ln -s $name-wlm /usr/sbin/$name; done
            rm -rf /usr/share/muster /usr/local/bin/muster && mkdir /usr/share/muster
            cp -r {ROOT}/deploy/slurm /usr/share/muster/ && ln -sf {MUSTER} /usr/bin/muster
            munged --force 2>/dev/null""",
        )
        if self._gpus and machine != HEAD:
            self.play_gpus(machine)

"""Lab nodes that have a real sshd, an unprivileged account, and no Muster."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from lab.cluster import HEAD, Cluster
from lab.program import BUILD, MUSTER, Answer, wait_until
from run.job_nodes import Typed

UNPACKED = Path(__file__).resolve().parents[2] / ".deps/sshd"
SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:{UNPACKED}/usr/sbin")
USER_ID = 4242
SETTINGS = """HostKey /run/node/host_key
AuthorizedKeysFile /run/node/key.pub
StrictModes no
UsePAM no
PasswordAuthentication no
PidFile none
Port 22
Port 2222
"""
# All of these mounts are in the node's own namespace.
SERVE = """set -e
mount -t tmpfs tmpfs /run && mkdir /run/sshd /run/node && mount --bind "$1" /run/node
[ ! -d "$5" ] || { mkdir /run/unpacked && mount --bind "$5" /run/unpacked; }
mount --bind /run/node/passwd /etc/passwd
mount --bind /run/node/tmp /tmp && mount -o "remount,bind,$3" /tmp
mount --bind /run/node/shm /dev/shm
[ ! -d "$2" ] || mount -t tmpfs tmpfs "$2"
exec "$4" -D -e -f /run/node/sshd_config
"""


def on_a_node(program: Path | str) -> str:
    """A node has a /tmp of its own, which may hide the checkout."""
    return str(program).replace(str(UNPACKED), "/run/unpacked")


def built_archive() -> Path:
    def current() -> list[Path]:
        return [path for path in BUILD.glob("muster-*.tar.gz") if path.stat().st_mtime >= Path(MUSTER).stat().st_mtime]

    if not current():
        subprocess.run(["cmake", "--build", BUILD, "--target", "archive"], check=True)
    return current()[0]


class SshNodes:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.folder = cluster, cluster.folder
        for key in ("key", "host_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True)
        (self.folder / "known_hosts").write_text("* " + (self.folder / "host_key.pub").read_text())
        (self.folder / "ssh_config").write_text(
            f"User trainer\nIdentityFile {self.folder}/key\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\n"
        )

    def serve(self, node: str, tmp: str = "exec", login_script: str = "", knows_key: bool = True) -> None:
        own = self.folder / node
        own.mkdir()
        for name in ("tmp", "shm", "home"):
            (own / name).mkdir()
            os.chown(own / name, USER_ID, USER_ID)
        shutil.copy(self.folder / "host_key", own)
        (own / "key.pub").write_text((self.folder / "key.pub").read_text() if knows_key else "")
        (own / "home/.bashrc").write_text(login_script)
        (own / "passwd").write_text(
            "root:*:0:0::/:/bin/false\nsshd:*:4243:4243::/run/sshd:/bin/false\n"
            f"trainer:*:{USER_ID}:{USER_ID}::/run/node/home:/bin/bash\n"
        )
        # From OpenSSH 9.8 on it has helper programs, which an unpacked one must be told of.
        helpers = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}
        found = {key: path for key, name in helpers.items() for path in UNPACKED.glob(f"usr/lib/*/{name}")}
        (own / "sshd_config").write_text(SETTINGS + "".join(f"{key} {on_a_node(found[key])}\n" for key in found))
        arguments = [str(own), str(BUILD), tmp, on_a_node(str(SSHD)), str(UNPACKED)]
        self.cluster.start(node, ["sh", "-c", SERVE, "serve", *arguments])
        wait_until(lambda: "port 22." in self.cluster.log(node), f"sshd listens on {node}")

    def start(self, command: str, *options: str, program: str = MUSTER) -> Typed:
        ssh = ["--ssh", "--ssh-command", f"ssh -F {self.folder}/ssh_config"]
        return Typed(self.cluster.inside(HEAD, [program, command, *ssh, *options]), {}, self.folder)

    def check(self, hosts: str, *options: str, program: str = MUSTER) -> Answer:
        return self.start("check", "--hosts", hosts, "--format", "json", *options, program=program).answer()

    def leftovers(self) -> list[str]:
        places = [self.folder / node / name for node in self.cluster.nodes for name in ("tmp", "shm", "home")]
        files = [str(path) for place in places for path in place.glob("*") if path.name != ".bashrc"]
        programs = [path for node in [*self.cluster.nodes, HEAD] for path in self.cluster.programs(node)]
        return files + [path for path in programs if "sshd" not in path]

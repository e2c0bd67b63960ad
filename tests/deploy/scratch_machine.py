"""This machine's files under an overlay, so that a package can be installed for real and leave no trace."""

from __future__ import annotations

from pathlib import Path

import pytest
from lab.cluster import why_no_lab
from lab.program import Answer, run

# The mounts end with their namespace. What was written stays in `upper`, for the next command.
ENTER = """set -e
cd "$0"
mount -t overlay overlay -o "lowerdir=/,upperdir=$0/upper,workdir=$0/work" root
mount -t proc proc root/proc
mount -t sysfs -o ro sysfs root/sys
mount -t tmpfs tmpfs root/run
mount -t tmpfs tmpfs root/dev
mkdir -m 1777 root/dev/shm
for device in null zero urandom; do touch "root/dev/$device" && mount --bind "/dev/$device" "root/dev/$device"; done
mount --bind -o ro given root/mnt
ip link set lo up
exec env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin chroot root sh -c "$1"
"""


class ScratchMachine:
    """It sees the files of `given` in /mnt, and has no network but its loopback."""

    def __init__(self, folder: Path) -> None:
        if reason := why_no_lab():
            pytest.skip(reason)
        self.folder, self.given = folder, folder / "given"
        for name in ("upper", "work", "root", "given"):
            (folder / name).mkdir()
        if (answer := self.run("true")).code != 0:
            pytest.skip(f"no overlay can be mounted here: {answer.err}")

    def run(self, line: str) -> Answer:
        return run(
            [
                "unshare",
                "--mount",
                "--net",
                "--pid",
                "--fork",
                "--kill-child",
                "sh",
                "-c",
                ENTER,
                str(self.folder),
                line,
            ]
        )

    def succeed(self, line: str) -> str:
        answer = self.run(line)
        assert answer.code == 0, answer.err + answer.out
        return answer.out

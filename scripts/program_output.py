"""What a program prints, whatever the caller's locale and library path."""

import os
import subprocess
from pathlib import Path


def output_of(*command: str | Path) -> str:
    # The caller's library path may name another MPI than the one that was linked.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LD_")} | {"LC_ALL": "C"}
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, env=environment).stdout

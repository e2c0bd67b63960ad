"""Where the project's and the build's files are, and the programs that some tests need."""

import os
import platform
import re
import shutil
import sys
from pathlib import Path

import pytest
from lab.manual import ROOT
from lab.program import BUILD, Answer, run

VERSION = re.findall(r"project\(muster VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"muster-{VERSION}-linux-{platform.machine()}"
ARCHIVE = BUILD / f"{NAME}.tar.gz"
UNPACKED = BUILD / "archive" / NAME


def need(program: str) -> str:
    path = shutil.which(program, path=f"{ROOT}/.deps/kubernetes/bin:{os.environ['PATH']}")
    return path or pytest.skip(f"{program} is not installed")


def shell_blocks(page: str) -> list[str]:
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def script(name: str, *arguments: str | Path) -> Answer:
    return run([sys.executable, "-B", str(ROOT / "scripts" / name), *map(str, arguments)], timeout=280)


def succeed(*command: str | Path) -> str:
    answer = run(list(map(str, command)))
    assert answer.code == 0, answer.err + answer.out
    return answer.out

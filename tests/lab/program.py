"""Runs the built program, and reads its answer."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("MUSTER_BUILD", Path(__file__).resolve().parents[2] / "build"))
MUSTER = str(BUILD / "bin" / "muster")

Json = dict[str, Any]


@dataclass
class Answer:
    code: int
    out: str
    err: str
    seconds: float

    @cached_property
    def record(self) -> Json:
        if not self.out.startswith("{"):
            raise AssertionError(f"exit {self.code} and no JSON: {self.err}")
        return dict(json.loads(self.out))

    @property
    def findings(self) -> list[str]:
        """Each as "FAIL net.slow_link n1,n2 DRAIN", so that one comparison pins them all."""
        return [
            f"{f['severity']} {f['id']} {','.join(f['nodes']) or '-'} {f['action']}" for f in self.record["findings"]
        ]

    def finding(self, finding_id: str) -> Json:
        matches = [f for f in self.record["findings"] if f["id"] == finding_id]
        assert matches, f"no {finding_id} among {self.record['findings']}"
        return dict(matches[0])

    def results(self, check: str) -> list[Json]:
        return [r for r in self.record["results"] if r["check"] == check]

    def value(self, check: str, name: str) -> float:
        values = [m["value"] for r in self.results(check) for m in r["measurements"] if m["name"] == name]
        assert values, f"no {name} of {check}; the findings are {self.record['findings']}"
        return float(values[0])


def clean_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The caller's own Muster settings, and its cluster, stay out of the tests."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("MUSTER_", "KUBERNETES_"))}
    return {**kept, "MUSTER_CONFIG": "/dev/null", **(extra or {})}


def run(command: Sequence[str], env: Mapping[str, str] | None = None, timeout: float = 120) -> Answer:
    started = time.monotonic()
    done = subprocess.run(
        command,
        env=clean_environment(env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    return Answer(done.returncode, done.stdout, done.stderr, time.monotonic() - started)


def muster(*arguments: str | Path, env: Mapping[str, str] | None = None) -> Answer:
    return run([MUSTER, *map(str, arguments)], env)


def has_real_gpus() -> bool:
    return any(path.read_text().strip() == "0x10de" for path in Path("/sys/bus/pci/devices").glob("*/vendor"))


def wait_until(holds: Callable[[], object], what: str, patience: float = 30, pause: float = 0.02) -> None:
    deadline = time.monotonic() + patience
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {patience} s until {what}")
        time.sleep(pause)

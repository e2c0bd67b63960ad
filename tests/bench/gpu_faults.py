"""The benchmark's rows for faults put in from outside: the tests of tests/gpu, run on the program under test."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from gpu_harness import Row, output_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shims", type=Path, help="the folder with the libraries of the target gpu-shims")


def rows(options: argparse.Namespace) -> Iterator[Row]:
    if not options.shims:
        yield Row.not_run("faults", "give --shims")
        return
    env = {"MUSTER_PROGRAM": str(options.muster), "MUSTER_SHIMS": str(options.shims.resolve())}
    env["MUSTER_BUILD"] = str(options.muster.parents[1])  # where the lab finds it
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        tests = Path(__file__).parents[1] / "gpu"
        output_of(sys.executable, "-m", "pytest", tests, f"--junitxml={report.name}", env=env, codes=(0, 1))
        cases = list(ElementTree.parse(report.name).iter("testcase"))
    for case in cases:
        problems = [f"{each.tag}: {each.get('message', '')[:200]}" for each in case if each.get("message")]
        what = case.get("name", "").removeprefix("test_").replace("_", " ")
        yield Row(what, "; ".join(problems) or "holds", "holds", not problems)

"""`buf breaking` holds the schema to that of each release, and would notice a break."""

import shutil
from pathlib import Path

import pytest
from lab.program import run

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.skipif(
    not (shutil.which("buf") or (ROOT / ".deps/buf/bin/buf").exists()), reason="`scripts/setup lint` installs buf"
)


def check_edited(folder, file, old, new):
    shutil.copytree(ROOT / "proto", folder / "proto")
    path = folder / "proto/muster/v1" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return run([str(ROOT / "scripts/check_schema"), str(folder / "proto")])


def test_an_added_field_is_no_break(tmp_path):
    answer = check_edited(tmp_path, "record.proto", "message Finding {", "message Finding { string more = 999;")
    assert (answer.code, answer.out) == (0, "")


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("record.proto", "string ready_hosts = 5;", "string good_hosts = 5;", "ready_hosts"),
        ("record.proto", "string serial = 12;", "", "serial"),
        ("record.proto", "DRAIN = 4;", "DRAIN = 40;", "Action"),
        ("task.proto", "uint32 deadline_ms = 7;", "double deadline_ms = 7;", "deadline_ms"),
        ("agent.proto", "rpc Session(", "rpc Lease(", "Session"),
    ],
)
def test_a_break_is_caught_and_named(tmp_path, file, old, new, named):
    answer = check_edited(tmp_path, file, old, new)
    assert (answer.code, named in answer.out) == (1, True), answer

"""An output file is replaced whole or not at all."""

import contextlib
import json
import os
import signal
import subprocess

import pytest
from lab.cluster import why_no_lab
from lab.program import MUSTER, clean_environment, muster, run

EARLIER = "the result of an earlier run\n"


@pytest.fixture
def record(tmp_path):
    path = tmp_path / "record.json"
    assert muster("check", "--only", "host.memory", "--record", path).code == 0
    return path


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/answer.json").write_text(EARLIER)
    return tmp_path / "out/answer.json"


def is_writing(pid, folder):
    with contextlib.suppress(OSError):
        return any(os.readlink(f"/proc/{pid}/fd/{fd}").startswith(f"{folder}/") for fd in os.listdir(f"/proc/{pid}/fd"))
    return False


def test_kill_9_while_writing_leaves_the_old_file_or_the_new(record, output):
    large = json.loads(record.read_text())
    large["inputs"]["rails"] = ["x" * 4_000_000]
    record.write_text(json.dumps(large))
    command = [MUSTER, "judge", record, "--format", "json", "--output", output]
    for _ in range(50):
        output.write_text(EARLIER)
        with subprocess.Popen(command, env=clean_environment()) as process:
            while process.poll() is None and not is_writing(process.pid, output.parent):
                pass
            process.kill()
        if output.read_text() == EARLIER:
            assert process.returncode == -signal.SIGKILL
            return
        assert json.loads(output.read_text())["verdict"] == "READY"
    pytest.fail("no kill came before the end of the write")


def test_death_at_the_thousandth_byte_leaves_the_old_file_alone(record, output):
    limits = ["prlimit", "--fsize=1000", "--core=0"]
    answer = run([*limits, MUSTER, "judge", str(record), "--format", "json", "--output", str(output)])
    assert answer.code == -signal.SIGXFSZ
    assert output.read_text() == EARLIER
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("flag", ["--output", "--record"])
def test_a_full_disk_keeps_the_old_file_and_still_gives_the_result(output, flag):
    if reason := why_no_lab():
        pytest.skip(reason)
    script = """mount -t tmpfs -o size=4k none "$1" && echo earlier > "$1/answer.json" &&
        "$2" check --only host.memory --format json "$3" "$1/answer.json"; code=$?
        ls "$1" | cat - "$1/answer.json" > "$1.after"; exit $code"""
    answer = run(["unshare", "--mount", "sh", "-c", script, "full", str(output.parent), MUSTER, flag])
    assert (answer.code, answer.record["verdict"]) == (2, "READY")
    assert "answer.json: No space left on device" in answer.err
    assert output.parent.with_suffix(".after").read_text() == "answer.json\nearlier\n"

"""A run that Muster has reported with no complaint is in the history, whatever happens next."""

import json
import os
import random
import sqlite3
import subprocess
import time

import pytest
from lab.cluster import why_no_lab
from lab.program import MUSTER, clean_environment, muster


def check_command(history):
    return [MUSTER, "check", "--only", "env.consistency", "--format", "json", "--history", str(history)]


def start_check(history, tmp_path):
    environment = clean_environment({"TMPDIR": str(tmp_path)})
    return subprocess.Popen(check_command(history), env=environment, stdout=subprocess.PIPE, text=True)


def stored_runs(history):
    answer = muster("history", "--history", history, "--last", "1000", "--format", "json")
    return {run["run_id"] for run in answer.record["runs"]}


def assert_whole(history):
    database = sqlite3.connect(history)
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    counts = {
        database.execute(f"SELECT count(*) FROM {table}").fetchone() for table in ("runs", "records", "attendance")
    }
    database.close()
    assert len(counts) == 1


def test_runs_that_start_at_once_on_a_new_file_are_all_kept(tmp_path):
    history = tmp_path / "history.db"
    checks = [start_check(history, tmp_path) for _ in range(6)]
    reported = {json.loads(check.communicate()[0])["inputs"]["run_id"] for check in checks}
    assert stored_runs(history) == reported
    assert len(reported) == 6


def test_kill_while_it_is_written(tmp_path):
    history, log = tmp_path / "history.db", tmp_path / "history.db-wal"
    chance = random.Random(8)
    reported = {json.loads(start_check(history, tmp_path).communicate()[0])["inputs"]["run_id"]}
    killed = 0
    for _ in range(15):
        check = start_check(history, tmp_path)
        while check.poll() is None and log.stat().st_size == 0:
            pass
        time.sleep(chance.choice([0, 0, 0.0005, 0.002, 0.01]))
        check.kill()
        out = check.communicate()[0]
        killed += check.returncode == -9
        if out.endswith("}\n"):
            reported.add(json.loads(out)["inputs"]["run_id"])
        assert reported <= stored_runs(history)
        reported.add(json.loads(start_check(history, tmp_path).communicate()[0])["inputs"]["run_id"])
    assert killed > 0
    assert reported <= stored_runs(history)
    assert_whole(history)


@pytest.fixture
def small_disk(tmp_path):
    if reason := why_no_lab():
        pytest.skip(reason)
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "small", disk], check=True)
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_full_disk_loses_no_run_and_no_report(small_disk):
    history, filler = small_disk / "history.db", small_disk / "filler"
    kept = {muster(*check_command(history)[1:]).record["inputs"]["run_id"]}
    refused = 0
    for spare_kib in (0, 8, 32, 64, 128, 256):
        room = os.statvfs(small_disk)
        filler.write_bytes(bytes(max(0, room.f_bavail * room.f_frsize - 1024 * spare_kib)))
        answer = muster(*check_command(history)[1:])
        run_id = answer.record["inputs"]["run_id"]
        if answer.code == 2:
            assert "full" in answer.err
            refused += 1
        else:
            kept.add(run_id)
        assert stored_runs(history) == kept
        filler.unlink()
    assert refused > 0
    kept.add(muster(*check_command(history)[1:]).record["inputs"]["run_id"])
    assert stored_runs(history) == kept
    assert_whole(history)

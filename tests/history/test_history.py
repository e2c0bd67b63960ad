"""`muster check --history`, `muster history` and `muster diff`, as an operator uses them."""

import shutil
import sqlite3
from pathlib import Path

from lab.cluster import HEAD
from lab.program import MUSTER, muster, run

RELEASED = Path(__file__).with_name("schema-1.db")


def test_a_fabric_that_slowed_as_a_whole_is_found_and_dated(lab, tmp_path):
    history = str(tmp_path / "history.db")
    cluster = lab(3, mbit=100)
    cluster.start_agents()
    options = ["--only", "net.bandwidth", "--history", history]
    for _ in range(3):
        assert cluster.check(*options).code == 0
    for node in cluster.nodes:
        cluster.limit(node, 50)
    cluster.ip("n1", "route add default via 10.88.0.254")
    assert cluster.check(*options[:2]).code == 0, "its peers are as slow"
    slow = cluster.check(*options)
    assert slow.findings == ["FAIL net.slow_rail - FIX"]
    assert "history" in slow.finding("net.slow_rail")["evidence"]

    past = muster("history", "--history", history, "--hosts", "n1", "--format", "json").record
    assert [each["verdict"] for each in past["runs"]] == ["NOT_READY", "READY", "READY", "READY"]
    assert {rate["slow_since_run_id"] for rate in past["rates"]} == {slow.record["inputs"]["run_id"]}
    again = muster("history", "--history", history, "--run", "last", "--format", "json")
    assert (again.code, again.record) == (1, slow.record)

    assert "6 references" in muster("history", "--history", history, "--hosts", "n[0-2]", "--forget").out
    assert run(cluster.inside(HEAD, cluster.command("check", *options))).code == 0


def test_a_history_of_the_first_release_opens_whole(tmp_path):
    history = shutil.copy(RELEASED, tmp_path)
    told = muster("history", "--history", history, "--hosts", "n1")
    assert "changed  interface eth0: MTU 1500 -> MTU 1400" in told.out
    assert "[net.slow_link]" in told.out
    assert "slow     eth0 net.bandwidth send" in told.out
    runs = muster("history", "--history", history, "--format", "json").record["runs"]
    drawn = [muster("history", "--history", history, "--run", each["run_id"][:8], "--format", "json") for each in runs]
    assert [each.record["verdict"] for each in drawn] == ["NOT_READY", "READY", "READY", "READY"]

    assert "Trends" in muster("history", "--history", history, "--run", "last", "--format", "html").out

    assert muster("diff", "--history", history, f"n1@{runs[-1]['run_id']}", "n1@last").code == 0
    assert muster("diff", "--history", history, f"n1@{runs[0]['started'][:10]}", "n2@last").code == 0
    assert "has no run" in muster("diff", "--history", history, "n1@2020-01-01", "n1@last").err

    assert muster("check", "--only", "env.consistency", "--history", history).code in (0, 3)
    assert len(muster("history", "--history", history, "--format", "json").record["runs"]) >= 1
    assert "usual" in muster("history", "--history", history, "--hosts", "n1").out


def test_a_file_that_is_no_history_is_refused_and_left_alone(tmp_path):
    text, foreign, newer = tmp_path / "notes.txt", tmp_path / "other.db", Path(shutil.copy(RELEASED, tmp_path))
    text.write_text("not a database, and long enough to be taken for one\n" * 20)
    for path, sql in (foreign, "CREATE TABLE mine (x)"), (newer, "PRAGMA user_version = 999"):
        database = sqlite3.connect(path)
        database.execute(sql)
        database.close()
    for path, cause in (text, "not a history file"), (foreign, "another program's"), (newer, "upgrade Muster"):
        before = path.read_bytes()
        for command in "check", "history":
            answer = muster(command, "--history", path)
            assert (answer.code, answer.out) == (2, "")
            assert cause in answer.err
        assert path.read_bytes() == before
    assert "No such file" in muster("history", "--history", tmp_path / "missing.db").err
    assert not (tmp_path / "missing.db").exists()
    assert "--history" in muster("history").err


def test_a_name_stays_text_in_a_query(tmp_path):
    history = shutil.copy(RELEASED, tmp_path)
    for odd in "%", "_", "' OR ''='":
        assert "has no record" in muster("history", "--history", history, "--run", odd).err
        assert "has no run" in muster("diff", "--history", history, f"{odd}@last", "n1@last").err


def test_a_job_starts_though_its_history_cannot_be_written(tmp_path):
    answer = run(
        [MUSTER, "run", "--only", "host.memory", "--history", str(tmp_path / "no" / "h.db"), "--", "echo", "ran"]
    )
    assert answer.code == 0
    assert answer.out.endswith("ran\n")
    assert "cannot use the history" in answer.err

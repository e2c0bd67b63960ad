"""Text from a node, a caller or a saved record puts no escape code and no line of its own on a terminal."""

import json
import re

import pytest
from lab.program import muster
from lab.software_tree import PYTHON, SoftwareTree
from trust.guarded import connect, relay, start_agent
from trust.raw_grpc import session

# A title change, a one-byte CSI, a return, a turn of the text's direction, and a line of its own.
CODES = "\x1b]0;x\x07\x9b2J\r\u202e\nFORGED"
STEERING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^FORGED", re.MULTILINE)


def assert_harmless(*texts):
    assert [STEERING.findall(text) for text in texts] == [[] for _ in texts]


def spoiled(value):
    """With the codes in every text but the names of enumerators and types, and 64-bit numbers."""
    if isinstance(value, dict):
        return {
            key: each if key in ("@type", "check", "checks", "finished_checks") else spoiled(each)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [spoiled(each) for each in value]
    is_text = isinstance(value, str) and not re.fullmatch(r"[A-Z_0-9]*|NaN|-?Infinity", value)
    return value + CODES if is_text else value


def lying_node(chunk):
    """Keeps each length, so that the messages stay whole."""
    for word in (b"gpu07", b"x86_64", b"numpy", b"1.24.4", b"is not", b"there is"):
        chunk = chunk.replace(word, b"\x1b[2J\r\nxx"[: len(word)])
    return chunk


@pytest.fixture
def python(open_folder):
    tree = SoftwareTree(open_folder)
    tree.python()
    tree.paddle(more=f"commit = '{CODES}'\n", needs=[f"libmissing{CODES}.so"])
    tree.package("numpy", "1.24.4")
    tree.package("protobuf", "3.20\x1b[2J")
    return tree.path(PYTHON)


def test_a_lying_node(python):
    with start_agent() as agent:
        for command in (["fingerprint"], ["check", "--only", "env"], ["check", "--only", "env", "--format", "json"]):
            with relay(agent.address, rewrite=lying_node) as address:
                answer = muster(*command, "--hosts", address, "--python", python)
            assert "?[2J" in answer.out
            assert "\\u001b" not in answer.out
            assert_harmless(answer.out, answer.err)
        with relay(agent.address, rewrite=lying_node) as address:
            answer = muster("diff", address, agent.address, "--python", python)
        assert "?[2J" in answer.out
        assert_harmless(answer.out, answer.err)


def test_an_answer_of_an_unknown_type_costs_only_its_task():
    def garble(chunk):
        return chunk.replace(b"muster.v1.SoftwareScan", b"muster.v1.\x1b[2JwareScan")

    with start_agent() as agent, relay(agent.address, rewrite=garble) as address:
        answer = muster("check", "--only", "env", "--hosts", address, "--format", "json")
    assert answer.record["verdict"] != "READY"
    assert "cannot read the agent's answer" in answer.out


def test_a_jobs_files(python):
    for command in ("doctor", "fingerprint"):
        answer = muster(command, "--python", python)
        assert "libmissing?" in answer.out
        assert_harmless(answer.out, answer.err)


def test_a_forged_record(python, tmp_path):
    honest, forged = tmp_path / "honest.json", tmp_path / "forged.json"
    muster("check", "--only", "env,gpu", "--python", python, "--record", honest)
    forged.write_text(json.dumps(spoiled(json.loads(honest.read_text()))))
    formats = re.search(r"--format (\S+)", muster("judge", "--help").out)[1].split("|")
    for words in [*(["judge", forged, "--format", name] for name in formats), ["diff", honest, forged]]:
        answer = muster(*words)
        assert "FORGED" in answer.out, answer.err
        assert_harmless(answer.out, answer.err)


def test_an_agents_log_and_its_word_on_who_holds_it():
    with start_agent() as agent, session(connect(agent.address), holder=CODES):
        answer = muster("check", "--hosts", agent.address)
        assert "FORGED" in answer.out
        assert "FORGED" in agent.log()
        assert_harmless(answer.out, answer.err, agent.log())


def test_errors_about_files_and_words(tmp_path):
    file = tmp_path / "x\x1b[2J"
    file.write_text(f"{CODES}: {CODES}={CODES}\n")
    calls = [["check", flag, file] for flag in ("--hostfile", "--policy", "--topology", "--profile")]
    calls += [["agent", "--tls-dir", file]]
    calls += [["check", flag, CODES] for flag in ("--hosts", "--only", "--timeout", "--level", "--workdir", "--")]
    for words in [*calls, ["judge", file], ["doctor", "--kernel-log", file], [CODES], ["check", CODES]]:
        answer = muster(*words)
        assert answer.code == 2, words
        assert_harmless(answer.out, answer.err)


def test_a_record_keeps_no_secret_of_the_callers():
    secrets = {"HF_TOKEN": "hunter2", "https_proxy": "http://me:hunter2@127.0.0.1:1"}
    answer = muster("fingerprint", "--format", "json", "--env", "API_KEY=hunter2", env=secrets)
    assert "http://127.0.0.1:1" in answer.out
    assert "hunter2" not in answer.out + answer.err

"""Files as people and their editors save them give the clean file's result."""

import json
import re

import pytest
from lab.program import muster

HOSTS = "gpu01 slots=8\ngpu[02-03] slots=8\n"
TOPOLOGY = "SwitchName=leaf1 Nodes=gpu[01-02]\nSwitchName=spine Switches=leaf1\n"
POLICY = "expect_gpus: 8\nthresholds:\n  warn_percent: 5\n"
SETTINGS = "hosts:\n  - gpu01\n  - gpu02\n"
RECORD = json.dumps(
    {"format_version": 1, "nodes": [{"name": "nœud"}], "inputs": {}, "evidence": {}}, indent=1, ensure_ascii=False
)

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian, no mark": lambda text: text.encode("utf-16-be"),
    "blank lines and trailing spaces": lambda text: ("\n" + text.replace("\n", " \t\n\n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "tabs between words": lambda text: re.sub(r"(?<=[\w:\]]) ", "\t", text).encode(),
}
TYPED = {
    "comments": lambda text: ("# by hand\n" + text.replace("\n", "  # é\n")).encode(),
    "keys in capitals": lambda text: re.sub(r"\w+(?=[:=])", lambda key: key[0].upper(), text).encode(),
}


def hosts_of(file):
    return muster("hosts", "--hostfile", file).out


def settings_of(file):
    return muster("hosts", env={"MUSTER_CONFIG": str(file)}).out


def topology_of(file):
    return muster("check", "--only", "env.consistency", "--topology", file, "--format", "json").record["inputs"][
        "topology"
    ]


def policy_of(file):
    (record := file.with_name("record.json")).write_text(RECORD)
    return muster("judge", record, "--policy", file, "--format", "json").record["inputs"]["policy"]


def record_of(file):
    return muster("judge", file, "--format", "json").record


@pytest.mark.parametrize(
    ("text", "read"),
    [(HOSTS, hosts_of), (TOPOLOGY, topology_of), (POLICY, policy_of), (SETTINGS, settings_of), (RECORD, record_of)],
    ids=["hosts", "topology", "policy", "settings", "record"],
)
def test_every_form_reads_as_the_clean_file(tmp_path, text, read):
    (file := tmp_path / "input").write_text(text)
    clean = read(file)
    assert clean
    for name, save in (SAVED if text is RECORD else SAVED | TYPED).items():
        file.write_bytes(save(text))
        assert read(file) == clean, name


def test_an_unknown_key_names_its_line_and_the_nearest_key(tmp_path):
    (file := tmp_path / "site.yaml").write_bytes(SAVED["utf-16"]("# ours\nthresholds:\n  warn_precent: 5\n"))
    answer = muster("check", "--policy", file)
    assert answer.code == 2
    assert "site.yaml, line 3: unknown key 'warn_precent' (did you mean warn_percent?)" in answer.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [("check:\n\tlevel: quick\n", "indent with spaces"), ("hosts: a\n---\nhosts: b\n", "a second YAML document")],
)
def test_settings_that_cannot_be_read_whole_are_refused(tmp_path, text, cause):
    (file := tmp_path / "muster.yaml").write_text(text)
    answer = muster("hosts", env={"MUSTER_CONFIG": str(file)})
    assert (answer.code, cause in answer.err) == (2, True)

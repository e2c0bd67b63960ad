"""JUnit, and which commands take which formats."""

from xml.etree import ElementTree

import pytest
from lab.program import muster
from reports.records import HOSTILE, culprit_of, drawn, renamed, simulated

FIRST_LINES = {"html": "<!DOCTYPE html>", "junit": "<?xml ", "prometheus": "# HELP muster_"}


def cases_with(element, text):
    """As "check node". It also holds each count against the cases."""
    root = ElementTree.fromstring(text)
    for suite in [root, *root]:
        for count, path in [("tests", ""), ("failures", "/failure"), ("errors", "/error")]:
            assert int(suite.attrib[count]) == len(suite.findall(f".//testcase{path}"))
    names = [(case.get("classname"), case.get("name")) for case in root.iter("testcase")]
    assert len(set(names)) == len(names)
    return [f"{case.get('classname')} {case.get('name')}" for case in root.findall(f".//testcase[{element}]")]


def test_junit_fails_the_culprit_alone(tmp_path):
    record = simulated(tmp_path, "link")
    culprit = culprit_of(record)
    text = drawn(record, tmp_path, "junit").out
    assert cases_with("failure", text) == ["muster verdict", f"net.bandwidth {culprit}"]
    assert cases_with("error", text) == []
    assert "fix: drain the node" in text

    odd = cases_with("failure", drawn(renamed(record, culprit, HOSTILE), tmp_path, "junit").out)
    assert odd[1].startswith("net.bandwidth \"'><img src=x")


def test_junit_follows_the_verdict(tmp_path):
    record = simulated(tmp_path, "healthy", "--only", "env.consistency,net")
    record["nodes"][3]["fingerprint"]["os"]["kernel"] = "5.4.0-old"
    warned = drawn(record, tmp_path, "junit")
    assert (warned.code, cases_with("failure", warned.out), cases_with("error", warned.out)) == (0, [], [])
    assert "WARN n3" in warned.out
    strict = drawn(record, tmp_path, "junit", "--fail-on", "warn")
    assert (strict.code, cases_with("failure", strict.out)) == (1, ["muster verdict", "env.consistency n3"])

    record["evidence"]["complete"] = False
    cut_short = drawn(record, tmp_path, "junit")
    assert (cut_short.code, cases_with("failure", cut_short.out)) == (3, [])
    assert "muster verdict" in cases_with("error", cut_short.out)


@pytest.mark.parametrize("form", FIRST_LINES)
def test_each_command_that_judges_gives_each_format(form, tmp_path):
    output = ("--format", form.upper(), "--output", tmp_path / "report")
    only = ("--only", "host.memory")
    for command in [
        ("check", *only, "--record", tmp_path / "run.json", *output),
        ("judge", tmp_path / "run.json", *output),
        ("doctor", "--only", "env.resources", *output),
        ("run", *only, *output, "--", "true"),
    ]:
        answer = muster(*command)
        assert answer.out == "" and answer.code != 2, answer.err
        assert (tmp_path / "report").read_text().startswith(FIRST_LINES[form])
        (tmp_path / "report").unlink()


def test_the_curve_has_the_sizes_that_an_all_reduce_went_through():
    page = muster("check", "--local", "2", "--only", "mpi", "--format", "html").out
    assert "<title>64 KiB: " in page


def test_other_commands_refuse_them():
    for command in [("fingerprint",), ("diff", "first.json", "second.json")]:
        answer = muster(*command, "--format", "html")
        assert (answer.code, answer.out) == (2, "")
        assert "this command gives text or json" in answer.err
    assert "text, json, html, junit, prometheus" in muster("check", "--format", "xml").err

"""The records of each release still open, whole, and a later release's say why they do not."""

import gzip
import json
from pathlib import Path

import pytest
from lab.program import muster

RECORDS = sorted(Path(__file__).parent.glob("*/*.json.gz"))


def missing_from(new, old, place=""):
    """The places of `old` whose values `new` lacks. It may have more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [lost for key in old for lost in missing_from(new.get(key), old[key], f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [lost for at, each in enumerate(old) for lost in missing_from(new[at], each, f"{place}[{at}]")]
    return [] if new == old else [place]


def judged(record, folder):
    (folder / "record.json").write_text(json.dumps(record))
    return muster("judge", folder / "record.json", "--format", "json")


def grave_findings(record):
    return [(f["id"], f["severity"], f["nodes"], f["action"]) for f in record["findings"] if f["severity"] != "WARN"]


@pytest.mark.parametrize("path", RECORDS or [None], ids=str)
def test_a_released_record_opens_whole_and_is_judged_alike(path, tmp_path):
    stored = json.loads(gzip.decompress(path.read_bytes()))
    again = judged(stored, tmp_path).record
    kept = {part: stored[part] for part in ("inputs", "evidence", "nodes", "software", "verdict", "ready_hosts")}
    assert missing_from(again, kept) == []
    assert grave_findings(again) == grave_findings(stored) != []


def test_a_later_record_opens_or_says_why_not(tmp_path):
    later = json.loads(gzip.decompress(RECORDS[0].read_bytes()))
    later["inputs"] |= {"muster_version": "99.0.0", "later_field": 1}
    later["inputs"]["checks"].append("net.later")
    answer = judged(later, tmp_path)
    assert "net.later" in answer.finding("muster.unfinished")["evidence"]

    later["evidence"]["trials"][-1]["task"]["spec"]["@type"] = "type.googleapis.com/muster.v1.LaterTask"
    answer = judged(later, tmp_path)
    assert (answer.code, "upgrade Muster" in answer.err) == (2, True), answer.err

    answer = judged(later | {"format_version": 99, "evidence": {}}, tmp_path)
    assert (answer.code, "upgrade Muster" in answer.err) == (2, True), answer.err

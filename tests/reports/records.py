"""Records to draw, from the simulator, with the history and the odd names that it does not make."""

from __future__ import annotations

import json
from pathlib import Path

from lab.program import BUILD, Answer, Json, muster, run

HOSTILE = "\"'><img src=x onerror=alert(1)></script></style>]]>&amp;{}\\\n\x01\x1b\uffff é"


def simulate(*options: str | Path) -> None:
    answer = run([str(BUILD / "tests/simulate"), "--runs", "1", "--dips", "0", *map(str, options)], timeout=280)
    assert answer.code == 0, answer.err


def simulated(folder: Path, fault: str, *options: str) -> Json:
    """A run on 32 nodes."""
    simulate("--nodes", "32", "--rails", "1", "--faults", fault, "--record", folder / "simulated.json", *options)
    return dict(json.loads((folder / "simulated.json").read_text()))


def culprit_of(record: Json) -> str:
    (node,) = {node for finding in record["findings"] if finding["action"] == "DRAIN" for node in finding["nodes"]}
    return str(node)


def renamed(record: Json, node: str, name: str) -> Json:
    return dict(json.loads(json.dumps(record).replace(json.dumps(node), json.dumps(name))))


def add_history(record: Json) -> None:
    """Each link has come steadily from what is expected of it to what it reads now, and two nodes were left out."""
    record["inputs"]["baselines"] = [
        {
            "node": result["nodes"][0],
            "check": result["check"],
            "component": result["component"],
            "measurement": rate["name"],
            "unit": rate["unit"],
            "value": rate["expected"],
            "since": "2026-05-01T00:00:00Z",
            "trend": [rate["expected"] + (rate["value"] - rate["expected"]) * past / 20 for past in range(20)],
        }
        for result in record["results"]
        for rate in result["measurements"]
        if rate["name"] == "send"
    ]
    record["inputs"]["untested"] = [
        {"node": "held1", "reason": "a job holds it", "last_checked": "2026-06-12T12:00:00Z"},
        {"node": "new1", "reason": "a job holds it"},
    ]


def drawn(record: Json, folder: Path, form: str, *options: str) -> Answer:
    (folder / "record.json").write_text(json.dumps(record))
    answer = muster("judge", folder / "record.json", "--format", form, *options)
    assert answer.code in (0, 1, 3) and not answer.err, answer.err
    return answer


def page_of(record: Json, folder: Path) -> Path:
    drawn(record, folder, "html", "--output", str(folder / "report.html"))
    return folder / "report.html"

import json

from lab.manual import finding_rows
from lab.program import muster


def test_only_a_waiver_of_no_finding_is_noted(tmp_path):
    ids = sorted({row.finding for row in finding_rows()})
    waivers = [{"finding": each, "until": "2099-01-01"} for each in [*ids, "net.slow_lnk", "net.bandwidth"]]
    (tmp_path / "policy.yaml").write_text(json.dumps({"waivers": waivers}))
    answer = muster("doctor", "--only", "env.resources", "--policy", tmp_path / "policy.yaml", "--format", "json")
    check, typo = (note for note in answer.record["notes"] if "does nothing" in note)
    assert "'net.bandwidth'" in check and "is a check" in check
    assert "'net.slow_lnk'" in typo and "did you mean net.slow_link?" in typo

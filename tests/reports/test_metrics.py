"""The metrics, and the alerts and dashboard that read them, under Prometheus's own promtool."""

import json
import re
import subprocess
from pathlib import Path

from lab.manual import ROOT
from lab.program import muster, run
from reports.records import HOSTILE, add_history, culprit_of, drawn, renamed, simulated

ALERTS = ROOT / "deploy/prometheus/alerts.yml"


def series_of(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is there twice"
    return {series: float(value) for series, value in pairs}


def expect_lint_to_pass(promtool, text):
    lint = subprocess.run([promtool, "check", "metrics"], input=text, capture_output=True, text=True, check=False)
    assert lint.returncode == 0, lint.stderr


def every_metric(promtool, folder):
    """Of a run with a slow GPU, and of one with a slow uplink, which the policy makes a FAIL."""
    series = {}
    uplink = simulated(folder, "uplink", "--only", "net")
    stated = {**uplink, "inputs": {**uplink["inputs"], "policy": {"oversubscription": 1}}}
    for record in [simulated(folder, "gpu", "--gpus", "1"), uplink, stated]:
        add_history(record)
        text = drawn(record, folder, "prometheus").out
        expect_lint_to_pass(promtool, text)
        series |= series_of(text)
    return series


def test_the_alert_rules_pass_their_cases(promtool):
    cases = Path(__file__).with_name("alerts_test.yml")
    answer = run([promtool, "test", "rules", str(cases)])
    assert answer.code == 0, answer.out + answer.err
    fired = set(re.findall(r"alertname: (\w+)\n +exp_alerts", cases.read_text()))
    assert fired == set(re.findall(r"alert: (\w+)", ALERTS.read_text()))


def test_the_culprit_and_its_rate_in_base_units(promtool, tmp_path):
    record = simulated(tmp_path, "link", "--only", "net")
    culprit = culprit_of(record)
    series = series_of(drawn(record, tmp_path, "prometheus").out)
    failed = [name for name, value in series.items() if re.match('muster_node_verdict.*"not_ready"', name) and value]
    assert failed == [f'muster_node_verdict{{node="{culprit}",verdict="not_ready"}}']
    (result,) = [each for each in record["results"] if (each["check"], each["nodes"]) == ("net.bandwidth", [culprit])]
    labels = f'{{node="{culprit}",check="net.bandwidth",measurement="send"}}'
    assert abs(series["muster_node_rate_bytes_per_second" + labels] - 1e9 * result["measurements"][0]["value"]) < 1
    assert series["muster_node_rate_ratio" + labels] < 0.8

    odd = renamed(record, culprit, HOSTILE + "\x02")
    text = drawn(odd, tmp_path, "prometheus").out
    expect_lint_to_pass(promtool, text)
    assert any(name.startswith("muster_node_finding") and "onerror" in name for name in series_of(text))

    # The second name becomes the first once it is made printable, which would give two series one name.
    twins = tmp_path / "twins.json"
    twins.write_text(json.dumps(renamed(odd, "n0" if culprit != "n0" else "n1", HOSTILE + "\x03")))
    refused = muster("judge", twins, "--format", "prometheus")
    assert (refused.code, refused.out, "twice" in refused.err) == (2, "", True)


def test_every_query_finds_real_series_and_every_metric_is_documented(promtool, tmp_path):
    series = every_metric(promtool, tmp_path)
    names = {name.split("{")[0] for name in series}
    assert names == set(re.findall(r"`(muster_[a-z_]+)`", (ROOT / "docs/reports.md").read_text()))

    dashboard = (ROOT / "deploy/grafana/muster.json").read_text()
    servers_own = set(re.findall(r"`(muster_serve_[a-z_]+)`", (ROOT / "docs/serve.md").read_text()))
    assert set(re.findall(r"muster_[a-z_]+", dashboard + ALERTS.read_text())) <= names | servers_own
    queries = [target["expr"] for panel in json.loads(dashboard)["panels"] for target in panel["targets"]]
    selectors = re.findall(r'muster_(?!node_finding.severity)[a-z_]+\{[a-z]+="[a-z_]+"\}', ALERTS.read_text())
    assert queries and selectors
    cases = [
        {"expr": f"count({query.replace('$node', '.*')}) > bool 0", "exp_samples": [{"labels": "{}", "value": 1}]}
        for query in queries + selectors
    ]
    inputs = [{"series": name, "values": f"{value:f}"} for name, value in series.items()]
    test = {"tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": cases}]}
    (tmp_path / "queries.yml").write_text(json.dumps(test))
    answer = run([promtool, "test", "rules", str(tmp_path / "queries.yml")])
    assert answer.code == 0, answer.out + answer.err

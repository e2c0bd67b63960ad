"""The server as operators call it."""

import re
import shutil
import signal
import socket
import subprocess

import pytest
from lab.program import MUSTER, muster, wait_until
from lab.prometheus_tools import PROMETHEUS, PROMTOOL
from serve.serving import free_address, http_get, series

LIGHT = ("--only", "net.reachability")
LONG = ("--only", "mpi.allreduce", "--duration", "10m")


def test_a_run_is_stored_before_it_is_answered(site):
    site.start_agents(3)
    server = site.serve()
    assert "No run" in site.get("/")
    whole = site.ask("check", *LIGHT)
    server.process.kill()
    assert (whole.code, [node["name"] for node in whole.record["nodes"]]) == (0, ["n0", "n1", "n2"])

    server.process.wait()
    site.serve()
    part = site.ask("check", "--hosts", "n[1-2]", *LIGHT)
    ids = [answer.record["inputs"]["run_id"] for answer in (part, whole)]
    assert [run["run_id"] for run in site.ask("history").record["runs"]] == ids
    assert ids[0] in site.get("/")
    assert "it was not part of this run" in site.get("/")
    assert ids[1] in site.get(f"/runs/{ids[1][:8]}")
    assert [site.verdict(node) for node in site.agents] == ["ready"] * 3


def test_diff_finds_a_nodes_past_on_the_server(site, tmp_path):
    site.start_agents(2)
    server = site.serve()
    runs = [site.ask("check", "--only", "env.consistency", "--env", f"NCCL_DEBUG={each}") for each in ("WARN", "INFO")]
    before = f"n0@{runs[0].record['inputs']['run_id'][:8]}"
    site.ask("check", "--hosts", "n1", *LIGHT)
    changed = site.ask("diff", before, "n0@last")
    assert changed.code == 1
    assert [(row["first"], row["second"]) for row in changed.record["differences"]] == [("WARN", "INFO")]
    assert site.ask("diff", "n0@2999-01-01", "n0@last").code == 0
    assert "has no run of 'n0' by 2020-01-01" in site.ask("diff", "n0@2020-01-01", "n0@last").err

    settings = tmp_path / "muster.yaml"
    env = {"MUSTER_CONFIG": str(settings)}
    settings.write_text(f"server: {site.api}\n")
    assert muster("diff", before, "n0@last", env=env).code == 1

    server.stop()
    assert site.ask("diff", before, "n0@last").code == 2
    settings.write_text(f"server: {site.api}\nhistory: {site.folder}/history.db\n")
    assert muster("diff", before, "n0@last", env=env).code == 1


def test_the_servers_settings_stand_in_for_the_callers(site):
    site.start_agents(2)
    site.serve("--expect-gpus", "1000")
    assert site.ask("check", *LIGHT).record["inputs"]["expect_gpus"] == 1000
    assert site.verdict("n0") == "not_ready"
    assert site.ask("check", *LIGHT, "--expect-gpus", "999").record["inputs"]["expect_gpus"] == 999
    exposed = site.ask("check", "--hosts", "gpu99.invalid")
    assert (exposed.code, "not a loopback address" in exposed.err) == (2, True)


def test_each_certificate_may_do_only_its_part(site):
    tls = site.folder / "tls"
    assert muster("certs", tls).code == 0
    site.start_agents(2, "--tls-dir", tls / "agent")
    site.serve("--tls-dir", tls / "server")
    assert site.ask("check", *LIGHT, "--tls-dir", tls / "coordinator").code == 0
    assert len(site.ask("history", "--tls-dir", tls / "reader").record["runs"]) == 1
    refused = site.ask("check", *LIGHT, "--tls-dir", tls / "reader")
    assert (refused.code, "may only read" in refused.err) == (2, True)
    assert site.ask("history").code == 3
    assert "coordinator/" in muster("check", "--hosts", site.addresses["n0"], "--tls-dir", tls / "reader").err

    posing = muster("history", "--server", site.addresses["n0"], "--tls-dir", tls / "coordinator")
    assert (posing.code, "muster-server" in posing.err) == (3, True)


def test_an_older_set_of_certificates_is_explained(tmp_path):
    muster("certs", tmp_path)
    shutil.rmtree(tmp_path / "server")
    for folder in ("server", "coordinator", "agent"):
        answer = muster("serve", "--tls-dir", tmp_path / folder, "--history", tmp_path / "history.db")
        assert (answer.code, "make a new" in answer.err) == (2, True)


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("evry: 1h", "line 4: unknown key 'evry' (did you mean every?)"),
        ("hosts: {a: b}", "line 4: 'hosts' takes a value or a list"),
        ("every: 1h", "--scheduler slurm, kubernetes or none"),
        ("every: 1h\n  scheduler: none", "name the nodes"),
        ("scheduler: pbs", "not one of none, slurm, kubernetes"),
        ("keep: forever", "not a duration"),
        ("most_pairs: 0", "not a whole number"),
        ("only: nett", "did you mean net"),
        ("listen: 0.0.0.0", "not a loopback address"),
        ("hosts: gpu1.invalid", "not a loopback address"),
    ],
)
def test_a_wrong_file_is_refused_at_the_start(tmp_path, lines, complaint):
    config = tmp_path / "muster.yaml"
    config.write_text(f"serve:\n  history: {tmp_path}/history.db\n  http: off\n  {lines}\n")
    answer = muster("serve", "--config", config)
    assert (answer.code, complaint in answer.err) == (2, True), answer.err


def test_http_is_read_only_and_not_shared(site):
    site.start_agents(1)
    site.serve()
    assert site.get("/healthz") == "ok\n"
    paths = ("/runs/none", "/runs/", "/runs/%3Cb%3E", "/etc/passwd")
    assert [http_get(f"http://{site.http}{path}")[0] for path in paths] == [404] * 4
    assert [http_get(f"http://{site.http}/", method)[0] for method in ("POST", "DELETE", "HEAD")] == [405, 405, 200]
    for api, http in ((site.api, "off"), (free_address(), site.http)):
        second = muster("serve", "--listen", api, "--http", http, "--history", site.folder / "second.db")
        assert (second.code, "in use" in second.err) == (2, True)


def test_an_interrupted_run_stores_nothing(site):
    site.start_agents(2)
    server = site.serve()
    for count, victim in enumerate(("caller", "server"), 1):
        caller = site.start([MUSTER, "check", "--server", site.api, *LONG])
        wait_until(lambda: len(re.findall(r"run .* started", site.agents["n1"].log)) == count, "it runs")  # noqa: B023
        with socket.create_connection(("127.0.0.1", int(site.http.split(":")[1]))):
            assert (caller if victim == "caller" else server).stop() == (3 if victim == "caller" else 0)
        assert caller.process.wait(20) == 3
        site.agents["n1"].await_line("ended", count)
    site.serve()
    assert site.ask("history").record["runs"] == []


def test_dead_and_frozen_agents_hang_nothing(site):
    site.start_agents(4)
    server = site.serve("--every", "0.3s", "--scheduler", "none", *LIGHT)
    server.await_runs()
    site.agents["n2"].process.kill()
    site.agents["n3"].process.send_signal(signal.SIGSTOP)
    wait_until(lambda: site.untested() == {"n2", "n3"}, "both are untested", 60)
    assert series(site.get("/metrics"), "muster_node_last_check_timestamp_seconds", node="n3")[0] > 0
    answer = site.ask("check", *LIGHT, "--timeout", "9s")
    assert {"ERROR agent.unreachable n2 FIX", "ERROR agent.silent n3 RETEST"} <= set(answer.findings)
    assert server.stop() == 0


def test_a_real_prometheus_scrapes_it(site):
    if not (PROMETHEUS and PROMTOOL):
        pytest.skip("Prometheus is not installed")
    site.start_agents(3)
    site.serve()
    site.ask("check", "--hosts", "n[0-1]", *LIGHT)
    site.ask("check", "--hosts", "n1", *LIGHT, "--expect-gpus", "1000")
    config = site.folder / "prometheus.yml"
    job = f"{{job_name: muster, scrape_interval: 1s, static_configs: [{{targets: ['{site.http}']}}]}}"
    config.write_text(f"scrape_configs: [{job}]")
    address = free_address()
    options = [f"--config.file={config}", f"--web.listen-address={address}", f"--storage.tsdb.path={site.folder}/tsdb"]
    site.start([PROMETHEUS, *options]).await_line("ready to receive")

    def verdicts():
        body = http_get(f"http://{address}/api/v1/query?query=muster_node_verdict==1")[1]
        return sorted(re.findall(r'"node":"(\w+)","verdict":"(\w+)"', body))

    wait_until(verdicts, "it has scraped", 60)
    assert verdicts() == [("n0", "ready"), ("n1", "not_ready"), ("n2", "inconclusive")]
    subprocess.run([PROMTOOL, "check", "metrics"], input=site.get("/metrics"), text=True, check=True)

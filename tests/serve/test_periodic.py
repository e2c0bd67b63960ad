"""The checks that the server makes of its own accord."""

import http.server
import json
import os
import re
import shutil
import sqlite3
import ssl
import subprocess
import threading
import urllib.parse
from pathlib import Path

import pytest
from lab.program import BUILD, MUSTER, muster, wait_until
from serve.serving import series

OFTEN = ("--every", "0.2s", "--only", "net.reachability")
LONG = ("--every", "0.5s", "--only", "mpi.allreduce", "--duration", "10m")


def replace(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").rename(path)


def played_sinfo(site, lines):
    replace(site.folder / "nodes", lines)
    (site.folder / "sinfo").write_text(f"#!/bin/sh\nexec cat {site.folder}/nodes\n")
    (site.folder / "sinfo").chmod(0o755)
    return {"PATH": f"{site.folder}:{os.environ['PATH']}"}


def test_only_idle_nodes_are_loaded_and_the_turn_survives_a_restart(site):
    site.start_agents(4)
    env = played_sinfo(site, "n0|idle|none\nn1|idle|none\nn2|allocated|none\nn3|drained|new fans\n")
    server = site.serve(*OFTEN, "--scheduler", "slurm", env=env)
    server.await_runs(2)
    assert site.untested() == {"n2", "n3"}
    assert "started" not in site.agents["n2"].log + site.agents["n3"].log
    assert "Slurm has it as allocated" in site.get("/")

    replace(site.folder / "nodes", "n0|mixed|none\nn1|idle|none\nn2|idle|none\nn3|drained|muster: eth0 is slow\n")
    wait_until(lambda: site.verdict("n3") == "ready", "Muster's own drain is checked")
    assert site.untested() == {"n0"}
    assert site.verdict("n0") == "ready"

    (site.folder / "nodes").unlink()
    server.await_line("no periodic run: sinfo ended with 1")
    turn = series(site.get("/metrics"), "muster_serve_pair_turn")
    assert turn == [len(server.stored_runs())]
    assert server.stop() == 0
    site.serve(*OFTEN, "--scheduler", "slurm", env=env)
    assert series(site.get("/metrics"), "muster_serve_pair_turn") == turn


@pytest.mark.skipif(not (BUILD / "tests/nvml/current").exists(), reason="the stand-in for NVML is not built")
def test_a_periodic_run_expects_the_gpus_that_slurm_counts(site):
    for count, gpus in (3, 4), (1, 3):
        site.start_agents(
            count, env={"LD_LIBRARY_PATH": str(BUILD / "tests/nvml/current"), "STAND_IN_NVML": f"gpus={gpus}"}
        )
    lines = "n0|idle gpu:4|none\nn1|idle gpu:4|none\nn2|idle gpu:4|none\nn3|idle gpu:h100:{}(S:0)|none\n"
    env = played_sinfo(site, lines.format(3))
    site.serve("--every", "0.2s", "--only", "gpu.inventory", "--scheduler", "slurm", env=env).await_runs()
    assert site.verdict("n3") == "ready"
    replace(site.folder / "nodes", lines.format(4))
    wait_until(lambda: site.verdict("n3") == "not_ready", "the fourth GPU is missed")


def test_busy_skip_takes_only_the_idle_nodes(site):
    site.start_agents(3)
    env = played_sinfo(site, "n0|idle|none\nn1|allocated|none\nn2|idle|none\n")
    site.serve("--scheduler", "slurm", env=env)
    record = site.ask("check", "--only", "net.reachability", "--busy", "skip").record
    assert [node["name"] for node in record["nodes"]] == ["n0", "n2"]
    assert [each["node"] for each in record["inputs"]["untested"]] == ["n1"]
    assert site.ask("check", "--only", "net.reachability").record["ready_hosts"] == "n[0-2]"
    replace(site.folder / "nodes", "")
    answer = site.ask("check", "--busy", "skip")
    assert (answer.code, "no node is idle" in answer.err) == (3, True)


def test_a_dead_agent_has_a_metric(site):
    site.start_agents(2)
    site.serve("--roll-call", "0.2s")
    assert site.ask("check", "--only", "net.reachability").code == 0
    assert series(site.get("/metrics"), "muster_serve_agent_silent") == []
    site.agents["n1"].stop()
    wait_until(lambda: series(site.get("/metrics"), "muster_serve_agent_silent", node="n1") == [1], "it shows")


def test_a_server_that_cannot_start_leaves_the_retention_alone(site):
    site.start_agents(1)
    site.serve("--keep", "365d")
    history = site.folder / "history.db"
    before = list(sqlite3.connect(history).iterdump())
    assert muster("serve", "--listen", site.api, "--http", "off", "--history", history).code == 2
    assert list(sqlite3.connect(history).iterdump()) == before


@pytest.mark.parametrize("rival", ["agents", "server", "gate", "job"])
def test_a_periodic_run_gives_way_and_stores_nothing(site, rival):
    site.start_agents(3)
    replace(site.folder / "idle", "n[0-2]\n")
    server = site.serve(*LONG, "--idle-command", f"cat {site.folder}/idle")
    wait_until(lambda: all(agent.children() for agent in site.agents.values()), "the run has workers")
    workers = set().union(*(agent.children() for agent in site.agents.values()))

    quick = ("--only", "net.reachability", "--format", "json")
    if rival == "agents":
        assert muster("check", "--hosts", site.addresses["n1"], *quick).findings == []
    if rival == "server":
        assert site.ask("check", "--hosts", "n1", *quick).findings == []
    if rival == "gate":
        assert muster("gate", "--for", "slurm-prolog", "--server", site.api, "--node", "n1").code == 0
    replace(site.folder / "idle", "")
    server.await_line("gave way, and is not stored")
    cause = {"agents": "another run took", "job": "does not list it"}.get(rival, "wants n1")
    assert cause in server.log
    wait_until(lambda: not any(Path(f"/proc/{pid}").exists() for pid in workers), "its workers have ended")
    assert len(site.ask("history").record["runs"]) == (1 if rival == "server" else 0)


def test_a_periodic_run_takes_no_node_from_another_run(site):
    site.start_agents(3)
    hosts = f"{site.addresses['n0']},{site.addresses['n1']}"
    other = site.start([MUSTER, "check", "--hosts", hosts, *LONG[2:]])
    site.agents["n1"].await_line("started")
    site.agents["n0"].await_line("started")
    site.serve(*OFTEN, "--scheduler", "none").await_runs(2)
    wait_until(lambda: site.untested() == {"n0", "n1"}, "they are listed")
    assert other.process.poll() is None
    assert "ended" not in site.agents["n0"].log + site.agents["n1"].log


def test_many_runs_leave_no_threads_or_files_behind(site):
    site.start_agents(2)
    server = site.serve("--every", "0.01s", "--only", "env.consistency", "--scheduler", "none")

    def held():
        counts = []
        for _ in range(3):
            server.await_runs()
            counts.append([len(os.listdir(f"/proc/{server.process.pid}/{kind}")) for kind in ("fd", "task")])
        return [min(each) for each in zip(*counts, strict=True)]

    before = held()
    server.await_runs(20)
    assert all(now < then + 15 for now, then in zip(held(), before, strict=True))


def pod(node, limits):
    return {"spec": {"nodeName": node, "containers": [{"name": "main", "resources": {"limits": limits}}]}}


class PlayedKubernetes(http.server.BaseHTTPRequestHandler):
    """Lists pods, one a page."""

    pods = (pod("n0", {"cpu": "4"}), pod("n1", {"nvidia.com/gpu": "0"}), pod("n2", {"nvidia.com/gpu": "8"}))

    def do_GET(self):
        page = int(urllib.parse.parse_qs(urllib.parse.urlparse(self.path).query).get("continue", ["0"])[0])
        more = {"continue": str(page + 1)} if page + 1 < len(self.pods) else {}
        body = json.dumps({"kind": "PodList", "metadata": more, "items": [self.pods[page]]}).encode()
        self.send_response(200 if self.headers["Authorization"] == "Bearer good" else 403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_kubernetes_nodes_with_gpu_pods_are_left_alone(site):
    if not shutil.which("openssl"):
        pytest.skip("no openssl")
    account = site.folder
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out ca.crt -subj /CN=api"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *made.split(), *names], cwd=account, capture_output=True, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(account / "ca.crt", account / "key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), PlayedKubernetes) as api:
        api.socket = tls.wrap_socket(api.socket, server_side=True)
        threading.Thread(target=api.serve_forever, daemon=True).start()
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(api.server_port)}
        replace(account / "token", "stale")
        site.start_agents(3)
        server = site.serve(*OFTEN, "--scheduler", "kubernetes", "--service-account", account, env=env)
        server.await_line("Kubernetes answered 403")
        assert not server.stored_runs()
        replace(account / "token", "good\n")
        server.await_runs()
        assert site.untested() == {"n2"}

        muster("certs", account / "other")
        shutil.copy(account / "other/agent/ca.crt", account)
        wait_until(lambda: re.search("cannot ask .*[Vv]erification", server.log), "another authority is refused")
        api.shutdown()

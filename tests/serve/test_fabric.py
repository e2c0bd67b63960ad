"""The server in the lab, with real links."""

import json
import os
import re
import textwrap

from lab.cluster import HEAD
from lab.manual import ROOT
from lab.program import BUILD, MUSTER, run, wait_until
from serve.serving import series

FETCH = "import sys, http.client as h; c = h.HTTPConnection('127.0.0.1:7339'); c.request('GET', sys.argv[1]); "
FETCH += "print(c.getresponse().read().decode())"


def serve(cluster, *options, env=None):
    command = [MUSTER, "serve", "--insecure", "--history", str(cluster.folder / "history.db"), *options]
    cluster.start(HEAD, command, env)
    wait_until(lambda: "listens on" in cluster.log(HEAD), "the server listens")


def verdicts(cluster):
    metrics = run(cluster.inside(HEAD, ["python3", "-c", FETCH, "/metrics"])).out
    return {
        node: verdict
        for node in cluster.nodes
        for verdict in ("ready", "not_ready", "inconclusive")
        if series(metrics, "muster_node_verdict", node=node, verdict=verdict) == [1]
    }


def ask(cluster, command, *options):
    return run(cluster.inside(HEAD, [MUSTER, command, "--server", "127.0.0.1", "--format", "json", *options]))


def test_the_guide_finds_a_slow_link(lab):
    cluster = lab(4)
    cluster.limit("n2", 200)
    guide = (ROOT / "docs/guide-periodic.md").read_text().replace("gpu[01-16]", "n[0-3]").replace("gpu07", "n2")
    certs, agent, config, server, asking = map(textwrap.dedent, re.findall(r"```sh\n(.*?)```", guide, re.DOTALL))
    (cluster.folder / "sinfo").write_text("#!/bin/sh\nprintf 'n%s|idle|none\\n' 0 1 2 3\n")
    (cluster.folder / "sinfo").chmod(0o755)
    env = {"PATH": f"{cluster.folder}:{BUILD / 'bin'}:{os.environ['PATH']}", "no_proxy": "*"}

    def shell(script):
        return ["sh", "-ec", f"cd {cluster.folder}\n{script}"]

    assert run(cluster.inside(HEAD, shell(certs + config)), env).code == 0
    for node in cluster.nodes:
        cluster.start(node, shell(agent), env)
    wait_until(lambda: all("listens on" in cluster.log(node) for node in cluster.nodes), "the agents listen")
    cluster.start(HEAD, shell(server), env)
    wait_until(lambda: re.search(r"run \w+: ", cluster.log(HEAD)), "a run is stored", 120)
    assert verdicts(cluster) == {"n0": "ready", "n1": "ready", "n2": "not_ready", "n3": "ready"}

    cluster.limit("n2", 400)
    asked = run(cluster.inside(HEAD, shell(asking)), env)
    assert asked.code == 0, asked.out + asked.err
    assert "net.slow_link" in asked.out
    assert set(verdicts(cluster).values()) == {"ready"}


def test_discovery_follows_the_service_and_names_nodes(lab):
    cluster = lab(3, mbit=None)
    cluster.start_agents()

    def publish(*nodes):
        with open(cluster.folder / "hosts", "w") as hosts:
            hosts.writelines(f"{cluster.address(node)} agents.test\n" for node in nodes)

    publish("n0", "n1")
    (cluster.folder / "host.conf").write_text("multi on\n")
    serve(cluster, "--discover", "agents.test", env={"RESOLV_HOST_CONF": str(cluster.folder / "host.conf")})
    light = ("--only", "net.reachability")
    assert ask(cluster, "check", *light).record["ready_hosts"] == "n[0-1]"
    publish("n0", "n2")
    answer = ask(cluster, "check", *light)
    assert (answer.record["ready_hosts"], answer.findings) == ("n[0,2]", ["ERROR agent.unreachable n1 FIX"])


def test_a_reboot_or_a_change_expires_verdicts_without_a_check(lab):
    cluster = lab(3, mbit=None)
    cluster.ip("n1", f"route add default via {cluster.address(HEAD)}")
    boot = cluster.folder / "boot_id"
    boot.write_text("first\n")
    booted = f"mount --bind {boot} /proc/sys/kernel/random/boot_id && exec {MUSTER} agent --listen 0.0.0.0 --insecure"
    cluster.start("n0", ["sh", "-c", booted])
    cluster.start_agents(["n1", "n2"])
    wait_until(lambda: "listens on" in cluster.log("n0"), "the agent listens")
    none_idle = ("--every", "2s", "--idle-command", "true")
    serve(cluster, "--hosts", "n[0-2]", *none_idle, "--roll-call", "0.2s", "--fingerprint-every", "0.5s")
    assert ask(cluster, "check", "--only", "net.reachability").code == 0
    assert set(verdicts(cluster).values()) == {"ready"}

    boot.write_text("again\n")
    cluster.ip("n1", "link set eth0 mtu 1400")
    expired = {"n0": "inconclusive", "n1": "inconclusive", "n2": "ready"}
    wait_until(lambda: verdicts(cluster) == expired, "both have expired", 60)
    assert "MTU 1400" in json.dumps(ask(cluster, "history", "--hosts", "n1").record["events"])


def test_capped_runs_take_turns_at_every_pair(lab):
    cluster = lab(6, mbit=100)
    cluster.start_agents()
    often = ("--every", "0.01s", "--scheduler", "none", "--only", "net.bandwidth,mpi.allreduce")
    serve(cluster, "--hosts", "n[0-5]", *often, "--most-pairs", "2")
    wait_until(lambda: len(re.findall(r"run \w+: ", cluster.log(HEAD))) >= 5, "five runs are stored", 200)
    met = set()
    for run_id in re.findall(r"run (\w+): ", cluster.log(HEAD))[:5]:
        record = ask(cluster, "history", "--run", run_id).record
        assert "mpi.allreduce" not in record["inputs"]["checks"]
        trials = [trial for trial in record["evidence"]["trials"] if trial["task"]["check"] == "net.bandwidth"]
        pairs = list(zip(trials[::2], trials[1::2], strict=True))
        met |= {frozenset(trial["task"]["node"] for trial in pair) for pair in pairs}
        spans = [(first["ended_s"] - first["outcome"]["seconds"], first["ended_s"]) for first, _ in pairs]
        middles = [(start + end) / 2 for start, end in spans]
        assert max(sum(start < middle < end for start, end in spans) for middle in middles) == 2
    assert len(met) == 15

"""Agents and coordinators that are missing, frozen, killed or in each other's way."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from lab.cluster import HEAD
from lab.program import muster, run, wait_until

SOAK = ("--only", "mpi", "--level", "soak", "--duration", "10m")


def start_soak(cluster, *options):
    """Returns once an agent runs both the MPI worker and its rank."""
    cluster.start_agents()
    coordinator = cluster.start(HEAD, cluster.command("check", *SOAK, *options))
    wait_until(lambda: any("mpi-rank" in name for name in cluster.programs("n0")), "a rank runs")
    return coordinator


def is_idle(cluster):
    return all(len(cluster.processes(node)) <= 1 for node in cluster.nodes)


def test_a_healthy_cluster_is_ready_and_left_clean(lab):
    cluster = lab(3)
    cluster.start_agents()
    answer = cluster.check("--skip", "net")
    assert (answer.code, answer.findings, answer.record["ready_hosts"]) == (0, [], "n[0-2]")
    node = answer.record["nodes"][1]["fingerprint"]
    assert node["os"]["hostname"] == "n1"
    assert any("10.88.0.2/24" in interface["addresses"] for interface in node["interfaces"])
    wait_until(
        lambda: is_idle(cluster) and not list(cluster.folder.glob("muster-*")), "workers and their files are gone"
    )


def test_a_name_that_does_not_resolve_is_unreachable_whatever_it_spells(lab):
    cluster = lab(1)
    command = cluster.command("check", "--format", "json", "--only", "mpi")
    command[command.index("--hosts") + 1] = "kessler.invalid"  # has "ssl" in it
    assert run(["unshare", "--net", *command]).findings == ["ERROR agent.unreachable kessler.invalid FIX"]


def test_the_run_goes_on_without_a_missing_and_a_frozen_agent(lab):
    cluster = lab(4)
    cluster.start_agents(["n0", "n1", "n3"])
    cluster.agents["n1"].send_signal(signal.SIGSTOP)
    answer = cluster.check("--only", "mpi")
    assert (answer.code, answer.findings) == (3, ["ERROR agent.silent n1 RETEST", "ERROR agent.unreachable n2 FIX"])
    assert answer.results("mpi.allreduce")[0]["nodes"] == ["n0", "n3"]
    cluster.agents["n1"].send_signal(signal.SIGCONT)
    cluster.start_agents(["n2"])
    assert cluster.check("--only", "mpi").code == 0


def test_a_killed_agent_takes_its_workers_along_and_is_named(lab):
    cluster = lab(3)
    record = cluster.folder / "run.json"
    coordinator = start_soak(cluster, "--record", str(record))
    cluster.agents["n0"].kill()
    wait_until(lambda: not cluster.processes("n0"), "its workers are gone")
    wait_until(lambda: record.exists() and "agent.lost" in record.read_text(), "the saved record says so")
    assert muster("judge", record).code == 3
    coordinator.send_signal(signal.SIGINT)
    assert coordinator.wait() == 3
    lost = [f["nodes"] for f in json.loads(record.read_text())["findings"] if f["id"] == "agent.lost"]
    assert lost == [["n0"]]


def test_a_killed_coordinator_frees_the_nodes(lab):
    cluster = lab(2)
    start_soak(cluster).kill()
    wait_until(lambda: is_idle(cluster), "the workers are gone")
    assert cluster.check("--only", "env").code == 0


def test_a_frozen_coordinator_loses_its_lease(lab):
    cluster = lab(2)
    start_soak(cluster).send_signal(signal.SIGSTOP)
    assert cluster.check("--only", "env").findings == ["ERROR agent.busy n0 RETEST", "ERROR agent.busy n1 RETEST"]
    assert cluster.check("--only", "env", "--busy", "wait").code == 0


def test_colliding_runs_never_split_the_cluster(lab):
    cluster = lab(4)
    cluster.start_agents()
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: cluster.check("--only", "mpi", "--busy", "wait"), range(3)))
    assert [(answer.code, answer.value("mpi.allreduce", "ranks")) for answer in answers] == [(0, 4)] * 3


def test_sigterm_ends_an_agent_cleanly_in_mid_run(lab):
    cluster = lab(2)
    start_soak(cluster)
    cluster.agents["n0"].terminate()
    assert cluster.agents["n0"].wait() == 0
    wait_until(lambda: not cluster.processes("n0"), "its workers are gone")


def test_one_agent_under_two_names_is_reported(lab):
    cluster = lab(2)
    cluster.start_agents()
    answer = cluster.check("--only", "env", "--hosts", cluster.address("n1"))
    assert [finding.split()[1] for finding in answer.findings] == ["agent.duplicate"]

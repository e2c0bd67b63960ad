"""A node whose workers get no processor is never drained for it, and a real fault beside it is still found."""

import contextlib
import math
import re
import signal
import threading

import pytest
from chaos.harms import send
from lab.cluster import HEAD, LINK_MBIT, tcp_gigabytes_per_second
from lab.program import BUILD, run


@contextlib.contextmanager
def throttled(cluster, node, stopped_s, running_s, times=math.inf):
    """Stops and starts the node's workers, as an exhausted processor quota does."""
    over = threading.Event()

    def throttle():
        stops = 0
        while stops < times and not over.wait(running_s):
            workers = [pid for pid in cluster.descendants(cluster.agents[node].pid) if is_net_worker(pid)]
            send(workers, signal.SIGSTOP)
            over.wait(stopped_s if workers else 0)
            send(workers, signal.SIGCONT)
            stops += bool(workers)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def is_net_worker(pid):
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as line:
        return "worker-net" in line.read()
    return False


def test_a_starved_node_is_inconclusive_and_a_slow_link_beside_it_drains(lab):
    cluster = lab(6)
    cluster.limit("n4", LINK_MBIT // 3)
    cluster.start_agents()
    with throttled(cluster, "n1", stopped_s=0.2, running_s=0.02):
        answer = cluster.check("--only", "net.bandwidth")
    assert answer.findings == ["FAIL net.slow_link n4 DRAIN", "ERROR muster.starved n1 RETEST"]
    assert answer.record["ready_hosts"] == "n[0,2-3,5]"


def test_a_sweep_expects_the_links_rate_once_starved_transfers_are_made_good(lab):
    cluster = lab(3)
    cluster.start_agents()
    sweep = cluster.inside(HEAD, cluster.command("allreduce", "--backend", "mpi", "-b", "8", "-e", "8"))
    with throttled(cluster, "n1", stopped_s=0.2, running_s=0.02):
        assert "too little processor time" in run(sweep).out
    with throttled(cluster, "n1", stopped_s=0.2, running_s=0.02, times=8):
        (expected,) = re.findall(r"Expected busbw +: about (\S+)", run(sweep).out)
    assert float(expected) == pytest.approx(tcp_gigabytes_per_second(LINK_MBIT), rel=0.25)


def test_a_worker_that_sleeps_through_its_probes_is_not_unreachable(lab):
    cluster = lab(3)
    cluster.start_agents()
    with throttled(cluster, "n1", stopped_s=2.5, running_s=0.002):
        answer = cluster.check("--only", "net.reachability,net.mtu")
    assert [finding for finding in answer.findings if finding.startswith("FAIL")] == []


def test_a_worker_whose_answering_thread_alone_is_crowded_out_is_probed_again(lab):
    cluster = lab(3)
    cluster.start_agents(["n0", "n2"])
    cluster.start_agents(["n1"], env={"LD_PRELOAD": str(BUILD / "tests/libcrowded_thread.so")})
    answer = cluster.check("--only", "net.reachability")
    assert (answer.code, answer.findings) == (0, [])
    assert any(trial["task"]["round"] > 0 for trial in answer.record["evidence"]["trials"])

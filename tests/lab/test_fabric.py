"""The network checks against real faults. bench/fabric_scorecard.py runs many more of each kind."""

import pytest
from lab.cluster import HEAD, LINK_MBIT, tcp_gigabytes_per_second, why_no_lab
from lab.fabric_faults import HEALTHY, run_trial
from lab.program import muster


def expect_exact(kind, seed):
    if reason := why_no_lab():
        pytest.skip(reason)
    # A hypervisor may take the processors away. Muster then says so, and the trial has shown only that nothing drains.
    for _ in range(3):
        score = run_trial(kind, seed, only="net")
        assert not score.drained_healthy, score
        if not any(finding.startswith("ERROR muster.starved") for finding in score.findings):
            break
    assert score.exact, score


def test_scorecard_healthy():
    expect_exact(HEALTHY, 1)


def test_scorecard_slow_sender():
    expect_exact("slow sender", 1)


def test_scorecard_packet_loss():
    expect_exact("packet loss", 1)


def test_scorecard_uplink():
    expect_exact("uplink, with topology", 1)


def test_scorecard_cut():
    expect_exact("uplink, without", 1)


def test_each_direction_reads_its_own_rate(lab):
    cluster = lab(3)
    cluster.limit("n1", LINK_MBIT // 2, sending=False)
    cluster.start_agents()
    answer = cluster.check("--only", "net.bandwidth")
    assert answer.findings == ["FAIL net.slow_link n1 DRAIN"]
    (result,) = [r for r in answer.results("net.bandwidth") if r["nodes"] == ["n1"]]
    rates = {m["name"]: m["value"] for m in result["measurements"]}
    assert rates["send"] == pytest.approx(tcp_gigabytes_per_second(LINK_MBIT), rel=0.1)
    assert rates["receive"] == pytest.approx(tcp_gigabytes_per_second(LINK_MBIT / 2), rel=0.1)


def test_collectives_leave_out_a_black_hole_and_a_blocked_pair(lab):
    cluster = lab(5)
    cluster.drop("n0", f"ip saddr != {cluster.address(HEAD)} meta length gt 1200")
    cluster.drop("n4", f"ip saddr {cluster.address('n2')}")
    cluster.start_agents()
    answer = cluster.check("--only", "net.mtu,mpi")
    assert sorted(answer.findings) == ["FAIL net.blocked_path - FIX", "FAIL net.mtu_black_hole n0 FIX"]
    assert [(r["nodes"], r["status"]) for r in answer.results("mpi.allreduce")] == [(["n1", "n2", "n3"], "PASS")]
    assert answer.record["ready_hosts"] == "n[1-3]"


def test_jumbo_frames_that_the_switch_does_not_carry(lab):
    cluster = lab(3)
    for node in cluster.nodes:
        cluster.ip(node, "link set eth0 mtu 9000")
    cluster.start_agents()
    answer = cluster.check("--only", "net.mtu")
    assert answer.findings == ["FAIL net.mtu_black_hole - FIX"]
    assert "9000 bytes vanish" in answer.finding("net.mtu_black_hole")["evidence"]


def test_ipv6_rail_beside_a_host_local_bridge(lab):
    cluster = lab(2, rails=2)
    for index, node in enumerate(cluster.nodes):
        cluster.ip(node, "address flush dev eth1", f"address add fd88::{index + 1}/64 dev eth1 nodad")
        cluster.ip(node, "link add name docker0 up type bridge", "address add 172.17.0.1/16 dev docker0")
    cluster.start_agents()
    answer = cluster.check("--only", "net.mtu,net.latency,net.clock")
    assert answer.findings == []
    sizes = {r["component"]: r["measurements"][0]["value"] for r in answer.results("net.mtu")}
    assert sizes == {"eth0": 1500, "eth1": 1500}
    assert answer.value("net.clock", "largest_offset") < 1000


def test_unshaped_links_are_not_judged_by_their_processors(lab):
    cluster = lab(4, mbit=None)
    cluster.start_agents()
    assert cluster.check("--only", "net.bandwidth").findings == []


def test_local_agents_use_loopback():
    answer = muster("check", "--local", "3", "--only", "net", "--format", "json")
    assert answer.findings == []
    assert [r["component"] for r in answer.results("net.bandwidth")] == ["lo"]
    assert answer.value("net.reachability", "connections") == 6

"""`muster run` typed on each of three nodes, with no daemon."""

import os
import signal
from pathlib import Path

from lab.program import wait_until
from run.job_nodes import answers, outcomes

RUN = ("run", "--only", "net.reachability")
LAUNCH_RUN = ("run", "--only", "launch")
LONG_RUN = ("run", "--only", "net.bandwidth", "--level", "standard")
RAN, STOPPED = ["0 ran"] * 3, ["125 stopped"] * 3


def verdicts(given):
    return {answer.err.splitlines()[-1] for answer in given}


def own_home(job, node):
    (job.folder / node).mkdir(exist_ok=True)
    return str(job.folder / node)


def checker_of(typed):
    return int(Path(f"/proc/{typed.process.pid}/task/{typed.process.pid}/children").read_text())


def awaited_note(job):
    def notes():
        return [path for path in job.home.glob(".muster/leader-*") if path.name.count("-") == 1]  # and no draft

    wait_until(notes, "a leader has left a note")
    return notes()[0]


def test_nodes_meet_at_the_master_and_all_start_the_job(job):
    given = job.everywhere("run", "--only", "net.reachability,mpi,launch", *job.line(), JOB_EXIT="4")
    assert outcomes(given) == ["4 ran"] * 3
    assert len({answer.out for answer in given}) == 1
    assert "Ready hosts: n[0-2]" in given[0].out
    assert (job.home / ".muster/secret").stat().st_mode & 0o777 == 0o600
    assert job.leftovers() == []


def test_nodes_meet_by_any_kind_of_line(job):
    ips = ",".join(map(job.cluster.address, reversed(job.nodes)))
    for words, env in [
        (job.line(f"--ips={ips}"), {}),
        (job.line("--master", "n1:8090", "--nnodes", "3"), {}),
        (job.line("--log_dir", "log"), {"PADDLE_MASTER": "n2:8090", "PADDLE_NNODES": "3"}),
        (job.line("--master", "etcd://head:2379", "--nnodes", "3"), {}),
        (["--leader", "n1:9000", *job.line("--master", "etcd://head:2379", "--nnodes", "3")], {}),
        (["--peers", "n[0-2]", "--", "echo", "job: any"], {}),
    ]:
        given = job.everywhere(*RUN, *words, **env)
        assert (outcomes(given), "3 nodes passed" in given[0].out) == (RAN, True), given
        assert job.leftovers() == []


def test_a_fault_on_one_node_stops_all_with_one_verdict(job):
    job.cluster.drop("n2", "tcp flags & (syn | ack) == syn")
    given = job.everywhere(*RUN, "--format", "json", *job.line())
    assert outcomes(given) == STOPPED
    assert len({answer.out for answer in given}) == len(verdicts(given)) == 1
    assert [(finding["severity"], finding["nodes"]) for finding in given[1].record["findings"]] == [("FAIL", ["n2"])]


def test_a_program_that_one_node_lacks_stops_all(job):
    typed = [job.muster(node, *RUN, *job.line()) for node in ("n0", "n1")]
    given = answers([*typed, job.muster("n2", *RUN, "--", "/none/fleetrun", *job.line()[2:])])
    assert outcomes(given) == STOPPED
    assert "on n2, '/none/fleetrun' is no program" in verdicts(given).pop()


def test_each_node_is_read_with_its_own_variables(job):
    options = ("run", "--only", "env.python", "--format", "json", "--peers", "n[0-2]", "--", "true")
    record = answers([job.muster(node, *options, PYTHONPATH=f"/{node}") for node in job.nodes])[0].record
    paths = [each["value"] for one in record["software"] for each in one["variables"] if each["name"] == "PYTHONPATH"]
    assert sorted(paths) == ["/n0", "/n1", "/n2"]


def test_a_peer_that_never_comes_is_named(job):
    line = job.line("--ips", ",".join(map(job.cluster.address, job.nodes)))
    given = answers([job.muster(node, *LAUNCH_RUN, "--join-timeout", "3", *line) for node in ("n0", "n2")])
    assert outcomes(given) == RAN[:2]
    assert f"{job.cluster.address('n1')}: the node did not join the check [agent.never_joined]" in given[1].out

    strict = job.muster("n2", *LAUNCH_RUN, "--on-inconclusive", "stop", *job.line(*job.master, "--rank", "2"))
    leader = job.muster("n0", *LAUNCH_RUN, "--join-timeout", "3", *job.line(*job.master, "--rank", "0"))
    given = answers([leader, strict])
    assert (outcomes(given), given[0].out.split()[0]) == (STOPPED[:2], "INCONCLUSIVE")
    assert "rank-1: the node did not join" in given[1].out


def test_a_leader_that_never_comes_is_named(job):
    given = answers([job.muster(node, *RUN, "--join-timeout", "1", *job.line()) for node in ("n1", "n2")])
    assert outcomes(given) == RAN[:2]
    assert verdicts(given) == {"muster: starting the job (INCONCLUSIVE: the leader, 10.88.0.1, never came)"}
    assert "no muster waits for this job" in given[0].out


def test_a_master_that_is_no_node_or_each_node_is_found_without_the_wait(job):
    for master, finding in [("10.88.0.9:8090", "launch.no_master"), ("127.0.0.1:8090", "launch.many_masters")]:
        given = job.everywhere(*LAUNCH_RUN, *job.line("--master", master, "--nnodes", "3"))
        assert (outcomes(given), len(verdicts(given))) == (STOPPED, 1), given
        assert f"[{finding}]" in given[2].out
        assert job.leftovers() == []


def test_nodes_that_are_listed_by_ipv6_meet_to_be_told_so(job):
    for index, node in enumerate(job.nodes):
        job.cluster.ip(node, f"address add fd00::{index + 1}/64 dev eth0 nodad")
    given = job.everywhere(*LAUNCH_RUN, *job.line("--ips", "fd00::1,fd00::2,fd00::3"))
    assert (outcomes(given), "--ips 10.88.0.1,10.88.0.2,10.88.0.3" in given[1].out) == (STOPPED, True)


def test_a_late_master_still_leads(job):
    early = [job.muster(node, *LAUNCH_RUN, *job.line()) for node in ("n1", "n2")]
    wait_until(lambda: list(job.home.glob(".muster/leader-*")), "the others look for each other")
    given = answers([job.muster("n0", *LAUNCH_RUN, *job.line()), *early])
    assert (outcomes(given), "3 nodes passed" in given[0].out) == (RAN, True)
    assert job.leftovers() == []


def test_a_checks_timeout_counts_from_its_first_node(job):
    command = ("check", "--only", "net.reachability", "--peers", "n0,n1", "--timeout", "60", "--format", "json")
    early = job.muster("n1", *command, MUSTER_JOIN_TIMEOUT="")
    early.await_saying("waiting for")  # which it says after some seconds
    leader = job.muster("n0", *command, MUSTER_JOIN_TIMEOUT="").answer()
    assert (leader.code, early.answer().code) == (0, 0)
    assert leader.record["evidence"]["seconds"] >= 2


def test_two_jobs_with_one_list_of_peers_meet_in_turn(job):
    command = (*RUN, "--peers", "n0,n1", "--", "echo", "job: any")
    typed = [job.muster("n0", *command) for _ in range(2)]
    wait_until(lambda: any("waiting for n1" in each.said() for each in typed), "the leader waits")
    given = answers([*typed, *(job.muster("n1", *command) for _ in range(2))])
    assert ["Ready hosts: n[0-1]" in answer.out for answer in given] == [True] * 4


def test_a_line_that_srun_would_spread_waits_for_no_peer(job):
    answer = job.muster("n0", "run", "--only", "mpi", "--", "echo", "srun", *job.line()[1:]).answer()
    assert (answer.code, "type `srun ... muster run" in answer.err, "waiting" in answer.err) == (0, True, False)


def test_nodes_may_be_late_and_be_typed_again(job):
    early, leader = job.muster("n1", *RUN, *job.line()), job.muster("n0", *RUN, *job.line())
    early.await_saying("waiting for peer-3")
    leader.process.send_signal(signal.SIGINT)
    assert outcomes([leader.answer()]) == STOPPED[:1]
    assert outcomes(answers([early, *(job.muster(node, *RUN, *job.line()) for node in ("n0", "n2"))])) == RAN


def test_a_killed_leaders_note_does_not_hold_up_the_next_start(job):
    line = job.line("--master", "etcd://head:2379", "--nnodes", "3")
    killed = job.muster("n1", *RUN, *line)
    awaited_note(job)
    os.kill(checker_of(killed), signal.SIGKILL)
    assert "the check died" in killed.answer().err
    given = job.everywhere(*RUN, *line)
    assert (outcomes(given), "3 nodes passed" in given[0].out) == (RAN, True), given


def test_of_two_elected_leaders_one_gives_way_with_its_members(job):
    line = job.line("--master", "etcd://head:2379", "--nnodes", "3")
    first = job.muster("n1", *RUN, *line)
    note = awaited_note(job)
    member = job.muster("n2", *RUN, *line)
    member.await_saying("2 of 3 came")
    note.unlink()  # as a node does that takes it for a killed leader's
    given = answers([job.muster("n0", *RUN, *line), first, member])
    assert (outcomes(given), ["3 nodes passed" in answer.out for answer in given]) == (RAN, [True] * 3), given
    assert job.leftovers() == []


def test_a_node_with_another_secret_is_kept_out(job):
    options = (*RUN, "--join-timeout", "3", "--on-inconclusive", "stop", *job.line())
    typed = [job.muster(node, *options) for node in ("n0", "n1")]
    given = answers([*typed, job.muster("n2", *options, HOME=own_home(job, "n2"))])
    assert outcomes(given) == STOPPED
    assert "10.88.0.3 came with another secret" in given[0].out
    assert "it has another secret" in given[2].out


def test_a_mounted_secret_serves_however_it_was_saved(job):
    secret = "3f9c1be07a5d4426b8e1"
    saved = [secret.encode(), f"\ufeff{secret}\r\n\r\n".encode(), f"{secret}\n".encode("utf-16")]
    typed = []
    for node, content in zip(job.nodes, saved, strict=True):
        (job.folder / f"{node}.secret").write_bytes(content)
        typed.append(job.muster(node, *RUN, *job.line(), HOME="/proc", MUSTER_SECRET_FILE=f"{node}.secret"))
    given = answers(typed)
    assert (outcomes(given), "3 nodes passed" in given[0].out) == (RAN, True)


def test_a_secret_that_others_can_read_is_not_used(job):
    (job.home / ".muster").mkdir(0o755)
    (job.home / ".muster/secret").write_text("3f9c1be07a5d4426b8e1")
    (job.home / ".muster/secret").chmod(0o644)
    answer = job.muster("n0", *RUN, "--on-inconclusive", "stop", *job.line()).answer()
    assert (answer.code, "other users can read" in answer.err) == (125, True)


def test_two_jobs_on_the_same_nodes_meet_apart(job):
    lines = [job.line("--master", f"n0:{port}", "--nnodes", "2") for port in (8091, 8092)]
    places = [("n0", 0), ("n0", 1), ("n1", 0), ("n2", 1)]
    given = answers([job.muster(node, *RUN, *lines[line]) for node, line in places])
    assert ["Ready hosts: n[0-1]" in answer.out for answer in given] == [True, False, True, False]
    assert "Ready hosts: n[0,2]" in given[3].out


def test_a_job_waits_for_the_check_of_another_that_shares_a_node(job):
    first = [job.muster(node, *LONG_RUN, "--peers", "n0,n1", "--", "true") for node in ("n0", "n1")]
    job.await_worker("n1", "muster-worker-net")
    second = [job.muster(node, *RUN, "--peers", "n2,n1", "--", "echo", "job: any") for node in ("n2", "n1")]
    second[1].await_saying("waiting for another job's check")
    assert not any("muster-worker" in path for path in job.cluster.programs("n2"))
    first[0].process.terminate()
    given = answers([*second, *first])
    assert (outcomes(given), "2 nodes passed" in given[0].out) == (RAN[:2] + STOPPED[:2], True)


def test_nodes_meet_through_a_firewall_that_opens_only_the_masters_port(job):
    job.cluster.drop("n0", "tcp dport != 8090 tcp flags & (syn | ack) == syn")
    given = job.everywhere(*LAUNCH_RUN, *job.line())
    assert (outcomes(given), "[launch.blocked]" in given[2].out) == (STOPPED, True)


def test_each_nodes_own_line_is_judged(job):
    def with_ranks(ranks):
        lines = [job.line(*job.master, "--rank", rank) for rank in ranks]
        return answers([job.muster(node, *LAUNCH_RUN, *line) for node, line in zip(job.nodes, lines, strict=True)])

    assert outcomes(with_ranks("021")) == RAN
    given = with_ranks("011")
    assert (outcomes(given), "[launch.rank_clash]" in given[0].out) == (STOPPED, True)


def test_an_interrupt_on_one_node_stops_all(job):
    for node in (2, 0):
        typed = [job.muster(each, *LONG_RUN, *job.line()) for each in job.nodes]
        job.await_worker("n2", "muster-worker-net")
        typed[node].process.terminate()
        given = answers(typed)
        assert outcomes(given) == STOPPED
        assert f"the check was interrupted on n{node}" in given[1].err
        assert job.leftovers() == []


def test_a_leader_that_dies_leaves_all_inconclusive(job):
    typed = [job.muster(node, *LONG_RUN, *job.line()) for node in job.nodes]
    job.await_worker("n2", "muster-worker-net")
    os.kill(checker_of(typed[0]), signal.SIGKILL)
    given = answers(typed)
    assert outcomes(given) == RAN
    assert verdicts(given) == {"muster: starting the job (INCONCLUSIVE: the check did not reach its end)"}

"""The guide's own commands and deploy/slurm's own files, with real Slurm and real faults."""

import re

from lab.cluster import HEAD, LINK_MBIT
from lab.gate_guide import (
    GATE_LOG,
    STEPS,
    await_listening,
    await_log,
    change_settings,
    follow_guide,
    newest_record,
    restart,
)
from lab.program import BUILD, wait_until


def sum_wrongly(slurm, node):
    faulty = f"LD_PRELOAD={BUILD}/tests/libfaulty_mpi.so MPI_FAULT=flip ASAN_OPTIONS=verify_asan_link_order=0"
    slurm.shell(
        node, f"systemctl stop muster-agent && rm /var/log/muster-agent && {faulty} systemctl start muster-agent"
    )
    await_listening(slurm, node, "muster-agent")


def test_a_slow_link_drains_its_node_alone_until_it_is_mended(slurm_lab):
    slurm = slurm_lab(4, mbit=LINK_MBIT)
    slurm.cluster.limit("n1", LINK_MBIT // 2)
    # No periodic check at first, so that it is the job's gate that finds the fault.
    follow_guide(slurm, {"every: 15m": "only: net", "server: head": "server: head\n  only: net"})

    shown = slurm.shell(HEAD, STEPS[-1][1])
    # A throttle also drops what its queue cannot hold.
    assert re.search(r"^n1 muster: eth0 (carries \d+% less than its peers|loses packets) \[net\.", shown, re.MULTILINE)
    assert list(slurm.drained()) == ["n1"]
    job = slurm.job("1")
    assert (job["JobState"], job["NodeList"], job["Restarts"]) == ("COMPLETED", "n[0,2-3]", "1")
    assert sorted((slurm.cluster.folder / "slurm-1.out").read_text().split()) == ["n0", "n2", "n3"]

    slurm.shell(HEAD, "scontrol update NodeName=n3 State=DRAIN Reason='muster: passed it, but the fan rattles'")
    change_settings(slurm, HEAD, {"scheduler: slurm": "scheduler: slurm\n  every: 5s"})
    restart(slurm, HEAD, "muster-serve")
    wait_until(lambda: "pair_turn" in newest_record(slurm)["inputs"], "a periodic check has run", 60, pause=0.5)
    await_log(slurm, "n1", "stays drained", slurm.read("n1", GATE_LOG).count("stays drained") + 1)
    assert list(slurm.drained()) == ["n1", "n3"]

    slurm.cluster.limit("n1", LINK_MBIT)
    await_log(slurm, "n1", "resumed n1")
    assert slurm.drained() == {"n3": "muster: passed it, but the fan rattles"}
    assert slurm.await_job(slurm.submit("--nodes=3"))["NodeList"] == "n[0-2]"
    assert re.search(r"job 2: READY .*\(stored\)", slurm.read(HEAD, GATE_LOG))

    slurm.shell(HEAD, "systemctl stop muster-serve")
    assert slurm.await_job(slurm.submit("--nodes=3"))["Restarts"] == "0"
    assert "job 3: INCONCLUSIVE" in slurm.read(HEAD, GATE_LOG)
    assert list(slurm.drained()) == ["n3"]


def test_a_node_that_summed_wrongly_stays_drained_though_it_passes(slurm_lab):
    slurm = slurm_lab(3)
    follow_guide(slurm, {"every: 15m": "only: mpi", "server: head": "server: head\n  only: mpi"})
    sum_wrongly(slurm, "n1")
    assert slurm.attempt(HEAD, "srun --nodes=3 hostname").out == ""
    drained = slurm.drained()
    assert list(drained) == ["n1"]
    assert "[allreduce.wrong_value; mpi.allreduce at quick; " in drained["n1"]

    restart(slurm, "n1", "muster-agent")
    slurm.await_quiet()
    slurm.shell(HEAD, "muster check --server head --tls-dir /etc/muster/coordinator --only mpi")
    assert "only an operator may resume it" in slurm.shell("n1", "/usr/share/muster/slurm/health-check")
    assert slurm.drained() == drained


def test_the_recheck_of_a_drained_node_erases_no_wrong_value_of_another(slurm_lab):
    slurm = slurm_lab(4)
    edits = {"every: 15m": "only: mpi", "server: head": "server: head\n  only: mpi"}
    follow_guide(slurm, edits, {"HealthCheckInterval=120": "HealthCheckInterval=0"})
    change_settings(slurm, HEAD, {"max-age: 1h": "on-inconclusive: drain", "server: head": "history: /var/own.db"})
    slurm.shell("n3", "systemctl stop muster-agent")
    assert slurm.attempt(HEAD, "srun --nodes=4 hostname").out == ""
    assert list(slurm.drained()) == ["n3"]

    sum_wrongly(slurm, "n1")
    check = "muster check --hosts 'n[0-2]' --tls-dir /etc/muster/coordinator --only mpi --history /var/own.db"
    assert slurm.attempt(HEAD, check).code == 1
    for node in ("n1", "n3"):
        restart(slurm, node, "muster-agent")
    slurm.await_quiet()
    slurm.shell(HEAD, "muster gate --for slurm-health --node 'n[0-3]'")
    assert list(slurm.drained()) == ["n1"]

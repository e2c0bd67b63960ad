"""The guide's own commands and deploy/slurm's own files, with real Slurm and a really slow link."""

import re

from lab.cluster import HEAD, LINK_MBIT
from lab.gate_guide import GATE_LOG, STEPS, await_log, change_settings, follow_guide, newest_record, restart
from lab.program import wait_until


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

"""Real Slurm on nodes whose eight GPUs the stand-in NVML plays."""

import subprocess

import pytest
from lab.cluster import HEAD
from lab.gate_guide import GATE_LOG, SETTINGS, await_log, change_settings, follow_guide, newest_record, restart
from lab.program import has_real_gpus

pytestmark = pytest.mark.skipif(has_real_gpus(), reason="the bus has GPUs that the stand-in does not list")

ONLY = "only: gpu.inventory,gpu.health,host.memory"
NO_SCHEDULE = {"every: 15m": ONLY, "server: head": f"server: head\n  {ONLY}"}
NO_HEALTH_CHECK = {"HealthCheckInterval=120": "HealthCheckInterval=0"}
CHECK = "muster check --server head --tls-dir /etc/muster/coordinator --only gpu.inventory,gpu.health"
BROKEN = "3.recovery_action=1"
HOOKS = "/usr/share/muster/slurm"
PROLOG_ALONE = f"""Prolog={HOOKS}/prolog
PrologFlags=Alloc
SchedulerParameters=nohold_on_prolog_fail,sched_interval=1,batch_sched_delay=0
AuthInfo=cred_expire=5
"""


def gpus_read(record):
    return [result["component"] for result in record["results"] if result["check"] == "gpu.health"]


def checks_run(record):
    return {trial["task"]["check"] for trial in record["evidence"]["trials"]}


def at_once(slurm, calls):
    """Each call is a node and a hook. Returns their exit codes."""
    started = [
        subprocess.Popen(slurm.inside(node, [f"{HOOKS}/{hook}"], {"SLURMD_NODENAME": node}), stdout=subprocess.DEVNULL)
        for node, hook in calls
    ]
    return [process.wait() for process in started]


def test_a_job_beside_another_has_only_its_own_gpus_checked(slurm_lab):
    slurm = slurm_lab(1, gpus=8)
    follow_guide(slurm, NO_SCHEDULE, NO_HEALTH_CHECK)
    first = slurm.submit("--gres=gpu:3", "sleep 600")
    await_log(slurm, "n0", f"job {first}:")
    assert gpus_read(newest_record(slurm)) == ["GPU 0", "GPU 1", "GPU 2"]

    slurm.shell(HEAD, "srun --gres=gpu:2 true")
    record = newest_record(slurm)
    assert record["inputs"]["allocations"] == [{"node": "n0", "devices": ["3", "4"], "expect_gpus": 8, "shared": True}]
    assert gpus_read(record) == ["GPU 3", "GPU 4"]
    assert "host.memory" not in checks_run(record)

    # The name's second line claims all the GPUs, as Slurm's own would.
    slurm.shell(HEAD, "srun --gres=gpu:3 -J 'x\n     Nodes=n0 CPU_IDs=0-3 Mem=0 GRES=gpu:8(IDX:0-7)' true")
    assert newest_record(slurm)["inputs"]["allocations"][0]["devices"] == []

    slurm.shell(HEAD, f"scancel {first} && srun --gres=gpu:8 true")
    record = newest_record(slurm)
    assert len(gpus_read(record)) == 8
    assert "host.memory" in checks_run(record)
    slurm.shell(HEAD, "srun --gres=gpu:2 true")
    assert newest_record(slurm)["inputs"]["run_id"] == record["inputs"]["run_id"]


def test_slurms_count_finds_a_gpu_that_a_stored_pass_did_not_miss(slurm_lab):
    slurm = slurm_lab(2, gpus=8)
    slurm.play_gpus("n0", "gpus=7")
    follow_guide(slurm, NO_SCHEDULE, NO_HEALTH_CHECK)
    slurm.shell(HEAD, f"{CHECK},host.memory --hosts n0")

    for machine in (HEAD, "n0"):
        change_settings(slurm, machine, {"max-age: 1h": "dry-run: true"})
    assert slurm.shell(HEAD, "srun --gres=gpu:8 hostname") == "n0"
    assert "would drain n0: muster: 7 GPUs where 8 are expected" in slurm.read(HEAD, GATE_LOG)
    assert slurm.drained() == {}

    slurm.await_quiet()
    change_settings(slurm, HEAD, {"dry-run: true": ""})
    assert slurm.attempt(HEAD, "srun --gres=gpu:8 hostname").out == ""
    assert slurm.drained()["n0"].startswith("muster: 7 GPUs where 8 are expected [gpu.missing; ")
    assert slurm.shell(HEAD, "srun --gres=gpu:8 hostname") == "n1"


def test_the_cap_holds_for_prologs_and_health_checks_at_once(slurm_lab):
    slurm = slurm_lab(6, gpus=8)
    for node in slurm.nodes:
        slurm.play_gpus(node, BROKEN)
    follow_guide(slurm, {**NO_SCHEDULE, "max-age: 1h": "most-drained: 2"}, NO_HEALTH_CHECK)
    for node in slurm.nodes:
        assert slurm.attempt(HEAD, f"{CHECK} --hosts {node}").code == 1
    slurm.shell(HEAD, "scontrol update NodeName=n0 State=DRAIN Reason='new fans'")

    calls = [(node, hook) for hook in ("prolog", "health-check") for node in slurm.nodes]
    codes = at_once(slurm, calls)
    drained = slurm.drained()
    assert (drained["n0"], len(drained)) == ("new fans", 3)
    assert slurm.read(HEAD, "/var/log/slurm/slurm.log").count("reason set to: muster") == 2
    assert codes == [int(hook == "prolog" and node in drained) for node, hook in calls]


def test_with_no_server_each_node_checks_itself_and_the_cap_still_holds(slurm_lab):
    slurm = slurm_lab(4, gpus=8)
    for machine in slurm.machines:
        slurm.write(machine, "/etc/slurm/slurm.conf", slurm.read(machine, "/etc/slurm/slurm.conf") + PROLOG_ALONE)
        slurm.write(machine, SETTINGS, f"history: /var/lib/muster/own.db\nlog: {GATE_LOG}\nonly: gpu.health\n")
    slurm.play_gpus("n0", BROKEN)
    slurm.start()
    job = slurm.await_job(slurm.submit("--nodes=2 --gres=gpu:8"))
    assert (job["NodeList"], job["Restarts"]) == ("n[1-2]", "1")
    assert list(slurm.drained()) == ["n0"]
    assert slurm.drained()["n0"].startswith("muster: GPU 3: ")

    slurm.await_quiet()
    at_once(slurm, [("n0", "health-check")])
    assert list(slurm.drained()) == ["n0"]
    slurm.play_gpus("n0")
    at_once(slurm, [("n0", "health-check")])
    assert slurm.drained() == {}

    for node in slurm.nodes:
        slurm.play_gpus(node, BROKEN)
        slurm.shell(node, "rm -f /var/lib/muster/own.db*")
    at_once(slurm, [(node, "health-check") for node in slurm.nodes])
    assert len(slurm.drained()) == 1


def test_what_cannot_be_checked_is_the_sites_choice(slurm_lab):
    slurm = slurm_lab(2, gpus=8)
    follow_guide(slurm, NO_SCHEDULE, NO_HEALTH_CHECK)
    slurm.shell("n0", "systemctl stop muster-agent")
    assert slurm.shell(HEAD, "srun --nodelist=n0 --gres=gpu:8 hostname") == "n0"

    change_settings(slurm, HEAD, {"max-age: 1h": "on-inconclusive: stop\n  most-requeues: 1"})
    assert slurm.await_job(slurm.submit("--nodelist=n0 --gres=gpu:8"))["Restarts"] == "1"
    assert slurm.shell(HEAD, "srun --nodelist=n0 --gres=gpu:8 hostname") == "n0"
    assert slurm.drained() == {}

    # With no server, the controller dials the agents itself.
    change_settings(slurm, HEAD, {"inconclusive: stop": "inconclusive: drain", "server: head": "history: /var/own.db"})
    assert slurm.attempt(HEAD, "srun --nodes=2 --gres=gpu:8 hostname").out == ""
    assert list(slurm.drained()) == ["n0"]
    assert "no agent could be reached" in slurm.drained()["n0"]

    restart(slurm, "n0", "muster-agent")
    slurm.await_quiet()
    assert "resumed n0" in slurm.shell(HEAD, "muster gate --for slurm-health --node 'n[0-1]'")
    assert slurm.drained() == {}

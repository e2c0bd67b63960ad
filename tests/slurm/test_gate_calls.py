"""The gate's exit codes, which need neither Slurm nor root."""

import os
import re
import shutil
import socket

import pytest
from lab.manual import ROOT
from lab.program import BUILD, MUSTER, has_real_gpus, muster, run

SLURM_CALLERS = ["slurm-ctld", "slurm-prolog", "slurm-health"]
JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "n0", "SLURMD_NODENAME": "n0"}
NO_STAND_IN = pytest.mark.skipif(has_real_gpus(), reason="the bus has GPUs that the stand-in does not list")


def slurm_commands(folder, scontrol):
    """Variables under which scontrol is this script, and squeue lists nothing."""
    for name, script in {"scontrol": scontrol, "squeue": ""}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return {**JOB, "PATH": f"{folder}:/usr/bin:/bin"}


def played_gpus(gpus):
    return {"LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml" / "current"), "STAND_IN_NVML": gpus}


def stored_check(history, gpus):
    played = played_gpus(gpus)
    return muster("check", "--only", "gpu.health", "--history", history, env=played).code


def test_a_wrong_certificate_stops_no_job(tmp_path):
    assert muster("certs", tmp_path / "tls").code == 0
    env = slurm_commands(tmp_path, r"printf 'NodeName=n0\n   State=IDLE\nRequeue=1 BatchFlag=1\n'")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        gate = ("gate", "--for", "slurm-ctld", "--on-inconclusive", "stop")
        gate += ("--server", f"127.0.0.1:{unheard.getsockname()[1]}", "--tls-dir")
        wrong = muster(*gate, tmp_path / "tls/agent", env=env)
        assert (wrong.code, "for the other side" in wrong.out) == (0, True), wrong
        assert muster(*gate, tmp_path / "tls/coordinator", env=env).code == 10


@pytest.mark.parametrize("caller", SLURM_CALLERS)
def test_no_mistake_stops_a_job(caller, tmp_path):
    env = slurm_commands(tmp_path, r"printf 'NodeName=n0\n   State=IDLE\n'")
    (tmp_path / "policy.yaml").write_text("treshholds: {}\n")
    (tmp_path / "settings.yaml").write_text("gate:\n  most-draind: 2\n")
    (tmp_path / "text.db").write_text("no database\n" * 100)
    gate = ("gate", "--for", caller, "--history", tmp_path / "runs.db")
    for words, variables, cause in [
        (("gate", "--fro", caller), {}, "--fro"),
        (("gate", "--for", caller[:-1]), {}, "is not one of"),
        (("gate", "--for"), {"SLURM_SCRIPT_CONTEXT": "prolog_slurmd"}, "--for"),
        ((*gate, "--most-drained", "110%"), {}, "110%"),
        ((*gate, "--only", "gpu.gem"), {}, "gpu.gemm"),
        ((*gate, "--policy", tmp_path / "policy.yaml"), {}, "treshholds"),
        ((*gate, "--history", tmp_path / "text.db"), {}, "text.db"),
        ((*gate, "--history", tmp_path / "no" / "runs.db"), {}, "runs.db"),
        (gate, {"MUSTER_CONFIG": str(tmp_path / "settings.yaml")}, "most-drained"),
        (gate, {"PATH": "/nowhere"}, "scontrol"),
    ]:
        answer = muster(*words, env={**env, **variables})
        assert (answer.code, cause in answer.out + answer.err) == (0, True), answer


@NO_STAND_IN
def test_a_prolog_with_no_scontrol_still_stops_a_job_on_a_broken_node():
    def prolog(gpus, *words):
        played = played_gpus(gpus)
        env = {**JOB, **played, "SLURM_JOB_GPUS": "1", "PATH": "/nowhere"}
        return muster("gate", "--for", "slurm-prolog", "--only", "gpu.health", *words, env=env)

    worn = "1.sram_threshold_exceeded=1"
    stopped = prolog(worn)
    assert (stopped.code, "gpu.memory_worn_out" in stopped.out) == (10, True), stopped
    assert prolog("").code == 0
    assert prolog(worn, "--dry-run").code == 0
    assert prolog(worn, "--most-drained", "0").code == 0


@NO_STAND_IN
def test_a_prolog_takes_no_stored_pass_with_fewer_gpus_than_the_site_has(tmp_path):
    history, node = tmp_path / "runs.db", socket.gethostname()
    assert stored_check(history, "") == 0
    env = {**JOB, "SLURMD_NODENAME": node, "SLURM_JOB_GPUS": "0", "PATH": "/nowhere"}
    gate = ("gate", "--for", "slurm-prolog", "--only", "gpu.health", "--history", history)
    assert "passed (stored)" in muster(*gate, env=env).out
    assert "passed (stored)" not in muster(*gate, "--expect-gpus", "64", env=env).out


def test_a_wrong_call_is_unknown_to_npd_and_an_error_to_a_person():
    assert muster("gate", "--for", "npd", "--sever", "x").code == 2
    assert muster("gate", "--for=npd").code == 2
    assert muster("gate").code == 2


def test_a_frozen_server_or_slurm_holds_no_job_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = ("--server", f"127.0.0.1:{silent.getsockname()[1]}", "--timeout", "1")
        env = slurm_commands(tmp_path, "exec sleep 600")
        for caller in [*SLURM_CALLERS, "npd"]:
            answer = muster("gate", "--for", caller, *server, env=env)
            assert (answer.code, answer.seconds < 30) == (2 if caller == "npd" else 0, True), answer
            assert "INCONCLUSIVE" in answer.out or (caller == "npd" and len(answer.out) <= 80)


def test_a_log_that_blocks_holds_no_job_up(tmp_path):
    os.mkfifo(tmp_path / "log")
    env = slurm_commands(tmp_path, "exit 1")
    for wrong in (), ("--most-drained", "x"):
        gate = [MUSTER, "gate", "--for", "slurm-ctld", "--timeout", "1", "--log", str(tmp_path / "log"), *wrong]
        assert run(gate, env, timeout=30).code == 0


@NO_STAND_IN
@pytest.mark.parametrize("about_the_job", ["echo 'Requeue=1 BatchFlag=1'", "exit 1"])
def test_a_job_is_requeued_though_its_broken_node_cannot_be_drained(tmp_path, about_the_job):
    history, node = tmp_path / "runs.db", socket.gethostname()
    assert stored_check(history, "1.sram_threshold_exceeded=1") == 1
    answers = rf"""case "$*" in
      update*) echo denied >&2; exit 1 ;;
      *job*) {about_the_job} ;;
      *) printf 'NodeName={node}\n   State=IDLE\n' ;;
    esac"""
    env = {**slurm_commands(tmp_path, answers), "SLURM_JOB_NODELIST": node}
    answer = muster("gate", "--for", "slurm-ctld", "--history", history, env=env)
    assert (answer.code, "denied" in answer.out) == (10, True), answer


@pytest.mark.parametrize("state", ["ALLOCATED+CLOUD+POWERED_DOWN", "MIXED+POWERING_UP", "ALLOCATED+REBOOT_ISSUED"])
def test_a_node_that_has_yet_to_boot_is_not_drained_for_its_silence(tmp_path, state):
    def gate(shown):
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            node = rf"NodeName=n0\n   NodeAddr=127.0.0.1:{unheard.getsockname()[1]}\n   State={shown}\n"
            words = ("--for", "slurm-ctld", "--on-inconclusive", "drain", "--dry-run", "--insecure")
            return muster("gate", *words, env=slurm_commands(tmp_path, f"printf '{node}'")).out

    assert "would drain n0" in gate("ALLOCATED")
    assert gate(state) == "n0: yet to boot, so not checked\nINCONCLUSIVE  none of the job's nodes is up\n"


@NO_STAND_IN
def test_a_prolog_knows_its_gpus_though_slurm_shows_a_whole_array(tmp_path):
    task = r"   Nodes=n0 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:{})\n"
    shown = r"NodeName=n0\n   Gres=gpu:8\n   State=MIXED\n" + task.format(0) + task.format(1)
    played = played_gpus("1.remap_failed=1")
    env = {**slurm_commands(tmp_path, f"printf '{shown}'"), **played}
    gate = ("gate", "--for", "slurm-prolog", "--only", "gpu.health", "--dry-run")
    assert "gpu.memory_worn_out" in muster(*gate, env={**env, "SLURM_JOB_GPUS": "1"}).out
    assert "READY  " in muster(*gate, env={**env, "SLURM_JOB_GPUS": "0"}).out.replace("NOT_READY", "")


@NO_STAND_IN
def test_a_prolog_checks_all_gpus_of_a_whole_node_however_slurm_numbers_them(tmp_path):
    shown = r"NodeName=n0\n   Gres=gpu:2\n   State=ALLOCATED\n   Nodes=n0 CPU_IDs=0 Mem=0 GRES=gpu:2(IDX:0-1)\n"
    played = played_gpus("gpus=3 2.remap_failed=1")
    env = {**slurm_commands(tmp_path, f"printf '{shown}'"), **played}
    env |= {"SLURM_JOB_GPUS": "0,1", "CUDA_VISIBLE_DEVICES": "0,1"}
    answer = muster("gate", "--for", "slurm-prolog", "--only", "gpu.health", "--dry-run", env=env)
    assert "gpu.memory_worn_out" in answer.out


def test_a_crash_of_the_gate_stops_no_job(tmp_path):
    answer = muster("gate", "--for", "slurm-ctld", env=slurm_commands(tmp_path, "kill -KILL $PPID"))
    assert (answer.code, answer.out) == (0, "INCONCLUSIVE  the gate crashed, or ran out of time\n")


@pytest.mark.parametrize("hook", ["prolog", "prolog-slurmctld"])
def test_the_hooks_pass_on_only_the_gates_own_verdict(hook, tmp_path):
    script = re.sub(r"export PATH=.*", f"PATH={tmp_path}", (ROOT / "deploy" / "slurm" / hook).read_text())
    assert run([shutil.which("sh"), "-c", script]).code == 0
    (tmp_path / "muster").touch(0o755)
    for code in (0, 1, 10, 139):
        (tmp_path / "muster").write_text(f"#!/bin/sh\nexit {code}\n")
        assert run([shutil.which("sh"), "-c", script]).code == (1 if code == 10 else 0)


@pytest.mark.parametrize("hook", ["prolog", "prolog-slurmctld", "health-check"])
def test_the_hooks_take_the_sites_variables_and_survive_a_damaged_file(hook, tmp_path):
    script = (ROOT / "deploy" / "slurm" / hook).read_text().replace("/etc/muster", str(tmp_path))
    (tmp_path / "muster").write_text('#!/bin/sh\necho "$SLURM_CONF"\n')
    (tmp_path / "muster").chmod(0o755)
    (tmp_path / "slurm.env").write_text(f"PATH={tmp_path}\nSLURM_CONF=/site/slurm.conf\n")
    assert run([shutil.which("sh"), "-c", script]).out == "/site/slurm.conf\n"
    (tmp_path / "slurm.env").write_text("PATH='")
    assert run([shutil.which("sh"), "-c", script]).code == 0


@NO_STAND_IN
def test_npd_hears_the_stored_verdict_in_one_short_line(tmp_path):
    history = tmp_path / "runs.db"

    def ask(*more):
        answer = run([MUSTER, "gate", "--for", "npd", "--history", str(history), *more], {"NODE_NAME": ""})
        assert re.fullmatch(r".{1,79}\n", answer.out), answer
        return answer.code, answer.out

    assert ask() == (2, "it has never been checked\n")
    assert stored_check(history, "") == 0
    assert ask()[0] == 0
    assert ask("--expect-gpus", "1")[0] == 0
    assert ask("--expect-gpus", "99")[0] == 2
    assert ask("--only", "gpu.gemm")[0] == 2
    assert ask("--node", "another")[0] == 2
    assert ask("--level", "standard")[0] == 2
    assert stored_check(history, "1.sram_threshold_exceeded=1") == 1
    code, line = ask()
    assert (code, line.startswith("gpu.memory_worn_out: GPU 1: ")) == (1, True)


def test_every_finding_about_wrong_values_is_known_as_one():
    sources = "\n".join(path.read_text() for path in (ROOT / "coordinator" / "checks").rglob("*.cc"))
    ids = set(re.findall(r'\.id = "((?:gpu|host|net|amp|nccl|allreduce)\.[a-z0-9_]+)"', sources))
    about_values = {each for each in ids if re.search("wrong|corrupt|differ|odd|loss_", each)}
    listed = set(re.findall(r'"([a-z]+\.[a-z0-9_]+)"', (ROOT / "coordinator" / "gate" / "faults.cc").read_text()))
    assert about_values ^ listed == {"gpu.wrong_driver", "allreduce.wrong_world", "amp.wrong_world"}

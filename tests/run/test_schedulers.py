"""Tasks that know of each other through the variables of srun, a real mpirun, or a PaddleJob."""

import shlex
import shutil

import pytest
from lab.cluster import HEAD
from lab.program import MUSTER
from run.job_nodes import answers, outcomes

CHECK = ("check", "--only", "net.reachability,mpi", "--format", "json")


def srun(job, *arguments, per_node=1, absent=None):
    step = {"JOB_ID": 41, "STEP_ID": 0, "STEP_NODELIST": "n[0-2]", "STEP_NUM_TASKS": 3 * per_node}
    typed = []
    for rank in range(3 * per_node):
        index, local = divmod(rank, per_node)
        own = {**step, "NODEID": index, "LOCALID": local, "PROCID": rank}
        variables = {f"SLURM_{name}": str(value) for name, value in own.items()}
        if "--timeout" in arguments:
            variables["MUSTER_JOIN_TIMEOUT"] = ""
        if f"n{index}" != absent:
            typed.append(job.muster(f"n{index}", *arguments, SLURMD_NODENAME=f"n{index}", **variables))
    return answers(typed)


def test_srun_gives_one_report_and_one_exit_code(job):
    first, *rest = srun(job, *CHECK, per_node=2)
    assert (first.code, first.record["ready_hosts"]) == (0, "n[0-2]")
    assert [result["nodes"] for result in first.results("mpi.allreduce")] == [job.nodes]
    assert [(answer.code, answer.out, answer.err) for answer in rest] == [(0, "", "")] * 5

    job.cluster.drop("n1", "tcp flags & (syn | ack) == syn")
    given = srun(job, *CHECK)
    assert ([answer.code for answer in given], given[0].record["ready_hosts"]) == ([1] * 3, "n[0,2]")
    assert job.leftovers() == []


def test_srun_names_the_node_that_never_comes_within_the_timeout(job):
    given = srun(job, *CHECK, "--timeout", "10", absent="n1")
    assert ([answer.code for answer in given], given[0].findings) == ([3, 3], ["ERROR agent.never_joined n1 FIX"])


def test_srun_starts_the_job_in_every_task(job):
    assert outcomes(srun(job, "run", *CHECK[1:3], "--", "echo", "job: any", per_node=2)) == ["0 ran"] * 6


def test_srun_with_more_launchers_than_the_line_asks_for_is_stopped(job):
    assert outcomes(srun(job, "run", "--only", "launch", *job.line())) == ["0 ran"] * 3
    assert outcomes(srun(job, "run", "--only", "launch", *job.line(), per_node=2)) == ["125 stopped"] * 6


def test_named_nodes_outrank_the_scheduler(job):
    given = srun(job, "check", "--local", "1", "--only", "host.memory", "--format", "json", absent="n0")
    assert [answer.record["ready_hosts"] for answer in given] == ["n1", "n2"]


def test_a_real_mpirun_from_the_head_node(job):
    if not shutil.which("mpirun"):
        pytest.skip("mpirun is not installed")
    remote_shell = job.folder / "enter"
    cases = "".join(f'{node}) exec {shlex.join(job.cluster.inside(node, ["sh", "-c"]))} "$*";;\n' for node in job.nodes)
    remote_shell.write_text(f'#!/bin/sh\nnode=$1; shift\ncase "$node" in\n{cases}esac\n')
    remote_shell.chmod(0o755)
    mpirun = ["mpirun", "--allow-run-as-root", "--mca", "plm_rsh_agent", str(remote_shell), "--bind-to", "none"]
    command = [MUSTER, "run", *CHECK[1:3], "--", "sh", "-c", "echo job: $OMPI_COMM_WORLD_RANK"]
    answer = job.type(HEAD, *mpirun, "--host", "n0:2,n1:1,n2:1", *command).answer()
    assert (answer.code, answer.out.count("3 nodes passed")) == (0, 1), answer
    assert sorted(line for line in answer.out.splitlines() if "job: " in line) == [f"job: {rank}" for rank in range(4)]


def test_a_paddlejobs_missing_pod_is_named(job):
    endpoints = ",".join(f"{job.cluster.address(node)}:8090" for node in job.nodes)
    command = ("run", *CHECK[1:3], "--join-timeout", "3", *job.line("--log_dir", "log"))
    given = answers([job.muster(node, *command, PADDLE_TRAINER_ENDPOINTS=endpoints) for node in ("n0", "n1")])
    assert "10.88.0.3: the node did not join" in given[1].out


def test_a_paddlejobs_variables_bring_a_scripts_nodes_together(job):
    command = ("run", *CHECK[1:3], "--", "sh", "-c", "echo job: any")
    variables = {"PADDLE_MASTER": "n1:8090", "PADDLE_NNODES": "3"}
    given = job.everywhere(*command, **variables)
    assert (outcomes(given), "3 nodes passed" in given[0].out) == (["0 ran"] * 3, True)
    as_worker = job.muster("n0", *command, **variables, PADDLE_LOCAL_RANK="0").answer()
    assert (as_worker.code, "waiting" in as_worker.err) == (0, False)

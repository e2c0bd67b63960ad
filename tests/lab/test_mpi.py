"""The MPI all-reduce between real agents, with faults put into one node's MPI."""

from lab.cluster import LINK_MBIT, tcp_gigabytes_per_second
from lab.program import BUILD, MUSTER, run


def cluster_with_fault(lab, fault):
    cluster = lab(3)
    cluster.start_agents(["n0", "n2"])
    cluster.start_agents(["n1"], env={"LD_PRELOAD": str(BUILD / "tests/libfaulty_mpi.so"), "MPI_FAULT": fault})
    return cluster


def test_ranks_form_one_world_over_the_shared_network(lab):
    cluster = lab(4)
    cluster.start_agents(env={"OMPI_COMM_WORLD_SIZE": "1", "PMIX_RANK": "7", "SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0"})
    answer = cluster.check("--only", "mpi")
    assert (answer.code, answer.findings) == (0, [])
    assert answer.value("mpi.allreduce", "ranks") == 4
    assert "eth0" in answer.results("mpi.allreduce")[0]["note"]
    # The links' shapers set this bound, however fast the machine is.
    assert 0 < answer.value("mpi.allreduce", "busbw") < 1.1 * tcp_gigabytes_per_second(LINK_MBIT)


def test_one_flipped_low_bit_names_the_node(lab):
    answer = cluster_with_fault(lab, "flip").check("--only", "mpi")
    assert (answer.code, answer.findings) == (1, ["FAIL allreduce.wrong_value n1 DRAIN"])
    assert "element 1234" in answer.finding("allreduce.wrong_value")["evidence"]


def test_a_rank_that_dies_is_named(lab):
    answer = cluster_with_fault(lab, "crash").check("--only", "mpi")
    assert (answer.code, answer.findings) == (1, ["FAIL allreduce.failed n1 FIX"])


def test_a_rank_that_never_joins_is_named_at_the_deadline(lab):
    answer = cluster_with_fault(lab, "hang").check("--only", "mpi", "--timeout", "5")
    assert (answer.code, answer.findings) == (3, ["ERROR muster.not_measured n1 RETEST"])


def test_an_agent_with_no_home_folder_runs_mpi():
    answer = run(["env", "-u", "HOME", MUSTER, "check", "--local", "2", "--only", "mpi.allreduce", "--format", "json"])
    assert [result["status"] for result in answer.results("mpi.allreduce")] == ["PASS"]

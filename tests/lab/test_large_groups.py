"""Jobs just past the sizes at which tasks stop hearing from every other. bench/scale_mpi.py goes further."""

from lab.program import muster


def specs(answer, task_type):
    all_specs = [trial["task"]["spec"] for trial in answer.record["evidence"]["trials"]]
    return [spec for spec in all_specs if spec["@type"].endswith(task_type)]


def test_mpi_ranks_that_look_their_peers_up_form_one_world():
    answer = muster("check", "--local", "33", "--only", "mpi.allreduce", "--format", "json", "--timeout", "100")
    assert (answer.code, answer.value("mpi.allreduce", "ranks")) == (0, 33)
    assert {spec["addresses_on_demand"] for spec in specs(answer, "MpiAllReduceTask")} == {True}


def test_a_rehearsal_among_neighbours_still_has_everyone_call_the_master(lab):
    cluster = lab(68, mbit=None)
    cluster.drop("n0", f"ip saddr {cluster.address('n33')} tcp dport 8090")
    cluster.start_agents()
    line = ["python3", "-m", "paddle.distributed.launch", "--master", f"{cluster.address('n0')}:8090", "--nnodes", "68"]
    answer = cluster.check("--only", "launch.rehearsal", "--timeout", "100", "--", *line, __file__)
    assert {len(spec["peer_ranks"]) for spec in specs(answer, "LaunchRehearsalTask")} <= {64, 65}
    failures = [finding for finding in answer.record["findings"] if finding["severity"] != "WARN"]
    assert [finding["id"] for finding in failures] == ["launch.blocked"]
    assert "n33" in str(failures[0])

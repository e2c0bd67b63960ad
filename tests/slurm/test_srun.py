"""`srun muster check` and `srun muster run` under a real srun, with no daemon of Muster's."""

from lab.cluster import HEAD
from run.job_nodes import JobNodes


def test_a_steps_tasks_check_together_and_start_the_job_or_none(slurm_lab):
    slurm = slurm_lab(3)
    job = JobNodes(slurm.cluster)
    slurm.start()

    def srun(words):
        variables = {"HOME": str(job.home), "TMPDIR": str(job.scratch), "MUSTER_JOIN_TIMEOUT": "60", "JOB_EXIT": "4"}
        return slurm.attempt(HEAD, f"echo its input | srun -N3 {words}", variables)

    checked = srun("-n6 muster check --only net.reachability,mpi --format json")
    assert (checked.code, checked.record["ready_hosts"]) == (0, "n[0-2]")
    assert [result["nodes"] for result in checked.results("mpi.allreduce")] == [job.nodes]

    ran = srun("-n6 muster run --only net.reachability -- cat")
    assert (ran.code, ran.out.count("3 nodes passed"), ran.out.count("its input")) == (0, 1, 6)

    launch = "muster run --only launch " + " ".join(job.line())
    launched = srun(launch)
    assert (launched.code, launched.out.count("job: ")) == (4, 3)

    slurm.cluster.drop("n0", "tcp dport 8090")
    stopped = srun(launch)
    assert (stopped.code, "job: " in stopped.out, stopped.out.count("[launch.blocked]")) == (125, False, 1)
    assert [*job.scratch.iterdir(), *job.home.glob(".muster/leader-*")] == []

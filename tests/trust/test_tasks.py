"""Tasks that ask for more than an agent allows, sent by a caller that it trusts."""

import os
from pathlib import Path

from lab.software_tree import PYTHON, SoftwareTree
from trust.guarded import connect, connect_tls, start_agent
from trust.raw_grpc import field, session, variable

LOADING_OR_WRITING = [
    *(
        "LD_PRELOAD",
        "LD_LIBRARY_PATH",
        "LD_AUDIT",
        "PATH",
        "PYTHONPATH",
        "GCONV_PATH",
        "TMPDIR",
        "CUDA_INJECTION64_PATH",
    ),
    *("NCCL_NET_PLUGIN", "NCCL_TUNER_PLUGIN", "NCCL_DEBUG_FILE", "NCCL_TOPO_DUMP_FILE", "NCCL_CONF_FILE"),
    *("OMPI_MCA_mca_base_component_path", "PMIX_MCA_mca_base_component_path", "OPAL_PREFIX"),
    *("MUSTER_WORKER_LIBRARIES", "MUSTER_WORKER_CALLER", "NCCL_IB_X=1\nLD_PRELOAD", "nccl_algo", ""),
]


def telltale(path):
    """A program that leaves a file when it is run."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\ntouch {path}.ran\n")
    path.chmod(0o755)
    path.parent.chmod(0o777)
    return Path(f"{path}.ran")


def test_a_variable_off_the_list_is_refused():
    with start_agent() as agent, session(connect(agent.address)) as run:
        for name in LOADING_OR_WRITING:
            assert "is not allowed" in run.run("ReadSystemTask", envelope=variable(10, name, "/tmp/x")), name
        assert "muster.v1.Fingerprint" in run.run("ReadSystemTask", envelope=variable(10, "NCCL_IB_HCA", "mlx5"))


def test_a_task_that_is_untyped_or_unbounded_is_refused():
    with start_agent() as agent, session(connect(agent.address)) as run:
        assert "knows no task" in run.run("Variable")
        assert "knows no task" in run.run("../../../bin/sh")
        assert "cannot be read" in run.run("HostMemoryTask", b"\xff")
        assert "outside 0 to 600000" in run.run("HostMemoryTask", field(1, 600001))
        assert "the deadline is not" in run.run("ReadSystemTask", envelope=field(7, 3600001))
        assert "too long" in run.run("ReadSoftwareTask", field(2, "x" * 4097))
        assert "too long" in run.run("ReadSoftwareTask", field(2, "python\0"))
        assert "over 65536 entries" in run.run("LaunchSurveyTask", field(2, "/") * 65537)


def test_a_jobs_environment_is_read_and_not_run(open_folder):
    tree = SoftwareTree(open_folder)
    tree.python()
    tree.package("numpy", "1.24.4")
    marks = [telltale(tree.path(name)) for name in (PYTHON, "/env/bin/gcc", "/env/bin/nvcc", "/env/bin/cmake")]
    job = field(2, str(tree.path(PYTHON))) + variable(4, "PATH", f"{open_folder}/env/bin")
    with start_agent() as agent, session(connect(agent.address)) as run:
        assert f"{open_folder}/env/bin/gcc" in run.run("ReadSoftwareTask", job)
        assert "has no --job-libraries" in run.run("RealPaddleTask", field(1, str(tree.path(PYTHON))))
        assert "has no --job-libraries" in run.run("ReadSystemTask", envelope=field(20, str(tree.path(PYTHON))))
    assert not any(mark.exists() for mark in marks)


def test_only_a_python_under_the_allowed_folders_is_run(open_folder, certs):
    allowed, beside = open_folder / "envs", open_folder / "envs2"
    inside, outside = telltale(allowed / "python"), telltale(beside / "python")
    (allowed / "link").symlink_to(beside / "python")
    user = ["--job-user", "nobody"] if os.geteuid() == 0 else []
    with (
        start_agent("--tls-dir", certs / "ours/agent", "--job-libraries", allowed, *user) as agent,
        session(connect_tls(agent.address, certs / "ours/coordinator")) as run,
    ):
        for path in (beside / "python", allowed / "link", allowed / "../envs2/python", "sh"):
            assert "is not under" in run.run("RealPaddleTask", field(1, str(path))), path
        python = field(1, str(allowed / "python")) + field(4, 30000)
        for name in ("LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME"):
            assert "is not under" in run.run("RealPaddleTask", python + variable(2, name, str(beside))), name
        assert not inside.exists()
        run.run("RealPaddleTask", python)
    assert (inside.stat().st_uid != 0, outside.exists()) == (True, False)

"""`--deep`: who may start the job's Python, and real Paddle under it."""

import os
import subprocess
from pathlib import Path

import pytest
from lab.cluster import HEAD
from lab.program import muster, wait_until
from launch.test_real_paddle import PYTHON
from run.job_nodes import answers, outcomes

REAL_JOB = ("--deep", "--only", "launch.real_job", "--format", "json")
RUN_CHECK = ("--deep", "--only", "launch.run_check", "--format", "json")
needs_paddle = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/install_paddle, or set PADDLE_PYTHON")


def paddles_results(answer, check):
    return [
        trial["outcome"]["result"] for trial in answer.record["evidence"]["trials"] if trial["task"]["check"] == check
    ]


def environment_with(folder, paddle):
    """A real venv, whose `paddle` is these lines."""
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "paddle.py").write_text(paddle)
    return str(folder / "bin/python")


@needs_paddle
def test_real_paddle_passes_and_then_starts_by_the_same_line(job):
    (job.folder / "train.py").write_text("print('job: real')")
    line = ["--", str(PYTHON), "-m", "paddle.distributed.launch", "--master=10.88.0.1:8090", "--nnodes=2", "train.py"]
    options = ("run", "--deep", "--only", "launch", "--record", "record.json", *line)
    given = answers([job.muster(node, *options) for node in ("n0", "n1")])
    assert outcomes(given) == ["0 ran"] * 2, given
    judged = muster("judge", job.folder / "record.json", "--format", "json")
    assert (judged.code, judged.value("launch.real_job", "ranks")) == (0, 2)
    assert [result["status"] for result in judged.results("launch.run_check")] == ["PASS"] * 2
    for result in paddles_results(judged, "launch.real_job"):
        assert "of 2: the loss went from" in result["ranks"][0]["log"][-1]
    assert job.leftovers() == []


@needs_paddle
def test_a_real_rank_that_fails_ends_the_launch_and_leaks_no_variable(job):
    options = ("check", *REAL_JOB, "--python", str(PYTHON), "--peers", "n0,n1")
    faulty = job.muster("n1", *options, GLOO_SOCKET_IFNAME="bond7", ACCESS_TOKEN="tok-31415")
    answer, _ = answers([faulty, job.muster("n0", *options)])
    finding = answer.finding("launch.real_job_failed")
    assert (answer.code, finding["summary"]) == (1, "a real launch fails in init_parallel_env")
    assert finding["evidence"].startswith("on n1, ")
    assert "tok-31415" not in answer.out
    wait_until(lambda: job.leftovers() == [], "no rank is left")


@needs_paddle
def test_the_training_for_gpus_as_far_as_a_cpu_build_goes():
    here = Path(__file__).parent
    command = [PYTHON, here / "as_if_on_gpu.py", here.parents[1] / "kernels/paddle/small_job.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=False)
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["level O1, scale 128"]), done.stderr


def test_a_leftover_choice_of_gpus_does_not_reach_run_check(tmp_path):
    python = environment_with(tmp_path, "import os; raise ImportError(os.environ.get('FLAGS_selected_gpus', 'all'))")
    answer = muster("check", *RUN_CHECK, "--python", python, env={"FLAGS_selected_gpus": "0"})
    assert answer.finding("launch.run_check_failed")["evidence"].endswith("ImportError: all")


def test_a_paddle_that_cannot_be_imported_fails_with_its_own_words(tmp_path):
    python = environment_with(tmp_path, "raise ImportError('libcudart.so.11.0: cannot open shared object file')")
    answer = muster("check", "--deep", "--only", "launch", "--format", "json", "--python", python)
    assert (answer.code, [finding["id"] for finding in answer.record["findings"]]) == (1, ["launch.run_check_failed"])
    assert "ImportError: libcudart.so.11.0" in answer.finding("launch.run_check_failed")["evidence"]
    assert [result["status"] for result in answer.results("launch.real_job")] == ["FAIL"]


def test_a_paddle_that_hangs_is_ended_with_its_log(job):
    python = environment_with(job.folder / "env", "import time; print('loading the driver'); time.sleep(600)")
    options = ("check", "--deep", "--only", "launch", "--format", "json", "--python", python, "--timeout", "9")
    answer = job.muster("n0", *options).answer()
    assert (answer.code, job.leftovers()) == (3, [])
    for finding in ("launch.run_check_unfinished", "launch.real_job_unfinished"):
        assert "loading the driver" in answer.finding(finding)["evidence"]


def test_nothing_is_run_without_deep_or_without_an_interpreter(tmp_path):
    python = environment_with(tmp_path, f"open({str(tmp_path / 'ran')!r}, 'w')")
    line = ["--", python, "-m", "paddle.distributed.launch", __file__]
    assert muster("check", "--only", "launch", "--format", "json", *line).results("launch.run_check") == []
    assert not (tmp_path / "ran").exists()
    assert (
        muster("check", *RUN_CHECK, "--python", tmp_path / "none").finding("launch.deep_not_run")["severity"] == "ERROR"
    )


def test_a_daemon_runs_only_what_it_was_told_to_trust(job):
    job.folder.chmod(0o755)
    job.scratch.chmod(0o755)
    paddle = "import os; print('user', os.getuid(), os.environ.get('NCCL_NET_PLUGIN')); raise ImportError('stop')"
    python = environment_with(job.folder / "env", paddle)
    muster("certs", job.folder / "certs")
    tls = ["--tls-dir", str(job.folder / "certs/agent")]
    trusted = f"{job.folder / 'env'},{os.path.realpath(python)}"
    job.cluster.start_agents(["n0"], tls)
    job.cluster.start_agents(["n1"], [*tls, "--job-libraries", trusted, "--job-user", "nobody"])

    def check(node, *options):
        trust = ("--hosts", node, "--tls-dir", str(job.folder / "certs/coordinator"))
        return job.muster(HEAD, "check", *RUN_CHECK, *trust, "--python", python, *options).answer()

    assert "has no --job-libraries" in check("n0").finding("launch.deep_refused")["evidence"]
    answer = check("n1", "--env", "NCCL_NET_PLUGIN=/opt/plugin.so")
    assert paddles_results(answer, "launch.run_check")[0]["output"][0] == "user 65534 None"
    outside = environment_with(job.folder / "env2", paddle)
    for options in [
        ("--python", outside),
        ("--env", f"PYTHONPATH={job.home}"),
        ("--env", f"LD_PRELOAD={job.launcher}"),
    ]:
        assert "is not under" in check("n1", *options).finding("launch.deep_refused")["evidence"]

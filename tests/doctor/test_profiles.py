"""A site's profiles, and the wheel that --suggest names."""

import re

import pytest
from lab.program import muster
from lab.software_tree import PYTHON, SoftwareTree
from lab.stacks import paddle_2_4
from lab.workstation import Workstation
from trust.guarded import start_agent

PROFILE = """\
name: ocr
includes: [paddle]
driver: {at_least: 535}
tools:
  - {name: gcc, at_least: 9}
packages: ["numpy>=1.21,<2"]
cpu_features: [avx2]
"""


@pytest.fixture
def box(tmp_path):
    workstation = Workstation(tmp_path / "box")
    paddle_2_4(workstation)
    return workstation


def saved(tmp_path, content, name="ocr.yaml"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_profile_from_a_file(box, tmp_path, encoding):
    profile = saved(tmp_path, PROFILE.replace("\n", "\r\n").encode(encoding))
    answer = box.ask("doctor", "--profile", profile)
    assert answer.findings == ["FAIL env.need_version box FIX"]
    assert "535 or later" in answer.finding("env.need_version")["summary"]
    box.driver("535.104.05")
    assert box.ask("doctor", "--profile", profile).findings == []


def test_profile_of_the_policy_includes_another_and_is_kept_in_the_record(box, tmp_path):
    policy = saved(
        tmp_path, "profiles:\n- {name: Big, includes: [paddle, big], memory_gib: 512, cpu_features: [AVX512F]}\n"
    )
    box.wheel("protobuf", "4.21.1")
    answer = box.ask("doctor", "--policy", policy, "--profile", "big")
    ids = {finding["id"] for finding in answer.record["findings"]}
    assert ids == {"env.package_breaks", "env.memory_small", "env.need_missing"}
    assert muster("judge", saved(tmp_path, answer.out, "run.json"), "--format", "json").findings == answer.findings


def test_a_files_name_hides_no_other_profile(box, tmp_path):
    box.uninstall("paddlepaddle-gpu")
    box.remove(f"{box.site}/paddle")
    mine = saved(tmp_path, "includes: [paddle]\n", "paddle.yaml")
    assert box.ask("doctor", "--profile", mine).findings == ["FAIL env.framework_missing box FIX"]
    (tmp_path / "other").mkdir()
    small, large = saved(tmp_path, "memory_gib: 1\n"), saved(tmp_path / "other", "memory_gib: 9999\n")
    assert box.ask("doctor", "--profile", small, "--profile", large).findings == ["FAIL env.memory_small box FIX"]


def test_disk_and_limits_of_this_machine(tmp_path):
    profile = saved(tmp_path, "disk_gib: 1e9\nlimits: [{name: nofile, at_least: 1e12}]\n")
    answer = muster("doctor", "--profile", profile, "--workdir", tmp_path, "--format", "json")
    assert answer.finding("env.disk_full")["severity"] == answer.finding("env.limit_low")["severity"] == "FAIL"


def test_a_daemon_speaks_for_its_machine_and_for_an_interpreter_that_is_named(tmp_path):
    tree = SoftwareTree(tmp_path / "tree")
    tree.python()
    with start_agent() as agent:

        def check(profile, *more):
            words = ("--profile", saved(tmp_path, profile), "--only", "env.profile,env.resources", "--format", "json")
            return muster("check", "--hosts", agent.address, *words, *more)

        assert check("cpu_features: [sve, amx_bf16]").finding("env.need_missing")["severity"] == "FAIL"
        assert check("disk_gib: 0.001").code == 3
        assert check("disk_gib: 0.001", "--workdir", tmp_path).code == 0
        tool = "tools: [{name: swig, at_least: 99}]"
        launch = ("-m", "paddle.distributed.launch", "train.py")
        assert check(tool, "--", "python3", *launch).code == 0
        assert check(tool, "--", tree.path(PYTHON), *launch).code == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("tool: [gcc]\n", "did you mean tools"),
        ("tools: [{name: cmkae}]\n", "did you mean cmake"),
        ("cuda: {at_least: newest}\n", "not a version"),
        ("cuda: {at_least: 12, at_most: 11}\n", "above"),
        ("packages: [numpy=1.2]\n", "not a requirement"),
        ("includes: [padle]\n", "did you mean paddle"),
        ("name: paddle\nincludes: [paddle]\n", "its own name"),
        ("runs: torch\n", "paddle, mindspore"),
    ],
)
def test_a_wrong_profile_is_refused(tmp_path, content, cause):
    answer = muster("doctor", "--profile", saved(tmp_path, content))
    assert answer.code == 2
    assert cause in answer.err


@pytest.mark.parametrize(
    ("model", "driver", "python", "words"),
    [
        ("H100 PCIe", "570.133.20", "3.12.4", "install paddlepaddle-gpu==3.3.0 -i .*/cu126/"),
        ("H100 PCIe", "535.104.05", "3.10.4", "cu126"),
        ("GeForce RTX 5090", "575.57.08", "3.11.5", "cu129"),
        ("GeForce RTX 3090", "510.73.05", "3.10.4", "cu118"),
        ("GeForce GTX 1080 Ti", "570.133.20", "3.10.4", "cu118"),
        ("GeForce RTX 3090", "510.73.05", "3.7.5", "2.5.2.post117"),
        ("", "", "3.11.5", "install paddlepaddle==3"),
        ("H100 PCIe", "520.61.05", "3.10.4", "No Paddle wheel .* driver 520.61.05"),
        ("GeForce RTX 3090", "570.133.20", "3.19.0", "No Paddle wheel .* Python 3.19.0"),
    ],
)
def test_suggestion(tmp_path, model, driver, python, words):
    box = Workstation(tmp_path / "box")
    box.conda(python)
    if model:
        box.gpus(model)
        box.driver(driver)
    answer = box.ask("doctor", "--suggest")
    assert answer.code == 0
    assert re.search(words, answer.record["notes"][-1])


def test_checks_can_be_chosen(box):
    box.wheel("protobuf", "4.21.1")
    assert box.ask("doctor", "--only", "env.python").findings == ["FAIL env.package_breaks box FIX"]
    assert box.ask("doctor", "--skip", "env.python").findings == []
    refused = box.ask("doctor", "--only", "mpi")
    assert (refused.code, "no load" in refused.err) == (2, True)

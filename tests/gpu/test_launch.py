"""launch.communicator with real NCCL. Each of `--local`'s agents is a launcher, and all share one GPU."""

import pytest


@pytest.fixture
def launch(check, tmp_path):
    (tmp_path / "train.py").touch()

    def run(launchers, *variables, fault=""):
        shim = {"shim": "training", "TRAINING_FAULT": fault} if fault else {}
        flags = ["--master", "127.0.0.1:8090", "--nnodes", str(launchers), "--gpus", "0"]
        line = ["NCCL_SOCKET_IFNAME=lo", *variables, "python3", "-m", "paddle.distributed.launch", *flags, "train.py"]
        options = ["--only", "launch", "--local", str(launchers), "--workdir", str(tmp_path)]
        return check(*options, "--", *line, no_proxy="*", **shim)

    return run


def result_of(record, check_id):
    (result,) = [each for each in record["results"] if each["check"] == check_id]
    return result


def column_of(record, name):
    table = result_of(record, "launch.plan")["table"]
    return [row["cells"][table["columns"].index(name)] for row in table["rows"]]


def findings_of(record):
    return [(each["severity"], each["id"], each["action"]) for each in record["findings"]]


def test_three_launchers_form_one_communicator(launch):
    record = launch(3)
    assert (record["verdict"], record["findings"]) == ("READY", [])
    assert (column_of(record, "backend"), column_of(record, "world")) == (["nccl"] * 3, ["3"] * 3)
    result = result_of(record, "launch.communicator")
    assert (result["status"], "NET/Socket/lo" in result["note"]) == ("PASS", True)
    assert [(each["name"], each["value"]) for each in result["measurements"]] == [("ranks", 3)]


def test_a_lone_worker_needs_none(launch):
    record = launch(1)
    assert (record["verdict"], column_of(record, "backend")) == ("READY", ["nccl"])
    assert result_of(record, "launch.communicator")["status"] == "SKIPPED"


def test_a_missing_interface_is_found_before_nccl_is_asked(launch):
    record = launch(2, "NCCL_SOCKET_IFNAME=absent0")
    assert findings_of(record) == [("FAIL", "launch.interface", "FIX")]
    assert result_of(record, "launch.communicator")["status"] == "SKIPPED"


def test_a_setting_that_only_nccl_refuses(launch):
    record = launch(2, "NCCL_NET=Absent")
    assert findings_of(record) == [("FAIL", "allreduce.failed", "FIX")]
    assert [result_of(record, f"launch.{name}")["status"] for name in ("plan", "rehearsal", "communicator")] == [
        "PASS",
        "PASS",
        "FAIL",
    ]


def test_a_wrong_sum_names_its_launcher(launch):
    (finding,) = launch(2, fault="bit_in_sum")["findings"]
    assert (finding["id"], finding["nodes"]) == ("allreduce.wrong_value", ["local1"])

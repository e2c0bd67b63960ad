"""NCCL, training, ResNet-50 and peer copies on one real GPU, healthy and with the faults of training_shim.cc."""

import pytest


def run(check, only, ranks=1, fault="", *arguments):
    shim = {"shim": "training", "TRAINING_FAULT": fault} if fault else {}
    return check("--only", only, "--devices", "0", "--local", str(ranks), *arguments, **shim)


def result_of(record, check_id):
    (result,) = [each for each in record["results"] if each["check"] == check_id]
    return result


def figures_of(record, check_id):
    return {each["name"]: each["value"] for each in result_of(record, check_id)["measurements"]}


def reports_of(record, check_id):
    return [each["outcome"]["result"] for each in record["evidence"]["trials"] if each["task"]["check"] == check_id]


def only_finding(record, finding_id):
    (finding,) = record["findings"]
    assert (finding["id"], finding["severity"], record["verdict"]) == (finding_id, "FAIL", "NOT_READY")
    return finding


def second_node(record):
    return [record["nodes"][1]["name"]]


def test_three_ranks_reduce_and_train_under_the_idle_shim(check):
    record = run(check, "nccl.allreduce,amp.step", 3, "none")
    assert (record["verdict"], record["findings"]) == ("READY", [])
    assert "NET/Socket/lo" in result_of(record, "nccl.allreduce")["note"]
    assert min(figures_of(record, "nccl.allreduce")[name] for name in ("busbw", "busbw_fp16", "busbw_bf16")) > 0
    assert figures_of(record, "amp.step")["ranks"] == 3
    fp16_runs = [report["runs"][1] for report in reports_of(record, "amp.step")]
    # From 1024, halved by the overflow and doubled by six good steps.
    assert [(each["skipped_steps"], each["final_loss_scale"]) for each in fp16_runs] == [([3], 1024)] * 3


def test_a_jobs_own_meeting_place_and_non_blocking_mode_are_not_followed(check):
    inherited = {"NCCL_COMM_ID": "127.0.0.1", "NCCL_COMM_BLOCKING": "0"}
    record = check("--only", "nccl.allreduce", "--devices", "0", "--local", "2", **inherited)
    assert (record["verdict"], record["findings"]) == ("READY", [])


def test_one_rank_trains_and_skips_what_needs_two(check):
    record = run(check, "nccl.allreduce,gpu.p2p,amp.step")
    assert [result_of(record, name)["status"] for name in ("nccl.allreduce", "gpu.p2p", "amp.step")] == [
        "SKIPPED",
        "SKIPPED",
        "PASS",
    ]


def test_flipped_low_bit_in_an_all_reduce(check):
    record = run(check, "nccl.allreduce", 2, "bit_in_sum")
    finding = only_finding(record, "allreduce.wrong_value")
    assert (finding["nodes"], finding["action"]) == (second_node(record), "DRAIN")
    assert "element 777" in finding["evidence"]
    counts = [[sample["wrong_elements"] for sample in each["samples"]] for each in reports_of(record, "nccl.allreduce")]
    assert counts == [[0, 0, 0], [1, 1, 1]]


def test_nccl_error_on_one_rank_ends_all_and_spares_training(check):
    record = run(check, "nccl.allreduce,amp.step", 2, "system_error")
    assert "ncclAllReduce returned 2" in record["findings"][0]["evidence"]
    assert record["findings"][0]["nodes"] == second_node(record)
    assert record["evidence"]["seconds"] < 18


def test_old_nccl_leaves_out_bf16(check):
    record = run(check, "nccl.allreduce", 2, "old_nccl")
    assert record["verdict"] == "READY"
    assert "NCCL 2.7.8" in result_of(record, "nccl.allreduce")["note"]
    assert {name for name in figures_of(record, "nccl.allreduce") if "busbw" in name} == {"busbw", "busbw_fp16"}


def test_wrong_interface_in_the_jobs_settings_drains_nothing(check):
    record = run(check, "nccl.allreduce", 2, "", "--env", "NCCL_SOCKET_IFNAME=absent0")
    assert record["verdict"] == "NOT_READY"
    assert "DRAIN" not in [each["action"] for each in record["findings"]]


def test_damaged_gradient_names_its_rank(check):
    record = run(check, "amp.step", 3, "bit_in_gradient")
    finding = only_finding(record, "amp.replicas_differ")
    assert (finding["nodes"], finding["component"]) == (second_node(record), "GPU 0")


def test_overflow_that_does_not_reach_the_other_rank(check):
    assert only_finding(run(check, "amp.step", 2, "no_exchange"), "amp.wrong_skip")["action"] != "DRAIN"


def test_half_precision_products_two_percent_off(check):
    assert "fp16" in only_finding(run(check, "amp.step", 1, "skewed_halves"), "amp.loss_strays")["evidence"]


def test_resnet_passes_under_the_idle_shim(check):
    record = run(check, "gpu.resnet50", 1, "none")
    assert record["verdict"] == "READY"
    (report,) = reports_of(record, "gpu.resnet50")
    assert [0 < sample["worst_error"] < 0.01 for sample in report["samples"]] == [True, True]


def test_resnet_with_a_layer_three_percent_off(check):
    only_finding(run(check, "gpu.resnet50", 1, "skewed_pooling"), "gpu.wrong_inference")


def test_cudnn_that_does_not_start(check):
    finding = only_finding(run(check, "gpu.resnet50", 1, "cudnn_start"), "gpu.cudnn_broken")
    assert (finding["action"], "cudnnCreate" in finding["evidence"]) == ("FIX", True)


@pytest.mark.parametrize("fault", ["none", "bit_to_peer"])
def test_peer_copy_from_a_gpu_to_itself(run_task, fault):
    """No check plans this, but it runs all of the copy's worker except what turns on peer access."""
    spec = {"@type": "type.googleapis.com/muster.v1.PeerCopyTask", "rounds": [{"pairs": [{}]}] * 2, "mib": 64}
    copies = run_task({"gpus": ["0"], "spec": spec}, fault)["result"]["copies"]
    assert [copy["gbPerS"] > 0 for copy in copies] == [True] * 4
    assert {copy.get("wrong", {}).get("place") for copy in copies} == {None if fault == "none" else "byte 0x12348"}

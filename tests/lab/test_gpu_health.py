"""Healthy and broken 8-GPU nodes, played by the stand-in NVML through the real worker and the real program."""

import os

import pytest
from lab.program import BUILD, has_real_gpus, muster

pytestmark = pytest.mark.skipif(has_real_gpus(), reason="the bus has GPUs that the stand-in does not list")

LOADED = "utilization=100 clock_events=0x4"
# The stand-in has no libcuda and no device files, which env.driver would rightly report.
DOCTOR = ("doctor", "--skip", "env.driver")
# host.memory is the load that keeps a soak's window open.
SOAK = ("check", "--only", "gpu.health,host.memory", "--duration", "1s")


def play(node, *arguments, driver="current", env=None):
    variables = {"LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml" / driver), "STAND_IN_NVML": node, **(env or {})}
    return muster(*(arguments or DOCTOR), "--format", "json", env=variables)


def faults(answer):
    found = [f for f in answer.record["findings"] if f["id"].startswith("gpu.")]
    return sorted(f"{f['component']} {f['severity']} {f['id']} {f['action']}".strip() for f in found)


def statuses(answer, check):
    return [result["status"] for result in answer.results(check)]


@pytest.mark.parametrize("driver", ["current", "450"])
def test_healthy_node(driver):
    answer = play("", driver=driver)
    assert (answer.code, faults(answer)) == (0, [])
    assert statuses(answer, "gpu.health") == ["PASS"] * 8
    assert answer.value("gpu.health", "nvlinks") == 18
    facts = answer.record["nodes"][0]["fingerprint"]
    assert (facts["driver"]["version"], facts["driver"]["cuda_version"]) == ("570.86.15", "12.8")
    assert facts["gpus"][7]["pci_address"] == "0000:8a:00.0"
    assert facts["gpus"][7]["memory_used_mib"] == 1


@pytest.mark.parametrize(
    "node",
    [
        "generation=1",
        "nvlinks=12",
        "remapped_rows=3 ecc_corrected=5000 pcie_replays=90000 nvlink_crc_errors=90000",
        "power_limit_mw=500000",
        "nvlinks=0 fabric_state=0",
        "graphics_pid=4000000 process_mib=4 used_mib=5",
        "gpus=1 geforce=1 display=1 ecc=0 nvlinks=0 fabric_state=0 graphics_pid=77 compute_pid=77 used_mib=3000",
        "nvmlDeviceGetSerial=3 nvmlDeviceGetFieldValues=3 nvmlDeviceGetEccMode=3 nvmlDeviceGetNvLinkState=3",
        "nvmlDeviceGetHandleByIndex_v2=4 2.nvmlDeviceGetHandleByIndex_v2=0 5.nvmlDeviceGetHandleByIndex_v2=0",
        "compute_mode=3",
        "blackwell=1 fabric_health=0x1aa nvlink_recoveries=4",
        "3.compute_pid=4000000 3.used_mib=513",
    ],
)
def test_healthy_look_alike(node):
    answer = play(node)
    assert (answer.code, faults(answer)) == (0, [])
    assert set(statuses(answer, "gpu.health")) == {"PASS"}


def test_faults_that_show_at_rest():
    answer = play(
        "0.repair_pending=1 0.ecc_uncorrected=1 1.remap_failed=1 2.nvlinks=17 3.clock_events=0x88 "
        "4.power_limit_mw=300000 5.nvmlDeviceGetHandleByIndex_v2=15 6.ecc=0 7.fabric_state=2"
    )
    assert answer.code == 1
    assert faults(answer) == [
        "GPU 0 FAIL gpu.needs_reset DRAIN",
        "GPU 1 FAIL gpu.memory_worn_out DRAIN",
        "GPU 2 FAIL gpu.nvlink_down DRAIN",
        "GPU 3 FAIL gpu.power_brake DRAIN",
        "GPU 4 WARN gpu.power_limited FIX",
        "GPU 5 FAIL gpu.lost DRAIN",
        "GPU 6 WARN gpu.ecc_disabled FIX",
        "GPU 7 FAIL gpu.fabric_not_ready FIX",
    ]
    part = answer.finding("gpu.nvlink_down")
    assert (part["pci_address"], part["serial"], part["uuid"][:12]) == ("0000:3a:00.0", "1650000000002", "GPU-10000002")


def test_more_faults_that_show_at_rest():
    answer = play(
        "0.recovery_action=1 1.sram_threshold_exceeded=1 2.nvmlDeviceGetRemappedRows=3 "
        "2.retired_pages_of_each_cause=32 3.ecc_uncorrected=1 4.application_clock=1200 "
        "5.compute_mode=2 6.mig=1 6.nvlinks=0 7.used_mib=4000"
    )
    assert faults(answer) == [
        "GPU 0 FAIL gpu.needs_reset DRAIN",
        "GPU 1 FAIL gpu.memory_worn_out DRAIN",
        "GPU 2 FAIL gpu.memory_worn_out DRAIN",
        "GPU 3 WARN gpu.ecc_uncorrected FIX",
        "GPU 4 WARN gpu.clocks_lowered FIX",
        "GPU 5 FAIL gpu.compute_prohibited FIX",
        "GPU 6 FAIL gpu.mig_enabled FIX",
        "GPU 7 WARN gpu.memory_held FIX",
    ]


def test_a_pod_is_known_by_its_variables_and_may_not_see_who_holds_memory():
    held = "gpus=1 used_mib=40000"
    assert faults(play(held, env={"KUBERNETES_SERVICE_HOST": "127.0.0.1"})) == ["GPU 0 WARN gpu.memory_held FIX"]


def test_spare_parts_that_wait_or_have_run_out():
    answer = play("0.channel_pending=1 1.tpc_pending=1 2.unrepairable=1 3.nvmlDeviceGetRepairStatus=3")
    assert faults(answer) == [
        "GPU 0 FAIL gpu.needs_reset DRAIN",
        "GPU 1 FAIL gpu.needs_reset DRAIN",
        "GPU 2 FAIL gpu.memory_worn_out DRAIN",
    ]


def test_gpus_that_have_lost_all_links_still_tell_of_their_fabric():
    assert faults(play("gpus=2 nvlinks=0 1.fabric_health=0x5aa")) == ["GPU 1 WARN gpu.fabric_unhealthy FIX"]
    assert faults(play("gpus=1 nvlinks=0 fabric_health=0x5aa")) == []


@pytest.mark.parametrize("driver", ["current", "450"])
def test_faults_that_show_under_load(driver):
    answer = play(
        f"{LOADED} 0.ecc_uncorrected=0>2 1.width=8 2.clock_events=0>0x48 3.pcie_replays=3>500 "
        "4.nvlink_recoveries=0>1 5.every_query=0>15 6.temperature=40>90 7.generation=1>5",
        *SOAK,
        driver=driver,
    )
    assert faults(answer) == [
        "GPU 0 FAIL gpu.ecc_uncorrected DRAIN",
        "GPU 1 FAIL gpu.pcie_degraded DRAIN",
        "GPU 2 FAIL gpu.overheating DRAIN",
        "GPU 3 WARN gpu.pcie_replays FIX",
        "GPU 4 FAIL gpu.nvlink_errors DRAIN",
        "GPU 5 FAIL gpu.lost DRAIN",
        "GPU 6 WARN gpu.hot FIX",
    ]


def test_blackwell_has_its_own_link_counters_and_a_fabric_health():
    answer = play(
        f"{LOADED} blackwell=1 fabric_health=0x1aa 0.nvlink_recoveries=0>1 1.nvlink_crc_errors=0>900000 "
        "2.fabric_health=0x19a 3.fabric_health=0x1a9 4.fabric_health=0x4aa "
        "5.nvmlDeviceGetGpuFabricInfoV=13 5.fabric_state=2",
        *SOAK,
    )
    assert faults(answer) == [
        "GPU 0 FAIL gpu.nvlink_errors DRAIN",
        "GPU 1 WARN gpu.nvlink_errors NONE",
        "GPU 2 FAIL gpu.fabric_unhealthy DRAIN",
        "GPU 3 WARN gpu.fabric_unhealthy FIX",
        "GPU 4 WARN gpu.fabric_unhealthy FIX",
        "GPU 5 FAIL gpu.fabric_not_ready FIX",
    ]


def test_hung_driver_is_a_finding_within_the_deadline():
    answer = play("3.nvmlDeviceGetMemoryInfo_v2=-1", "check", "--only", "gpu")
    assert (answer.code, faults(answer)) == (1, ["FAIL gpu.driver_hung DRAIN"])
    assert "nvmlDeviceGetMemoryInfo_v2" in answer.finding("gpu.driver_hung")["summary"]
    assert statuses(answer, "gpu.gemm") == ["ERROR"]


def test_library_of_another_version():
    answer = play("nvmlInit_v2=18", "check", "--only", "gpu")
    assert faults(answer) == ["FAIL gpu.driver_mismatch FIX"]
    assert "570.86.15" in answer.finding("gpu.driver_mismatch")["evidence"]


def test_library_on_a_node_with_no_gpu():
    answer = play("nvmlInit_v2=9", "check", "--only", "gpu")
    assert {result["status"] for result in answer.record["results"] if result["check"].startswith("gpu.")} == {
        "SKIPPED"
    }


def test_busy_gpu_names_its_process():
    answer = play(f"gpus=1 compute_pid={os.getpid()}", "check", "--only", "gpu.gemm")
    assert (answer.code, faults(answer)) == (3, ["GPU 0 ERROR gpu.busy RETEST"])
    assert f"pid {os.getpid()}, 512 MiB" in answer.finding("gpu.busy")["evidence"]


def test_busy_skip_leaves_out_a_node_that_a_job_is_using():
    used = f"gpus=2 1.compute_pid={os.getpid()}"
    answer = play(used, "check", "--only", "gpu.gemm", "--busy", "skip")
    assert (answer.code, answer.findings) == (3, [])
    assert answer.record["nodes"][0]["absence"]["detail"] == "a job is using GPU 1"
    assert any("Skipped as busy" in note for note in answer.record["notes"])
    for unhindered in (("--only", "gpu.gemm", "--devices", "0"), ("--only", "gpu.health")):
        assert "absence" not in play(used, "check", *unhindered, "--busy", "skip").record["nodes"][0]


def test_only_the_jobs_gpus_are_read():
    answer = play("0.remap_failed=1", env={"CUDA_VISIBLE_DEVICES": "6,GPU-10000002"})
    assert answer.code == 0
    assert [result["component"] for result in answer.results("gpu.health")] == ["GPU 2", "GPU 6"]


def test_mig_instance_is_known_by_its_uuid():
    node = "gpus=1 mig=1 mig_instances=2 nvlinks=0"
    assert faults(play(node)) == ["GPU 0 WARN gpu.mig_enabled FIX"]
    assert faults(play(node, env={"CUDA_VISIBLE_DEVICES": "MIG-10000017"})) == []


def test_seven_gpus_of_eight():
    answer = play("gpus=7", "check", "--only", "gpu.inventory", "--expect-gpus", "8")
    assert (answer.code, faults(answer)) == (1, ["FAIL gpu.missing DRAIN"])


def test_agents_that_share_gpus_read_them_once():
    answer = play("gpus=2 1.remap_failed=1", "check", "--local", "2", "--only", "gpu.health")
    assert faults(answer) == ["GPU 1 FAIL gpu.memory_worn_out DRAIN"]
    assert statuses(answer, "gpu.health") == ["PASS", "FAIL", "SKIPPED", "SKIPPED"]
